// What the reader has typed and not yet sent. It outlasts a reload, and goes with the tab.

import { html } from "./dom.js";

/** What storage has refused, as it may be forbidden or full. */
const unstored = new Map();

export function recall(key) {
  try {
    return JSON.parse(unstored.get(key) ?? sessionStorage.getItem(key));
  } catch {
    return null;
  }
}

export function keep(key, value) {
  try {
    if (value === null) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, JSON.stringify(value));
    unstored.delete(key);
  } catch {
    unstored.set(key, JSON.stringify(value));
  }
}

// By a draft's key: the number of the receipt for sending it. Numbers start anew with each server.
const SENT = `sent ${location.pathname}`;

export const noteSent = (key, number) => keep(SENT, { ...recall(SENT), [key]: number });

/** A task's card and its sheet share one draft, so each must be told when the other may have changed it. */
export const announceDrafts = () => document.dispatchEvent(new Event("drafts"));

/** A draft goes only once it has arrived, even if that is after a reload. */
export function settleDrafts(receipts) {
  const sent = Object.entries(recall(SENT) ?? {});
  const done = sent.filter(([, number]) => receipts[number]?.outcome);
  if (done.length === 0) return;
  keep(SENT, Object.fromEntries(sent.filter((each) => !done.includes(each))));
  for (const [key, number] of done) if (!receipts[number].outcome.error) keep(key, null);
  announceDrafts();
}

/** A text box, and comments on lines of a diff, which are sent together. */
export class Draft {
  lines = [];

  constructor(run, task, label, onChange) {
    this.key = JSON.stringify([run, task]);
    this.onChange = onChange;
    this.box = html("textarea", { rows: 2, "aria-label": label, oninput: () => this.changed() });
    this.reread();
  }

  /** Says whether its comments on lines are others now. */
  reread() {
    const { text = "", lines = [] } = recall(this.key) ?? {};
    const differ = JSON.stringify(lines) !== JSON.stringify(this.written);
    if (this.box.value !== text) this.box.value = text;
    if (differ) this.lines = lines;
    return differ;
  }

  get written() {
    return this.lines.filter(({ text }) => text.trim());
  }

  get isEmpty() {
    return !this.box.value.trim() && this.written.length === 0;
  }

  get fields() {
    return { comment: this.box.value, line_comments: this.written };
  }

  changed() {
    keep(this.key, this.isEmpty ? null : { text: this.box.value, lines: this.written });
    this.onChange();
  }
}
