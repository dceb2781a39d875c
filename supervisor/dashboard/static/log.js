// One log: an agent's conversation as steps, or a command's output. It follows the end, unless it is being read.

import { get } from "./api.js";
import { fill, html, update } from "./dom.js";

// Pixels from the end within which the reader is taken to be there.
const NEAR = 20;

export class LogView {
  start = null;
  size = null;
  isLoading = false;

  constructor(title, name) {
    this.name = name;
    this.notice = html("p", "dim small");
    this.box = html("div", { class: "log", tabindex: 0, role: "region", "aria-label": title });
    const href = `api/log.txt?${new URLSearchParams({ name })}`;
    this.element = html("section", "",
      html("header", "", html("h3", "", title), html("a", { class: "dim small", href, target: "_blank" }, "Whole log as text")),
      this.notice, this.box);
  }

  get isBeingRead() {
    const { scrollHeight, scrollTop, clientHeight } = this.box;
    const selection = getSelection();
    return scrollHeight - scrollTop - clientHeight > NEAR || (!selection.isCollapsed && this.box.contains(selection.anchorNode));
  }

  async refresh() {
    if (this.isLoading) return;
    this.isLoading = true;
    try {
      const { name, size } = this;
      const found = await get("log", { name, size, start: this.isBeingRead ? this.start : null });
      if (found.steps && (found.start === this.start || !this.isBeingRead)) this.draw(found);
    } catch (error) {
      fill(this.notice, error.message);
    }
    this.isLoading = false;
  }

  draw({ start, size, steps }) {
    const { box, isBeingRead } = this;
    Object.assign(this, { start, size });
    fill(this.notice, start > 0 && `Its first ${start / 2 ** 20} MB are only in the whole log.`);
    while (box.children.length > steps.length) box.lastChild.remove();
    steps.forEach((step, index) => drawStep(box.children[index] ?? box.appendChild(html("div", "")), step));
    if (!isBeingRead) box.scrollTop = box.scrollHeight;
  }
}

function drawStep(element, { kind, title = "", text = "", failed = false }) {
  const wasOpen = element.firstChild?.open;
  element.className = `step ${kind}${failed ? " bad" : ""}`;
  if (kind === "output" && !title) return grow(element, text);
  const heading = [failed && "✗ ", title || (kind === "thought" && "Thinks")];
  update(element, [kind, title, text, failed], () => (text && (kind === "tool" || kind === "thought")
    ? html("details", { open: wasOpen ? "" : null }, html("summary", "", heading), html("pre", "", text))
    : [title && html("b", "", heading), text && html("p", "", text)]));
}

/** Output only gains lines, and to redraw it would undo a selection. */
function grow(element, text) {
  const shown = element.firstChild?.shown;
  if (shown !== undefined && text.startsWith(shown)) element.firstChild.append(...html("span", "", text.slice(shown.length)).childNodes);
  else update(element, ["output", text], () => html("pre", "", text));
  element.firstChild.shown = text;
}
