// One row for each task. Only the rows in view exist, so a thousand tasks cost what twenty do.

import { now } from "./api.js";
import { byId, fill, html, printable, update } from "./dom.js";
import { keep, recall } from "./drafts.js";
import { adjust, openCheck, openTask, place } from "./place.js";
import { timeScale } from "./scale.js";
import { LABELS, checkName, dollars, duration, number, tone } from "./words.js";

const SPARE_ROWS = 8;
// Characters at the end of a name that are never cut.
const NAME_END = 10;
const SCROLLED = "timeline";
const KINDS = {
  queued: "queued",
  workspace: "workspace",
  running: "agent at work",
  limited: "rate-limit wait",
  checking: "gates and check",
  review: "waiting for review",
};

let view = null;
const rows = new Map();

const rowHeight = () => parseFloat(getComputedStyle(byId("rows")).getPropertyValue("--row"));

export function setUpTimeline() {
  byId("scroller").addEventListener("scroll", ({ target }) => {
    keep(SCROLLED, [view.run.id, target.scrollTop]);
    drawRows();
  }, { passive: true });
  byId("filter").addEventListener("input", ({ target }) => refilter({ find: target.value }));
  fill(byId("legend"), Object.entries(KINDS).map(([kind, name]) => html("span", "", html("i", `span ${kind}`), name)));
}

export function showOwner(owner) {
  refilter({ owner });
  byId("timeline").scrollIntoView({ block: "nearest" });
}

function refilter(changes) {
  byId("scroller").scrollTop = 0;
  adjust(changes);
}

export function drawTimeline(run) {
  const { state: onlyLabel, owner: onlyOwner, find = "" } = place();
  const isAnother = view?.run.id !== run.id;
  if (byId("filter").value !== find) byId("filter").value = find;
  const time = now();
  const busy = run.checks.map(({ start, end }) => [start, end]);
  let end = run.stopped ?? time;
  for (const task of run.tasks) {
    for (const [kind, from, to] of task.spans) {
      end = Math.max(end, to ?? time);
      if (kind !== "review" && kind !== "queued") busy.push([from, to ?? time]);
    }
  }
  const scale = timeScale(run.started, Math.max(end, run.checks.at(-1)?.end ?? 0), busy);
  const words = find.trim().toLowerCase();
  const tasks = run.tasks.filter((task) =>
    (!onlyLabel || task.label === onlyLabel) &&
    (!onlyOwner || task.owners.includes(onlyOwner) || task.violations.some(({ owner }) => owner === onlyOwner)) &&
    (!words || [task.id, task.title, ...task.owners].some((text) => text.toLowerCase().includes(words))));
  view = { run, tasks, scale, time };
  byId("rows").style.height = `${tasks.length * rowHeight()}px`;
  if (isAnother) {
    const [scrolledRun, top] = recall(SCROLLED) ?? [];
    byId("scroller").scrollTop = scrolledRun === run.id ? top : 0;
  }
  byId("no-rows").hidden = tasks.length > 0;
  drawFilters(run, onlyLabel, onlyOwner);
  drawAxis();
  drawRows();
}

function drawFilters(run, onlyLabel, onlyOwner) {
  const counts = new Map([...Object.keys(LABELS), onlyLabel].map((label) => [label, 0]));
  for (const { label } of run.tasks) counts.set(label, counts.get(label) + 1);
  const chip = (key, kind, pressed, words, changes) =>
    html("button", { class: `chip ${kind}`, "data-key": key, "aria-pressed": pressed, onclick: () => refilter(changes) }, words);
  update(byId("states"), [[...counts], onlyLabel, onlyOwner], () => [
    [...counts].filter(([label, total]) => total || (label && label === onlyLabel)).map(([label, total]) =>
      chip(label, tone(label), label === onlyLabel, `${number(total)} ${label}`, { state: label === onlyLabel ? null : label })),
    onlyOwner && chip("owner", "running", true, `owner ${onlyOwner} ✕`, { owner: null }),
  ]);
}

function bar(kind, from, to, title) {
  const left = view.scale.at(from);
  const style = { left: `${left}%`, width: `${view.scale.at(to) - left}%` };
  return html("i", { class: kind, style, title: `${title}: ${duration(to - from)}` });
}

