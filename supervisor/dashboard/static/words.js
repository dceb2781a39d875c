// Numbers, times and states as the page spells them.

import { html } from "./dom.js";

/** By a task's label, in the order of the timeline's filters. */
export const LABELS = {
  held: { mark: "◆", tone: "review" },
  running: { mark: "●", tone: "running" },
  stalled: { mark: "!", tone: "limited" },
  stopping: { mark: "●", tone: "quiet" },
  checking: { mark: "●", tone: "checking" },
  passed: { mark: "●", tone: "checking" },
  landed: { mark: "✓", tone: "good" },
  unchanged: { mark: "=", tone: "good" },
  "not delivered": { mark: "!", tone: "limited" },
  "off its branch": { mark: "!", tone: "limited" },
  rejected: { mark: "✗", tone: "bad" },
  failed: { mark: "✗", tone: "bad" },
  "check failed": { mark: "✗", tone: "bad" },
  cancelled: { mark: "–", tone: "quiet" },
  skipped: { mark: "–", tone: "quiet" },
  pending: { mark: "○", tone: "quiet" },
};
const RUN_TONES = { waiting: "review", interrupted: "limited", parked: "limited" };
const UNNAMED_CHECKS = { "(check)": "The check", "(regenerate)": "regenerate" };

export const tone = (label) => LABELS[label]?.tone ?? RUN_TONES[label] ?? "quiet";
export const badge = (label) => html("span", `badge ${tone(label)}`, label);
export const checkName = ({ name }) => UNNAMED_CHECKS[name] ?? `The check '${name}'`;
export const number = (value) => value.toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const dollars = (value) => `$${value.toFixed(value > 0 && value < 0.095 ? 4 : 2)}`;
export const compact = (value) => value.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });

/** It keeps both ends, since names often differ only in the last. */
export const shorten = (text, most) =>
  (text.length > most ? `${text.slice(0, (most - 1) >> 1)}…${text.slice(-(most >> 1))}` : text);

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
