// Charts in SVG. Widths are percentages and heights are pixels, so text keeps its size on any screen.

import { h, svg } from "../lib/dom.js";

const TOP = 10;
const PLOT = 170;
const across = (share) => `${(share * 100).toFixed(2)}%`;

function roundTop(most) {
  const power = 10 ** Math.floor(Math.log10((most || 1) / 4));
  return 4 * power * [1, 1.5, 2, 2.5, 3, 5, 7.5, 10].find((step) => 4 * step * power >= (most || 1) * 0.9999);
}

/** Axes around what `draw(x, y)` makes, where x takes the place of a label and y a value. */
function frame(title, labels, most, format, draw, least = 0) {
  const top = roundTop(most - least);
  const x = (at) => across((at + 0.5) / labels.length);
  const y = (value) => TOP + PLOT * (1 - (value - least) / top);
  const ticks = [0, 1, 2, 3, 4].map((step) => least + (top * step) / 4);
  const every = Math.ceil(labels.length / 6);
  const height = TOP + PLOT + 26;
  return h(
    ".chart",
    svg(
      "svg.axis",
      { height, "aria-hidden": "true" },
      ticks.map((each) => svg("text", { x: "100%", y: y(each) + 4 }, format(each, true))),
    ),
    svg(
      "svg.canvas",
      { height, role: "img", "aria-label": title },
      ticks.map((each) => svg("line.rule", { x1: 0, x2: "100%", y1: y(each), y2: y(each) })),
      labels.map(
        (label, at) => (labels.length - 1 - at) % every === 0 && svg("text", { x: x(at), y: height - 5 }, label),
      ),
      draw(x, y),
    ),
  );
}

/** `series` is [{ name, values }], with a value for each label. */
export function stacked(title, labels, series, format) {
  const totals = labels.map((_, at) => series.reduce((total, each) => total + each.values[at], 0));
  const chart = frame(title, labels, Math.max(...totals), format, (x, y) =>
    labels.map((label, at) => {
      let base = 0;
      const parts = series.map(({ values }, hue) => {
        const [from, to] = [base, (base += values[at])];
        const size = { y: y(to), height: Math.max(0.6, y(from) - y(to) - 1), width: across(0.7 / labels.length) };
        return to > from && svg("rect.bar", { x: x(at - 0.35), rx: 2, class: `hue-${hue}`, ...size });
      });
      const lines = series.filter((each) => each.values[at]).map((each) => `${each.name}: ${format(each.values[at])}`);
      return svg("g.column", svg("title", [`${label}: ${format(totals[at])}`, ...lines].join("\n")), parts);
    }),
  );
  return [
    chart,
    h(
      "ul.legend",
      series.map(({ name }, hue) => h("li", { class: `hue-${hue}` }, name)),
    ),
  ];
}

/** `points` is [{ label, mean, low, high, kept }]. A line joins those that were kept. */
export function intervals(title, points, format, most = Math.max(...points.map((each) => each.high))) {
  const kept = points.flatMap((each, at) => (each.kept ? [at] : []));
  return frame(
    title,
    points.map((each) => each.label),
    most,
    format,
    (x, y) => [
      kept
        .slice(1)
        .map((at, n) =>
          svg("line.trend", { x1: x(kept[n]), y1: y(points[kept[n]].mean), x2: x(at), y2: y(points[at].mean) }),
        ),
      points.map(({ label, mean, low, high, kept }, at) =>
        svg(
          "g.point",
          { class: kept ? "good" : "plain" },
          svg("title", `${label}: ${format(mean)} (${format(low)} to ${format(high)})`),
          svg("line", { x1: x(at), x2: x(at), y1: y(low), y2: y(high) }),
          svg("circle", { cx: x(at), cy: y(mean), r: 5 }),
        ),
      ),
    ],
  );
}

/** `points` is [[time, value]], oldest first. The line breaks where many are missing. */
export function curve(title, points, timeFormat) {
  const [first, last, values] = [points[0][0], points.at(-1)[0], points.map(([, value]) => value)];
  const gaps = points.slice(1).map(([time], at) => time - points[at][0]);
  const usual = gaps.toSorted((a, b) => a - b)[gaps.length >> 1];
  const least = Math.min(0, Math.floor(Math.min(...values) / 10) * 10);
  const x = (time) => across(last > first ? (time - first) / (last - first) : 1);
  const draw = (_, y) => [
    points.map(([time, value], at) => {
      const [since, before] = gaps[at - 1] <= 3 * usual ? points[at - 1] : [time, value];
      const ends = { x1: x(since), y1: y(before), x2: x(time), y2: y(value), "stroke-linecap": "round" };
      return svg("line.trend", ends, svg("title", `${timeFormat(time)}: ${value}`));
    }),
    svg("g.point.good", svg("circle", { cx: x(last), cy: y(values.at(-1)), r: 4 })),
    last > first && svg("text.start", { x: 0, y: TOP + PLOT + 21 }, timeFormat(first)),
    svg("text.end", { x: "100%", y: TOP + PLOT + 21 }, timeFormat(last)),
  ];
  return frame(title, [], Math.max(...values), (value) => `${+value.toFixed(2)}`, draw, least);
}

export function spark(values, title) {
  const most = Math.max(...values) || 1;
  const bars = values.map((value, at) => {
    const height = 2 + (20 * value) / most;
    return svg("rect", { x: at * 6, y: 22 - height, width: 4, height, rx: 1.5 });
  });
  return svg("svg.spark", { width: values.length * 6 - 2, height: 22, role: "img" }, svg("title", title), bars);
}
