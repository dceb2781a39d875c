// What came of an order. It follows its task until the reader dismisses it.

import { explained } from "./api.js";
import { html } from "./dom.js";
import { prose, stepList } from "./evidence.js";
import { dismiss } from "./orders.js";
import { openCheck, openTask } from "./place.js";
import { badge } from "./words.js";

const UNDER_WAY = {
  decide: "Your decision is being carried out…",
  send: "Your message is being sent…",
  retry: "Another attempt is being asked for…",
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

export function receiptView(receipt) {
  const { number, run, task, outcome, now } = receipt;
  const follows = now && !outcome?.error && now.label !== "held";
  return [
    html("div", "line",
      task && html("button", { class: "link", "data-key": "task", onclick: () => openTask(run, task) }, task),
      outcomeWords(receipt),
      follows && [badge(now.label), html("span", "dim", now.detail)],
      outcome && html("button", { class: "dismiss", "data-key": "dismiss", onclick: () => dismiss(number) }, "Dismiss")),
    outcome?.notes?.map((note) => html("p", "dim small", prose(note))),
    follows && stepList(now.next_steps),
  ];
}
