// The form that adds a task.

import { get } from "./api.js";
import { byId, fill, html } from "./dom.js";
import { keep, recall } from "./drafts.js";
import { Button, Status } from "./orders.js";

const DRAFT = "new task";
const TEXTS = ["prompt", "scope", "id", "needs"];
const NO_AGENT = "No agent is configured. Install one and start the dashboard again, or name one under `agents` in tasks.yaml.";

export function setUpAdding() {
  const [dialog, form] = [byId("adding"), byId("new-task")];
  const field = (name) => form.elements.namedItem(name);
  const text = (name) => field(name).value.trim();
  const drawButton = () => button.set("Add", !status.isBusy && Boolean(text("prompt") && field("agent").value));
  const status = new Status(drawButton);
  const button = new Button("primary", async () => {
    const task = {
      prompt: text("prompt"), scope: text("scope") || ".", id: text("id") || null, agent: field("agent").value,
      needs: text("needs").split(",").map((name) => name.trim()).filter(Boolean), review: field("review").checked,
    };
    if (await status.order("add", task, "Adding…", DRAFT)) dialog.close();
  });

  async function open() {
    dialog.showModal();
    status.say(null);
    const chosen = field("agent").value || recall(DRAFT)?.agent;
    try {
      const [{ agents }, { owners }] = await Promise.all([get("agents"), get("owners")]);
      fill(field("agent"), agents.map((name) => html("option", { value: name, selected: name === chosen ? "" : null }, name)));
      fill(byId("scopes"), owners.map(({ name }) => html("option", { value: name })));
      if (agents.length === 0) status.say(NO_AGENT, "warning");
    } catch (error) {
      status.say(error.message, "warning");
    }
    drawButton();
  }

  function reread() {
    const draft = recall(DRAFT);
    for (const name of TEXTS) field(name).value = draft?.[name] ?? "";
    if (draft) field("review").checked = draft.review;
  }

  reread();
  document.addEventListener("drafts", reread);
  byId("adding-buttons").append(drawButton());
  form.append(status.element);
  form.addEventListener("input", () => {
    const values = Object.fromEntries([...TEXTS, "agent"].map((name) => [name, field(name).value]));
    keep(DRAFT, { ...values, review: field("review").checked });
    drawButton();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("keydown", ({ key, target, isComposing }) => {
    if (key === "Enter" && !isComposing && target.matches("input:not([list])")) button.press();
  });
  byId("add").addEventListener("click", open);
  byId("cancel-adding").addEventListener("click", () => dialog.close());
}
