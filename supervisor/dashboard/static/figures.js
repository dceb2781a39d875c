// The run in numbers: the summary, requests over time, and pools.

import { now } from "./api.js";
import { byId, html, update } from "./dom.js";
import { prose, remarkItem } from "./evidence.js";
import { LABELS, compact, count, dollars, duration, moment, number, tone } from "./words.js";

const FEWEST_BARS = 20;

const PRICED_BY = { list: "list prices", prices: "your prices", agent: "the agent's prices" };

const figure = (label, value, detail) =>
  html("div", "figure", html("span", "dim small", label), html("strong", "", value), html("span", "dim small", detail));

export function drawFigures(run) {
  const { requests, tokens, cost_usd: cost, cost_partial: partial, tokens_from: counted, cost_from: priced } = run.usage;
  const having = (...labels) => run.tasks.filter(({ label }) => labels.includes(label)).length;
  const shares = Object.keys(LABELS).map((label) => [label, having(label)]).filter(([, total]) => total);
  const elapsed = duration(run.stopped ? run.stopped - run.started : Math.round(now() - run.started));
  const working = having("running", "stalled", "stopping");
  const isOnTarget = run.kind !== "compare" && !run.target.includes("{task}") &&
    run.tasks.every(({ label, branch }) => label !== "landed" || branch === run.target);
  update(byId("figures"), [run.id, isOnTarget, run.usage, run.jobs, shares, elapsed], () => [
    figure(isOnTarget ? `Done on ${run.target}` : "Done", `${number(having("landed", "unchanged"))} of ${count(run.tasks.length, "task")}`,
      html("span", "meter", shares.map(([label, total]) => html("i", { class: tone(label), style: { flexGrow: total } })))),
    figure("Time", elapsed, `since ${moment(run.started)}`),
    figure("Agents at work", run.jobs ? `${working} of ${run.jobs}` : working, run.isolation && `${run.isolation} workspaces`),
    figure("Requests", requests ? number(requests.total) : "–",
      requests ? `${number(requests.rate_limited)} rate-limited` : "none seen"),
    figure("Estimated cost", cost === null ? "–" : `${partial ? "≥ " : ""}${dollars(cost)}`,
      tokens === null ? "not known" : [`${compact(tokens)} tokens by the ${counted.join(" and the ")}`,
        ...priced.map((source) => PRICED_BY[source])].join(" · ")),
  ]);
  const notes = run.notes.filter((note) => note !== run.obstacle); // a remark has that, and what to do
  update(byId("notes"), [run.remarks, notes], () => [run.remarks.map(remarkItem), notes.map((note) => html("li", "dim", prose(note)))]);
  update(byId("traffic"), [run.traffic, run.gateway], () => traffic(run));
  byId("pools-panel").hidden = run.pools.length === 0;
  update(byId("pools"), run.pools, () => pools(run.pools));
}

function traffic({ traffic: found, gateway }) {
  if (!found) return html("p", "dim", gateway === "off" ? "This run has no gateway." : "None went through the gateway.");
  const { bars, seconds } = found;
  const peak = Math.max(...bars.map(({ requests }) => requests));
  const slots = Math.max(FEWEST_BARS, bars.length);
  const part = (kind, value) => value > 0 && html("i", { class: kind, style: { height: `${(100 * value) / peak}%` } });
  const columns = bars.map(({ requests, rate_limited: limited, cost_usd: cost }, index) => html("span", {
    style: { width: `${100 / slots}%` },
    title: `At ${duration(index * seconds)}: ${count(requests, "request")}, ${limited} rate-limited${cost ? `, about ${dollars(cost)}` : ""}`,
  }, part("limited", limited), part("running", requests - limited)));
  const scale = `peak: ${number(peak)} in ${duration(seconds)}`;
  return [
    html("div", { class: "chart", role: "img", "aria-label": `Requests over time, ${scale}` }, columns),
    html("div", "ends dim small", [0, slots / 2, slots].map((slot) => html("span", "", duration(slot * seconds)))),
    html("div", "legend",
      html("span", "", html("i", "span running"), "requests"),
      html("span", "", html("i", "span limited"), "429 or 529"),
      html("span", "last", scale)),
  ];
}

function pools(all) {
  const row = (tag, cells) => html("tr", "", cells.map((cell) => html(tag, "", cell)));
  return html("table", "", row("th", ["Pool", "In use", "Peak", "Pending", "Median wait"]), all.map((pool) => {
    const size = pool.max_size ?? pool.size;
    const meter = size && html("span", "meter",
      html("i", { class: "running", style: { width: `${(100 * pool.running) / size}%` } }));
    const wait = pool.median_queued_seconds;
    return row("td", [pool.name ?? "(none)", [meter, size ? `${pool.running} of ${size}` : pool.running],
      pool.peak, number(pool.pending), wait === null ? "–" : duration(wait)]);
  }));
}
