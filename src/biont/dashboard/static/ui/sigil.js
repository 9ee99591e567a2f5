// A creature's likeness: a small organism that grows from its name, and so is always the same.

import { svg } from "../lib/dom.js";
import { mood } from "../lib/format.js";

function randomFrom(name) {
  let seed = [...name].reduce((hash, each) => Math.imul(hash ^ each.charCodeAt(0), 16777619), 2166136261);
  return (count) => {
    seed = Math.imul(seed ^ (seed >>> 15), 2246822507) + 0x9e3779b9;
    return (seed >>> 8) % count;
  };
}

const polar = (radius, angle) => [radius * Math.sin(angle), -radius * Math.cos(angle)].map((each) => each.toFixed(1));

function membrane(radius, lobes, depth) {
  const angles = Array.from({ length: 120 }, (_, step) => (step * Math.PI) / 60);
  return `M${angles.map((angle) => polar(radius + depth * Math.cos(lobes * angle), angle)).join("L")}Z`;
}

export function sigil(creature) {
  const pick = randomFrom(creature.name);
  const [hue, lobes, depth] = [pick(7), 5 + pick(5), 2.5 + pick(4)];
  const ring = (radius, size, turn) =>
    Array.from({ length: lobes }, (_, at) => {
      const [cx, cy] = polar(radius, ((at + turn) * 2 * Math.PI) / lobes);
      return svg("circle", { cx, cy, r: size });
    });
  return svg(
    "svg.sigil",
    { viewBox: "-50 -50 100 100", class: `hue-${hue} is-${mood(creature)[1]}`, "aria-hidden": "true" },
    svg(
      "g",
      svg("path.outer", { d: membrane(46 - depth, lobes, depth) }),
      svg("path.inner", { d: membrane(20 + pick(4), lobes, -2) }),
      ring(33, 2.4 + pick(3) / 2, 0),
      svg("circle", { r: 7 + pick(4) }),
    ),
  );
}
