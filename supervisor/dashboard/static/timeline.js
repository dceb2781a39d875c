// One row for each task. Only the rows in view exist, so a thousand tasks cost what twenty do.

import { now } from "./api.js";
import { byId, fill, html, printable, update } from "./dom.js";
import { timeScale } from "./scale.js";
import { STATES, dollars, duration, number, spoken, tone } from "./words.js";

const ROW = 28;
const SPARE_ROWS = 8;
const KINDS = {
  queued: "queued",
  workspace: "workspace",
  running: "child at work",
  limited: "rate-limit wait",
  checking: "gates and check",
  review: "waiting for review",
};

let view = null;
let onlyState = null;
let onlyOwner = null;
let openTask;
const rows = new Map();

export function setUpTimeline(open) {
  openTask = open;
  byId("scroller").addEventListener("scroll", drawRows, { passive: true });
  byId("filter").addEventListener("input", refilter);
  fill(byId("legend"), Object.entries(KINDS).map(([kind, name]) => html("span", "", html("i", `span ${kind}`), name)));
}

export function showOwner(name) {
  onlyOwner = name;
  refilter();
  byId("timeline").scrollIntoView({ block: "nearest" });
}

function refilter() {
  byId("scroller").scrollTop = 0;
  drawTimeline(view.run);
}

export function drawTimeline(run) {
  if (view?.run.id !== run.id) onlyState = onlyOwner = null;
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
  const words = byId("filter").value.trim().toLowerCase();
  const tasks = run.tasks.filter((task) =>
    (!onlyState || task.state === onlyState) &&
    (!onlyOwner || task.owners.includes(onlyOwner) || task.violations.some(({ owner }) => owner === onlyOwner)) &&
    (!words || [task.id, task.title, ...task.owners].some((text) => text.toLowerCase().includes(words))));
  view = { run, tasks, scale, time };
  byId("rows").style.height = `${tasks.length * ROW}px`;
  byId("no-rows").hidden = tasks.length > 0;
  drawFilters(run);
  drawAxis();
  drawRows();
}

function drawFilters(run) {
  const counts = Object.fromEntries(Object.keys(STATES).map((state) => [state, 0]));
  for (const { state } of run.tasks) counts[state] = (counts[state] ?? 0) + 1;
  const chip = (key, kind, pressed, label, act) => html("button", {
    class: `chip ${kind}`, "data-key": key, "aria-pressed": pressed,
    onclick: () => { act(); refilter(); },
  }, label);
  update(byId("states"), [counts, onlyState, onlyOwner], () => [
    Object.entries(counts).filter(([state, total]) => total || state === onlyState).map(([state, total]) =>
      chip(state, tone(state), state === onlyState, `${number(total)} ${spoken(state)}`,
        () => { onlyState = state === onlyState ? null : state; })),
    onlyOwner && chip("owner", "running", true, `owner ${onlyOwner} ✕`, () => { onlyOwner = null; }),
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
  const failed = run.checks.filter(({ failure }) => failure).length;
  byId("checks").hidden = run.checks.length === 0;
  fill(byId("checks"),
    html("span", "name dim", html("b", "mark"), "checks"),
    html("span", "track", run.checks.map(({ start, end, failure }) =>
      bar(`span ${failure ? "bad" : "good"}`, start, end, printable(failure ?? "passed")))),
    html("span", "outcome dim", `${number(run.checks.length - failed)} passed`, failed > 0 && `, ${number(failed)} failed`));
}

function drawRows() {
  const { scrollTop, clientHeight } = byId("scroller");
  const first = Math.max(0, Math.floor(scrollTop / ROW) - SPARE_ROWS);
  const visible = view.tasks.slice(first, Math.ceil((scrollTop + clientHeight) / ROW) + SPARE_ROWS);
  const wanted = new Set(visible.map(({ id }) => id));
  for (const [id, row] of rows) {
    if (!wanted.has(id)) {
      row.remove();
      rows.delete(id);
    }
  }
  // Rows are kept, and in order, so that a click or the keyboard's focus outlasts a redraw.
  let next = byId("rows").firstChild;
  visible.forEach((task, index) => {
    const { id } = task;
    if (!rows.has(id)) {
      const parts = ["name", "track", "outcome"].map((part) => html("span", part));
      rows.set(id, html("button", { class: "lane row", onclick: () => openTask(id) }, parts));
    }
    const row = rows.get(id);
    if (row === next) next = row.nextSibling;
    else byId("rows").insertBefore(row, next);
    row.style.top = `${(first + index) * ROW}px`;
    drawRow(row, task);
  });
}

function drawRow(row, task) {
  const [name, track, outcome] = row.children;
  const { id, state, reason, attempts, cost_usd: cost } = task;
  row.title = printable(`${id}: ${reason ?? task.title}`);
  update(name, [id, state], () => [html("b", `mark ${tone(state)}`, STATES[state]?.mark), id]);
  update(outcome, [state, attempts, cost], () => [
    html("span", `state ${tone(state)}`, spoken(state), attempts > 1 && ` ×${attempts}`),
    cost !== null && html("span", "dim", dollars(cost)),
  ]);
  const spans = task.spans.map(([kind, from, to]) => [kind, from, to ?? view.time]);
  if (state === "pending" && !reason && view.run.stopped === null) {
    spans.push(["queued", Math.max(view.run.started, ...spans.map(([, , to]) => to)), view.time]);
  }
  update(track, [spans.map(([kind, from, to]) => [kind, view.scale.at(from), view.scale.at(to)]), reason], () =>
    spans.length
      ? spans.map(([kind, from, to]) => bar(`span ${kind}`, from, to, KINDS[kind]))
      : html("span", "dim small", reason));
}
