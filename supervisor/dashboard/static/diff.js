// A diff, with comments on its lines.

import { html, printable } from "./dom.js";
import { shorten } from "./words.js";

const LONGEST_QUOTE = 200;
const MOVES = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

/** Git puts a name with odd characters in quotes, and a tab after one with a space. */
function pathIn(name) {
  const bare = name.replace(/\t$/, "");
  return bare.startsWith('"') ? bare.slice(1, -1).replace(/\\(["\\])/g, "$1") : bare;
}

/** The rows of a patch. Those that are lines of a file have its `path`. */
function parse(lines) {
  const rows = [];
  let [file, inHunk, old, fresh] = [null, false, 0, 0];
  for (const line of lines) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const kind = inHunk && { "+": "added", "-": "removed", " ": "same" }[line[0]];
    if (line.startsWith("diff --git ")) {
      const text = /^diff --git a\/(.*) b\/\1$/s.exec(line)?.[1] ?? line.slice("diff --git ".length);
      rows.push(file = { kind: "file", text, endings: new Set() });
      inHunk = false;
    } else if (hunk) {
      [inHunk, old, fresh] = [true, +hunk[1], +hunk[2]];
      rows.push({ kind: "hunk", text: line.replace(/\r$/, "") });
    } else if (kind) {
      const hasReturn = line.endsWith("\r");
      file.endings.add(hasReturn);
      rows.push({
        kind, file, hasReturn, text: hasReturn ? line.slice(0, -1) : line,
        old: kind === "added" ? null : old++, fresh: kind === "removed" ? null : fresh++,
      });
    } else if (file && !inHunk && /^(index|---|\+\+\+|rename to) /.test(line)) {
      const [, name] = /^(?:---|\+\+\+) (?!\/dev\/null)(.*)/s.exec(line) ?? [];
      if (name) file.text = pathIn(name).slice("a/".length);
      else if (line.startsWith("rename")) file.text = pathIn(line.slice("rename to ".length));
    } else if (line) rows.push({ kind: file ? "meta" : "stat", text: line });
  }
  return rows;
}

function rowView({ kind, text, old, fresh, file, hasReturn, endings }) {
  // Where a file has both endings, the difference may be the whole change.
  const ending = hasReturn && file.endings.size > 1 && html("span", { class: "ending", title: "Ends in CRLF" });
  const allReturns = endings?.size === 1 && endings.has(true) && html("span", "dim small", " · CRLF");
  return html("div", { class: kind, "data-old": old, "data-new": fresh }, html("span", "", text || " ", ending, allReturns));
}

const placeOf = ({ file, kind, text, old, fresh }) => ({
  path: printable(file.text),
  line: fresh ?? old,
  removed: kind === "removed",
  quote: shorten(printable(text.slice(1)), LONGEST_QUOTE).toWellFormed(),
});

const samePlace = (a, b) => a.path === b.path && a.line === b.line && a.removed === b.removed;

/** With a `draft`, a click or Enter on a line opens a comment on it. */
export function diffView({ lines, cut, command }, task, draft) {
  const rows = parse(lines).map((row) => ({ ...row, element: rowView(row) }));
  const box = html("div", { class: "diff", tabindex: 0, role: "region", "aria-label": `Diff of ${task}` },
    rows.map(({ element }) => element));
  const code = rows.filter(({ file }) => file);
  const takesComments = draft && code.length > 0;
  if (takesComments) allowComments(box, code, draft);
  return [
    rows.length ? box : html("p", "dim", "No change."),
    takesComments && html("p", "dim small", "Click a line to comment on it, or choose one with ↑ ↓ and press Enter."),
    cut && html("p", "warning", "This is only the start of the diff. See all of it with: ", html("code", "command", command)),
  ];
}

function allowComments(box, rows, draft) {
  let cursor = -1;
  const editors = new Map();

  function editorFor(comment) {
    const remove = () => {
      draft.lines = draft.lines.filter((other) => other !== comment);
      editors.get(comment).remove();
      editors.delete(comment);
      draft.changed();
    };
    const leave = () => box.focus({ preventScroll: true });
    const text = html("textarea", {
      rows: 2,
      "aria-label": `Comment on ${comment.path}, line ${comment.line}`,
      oninput: () => {
        comment.text = text.value;
        draft.changed();
      },
      onkeydown: (event) => {
        if (event.key !== "Escape") return;
        event.preventDefault(); // or it would close the sheet
        if (!comment.text.trim()) remove();
        leave();
      },
    });
    text.value = comment.text;
    const discard = html("button", { type: "button", onclick: () => { remove(); leave(); } }, "Remove");
    editors.set(comment, html("div", "line-comment", text, discard));
    return editors.get(comment);
  }

  function point(index) {
    rows[cursor]?.element.classList.remove("cursor");
    cursor = Math.max(0, Math.min(rows.length - 1, index));
    rows[cursor].element.classList.add("cursor");
    rows[cursor].element.scrollIntoView({ block: "nearest" });
  }

  function comment() {
    const wanted = placeOf(rows[cursor]);
    let found = draft.lines.find((other) => samePlace(other, wanted) && editors.has(other));
    if (!found) {
      draft.lines.push(found = { ...wanted, text: "" });
      rows[cursor].element.after(editorFor(found));
    }
    editors.get(found).firstChild.focus();
  }

  for (const each of draft.lines) {
    const row = rows.find((other) => (other.fresh ?? other.old) === each.line && samePlace(placeOf(other), each));
    // Work under way may have lost the line. What would be sent must still be seen.
    if (row) row.element.after(editorFor(each));
    else box.prepend(html("div", "meta", `${each.path}:${each.line}`), editorFor(each));
  }
  box.classList.add("takes-comments");
  box.addEventListener("click", ({ target }) => {
    const index = rows.findIndex(({ element }) => element.contains(target));
    if (index < 0 || !getSelection().isCollapsed) return;
    point(index);
    comment();
  });
  box.addEventListener("keydown", (event) => {
    if (event.target !== box || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in MOVES) point(cursor + MOVES[event.key]);
    else if (event.key === "Enter" && cursor >= 0) comment();
    else return;
    event.preventDefault();
  });
}
