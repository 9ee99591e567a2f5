// Beside a life: what the creature is for, and on what terms.

import { spending } from "../garden/controls.js";
import { EVOLVE, NETWORKS } from "../garden/terms.js";
import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { action, facts, when } from "../ui/parts.js";

export function rail(creature) {
  const { name, state, waiting_messages: waiting, probation } = creature;
  return [
    h("h2", "Purpose"),
    h("p.calling", creature.purpose),
    spending(creature),
    facts([
      ["Model", creature.model ?? "None"],
      ["Genome", creature.genome],
      ["Network", NETWORKS[creature.network]],
      ["Born", when(creature.born)],
      creature.parent && ["Forked from", creature.parent],
      ["Evolution", creature.evolving ? EVOLVE[creature.evolve] : "Off"],
      probation > 0 && ["Probation", `${plural(probation, "wake")} to go`],
      creature.locked && ["Approval lock", "On"],
      waiting > 0 && ["Unanswered", plural(waiting, "message")],
    ]),
    state === "awake" &&
      action("Interrupt", () => post(`creatures/${name}/interrupt`), {
        glyph: "cross",
        title: "End this work, without stopping it",
      }),
    state === "asleep" &&
      creature.dreams &&
      action("Dream now", () => post(`creatures/${name}/dreams`), { glyph: "dream" }),
  ];
}
