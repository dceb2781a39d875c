// One task in full: its verdict, its logs as they grow, and its diff.

import { get } from "./api.js";
import { byId, fill, html, update } from "./dom.js";
import { andMore, diffView, gateList, violationItem } from "./evidence.js";
import { badge } from "./words.js";

/** What is open: the run's id, the task's, and the attempt's number, or null for the newest. */
let asked = null;
let current = null;

export function setUpSheet() {
  const dialog = byId("task");
  byId("close").addEventListener("click", () => dialog.close());
  dialog.addEventListener("mousedown", ({ target }) => target === dialog && dialog.close());
  byId("attempts").addEventListener("change", ({ target }) => ask({ ...asked, attempt: target.value }));
}

export function openTask(task) {
  byId("task").showModal();
  ask({ run: current.id, task, attempt: null });
}

function ask(query) {
  asked = query;
  for (const id of ["task-facts", "task-diff"]) update(byId(id), null, () => null);
  fill(byId("task-logs"));
  drawSheet(current);
}

export async function drawSheet(run) {
  current = run;
  const query = asked;
  if (!byId("task").open) return;
  const task = run.id === query.run ? run.tasks.find(({ id }) => id === query.task) : null;
  update(byId("task-name"), query.task, () => query.task);
  update(byId("task-state"), task?.state ?? null, () => task && badge(task.state));
  try {
    const details = await get("task", query);
    if (query !== asked) return;
    const { logs, ...facts } = details;
    const attempts = task?.attempts ?? 0;
    byId("attempts").hidden = attempts < 2;
    update(byId("attempts"), [query, attempts, details.attempt], () => Array.from({ length: attempts }, (_, index) =>
      html("option", { value: index + 1, selected: index + 1 === details.attempt ? "" : null }, `Attempt ${index + 1}`)));
    update(byId("task-facts"), facts, () => account(task, facts));
    drawLogs(logs);
    update(byId("task-diff"), [details.attempt, details.saved], () => details.saved && work(query, details.attempt));
  } catch (error) {
    if (query === asked) update(byId("task-facts"), error.message, () => html("p", "warning", error.message));
  }
}

function account(task, { reason, scope, commit, branch, summary, notes, violations, gates, decisions, ...rest }) {
  const terms = [
    ["Task", task?.title],
    ["Scope", task?.exclusive ? "the whole repository" : scope.join(", ")],
    ["Reason", reason],
    ["Commit", commit?.slice(0, 10)],
    ["Branch", branch],
    ...decisions.map(({ decision, comment }) => ["Review", comment ? `${decision}: ${comment}` : decision]),
    ...notes.map((note) => ["Note", note]),
  ];
  return [
    html("dl", "", terms.filter(([, text]) => text).map(([term, text]) => [html("dt", "dim", term), html("dd", "", text)])),
    summary && html("blockquote", "", summary),
    gateList(gates),
    html("ul", "violations", violations.map((each) => violationItem(each)), andMore(rest.violation_count - violations.length)),
  ];
}

function drawLogs(logs) {
  const box = byId("task-logs");
  if (box.children.length !== logs.length) {
    fill(box, logs.map(() => html("section", "", html("h3", ""), html("pre", { class: "log", tabindex: 0 }))));
  }
  logs.forEach(({ title, lines }, index) => {
    const [heading, text] = box.children[index].children;
    const follows = text.scrollHeight - text.scrollTop - text.clientHeight < 20;
    update(heading, title, () => title);
    update(text, lines, () => lines.join("\n") || "(empty)");
    if (follows) text.scrollTop = text.scrollHeight;
  });
}

function work(query, attempt) {
  const box = html("div", "");
  get("diff", { ...query, attempt }).then(
    (diff) => fill(box, diffView(diff, query.task)),
    (error) => fill(box, html("p", "dim", error.message)));
  return [html("h3", "", "Its work"), box];
}