function drawAxis() {
  const { run, scale } = view;
  const ticks = scale.ticks(Math.max(2, byId("axis").clientWidth / 130)).map((offset) =>
    html("span", { class: "tick", style: { left: `${scale.at(run.started + offset)}%` } }, duration(offset)));
  const folds = scale.folds.map(([from, to]) =>
    fill(bar("fold", from, to, "Nothing ran, so this stretch is folded"), duration(to - from)));
  fill(byId("axis"), html("span", ""), html("span", "track", ticks, folds), html("span", ""));
  const failed = run.checks.filter(({ failure }) => failure);
  const [, track, outcome] = byId("checks").children;
  byId("checks").hidden = run.checks.length === 0;
  // Checks run side by side, so those that failed are drawn last.
  fill(track, [...run.checks.filter(({ failure }) => !failure), ...failed].map((check) => {
    const words = printable(`${checkName(check)} ${check.failure ? "failed" : "passed"}`);
    const element = bar(`span ${check.failure ? "bad" : "good"}`, check.start, check.end, words);
    element.addEventListener("pointerdown", () => openCheck(check.log));
    return element;
  }));
  update(outcome, [run.checks.length, failed.length, run.id], () => html("span", "", `${number(run.checks.length - failed.length)} passed`,
    failed.length > 0 && [", ", html("button", { class: "link", onclick: () => openCheck(failed.at(-1).log) }, `${number(failed.length)} failed`)]));
}

const keyOf = ({ run, id }) => `${run} ${id}`;

/** The map's id gives way first, and then the middle of the name. */
function nameView({ name, map }) {
  const letters = [...name];
  const parts = [letters.slice(0, -NAME_END), letters.slice(-NAME_END)].map((part) => part.join(""));
  return [map && html("span", "map dim", `${map}/`), html("span", "start", parts[0]), html("span", "end", parts[1])];
}

function drawRows() {
  const { scrollTop, clientHeight } = byId("scroller");
  const height = rowHeight();
  const first = Math.max(0, Math.floor(scrollTop / height) - SPARE_ROWS);
  const visible = view.tasks.slice(first, Math.ceil((scrollTop + clientHeight) / height) + SPARE_ROWS);
  const wanted = new Set(visible.map(keyOf));
  for (const [id, row] of rows) {
    if (!wanted.has(id)) {
      row.remove();
      rows.delete(id);
    }
  }
  // Rows are kept, and in order, so that a click or the keyboard's focus outlasts a redraw.
  let next = byId("rows").firstChild;
  visible.forEach((task, index) => {
    const id = keyOf(task);
    if (!rows.has(id)) {
      const parts = ["name", "track", "outcome", "detail dim"].map((part) => html("span", part));
      rows.set(id, html("button", { class: "lane row", onclick: () => openTask(task.run, task.id) }, parts));
    }
    const row = rows.get(id);
    if (row === next) next = row.nextSibling;
    else byId("rows").insertBefore(row, next);
    row.style.top = `${(first + index) * height}px`;
    drawRow(row, task);
  });
}

function drawRow(row, task) {
  const [name, track, outcome, words] = row.children;
  const { id, state, label, detail, attempts, cost_usd: cost } = task;
  row.title = printable(`${id}: ${detail || task.title}`);
  update(name, [task.name, label], () => [html("b", `mark ${tone(label)}`, LABELS[label].mark), nameView(task)]);
  update(outcome, [label, attempts, cost], () => [
    html("span", `state ${tone(label)}`, label, attempts > 1 && ` ×${attempts}`),
    cost !== null && html("span", { class: "dim", title: "Estimated cost" }, `~${dollars(cost)}`),
  ]);
  update(words, detail, () => detail);
  const spans = task.spans.map(([kind, from, to]) => [kind, from, to ?? view.time]);
  if (state === "pending" && view.run.stopped === null) {
    spans.push(["queued", Math.max(view.run.started, ...spans.map(([, , to]) => to)), view.time]);
  }
  update(track, spans.map(([kind, from, to]) => [kind, view.scale.at(from), view.scale.at(to)]), () =>
    spans.map(([kind, from, to]) => bar(`span ${kind}`, from, to, KINDS[kind])));
}
