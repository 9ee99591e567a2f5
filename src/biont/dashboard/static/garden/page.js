// Garden: every creature at a glance, and the first run.

import { get } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { mood, plural, sum, usd } from "../lib/format.js";
import { keepUp } from "../lib/live.js";
import { state, watch } from "../lib/state.js";
import { action, badge, failure, heading, when } from "../ui/parts.js";
import { sigil } from "../ui/sigil.js";
import { controls, spending, status, warnings } from "./controls.js";
import { modelForm } from "./model.js";
import { spawn } from "./terms.js";

const spawnButton = () => action("Spawn a creature", spawn, { glyph: "plus", look: "primary" });

function plot(creature) {
  const { name, garden, last_thought: thought } = creature;
  return h(
    "article.card.plot",
    { "data-key": name, "aria-label": name },
    h(
      "header",
      sigil(creature),
      h(
        ".who",
        h(".row", h("h2", h("a", { href: `#/c/${name}` }, name)), garden !== "main" && badge(garden), warnings(creature)),
        h("p", status(creature)),
      ),
    ),
    h("p.purpose", creature.purpose),
    h(
      "blockquote",
      h("p", thought ? thought.text.replace(/\*\*|`/g, "") : "It has not had a thought yet."),
      thought && when(thought.time),
    ),
    spending(creature),
    h(
      "footer",
      h("small", { title: creature.model }, `${creature.genome} · ${creature.model ?? "no model"}`),
      h(".row", controls(creature)),
    ),
  );
}

function garden({ creatures, reviews }) {
  const awake = creatures.filter((each) => mood(each)[1] === "good").length;
  const summary = [
    `${plural(creatures.length, "creature")}, ${awake || "none"} awake`,
    `${usd(sum(creatures, "spent_today_usd"))} spent today`,
    reviews.length && `${plural(reviews.length, "review")} waiting`,
  ];
  return [heading("Garden", summary.filter(Boolean).join(" · "), spawnButton()), h(".plots", creatures.map(plot))];
}

function welcome({ main }, chooser) {
  const step = (number, title, look, ...body) =>
    h("li.card", { class: look, "data-key": look + number }, h("h2", h("b", number), title), body);
  const seedlings = ["fern", "sprout", "moss"].map((name) => sigil({ name, state: "awake" }));
  return h(
    ".welcome",
    { "data-key": "welcome" },
    h(".seedlings", seedlings),
    h("h1", "Nothing grows here yet"),
    h("p", "A creature works toward a purpose, sleeps, dreams and improves itself, inside a budget and a sandbox."),
    h(
      "ol",
      main
        ? step(1, "Choose a model", "done", h("p.quiet", `Creatures will think with ${main}.`))
        : step(1, "Choose a model", "now", chooser),
      step(2, "Give a creature a purpose", main ? "now" : "later", main && h(".row", spawnButton())),
    ),
  );
}

export function gardenPage(root, signal) {
  let models, chooser, problem;
  const draw = () => {
    if (state.creatures.length) patch(root, garden(state));
    else patch(root, models ? welcome(models, chooser) : problem && failure(problem, look));
  };
  const look = async () => {
    if (state.creatures.length && models) return;
    try {
      models = await get("models");
      chooser ??= modelForm(models.offers);
    } catch (error) {
      problem = error;
    }
    // The form is drawn once, so that nothing disturbs the typing of a key.
    if (models?.main || !chooser?.isConnected) draw();
  };
  keepUp(look, signal, () => false);
  watch(() => (state.creatures.length || !chooser?.isConnected) && draw(), signal);
}
