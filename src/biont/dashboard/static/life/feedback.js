// What the owner can do with an episode: rate it, redirect it, make a task of it, or look into its dream.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, cancel, field, modal } from "../ui/dialog.js";
import { diff } from "../ui/diff.js";
import { action, toast } from "../ui/parts.js";

export function feedback(entries) {
  const [{ creature, run }] = entries;
  const given = entries.findLast((each) => each.feedback)?.feedback;
  const rate = async (rating, note = "") => {
    await post(`creatures/${creature}/feedback`, { run, rating, note });
    for (const entry of entries) entry.feedback = rating;
    toast(note ? `${creature} has been told.` : `${creature} will hear this at its next wake, and dream on it.`);
  };
  const redirect = () => {
    const note = field(
      "What should it do instead?",
      h("textarea", { name: "note", required: true, rows: 3, maxlength: 2000 }),
      "This wakes it.",
    );
    ask("Change course", note, "Tell it", (values) => rate("change course", values.note));
  };
  const button = (label, glyph, work) =>
    action(label, work, { glyph, look: "subtle", "aria-pressed": String(given === label.toLowerCase()) });
  const once = (rating) => () => given === rating || rate(rating);
  return [
    button("Useful", "check", once("useful")),
    button("Noise", "noise", once("noise")),
    button("Change course", "turn", redirect),
  ];
}

export function makeTask({ creature, id, data }) {
  const body = [
    h("p", "This message, with the workspace as it was then, becomes a task that it practises on."),
    h("pre", data.text),
    field(
      "Check",
      h("input.mono", { name: "check", placeholder: "grep -q done report.md" }),
      "A shell command that passes only if the work is right. Leave it empty to have a model draft one.",
    ),
  ];
  ask("Make this a task", body, "Put it to review", async ({ check }) => {
    await post(`creatures/${creature}/tasks/capture`, { message: id, check: check.trim() || null });
    location.hash = "#/reviews";
  });
}

export async function showDream({ creature, run, data }) {
  const dream = await get(`creatures/${creature}/dreams/${data.number}`);
  const body = dream.run === run ? diff(dream.diff) : h("p", "This dream was undone, and a later one has its number.");
  modal(`What dream ${data.number} changed`, (close) => h(".form.wide", body, h("footer", cancel(close, "Close"))));
}
