// Polls the server, and hands each part of the page its share.

import { getState } from "./api.js";
import { byId, fill, html, printable, update } from "./dom.js";
import { drawFigures } from "./figures.js";
import { drawOwners, setUpOwners } from "./owners.js";
import { drawQueue } from "./queue.js";
import { drawSheet, openTask, setUpSheet } from "./sheet.js";
import { drawTimeline, setUpTimeline, showOwner } from "./timeline.js";
import { badge, moment } from "./words.js";

// Milliseconds. A hidden tab still polls, since its title counts what waits.
const PACE = { visible: 1000, hidden: 10000 };

let state = null;
let timer;
let polls = 0;

const chosenRun = () => new URLSearchParams(location.hash.slice(1)).get("run");

function draw() {
  const { repository, runs, run, waiting } = state;
  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}${printable(repository)} · supervise`;
  update(byId("repository"), repository, () => repository);
  update(byId("run-state"), run?.state ?? null, () => run && badge(run.state));
  update(byId("runs"), [runs, chosenRun()], () => [
    html("option", { value: "" }, "Newest run", runs[0] && ` · ${runs[0].id}`),
    runs.map(({ id, kind, started }) => html("option", { value: id, selected: id === chosenRun() ? "" : null },
      `${moment(started)} · ${id}`, kind !== "run" && ` (${kind})`)),
  ]);
  byId("runs").hidden = byId("run").hidden = !run;
  byId("nothing").hidden = Boolean(run);
  drawQueue(state, poll);
  if (run) for (const part of [drawFigures, drawTimeline, drawOwners, drawSheet]) part(run);
}

async function poll() {
  clearTimeout(timer);
  const turn = ++polls;
  const asked = performance.now();
  const answer = await getState(chosenRun()).catch((error) => error);
  if (turn !== polls) return;
  // A large run is polled less often, so that watching it takes little from its children.
  const rest = Math.min(PACE.hidden, 4 * (performance.now() - asked));
  timer = setTimeout(poll, Math.max(PACE[document.visibilityState], rest));
  const failed = answer instanceof Error;
  byId("trouble").hidden = !failed;
  if (failed) {
    fill(byId("trouble"), answer.message, chosenRun() && [" ", html("a", { href: "#" }, "Show the newest run")]);
  } else {
    state = answer;
    draw();
  }
}

setUpTimeline(openTask);
setUpOwners({ openTask, showOwner });
setUpSheet();
byId("runs").addEventListener("change", ({ target }) => {
  location.hash = target.value && new URLSearchParams({ run: target.value });
});
addEventListener("hashchange", poll);
addEventListener("resize", () => state && draw());
document.addEventListener("visibilitychange", poll);
poll();
