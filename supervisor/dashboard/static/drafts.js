// What the reader has typed and not yet sent. It outlasts a reload, and goes with the tab.

import { html } from "./dom.js";

export function recall(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null; // storage may be forbidden
  }
}

export function keep(key, value) {
  try {
    if (value === null) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    // Storage may be forbidden or full. The page still has the text.
  }
}

/** A text box, and comments on lines of a diff, which are sent together. */
export class Draft {
  constructor(key, label, onChange) {
    this.key = JSON.stringify(key);
    this.onChange = onChange;
    const { text = "", lines = [] } = recall(this.key) ?? {};
    this.lines = lines;
    this.box = html("textarea", { rows: 2, "aria-label": label, oninput: () => this.changed() });
    this.box.value = text;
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

  clear() {
    this.box.value = "";
    this.lines = [];
    this.changed();
  }
}
