// Numbers, times and states as the page spells them.

import { html } from "./dom.js";

export const STATES = {
  held: { mark: "◆", tone: "review" },
  running: { mark: "●", tone: "running" },
  checking: { mark: "●", tone: "checking" },
  landed: { mark: "✓", tone: "good" },
  unchanged: { mark: "=", tone: "good" },
  rejected: { mark: "✗", tone: "bad" },
  failed: { mark: "✗", tone: "bad" },
  check_failed: { mark: "✗", tone: "bad" },
  cancelled: { mark: "–", tone: "quiet" },
  skipped: { mark: "–", tone: "quiet" },
  pending: { mark: "○", tone: "quiet" },
};
const RUN_TONES = { waiting: "review", interrupted: "limited", parked: "limited" };

export const tone = (state) => STATES[state]?.tone ?? RUN_TONES[state] ?? "quiet";
export const spoken = (state) => state.replace("_", " ");
export const badge = (state) => html("span", `badge ${tone(state)}`, spoken(state));
export const number = (value) => value.toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const dollars = (value) => `$${value.toFixed(value > 0 && value < 0.095 ? 4 : 2)}`;
export const compact = (value) => value.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export function duration(seconds) {
  if (seconds < 9.95) return `${+Math.max(0, seconds).toFixed(1)}s`;
  const whole = Math.round(seconds);
  for (const [size, unit, part, partUnit] of [[86400, "d", 3600, "h"], [3600, "h", 60, "m"], [60, "m", 1, "s"]]) {
    const rest = Math.floor((whole % size) / part);
    if (whole >= size) return `${Math.floor(whole / size)}${unit}${rest ? ` ${rest}${partUnit}` : ""}`;
  }
  return `${whole}s`;
}

export const moment = (time) =>
  new Date(time * 1000).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
