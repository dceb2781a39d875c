// Asking the server to do something, and the buttons that do so.

import { explained, post } from "./api.js";
import { fill, html, update } from "./dom.js";
import { noteSent } from "./drafts.js";
import { prose } from "./evidence.js";

// Milliseconds before a button works, so that a double click cannot decide on what was not read.
export const PAUSE = 600;
const ARMED_FOR = 10000;

/** By the number of a receipt: who waits for its outcome. */
const awaited = new Map();
let refresh;

export function setUpOrders(poll) {
  refresh = poll;
}

export function settle(receipts) {
  for (const [number, resolve] of awaited) {
    if (receipts[number]?.outcome) {
      awaited.delete(number);
      resolve(receipts[number]);
    }
  }
}

/** For when the server has gone. */
export function abandonOrders() {
  const outcome = { error: "The outcome is not known", hint: "see `supervise status`", isUnknown: true };
  for (const resolve of awaited.values()) resolve({ outcome });
  awaited.clear();
}

export const dismiss = (number) => post("dismiss", { number }).then(refresh, refresh);

/** The line beside some buttons that says what became of pressing one. */
export class Status {
  isBusy = false;
  element = html("p", { class: "status", role: "status" });

  constructor(onChange) {
    this.onChange = onChange;
  }

  say(text, kind = "dim") {
    this.element.className = `status ${kind}`;
    fill(this.element, text && prose(text));
    if (text) this.element.scrollIntoView({ block: "nearest" });
  }

  /** Resolves to the receipt once the order has been carried out, or to null if it was refused. */
  async order(action, body, meanwhile, draftKey = null) {
    this.isBusy = true;
    this.onChange();
    this.say(meanwhile);
    try {
      const { number } = await post(action, body);
      if (draftKey) noteSent(draftKey, number);
      const receipt = await new Promise((resolve) => {
        awaited.set(number, resolve);
        refresh();
      });
      const { error, log, isUnknown } = receipt.outcome;
      if (!error) {
        this.say(null);
        return receipt;
      }
      this.say(explained(receipt.outcome), "warning");
      if (this.element.checkVisibility() && !log && !isUnknown) dismiss(number); // once is enough
    } catch (error) {
      this.say(error.message, "warning");
    } finally {
      this.isBusy = false;
      this.onChange();
    }
    return null;
  }
}

/** It is never `disabled`, which would take the keyboard's focus from it. */
export class Button {
  isEnabled = true;
  armedAt = null;

  /** With a `confirmation`, the first press only puts those words on it, for as long as it keeps the focus. */
  constructor(kind, act, confirmation = null) {
    Object.assign(this, { act, confirmation });
    this.element = html("button", {
      class: kind,
      type: "button",
      onclick: () => this.press(),
      onblur: () => this.arm(false),
      onkeydown: (event) => {
        const disarms = event.key === "Escape" && this.armedAt !== null;
        if (disarms || (event.repeat && event.key !== "Tab")) event.preventDefault();
        if (disarms) this.arm(false);
      },
    });
  }

  set(label, isEnabled = true) {
    Object.assign(this, { label, isEnabled });
    if (!isEnabled) this.armedAt = null;
    if (!label && document.activeElement === this.element) this.element.closest("[tabindex]")?.focus({ preventScroll: true });
    this.element.hidden = !label;
    this.draw();
    return this.element;
  }

  get isReady() {
    return this.isEnabled && (this.armedAt === null || performance.now() - this.armedAt >= PAUSE);
  }

  draw() {
    const words = this.armedAt === null ? this.label : this.confirmation;
    update(this.element, words, () => words);
    this.element.classList.toggle("armed", this.armedAt !== null);
    this.element.setAttribute("aria-disabled", !this.isReady);
  }

  arm(isArmed) {
    clearTimeout(this.timer);
    this.armedAt = isArmed ? performance.now() : null;
    if (isArmed) {
      this.element.focus(); // which a click does not do in every browser
      setTimeout(() => this.draw(), PAUSE + 10);
      this.timer = setTimeout(() => this.arm(false), ARMED_FOR);
    }
    this.draw();
  }

  press() {
    if (!this.isReady) return;
    const arms = this.confirmation !== null && this.armedAt === null;
    this.arm(arms);
    if (!arms) this.act();
  }
}
