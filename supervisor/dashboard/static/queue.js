// What needs a decision. A card lives as long as its subject waits, so a poll never disturbs a reader.

import { explained, get, now, post } from "./api.js";
import { byId, fill, html, update } from "./dom.js";
import { diffView, gateList } from "./evidence.js";
import { badge, duration, number } from "./words.js";

const MOST_CARDS = 30;
const MOST_RECEIPTS = 3;
// Milliseconds before a button works, so that a double click cannot decide on what was not read.
const PAUSE = 600;

const HINTS = {
  start: "Why not? (optional)",
  result: "What should change? A comment goes back to the child.",
  question: "Your answer. Approve also grants the paths asked for. Reject with no answer ends the task.",
};

const cards = new Map();
const dismissed = new Set();
const keyOf = ({ run, task, subject, since }) => JSON.stringify([run, task, subject, since]);
const pause = () => new Promise((done) => setTimeout(done, PAUSE));

class Card {
  /** The number of the receipt that is awaited, or Infinity while the server is being asked for one. */
  awaited = null;
  shown = false;

  constructor(entry, refresh) {
    Object.assign(this, { entry, refresh });
    const starts = entry.kind === "start";
    const hint = HINTS[entry.kind];
    this.age = html("span", "dim age");
    this.evidence = html("div", "");
    this.problem = html("p", { class: "warning", role: "alert" });
    this.comment = html("textarea", { rows: 1, placeholder: hint, "aria-label": "Comment for a rejection" });
    this.reject = html("button", { class: "reject", onclick: () => this.decide(false) }, "Reject");
    this.approve = html("button", { class: "approve", onclick: () => this.confirm() }, "Approve");
    this.element = html("details", { class: "card", ontoggle: () => this.load() },
      html("summary", "",
        html("b", "", entry.task),
        starts && html("span", "badge bad", "irreversible"),
        html("span", "title", entry.title),
        this.age),
      html("div", "body",
        html("div", "account",
          html("p", "dim", entry.reason),
          starts && html("p", "dim", "It will run alone, and cannot be undone."),
          entry.summary && html("blockquote", "", entry.summary),
          entry.notes.map((note) => html("p", "dim", note)),
          gateList(entry.gates),
          html("p", "dim small", `Run ${entry.run}`,
            entry.kind === "result" && ` · attempt ${entry.attempt} · tree ${entry.subject.slice(0, 10)}`)),
        this.evidence,
        html("div", "actions", this.comment, this.reject, this.approve, this.problem)));
    this.enable();
  }

  async load() {
    if (!this.element.open || this.shown) return;
    const { kind, command, run, task, subject } = this.entry;
    try {
      if (kind !== "result") fill(this.evidence, html("pre", "log", command));
      else fill(this.evidence, diffView(await get("diff", { run, task, subject }), task));
      await pause();
      this.shown = true;
      this.enable();
    } catch (error) {
      fill(this.problem, error.message);
    }
  }

  enable() {
    this.approve.disabled = this.reject.disabled = !this.shown || this.awaited !== null;
  }

  async confirm() {
    if (this.entry.kind !== "start" || this.confirmed) return this.decide(true);
    this.confirmed = true;
    this.shown = false;
    fill(this.approve, "Yes, run it");
    this.enable();
    await this.load();
  }

  async decide(approve) {
    const { run, task, subject } = this.entry;
    this.awaited = Infinity;
    fill(this.problem);
    this.enable();
    try {
      const comment = approve && this.entry.kind !== "question" ? null : this.comment.value;
      this.awaited = (await post("decide", { run, task, subject, approve, comment })).number;
    } catch (error) {
      this.awaited = null;
      fill(this.problem, error.message);
    }
    this.refresh();
  }

  follow(receipts) {
    if (receipts[this.awaited]?.outcome) this.awaited = null;
    this.enable();
    fill(this.age, `waiting ${duration(Math.round(now() - this.entry.since))}`);
  }
}

export function drawQueue({ waiting, receipts }, refresh) {
  const listed = new Map(waiting.slice(0, MOST_CARDS).map((entry) => [keyOf(entry), entry]));
  let advance = cards.size === 0;
  for (const [key, card] of cards) {
    if (listed.has(key)) continue;
    advance ||= card.element.open;
    card.element.remove();
    cards.delete(key);
  }
  for (const [key, entry] of listed) {
    if (!cards.has(key)) {
      cards.set(key, new Card(entry, refresh));
      byId("cards").append(cards.get(key).element);
    }
    cards.get(key).follow(receipts);
  }
  const elements = [...byId("cards").children];
  if (advance && elements.length && !elements.some((element) => element.open)) elements[0].open = true;
  byId("queue").hidden = waiting.length === 0;
  fill(byId("queue-count"), number(waiting.length));
  fill(byId("queue-more"), waiting.length > MOST_CARDS && `and ${number(waiting.length - MOST_CARDS)} more`);
  drawReceipts(receipts);
}

function drawReceipts(receipts) {
  const shown = receipts.filter((receipt, index) =>
    !dismissed.has(index) && (!receipt.outcome || index >= receipts.length - MOST_RECEIPTS));
  update(byId("receipts"), shown, () => shown.map(({ number: index, task, approve, outcome }) => {
    const decision = approve ? "approved" : "rejected";
    const dismiss = () => {
      dismissed.add(index);
      drawReceipts(receipts);
    };
    return html("div", "receipt", html("b", "", task),
      !outcome ? html("span", "", `is being ${decision}…`)
        : outcome.error ? html("span", "warning", explained(outcome))
          : [badge(outcome.state), html("span", "dim", outcome.reason ?? `You ${decision} it.`)],
      outcome && html("button", { onclick: dismiss }, "Dismiss"));
  }));
}
