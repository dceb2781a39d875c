// The parts of an account, as the queue, the receipts and the task's sheet all show them.

import { html } from "./dom.js";
import { number } from "./words.js";

/** What stands between backticks is code, as in the terminal. */
export const prose = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? html("code", "", part) : part));

export const remarkItem = ({ text, command, tone }) =>
  html("li", tone && `toned ${tone === "bad" ? "bad" : "limited"}`, prose(text), command && [": ", html("code", "command", command)]);

export const stepList = (steps) => html("ul", "steps", steps.map(remarkItem));

export const gateList = (gates) =>
  gates.length > 0 && html("ul", "gates", gates.map(({ command, failure }) =>
    html("li", failure ? "bad" : "good", html("b", "", failure ? "✗ " : "✓ "), html("code", "", command),
      failure && ` ${failure}`)));

export const violationItem = ({ change, path, why }, lead) =>
  html("li", "bad", html("b", "", "✗ "), lead, `${change} `, html("code", "", path), html("span", "dim", ` (${why})`));

export const andMore = (left) => left > 0 && html("li", "dim", `and ${number(left)} more`);

export const quoted = (title, text) => html("figure", "", html("figcaption", "dim small", title), html("blockquote", "", text));
