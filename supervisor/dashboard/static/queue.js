// What needs a decision, and what came of the reader's orders. A task has one slot, so its receipt appears
// where its card was.

import { Card } from "./card.js";
import { byId, fill, html, update } from "./dom.js";
import { openTask } from "./place.js";
import { receiptView } from "./receipt.js";
import { number, tone } from "./words.js";

const MOST_CARDS = 30;
// Of those that tell of a success. Any other stays until it is dismissed.
const MOST_RECEIPTS = 3;

const slots = new Map();
/** The key of a card that the reader has asked for, and whether it has yet to be shown. */
let wanted = { key: null, isDue: false };

const slotKey = ({ run, task, number: order }) => JSON.stringify(task ? [run, task] : order);
const subjectOf = (entry) => entry && JSON.stringify([entry.subject, entry.since]);

export function showCard(run, task) {
  wanted = { key: slotKey({ run, task }), isDue: true };
}

document.addEventListener("drafts", () => slots.forEach(({ card }) => card?.reread()));

class Slot {
  card = null;
  receipt = html("div", { class: "receipt", role: "status", tabindex: -1 });
  /** Says so if a card has gone from under what was being typed. */
  notice = html("div", { class: "receipt", role: "status", hidden: "" });
  element = html("div", "slot", this.receipt, this.notice);

  draw(entry, receipt) {
    const { card } = this;
    if (card && subjectOf(card.entry) !== subjectOf(entry)) {
      this.followsCard = card.status.isBusy || card.wasDecided;
      if (!this.followsCard && !card.draft.isEmpty) this.tellOfUnsent(card.entry);
      card.element.remove();
      this.card = null;
    }
    if (entry && !this.card) this.element.append((this.card = new Card(entry)).element);
    this.card?.tick();
    const shown = this.card?.status.isBusy ? null : receipt ?? null; // the card says it, beside its buttons
    this.receipt.hidden = !shown;
    update(this.receipt, shown, () => shown && receiptView(shown));
  }

  tellOfUnsent({ run, task }) {
    const hide = () => { this.notice.hidden = true; };
    this.notice.hidden = false;
    fill(this.notice, html("div", "line",
      html("button", { class: "link", onclick: () => { hide(); openTask(run, task); } }, task),
      html("span", "warning", "went on meanwhile. What you typed was not sent, and is kept in the task."),
      html("button", { class: "dismiss", onclick: hide }, "Dismiss")));
  }

  /** A tall card has gone, and with it the reader's place on the page. */
  reveal() {
    if (!this.followsCard || this.receipt.hidden) return;
    this.followsCard = false;
    if (document.activeElement !== document.body) return;
    this.receipt.focus({ preventScroll: true });
    this.receipt.scrollIntoView({ block: "nearest" });
  }
}

function receiptsToShow(receipts) {
  const latest = [...new Map(receipts.map((each) => [slotKey(each), each])).values()].filter(({ dismissed }) => !dismissed);
  const successes = latest.filter(({ outcome, now }) => outcome && !outcome.error && (!now || tone(now.label) === "good"));
  const old = new Set(successes.sort((a, b) => b.number - a.number).slice(MOST_RECEIPTS));
  return new Map(latest.filter((each) => !old.has(each)).map((each) => [slotKey(each), each]));
}

export function drawQueue({ waiting, receipts }) {
  const listed = waiting.filter((entry, index) => index < MOST_CARDS || slotKey(entry) === wanted.key);
  const entries = new Map(listed.map((entry) => [slotKey(entry), entry]));
  const shown = receiptsToShow(receipts);
  const cards = () => [...slots.values()].map(({ card }) => card).filter(Boolean);
  const before = cards();
  for (const key of new Set([...slots.keys(), ...shown.keys(), ...entries.keys()])) {
    if (!slots.has(key)) byId("cards").append(slots.set(key, new Slot()).get(key).element);
    slots.get(key).draw(entries.get(key), shown.get(key));
    if (!entries.has(key) && !shown.has(key) && slots.get(key).notice.hidden) {
      slots.get(key).element.remove();
      slots.delete(key);
    }
  }
  const after = cards();
  const advances = before.length === 0 || before.some((card) => card.element.open && !after.includes(card));
  if (advances && after.length && !after.some(({ element }) => element.open)) after[0].element.open = true;
  byId("queue").hidden = slots.size === 0;
  byId("queue-title").hidden = waiting.length === 0;
  fill(byId("queue-count"), number(waiting.length));
  fill(byId("queue-more"), waiting.length > listed.length && `and ${number(waiting.length - listed.length)} more`);
  for (const slot of slots.values()) slot.reveal();
  if (wanted.isDue && !byId("task").open) {
    wanted.isDue = false;
    const element = slots.get(wanted.key)?.card?.element;
    if (element) element.open = true;
    element?.firstChild.focus();
  }
}
