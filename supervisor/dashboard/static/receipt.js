// What came of an order. It follows its task until the reader dismisses it.

import { explained } from "./api.js";
import { html } from "./dom.js";
import { prose, stepList } from "./evidence.js";
import { Status, dismiss } from "./orders.js";
import { openCheck, openTask } from "./place.js";
import { badge } from "./words.js";

const UNDER_WAY = {
  decide: "Your decision is being carried out…",
  send: "Your message is being sent…",
  retry: "An attempt is being asked for…",
  stop: "It is being stopped…",
  "stop-all": "All tasks are being stopped…",
  land: "It is being checked and landed…",
  add: "A task is being added…",
};

export function outcomeWords({ action, outcome }) {
  if (!outcome) return html("span", "dim", UNDER_WAY[action]);
  if (!outcome.error) return html("span", "", outcome.said);
  return html("span", "warning", prose(explained(outcome)), outcome.log &&
    [" ", html("button", { class: "link", onclick: () => openCheck(outcome.log) }, "See the log")]);
}

function starter(run, task) {
  const status = new Status(() => null);
  const start = () => status.isBusy || status.order("retry", { run, task }, null);
  return [html("button", { class: "primary small", "data-key": "start", onclick: start }, "Start it now"), status.element];
}

export function receiptView(receipt) {
  const { number, run, task, outcome, now } = receipt;
  const follows = now && !outcome?.error && now.label !== "held";
  return [
    html("div", "line",
      task && html("button", { class: "link", "data-key": "task", onclick: () => openTask(run, task) }, task),
      outcomeWords(receipt),
      follows && [badge(now.label), html("span", "dim", now.detail)],
      outcome && follows && now.may_start && starter(run, task),
      outcome && html("button", { class: "dismiss", "data-key": "dismiss", onclick: () => dismiss(number) }, "Dismiss")),
    outcome?.notes?.map((note) => html("p", "dim small", prose(note))),
    follows && stepList(now.next_steps),
  ];
}
