// One task in full: its verdict, what can be done, its logs as they grow, and its diff. Or one check's log.

import { get } from "./api.js";
import { diffView } from "./diff.js";
import { byId, fill, html, update } from "./dom.js";
import { announceDrafts } from "./drafts.js";
import { andMore, gateList, prose, quoted, stepList, violationItem } from "./evidence.js";
import { LogView } from "./log.js";
import { adjust, closeSheet, place } from "./place.js";
import { Steering } from "./steering.js";
import { badge, checkName } from "./words.js";

const PARTS = ["task-state", "task-facts", "task-diff"];

/** What is open, and the parts of it that keep a state. */
let sheet = null;

export function setUpSheet() {
  const dialog = byId("task");
  byId("close").addEventListener("click", () => dialog.close());
  dialog.addEventListener("mousedown", ({ target }) => target === dialog && dialog.close());
  dialog.addEventListener("close", () => {
    if (sheet && !dialog.open) closeSheet();
    announceDrafts();
  });
  document.addEventListener("drafts", () => {
    if (sheet?.steering?.draft.reread()) sheet.redrafts++;
  });
  byId("to-message").addEventListener("click", () => byId("task-steering").focus());
  byId("attempts").addEventListener("change", ({ target }) =>
    adjust({ attempt: target.selectedIndex === target.length - 1 ? null : target.value }));
}

export function drawSheet({ run: shown, receipts }) {
  const { task, of, attempt, log, run = shown?.id } = place();
  const dialog = byId("task");
  if (!task && !log) {
    sheet = null;
    return dialog.close();
  }
  const query = { run: of ?? run, task, attempt };
  const key = JSON.stringify([query, log]);
  if (sheet?.key !== key) {
    const about = JSON.stringify([query.run, task]);
    byId("attempts").hidden ||= sheet?.about !== about; // else it keeps the focus, from one attempt to the next
    byId("to-message").hidden = true;
    sheet = { key, about, logs: new Map(), redrafts: 0, steering: task && new Steering(query.run, task) };
    for (const id of PARTS) update(byId(id), null, () => null);
    fill(byId("task-steering"), sheet.steering?.element);
    fill(byId("task-logs"));
  }
  if (!dialog.open) dialog.showModal();
  return task ? drawTask(sheet, query, receipts) : drawCheck(log, shown?.checks.find((check) => check.log === log));
}

function drawCheck(name, check) {
  const title = check ? checkName(check) : "A check";
  update(byId("task-name"), title, () => title);
  update(byId("task-facts"), check ?? null, () => check && html("p", check.failure ? "warning" : "", check.failure ?? "It passed."));
  drawLogs([{ title: "Its log", name }]);
}

async function drawTask(mine, query, receipts) {
  update(byId("task-name"), query.task, () => query.task);
  if (mine.isLoading) return;
  mine.isLoading = true;
  const details = await get("task", query).catch((error) => error);
  mine.isLoading = false;
  if (mine !== sheet) return;
  if (details instanceof Error) {
    update(byId("task-facts"), details.message, () => html("p", "warning", prose(details.message)));
    return;
  }
  const { logs, ...facts } = details;
  const { attempt, attempts, label, saved, state, commit } = details;
  update(byId("task-state"), label, () => badge(label));
  byId("attempts").hidden = attempts.length < 2;
  update(byId("attempts"), [attempts, attempt], () => attempts.map((each, index) =>
    html("option", { value: index + 1, selected: index + 1 === attempt ? "" : null }, `Attempt ${index + 1}: ${each}`)));
  update(byId("task-facts"), facts, () => account(facts));
  mine.steering.draw(details, receipts);
  drawLogs(logs);
  const { takesWords, draft: typed } = mine.steering;
  // A held task's comments go to its card. Any others stay in sight, though they can no longer be sent.
  const draft = attempt === attempts.length && (takesWords || state === "held" || typed.written.length) ? typed : null;
  const isAtWork = state === "running" && !saved;
  update(byId("task-diff"), [attempt, saved, commit, isAtWork, Boolean(draft), mine.redrafts], () =>
    (saved || isAtWork) && work({ ...query, attempt }, isAtWork, draft));
}

function account({ title, detail, scope, exclusive, commit, branch, summary, notes, violations, gates, decisions, ...rest }) {
  const numbered = rest.attempt === rest.attempts.length && rest.attempt > 1;
  const terms = [
    ...(rest.waits_for.length > 1 ? rest.waits_for : []).map(({ task, why }) => ["Waits for", task ? `${task}: ${why}` : why]),
    ["Task", title],
    ["Scope", exclusive ? "the whole repository" : scope.join(", ")],
    ["Commit", commit && `${commit.slice(0, 10)}${branch && rest.label !== "off its branch" ? ` on ${branch}` : ""}`],
    ...decisions.map(({ attempt, decision, comment }) =>
      [numbered ? `Review ${attempt}` : "Review", comment ? `${decision}: ${comment}` : decision]),
    ...rest.messages.map((text) => ["You said", text]),
    ...notes.map((note) => ["Note", prose(note)]),
  ];
  return [
    detail !== summary && html("p", "verdict", detail),
    html("ul", "violations", violations.map((each) => violationItem(each)), andMore(rest.violation_count - violations.length)),
    html("dl", "", terms.filter(([, text]) => text).map(([term, text]) => [html("dt", "dim", term), html("dd", "", text)])),
    summary && quoted("Its summary", summary),
    gateList(gates),
    stepList(rest.next_steps),
  ];
}

function drawLogs(logs) {
  const names = logs.map(({ name }) => name);
  for (const [name, view] of sheet.logs) {
    if (names.includes(name)) continue;
    view.element.remove();
    sheet.logs.delete(name);
  }
  for (const { title, name } of logs) {
    if (!sheet.logs.has(name)) byId("task-logs").append(sheet.logs.set(name, new LogView(title, name)).get(name).element);
    sheet.logs.get(name).refresh();
  }
}

/** Work under way is read when asked for, so that it holds still under a comment. */
function work(query, isAtWork, draft) {
  const [heading, box] = [html("h3", "", isAtWork ? "Its work so far" : "Its work"), html("div", "")];
  const load = () => get("diff", query).then(
    (diff) => {
      fill(heading, diff.title);
      fill(box, diffView(diff, query.task, draft));
    },
    (error) => fill(box, html("p", "dim", error.message)));
  load();
  return [html("header", "", heading, isAtWork && html("button", { class: "link small", onclick: load }, "Read it again")), box];
}
