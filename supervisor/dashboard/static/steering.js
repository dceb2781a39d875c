// The controls on a task's sheet: send a message, stop, retry and land.

import { fill, html, update } from "./dom.js";
import { Draft } from "./drafts.js";
import { Button, Status } from "./orders.js";
import { closeSheet } from "./place.js";
import { showCard } from "./queue.js";
import { outcomeWords } from "./receipt.js";
import { count } from "./words.js";

export class Steering {
  details = { actions: [] };

  /** `onSent` is called when the draft has gone to the agent. */
  constructor(run, task, onSent) {
    Object.assign(this, { run, task, onSent });
    this.status = new Status(() => this.drawButtons());
    this.draft = new Draft([run, task], "Message to the agent", () => this.drawButtons());
    this.receipt = html("p", { role: "status" });
    this.counter = html("p", "dim small");
    const land = (strays) => () => this.order("land", { attempt: this.details.to_land.attempt, strays }, "It is being checked and landed…");
    this.buttons = {
      decide: new Button("primary", () => { showCard(run, task); closeSheet(); }),
      send: new Button("primary", () => this.tell("send", {}, "Sending…")),
      retry: new Button("primary", () => this.tell("retry", {}, "Starting…")),
      fresh: new Button("", () => this.tell("retry", { again: "fresh" }, "Starting…")),
      drop: new Button("", land("drop"), "Yes, land it"),
      allow: new Button("", land("allow"), "Yes, land those too"),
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

  order(action, fields, meanwhile) {
    return this.status.order(action, { run: this.run, task: this.task, ...fields }, meanwhile);
  }

  async tell(action, fields, meanwhile) {
    if (!await this.order(action, { ...fields, ...this.draft.fields }, meanwhile)) return;
    this.draft.clear();
    this.onSent();
  }

  draw(details, receipts) {
    this.details = details;
    const latest = receipts.findLast(({ run, task }) => run === this.run && task === this.task);
    const isCurrent = details.attempt === details.attempts.length;
    const shown = latest && isCurrent && !latest.dismissed && !this.status.isBusy ? latest : null;
    if (shown?.outcome?.log) this.status.say(null); // the receipt says it too, and leads to the log
    update(this.receipt, shown && [shown.number, shown.outcome], () => shown && outcomeWords(shown));
    this.drawButtons();
  }

  drawButtons() {
    const { actions, state, attempt, attempts, to_land: work } = this.details;
    const { decide, send, retry, fresh, drop, allow, stop } = this.buttons;
    const [offers, isFree] = [(action) => actions.includes(action), !this.status.isBusy];
    const { isEmpty, written, box } = this.draft;
    decide.set(state === "held" && attempt === attempts.length && "Go to its card");
    send.set(offers("send") && "Send", isFree && !isEmpty);
    retry.set(offers("retry") && (isEmpty ? "Retry" : "Retry with this message"), isFree);
    fresh.set(offers("retry") && work && "Retry from scratch", isFree);
    drop.set(offers("land") && work && (work.strays ? `Land without ${count(work.strays, "stray path")}` : "Land"), isFree);
    allow.set(offers("land") && work?.may_allow > 0 && `Land with ${count(work.may_allow, "stray path")}`, isFree);
    stop.set(offers("stop") && "Stop", isFree);
    // A task may end while a message is being typed. The words stay in sight.
    box.hidden = !this.takesWords && !box.value;
    box.placeholder = offers("send") ? "Tell the agent something" : "What the next attempt should know (optional)";
    fill(this.counter, this.takesWords && written.length > 0 && `With ${count(written.length, "comment")} on lines of the diff.`);
  }
}
