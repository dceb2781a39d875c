// Polls the server, and hands each part of the page its share.

import { setUpAdding } from "./adding.js";
import { Stopped, getState } from "./api.js";
import { byId, fill, html, printable, update } from "./dom.js";
import { settleDrafts } from "./drafts.js";
import { prose } from "./evidence.js";
import { drawFigures } from "./figures.js";
import { Button, Status, abandonOrders, setUpOrders, settle } from "./orders.js";
import { drawOwners, setUpOwners } from "./owners.js";
import { noteShownRun, place, showRun, watchPlace } from "./place.js";
import { drawQueue } from "./queue.js";
import { drawSheet, setUpSheet } from "./sheet.js";
import { drawTimeline, setUpTimeline } from "./timeline.js";
import { badge, moment } from "./words.js";

// Milliseconds. A hidden tab still polls, since its title counts what waits.
const PACE = { visible: 1000, hidden: 10000 };

let state = null;
let timer;
let polls = 0;

const chosenRun = () => place().run ?? null;
const stopping = new Status(() => draw());
const stopAll = new Button("reject", () => stopping.order("stop-all", { run: state.run.id }, null), "Yes, stop all");

function draw() {
  const { repository, runs, run, waiting } = state;
  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}${printable(repository)} · supervise`;
  update(byId("repository"), repository, () => repository);
  update(byId("run-state"), run?.label ?? null, () => run && badge(run.label));
  stopAll.set(run?.state === "running" && run.kind === "run" && "Stop all", !stopping.isBusy);
  noteShownRun(run?.id ?? null);
  update(byId("runs"), [runs, chosenRun()], () => [
    html("option", { value: "" }, "Newest run", runs[0] && ` · ${runs[0].id}`),
    runs.map(({ id, kind, started }) => html("option", { value: id, selected: id === chosenRun() ? "" : null },
      `${moment(started)} · ${id}`, kind !== "run" && ` (${kind})`)),
  ]);
  byId("runs").hidden = byId("run").hidden = !run;
  byId("nothing").hidden = Boolean(run);
  drawSheet(state);
  drawQueue(state);
  if (run) for (const part of [drawFigures, drawTimeline, drawOwners]) part(run);
}

async function poll() {
  clearTimeout(timer);
  const turn = ++polls;
  const asked = performance.now();
  const answer = await getState(chosenRun()).catch((error) => error);
  if (turn !== polls) return;
  // A large run is polled less often, so that watching it takes little from its agents.
  const rest = Math.min(PACE.hidden, 4 * (performance.now() - asked));
  timer = setTimeout(poll, Math.max(PACE[document.visibilityState], rest));
  const failed = answer instanceof Error;
  byId("trouble").hidden = !failed;
  if (answer instanceof Stopped) abandonOrders();
  if (failed) {
    const front = document.querySelector("dialog[open]") ?? document.body;
    if (byId("trouble").parentNode !== front) front.prepend(byId("trouble"));
    fill(byId("trouble"), prose(answer.message), chosenRun() && [" ", html("a", { href: "#" }, "Show the newest run")]);
  } else {
    state = answer;
    settleDrafts(state.receipts);
    draw();
    settle(state.receipts);
  }
}

let polledRun = chosenRun();

function moved() {
  if (state) draw();
  if (polledRun !== (polledRun = chosenRun())) poll();
}

setUpOrders(poll);
setUpTimeline();
setUpOwners();
setUpSheet();
setUpAdding();
watchPlace(moved);
byId("add").before(stopAll.set(null));
byId("top").append(stopping.element);
byId("runs").addEventListener("change", ({ target }) => showRun(target.value));
addEventListener("resize", () => state && draw());
document.addEventListener("visibilitychange", poll);
poll();
