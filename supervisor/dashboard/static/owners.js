// The owner graph: who holds what, and who strayed where.

import { get } from "./api.js";
import { byId, fill, html, svg, update } from "./dom.js";
import { andMore, violationItem } from "./evidence.js";
import { NODE, layOut, route } from "./layout.js";
import { openTask } from "./place.js";
import { showOwner } from "./timeline.js";
import { count, number, shorten, tone } from "./words.js";

const FEW_OWNERS = 24;
const CLEAR_EDGES = 15;
const FEW_EDGES = 80;
const MOST_VIOLATIONS = 8;
const HOLDING = ["running", "checking", "held"];

let known = { owners: [], problems: [] };
let current = null;
let showAll = false;

export function setUpOwners() {
  byId("all-owners").addEventListener("click", () => {
    showAll = !showAll;
    drawOwners(current);
  });
}

async function load() {
  known = await get("owners").catch((error) => ({ owners: [], problems: [error.message] }));
  drawOwners(current);
}

/** Every owner with its part in the run, also one that the ownership no longer has. */
function survey(run) {
  const owners = new Map();
  const owner = (name) => {
    if (!owners.has(name)) {
      owners.set(name, { name, paths: [], depends_on: [], tasks: 0, holders: [], strays: 0, strayedInto: [] });
    }
    return owners.get(name);
  };
  for (const each of known.owners) Object.assign(owner(each.name), each);
  for (const task of run.tasks) {
    const holds = HOLDING.includes(task.state) && task.attempts > 0;
    const victims = task.violations.map((violation) => violation.owner).filter(Boolean);
    for (const name of victims) owner(name).strays++;
    for (const name of task.exclusive && holds ? [...owners.keys()] : task.owners) {
      const its = owner(name);
      its.tasks++;
      its.strayedInto = [...new Set([...its.strayedInto, ...victims])].filter((other) => other !== name);
      if (holds) its.holders.push({ id: task.name, label: task.label });
    }
  }
  return [...owners.values()];
}

/** Of many owners: those that are held or violated, then others with tasks, then what these depend on. */
function foremost(owners) {
  if (owners.length <= FEW_OWNERS) return owners;
  const used = new Set(owners.flatMap((owner) => (owner.tasks ? owner.depends_on : [])));
  const weight = ({ name, strays, strayedInto, holders, tasks }) =>
    holders.length ? 4 : strays || strayedInto.length ? 3 : tasks ? 2 : +used.has(name);
  return owners.filter(weight).sort((a, b) => weight(b) - weight(a)).slice(0, FEW_OWNERS);
}

export function drawOwners(run) {
  if (current?.id !== run.id) load();
  current = run;
  const all = survey(run);
  const shown = showAll ? all : foremost(all);
  const width = byId("graph").clientWidth;
  const share = shown.length < all.length ? `${shown.length} of ${number(all.length)}` : number(all.length);
  fill(byId("owners-note"), known.problems[0] ?? `${share} shown; arrows lead to dependencies`);
  byId("all-owners").hidden = all.length <= FEW_OWNERS;
  update(byId("all-owners"), showAll, () => (showAll ? "Show fewer" : "Show all"));
  update(byId("graph"), [shown, width], () => graph(shown, width));

  const strays = run.tasks.flatMap(({ run: its, id, violations }) => violations.map((each) => [its, id, each]));
  const listed = strays.slice(0, MOST_VIOLATIONS);
  const total = run.tasks.reduce((sum, task) => sum + task.violation_count, 0);
  update(byId("violations"), [listed, total], () => [
    listed.map(([its, id, violation]) =>
      violationItem(violation, [html("button", { class: "link", onclick: () => openTask(its, id) }, id), " "])),
    andMore(total - listed.length),
  ]);
}

function graph(owners, width) {
  const { places, rows, height } = layOut(owners, width - 4);
  const links = owners.flatMap(({ name, depends_on: needs, strayedInto }) => [
    needs.map((to) => ({ from: name, to, kind: "needs" })),
    strayedInto.map((to) => ({ from: name, to, kind: "stray" })),
  ].flat()).filter(({ to }) => places.has(to));
  const edges = svg("g", "");
  // Of many edges, only those of the owner under the pointer can be told apart.
  const focusOn = (name) => {
    const drawn = links.filter(({ from, to, kind }) =>
      (name ? from === name || to === name : links.length <= FEW_EDGES || kind === "stray"));
    edges.classList.toggle("faint", !name && drawn.length > CLEAR_EDGES);
    fill(edges, drawn.map(({ from, to, kind }) => edge(rows, places.get(from), places.get(to), kind)));
  };
  focusOn(null);
  const heads = ["needs", "stray"].map((kind) => svg("marker", {
    id: `head-${kind}`, class: kind, viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto",
  }, svg("path", { d: "M0 0L8 4L0 8z" })));
  const nodes = owners.map((owner) => node(owner, places.get(owner.name), focusOn));
  return svg("svg", { width, height, viewBox: `-2 0 ${width} ${height}` }, svg("defs", "", heads), edges, nodes);
}

function edge(rows, from, to, kind) {
  const d = route(rows, from, to, kind === "stray" ? 18 : 0);
  return svg("path", { class: `edge ${kind}`, d, "marker-end": `url(#head-${kind})` });
}

function node({ name, paths, tasks, holders, strays }, { x, y }, focusOn) {
  const [holder] = holders;
  const more = holders.length > 1 ? ` +${holders.length - 1}` : "";
  const status = holder ? shorten(holder.id, 18 - more.length) + more
    : strays ? count(strays, "violation") : tasks ? count(tasks, "task") : "no task";
  const kind = [holder ? `taken ${tone(holder.label)}` : tasks ? "" : "idle", strays ? "violated" : ""].join(" ");
  const about = [name, ...paths, ...holders.slice(0, 10).map(({ id, label }) => `${id}: ${label}`)];
  return svg("g", {
    class: `owner ${kind}`, transform: `translate(${x} ${y})`, tabindex: 0, role: "button", "data-key": name,
    onclick: () => showOwner(name),
    onkeydown: ({ key }) => key === "Enter" && showOwner(name),
    onpointerenter: () => focusOn(name), onpointerleave: () => focusOn(null),
    onfocus: () => focusOn(name), onblur: () => focusOn(null),
  },
  svg("title", "", about.join("\n")),
  svg("rect", { x: -NODE.width / 2, y: -NODE.height / 2, ...NODE, rx: 8 }),
  svg("text", { y: -3 }, shorten(name, 16)),
  svg("text", { y: 13, class: "status" }, status));
}
