// Spend: where the money went, for one creature or for all.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, compact, percent, plural, shortDay, sum, usd } from "../lib/format.js";
import { refresh, state } from "../lib/state.js";
import { stacked } from "../ui/charts.js";
import { card, empty, heading, live, meter, stat } from "../ui/parts.js";
import { capsView } from "./caps.js";

const HUES = 7;
const view = { days: 30, by: "activity" };
const hitRate = (rows) => percent(sum(rows, "cached_tokens") / (sum(rows, "input_tokens") || 1));

/** [name, rows], the largest first, with the tail as one. */
function split(rows, by, measure) {
  const groups = [...Map.groupBy(rows, (row) => row[by])].sort((a, b) => sum(b[1], measure) - sum(a[1], measure));
  return groups.length > HUES
    ? [...groups.slice(0, HUES - 1), ["others", groups.slice(HUES - 1).flatMap((each) => each[1])]]
    : groups;
}

function breakdown(rows, by, measure, format) {
  const parts = split(rows, by, measure).map(([name, own], hue) =>
    h(
      ".share",
      h("p", h("span", name), h("b", format(sum(own, measure)))),
      meter(sum(own, measure) / (sum(rows, measure) || 1), `hue-${hue}`),
      h("small", `${plural(sum(own, "calls"), "call")} · ${hitRate(own)} cached`),
    ),
  );
  return card(`By ${by}`, null, parts);
}

function report({ days, rows }, dimensions, choice) {
  if (!rows.length)
    return h(
      "section.card",
      empty(
        "spend",
        `Nothing spent in ${days.length} days`,
        "Sleep is free. Each model call shows here as it is made.",
      ),
    );
  for (const row of rows) row.tokens = row.input_tokens + row.output_tokens;
  const [total, unconfirmed] = [sum(rows, "usd"), sum(rows, "unconfirmed_usd")];
  const [measure, format] = total ? ["usd", usd] : ["tokens", compact]; // free models are counted in tokens
  const series = split(rows, view.by, measure).map(([name, own]) => {
    const daily = Map.groupBy(own, (row) => row.day);
    return { name, values: days.map((day) => sum(daily.get(day) ?? [], measure)) };
  });
  const today = rows.filter((row) => row.day === days.at(-1));
  return [
    h(
      ".stats",
      stat("Today", usd(sum(today, "usd")), plural(sum(today, "calls"), "call")),
      stat(
        `${days.length} days`,
        usd(total),
        unconfirmed ? `${usd(unconfirmed)} not confirmed` : `${usd(total / days.length)} a day`,
      ),
      stat("Cache hit rate", hitRate(rows), `${compact(sum(rows, "cached_tokens"))} tokens cached`),
      stat("Tokens", compact(sum(rows, "tokens")), `${compact(sum(rows, "output_tokens"))} written`),
    ),
    card(
      total ? "By day" : "Tokens by day",
      choice("by", dimensions, capital),
      stacked("Spending by day", days.map(shortDay), series, format),
    ),
    h(
      ".halves",
      dimensions.map((by) => breakdown(rows, by, measure, format)),
    ),
  ];
}

export function spendPage(root, signal, name) {
  const dimensions = name ? ["activity", "model"] : ["activity", "model", "creature"];
  if (!dimensions.includes(view.by)) view.by = "activity";
  const choose = (key, value) => {
    view[key] = value;
    again();
  };
  const choice = (key, values, label) =>
    h(
      ".segments",
      values.map((value) =>
        h("button", { "aria-pressed": String(view[key] === value), onclick: () => choose(key, value) }, label(value)),
      ),
    );
  async function draw() {
    const [spent, settings] = await Promise.all([
      get("spend/days", { days: view.days, creature: name }),
      get("settings").catch((error) => error),
      refresh(),
    ]);
    const span = choice("days", [7, 30, 90], (days) => `${days} days`);
    return [
      name ? h(".row", span) : heading("Spend", `${usd(state.host.spent_total_usd)} in all, ever`, span),
      report(spent, dimensions, choice),
      settings instanceof Error
        ? h("p.problem", settings.message)
        : capsView(
            settings,
            state.creatures.filter((each) => !name || each.name === name),
          ),
    ];
  }
  const again = live(root, signal, draw, (entry) => ["model_call", "changed", "progress"].includes(entry.kind));
}
