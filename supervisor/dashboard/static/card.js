// One thing that waits for a person. It lives as long as its subject waits, so a poll never disturbs a reader.

import { get, now } from "./api.js";
import { diffView } from "./diff.js";
import { fill, html } from "./dom.js";
import { Draft } from "./drafts.js";
import { gateList, prose, quoted } from "./evidence.js";
import { Button, PAUSE, Status } from "./orders.js";
import { openTask } from "./place.js";
import { count, duration } from "./words.js";

const HINTS = {
  start: "A note for the record (optional)",
  result: "What should change? Reject sends your comments back to the agent.",
  question: "Your answer",
};

/** The words on the two buttons, which say what becomes of anything typed. */
function labels({ kind, asks_for: paths }, hasWords) {
  if (kind === "start") return [hasWords ? "Reject with note" : "Reject", hasWords ? "Approve with note" : "Approve"];
  if (kind === "result") return hasWords ? ["Reject and send back", "Approve with note"] : ["Reject", "Approve"];
  if (paths.length) {
    const grant = `Approve ${count(paths.length, "path")}`;
    return hasWords ? ["Answer without the paths", `${grant} and answer`] : ["Reject and end the task", grant];
  }
  return hasWords ? [null, "Send answer"] : ["Reject and end the task", "Approve: go ahead"];
}

export class Card {
  isLoaded = false;
  isRead = false;
  wasDecided = false;

  constructor(entry) {
    this.entry = entry;
    const { run, task, kind } = entry;
    const starts = kind === "start";
    this.age = html("span", "dim age");
    this.evidence = html("div", "evidence");
    this.counter = html("p", "dim small");
    this.status = new Status(() => this.drawButtons());
    this.draft = new Draft(run, task, kind === "question" ? "Answer" : "Comment", () => this.drawButtons());
    this.draft.box.placeholder = HINTS[kind];
    this.reject = new Button("reject", () => this.decide(false));
    this.approve = new Button("approve", () => this.decide(true), starts ? "Yes, run it" : null);
    this.element = html("details", { class: "card", ontoggle: () => this.load() },
      html("summary", "",
        html("b", "", task),
        starts && html("span", "badge bad", "irreversible"),
        kind === "question" && html("span", "badge review", "asks"),
        html("span", "title", entry.title),
        this.age),
      html("div", "body",
        html("div", "account", account(entry)),
        this.evidence,
        html("div", "actions", this.draft.box, this.counter, this.reject.element, this.approve.element, this.status.element)));
    this.drawButtons();
  }

  async load() {
    if (!this.element.open || this.isLoaded) return;
    const { kind, command, question, asks_for: paths, run, task, subject } = this.entry;
    this.isLoaded = true;
    try {
      if (kind === "start") fill(this.evidence, html("pre", "log", command));
      else if (kind === "result") this.drawDiff(await get("diff", { run, task, subject }));
      else {
        fill(this.evidence, html("p", "question", question), paths.length > 0 &&
          html("p", "", "It asks to change: ", paths.map((path, index) => [index > 0 && ", ", html("code", "", path)])));
      }
      await new Promise((done) => setTimeout(done, PAUSE));
      this.isRead = true;
      this.drawButtons();
    } catch (error) {
      this.isLoaded = false;
      this.status.say(error.message, "warning");
    }
  }

  drawDiff(diff) {
    this.diff = diff;
    fill(this.evidence, diffView(diff, this.entry.task, this.draft));
  }

  reread() {
    if (this.draft.reread() && this.diff) this.drawDiff(this.diff);
    this.drawButtons();
  }

  drawButtons() {
    const isEnabled = this.isRead && !this.status.isBusy && !this.wasDecided;
    const [no, yes] = labels(this.entry, !this.draft.isEmpty);
    this.reject.set(no, isEnabled);
    this.approve.set(yes, isEnabled);
    const { length } = this.draft.written;
    fill(this.counter, length > 0 && `With ${count(length, "comment")} on lines of the diff.`);
  }

  async decide(approve) {
    const { run, task, subject } = this.entry;
    const body = { run, task, subject, approve, ...this.draft.fields };
    this.wasDecided = Boolean(await this.status.order("decide", body, "Your decision is being carried out…", this.draft.key));
    this.drawButtons();
  }

  tick() {
    fill(this.age, `waiting ${duration(Math.round(now() - this.entry.since))}`);
  }
}

function account({ run, task, kind, reason, summary, decisions, messages, notes, gates, attempt, subject }) {
  return [
    kind !== "question" && html("p", "dim", reason),
    kind === "start" && html("p", "dim", "It will run alone, and cannot be undone."),
    decisions.map((each) => each.comment && quoted(`You ${each.decision} attempt ${each.attempt}`, each.comment)),
    messages.map((text) => text && quoted("You told it", text)),
    summary && quoted("Its summary", summary),
    notes.map((note) => html("p", "note", prose(note))),
    gateList(gates),
    html("p", "dim small", `Run ${run}`, kind === "result" && ` · attempt ${attempt} · tree ${subject.slice(0, 10)}`, " · ",
      html("button", { class: "link", onclick: () => openTask(run, task) }, "Log and details")),
  ];
}
