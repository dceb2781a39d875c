// The controls on a task's sheet: send a message, stop, retry and land.

import { byId, fill, html, update } from "./dom.js";
import { Draft } from "./drafts.js";
import { Button, Status } from "./orders.js";
import { closeSheet } from "./place.js";
import { showCard } from "./queue.js";
import { outcomeWords } from "./receipt.js";
import { count } from "./words.js";

export class Steering {
  details = { actions: [] };

  isUnderWay = false;

  constructor(run, task) {
    Object.assign(this, { run, task });
    this.status = new Status(() => this.drawButtons());
    this.draft = new Draft(run, task, "Message to the agent", () => this.drawButtons());
    this.receipt = html("p", { role: "status" });
    this.counter = html("p", "dim small");
    const land = (strays) => () => {
      const { attempt, branch } = this.details.to_land;
      this.order("land", { attempt, branch, strays }, "It is being checked and landed…");
    };
    this.buttons = {
      decide: new Button("primary", () => { showCard(run, task); closeSheet(); }),
      send: new Button("primary", () => this.tell("send", {}, "Sending…")),
      retry: new Button("primary", () => this.tell("retry", {}, "Starting…")),
      fresh: new Button("", () => this.tell("retry", { again: "fresh" }, "Starting…")),
      drop: new Button("", land("drop")),
      allow: new Button("", land("allow")),
      stop: new Button("reject", () => this.order("stop", {}, "Stopping…"), "Yes, stop it"),
    };
    this.element = html("div", "steering", this.draft.box, this.counter,
      html("div", "buttons", Object.values(this.buttons).map(({ element }) => element)), this.status.element, this.receipt);
    this.drawButtons();
  }

  /** Whether there is a way to give the agent words, and so comments on lines. */
  get takesWords() {
    return this.details.actions.some((action) => action === "send" || action === "retry");
  }

  order(action, fields, meanwhile, draftKey) {
    this.status.order(action, { run: this.run, task: this.task, ...fields }, meanwhile, draftKey);
  }

  tell(action, fields, meanwhile) {
    this.order(action, { ...fields, ...this.draft.fields }, meanwhile, this.draft.key);
  }

  draw(details, receipts) {
    this.details = details;
    const latest = receipts.findLast(({ run, task }) => run === this.run && task === this.task);
    this.isUnderWay = Boolean(latest && !latest.outcome);
    const isCurrent = details.attempt === details.attempts.length;
    const shown = latest && isCurrent && !latest.dismissed && !this.status.isBusy ? latest : null;
    if (shown?.outcome?.log) this.status.say(null); // the receipt says it too, and leads to the log
    update(this.receipt, shown && [shown.number, shown.outcome], () => shown && outcomeWords(shown));
    this.drawButtons();
  }

  drawButtons() {
    const { actions, state, attempt, attempts, to_land: work, may_start: mayStart, has_work: hasWork } = this.details;
    const { decide, send, retry, fresh, drop, allow, stop } = this.buttons;
    const [offers, isFree] = [(action) => actions.includes(action), !this.status.isBusy && !this.isUnderWay];
    const { isEmpty, written, box } = this.draft;
    decide.set(state === "held" && attempt === attempts.length && "Go to its card");
    send.set(offers("send") && "Send", isFree && !isEmpty);
    retry.set(offers("retry") && `${mayStart ? "Start it now" : "Retry"}${isEmpty ? "" : " with this message"}`, isFree);
    fresh.set(offers("retry") && hasWork && "Retry from scratch", isFree);
    drop.confirmation = allow.confirmation = `Yes, land on ${work?.branch?.replace("{task}", this.task) ?? "a new branch"}`;
    drop.set(work && (work.strays ? `Land without ${count(work.strays, "stray path")}` : "Land"), isFree);
    allow.set(work?.may_allow > 0 && `Land with ${count(work.may_allow, "stray path")}`, isFree);
    stop.set(offers("stop") && "Stop", isFree);
    // A task may end while a message is being typed. The words stay in sight.
    box.hidden = !this.takesWords && !box.value;
    box.placeholder = offers("send") ? "Tell the agent something" : "What the next attempt should know (optional)";
    const comments = written.length > 0 && count(written.length, "comment");
    fill(this.counter, comments && `${comments} on lines of the diff, not sent yet.`);
    byId("to-message").hidden = !comments;
    fill(byId("to-message"), comments && `${comments} ↑`);
  }
}
