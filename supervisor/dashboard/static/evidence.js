// Diffs, gates and violations, as the queue and the task's sheet both show them.

import { html } from "./dom.js";
import { number } from "./words.js";

export function diffView({ lines, cut }, task) {
  const rows = [];
  let inHunk = false;
  let inFiles = false;
  let old = 0;
  let fresh = 0;
  const row = (kind, text, before, after) =>
    rows.push(html("div", { class: kind, "data-old": before, "data-new": after }, html("span", "", text || " ")));
  for (const line of lines) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (line.startsWith("diff --git ")) {
      [inHunk, inFiles] = [false, true];
      row("file", /^diff --git a\/(.*) b\/\1$/s.exec(line)?.[1] ?? line.slice("diff --git ".length));
    } else if (hunk) {
      [inHunk, old, fresh] = [true, +hunk[1], +hunk[2]];
      row("hunk", line);
    } else if (!inHunk) {
      if (line && !(inFiles && /^(index|---|\+\+\+) /.test(line))) row(inFiles ? "meta" : "stat", line);
    } else if (line[0] === "+") row("added", line, null, fresh++);
    else if (line[0] === "-") row("removed", line, old++);
    else if (line[0] === " ") row("same", line, old++, fresh++);
    else row("meta", line);
  }
  return [
    html("div", { class: "diff", tabindex: 0, role: "region", "aria-label": `Diff of ${task}` }, rows),
    cut && html("p", "warning", "This is only the start of the diff. See all of it with: ",
      html("code", "", `supervise show ${task}`)),
  ];
}

export const gateList = (gates) =>
  gates.length > 0 && html("ul", "gates", gates.map(({ command, failure }) =>
    html("li", failure ? "bad" : "good", html("b", "", failure ? "✗ " : "✓ "), html("code", "", command),
      failure && ` ${failure}`)));

export const violationItem = ({ change, path, why }, lead) =>
  html("li", "bad", html("b", "", "✗ "), lead, `${change} `, html("code", "", path), html("span", "dim", ` (${why})`));

export const andMore = (left) => left > 0 && html("li", "dim", `and ${number(left)} more`);
