// Memory: a genome's tabs, recall, and correcting or forgetting what they show.

import { get, post, send } from "../lib/api.js";
import { h, patch, prose } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { ask, field } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { action, badge, busy, empty, toast, when } from "../ui/parts.js";

const TONES = { critical: "bad", important: "good" };
const CITATION = /\s*\((?:from (\w+); ?)?events?:? ?[\d, ]+\)\s*$/;
const source = (name, event) => h("a", { href: `#/c/${name}/life/${event}` }, `event ${event}`);

function correct(name, { path, line, text }, done) {
  const words = field(
    "What it should say",
    h("textarea", { name: "text", rows: 4 }, text),
    "It will stand as your own words. Empty removes the line.",
  );
  ask("Correct this memory", words, "Correct", async (values) => {
    await send("PATCH", `creatures/${name}/memory`, { path, line, text: values.text });
    toast("Corrected.");
    done?.();
  });
}

async function forget(name, what, done) {
  const found = await post(`creatures/${name}/forget`, { ...what, preview: true });
  const events = Object.values(found.events);
  if (!events.length && !found.lines.length) return toast("Nothing holds that.", "warn");
  const body = [
    h(
      "p",
      `This erases ${plural(found.lines.length, "line")} of memory and ${plural(events.length, "event")} for good, from history too.`,
    ),
    h("pre", [...found.lines, ...events].join("\n")),
  ];
  const erase = async () => {
    await post(`creatures/${name}/forget`, what);
    toast("Forgotten.");
    done?.();
  };
  ask("Forget this?", body, "Forget for good", erase, "danger");
}

function memoryRow(name, body, notes, line, what, done) {
  return h(
    ".memory",
    h("div", body, h("small", notes)),
    line && action("Correct", () => correct(name, line, done), { glyph: "edit", bare: true }),
    action("Forget", () => forget(name, what, done), { glyph: "trash", bare: true }),
  );
}

export async function tabView(name, number, { path }) {
  const { blocks, cut, problem } = await get(`creatures/${name}/tabs/${number}`);
  if (problem) return empty("alert", "Not shown", problem);
  if (!blocks.length)
    return empty("dream", "Nothing here yet", `It has not written ${path}. Memory grows as it works and dreams.`);
  const views = blocks.map(({ html, line }) => {
    if (!line) return prose(html);
    const [, tag, rest] = line.label.match(/^([a-z]+\b)?\s*(.*)$/s);
    const notes = [
      tag && badge(tag, Object.hasOwn(TONES, tag) ? TONES[tag] : "plain"),
      rest && h("span", rest),
      line.events.slice(0, 3).map((each) => source(name, each)),
    ];
    return memoryRow(name, prose(html), notes, line, { text: line.text });
  });
  return h(
    "section.card.sheet",
    h("code.path", path),
    cut && h("p.quiet", "Only its end is shown. Recall finds the rest."),
    views,
  );
}

function hitRow(name, hit, done) {
  const text = hit.path ? hit.text.replace(CITATION, "").replace(/^\[[^\]]*\]\s+/, "") : hit.excerpt;
  const origin = hit.path ? hit.text.match(CITATION)?.[1] : hit.kind === "tool_result" && "outside";
  const notes = [
    origin && badge(`from ${origin}`, origin === "outside" ? "warn" : "plain"),
    h("span", hit.path ?? hit.author),
    hit.time && when(hit.time),
    hit.event && source(name, hit.event),
    !hit.relevant && badge("weak match"),
  ];
  const line = hit.path &&
    !hit.text.includes("\n") && { path: `memory/${hit.path.replace(/^memory\//, "")}`, line: hit.text, text };
  return memoryRow(
    name,
    h("p.excerpt", text.replace(/\n\s*\n/g, "\n")),
    notes,
    line,
    hit.event ? { events: [hit.event] } : { text },
    done,
  );
}

export function recallPanel(root, name) {
  const words = h("input", {
    type: "search",
    placeholder: "Ask what it remembers",
    "aria-label": "Ask what it remembers",
    required: true,
  });
  const results = h(
    "div",
    empty("search", "Search as it does", "Recall looks through its memory files and all that has happened to it."),
  );
  const search = () =>
    busy(form, async () => {
      const hits = await post(`creatures/${name}/recall`, { query: words.value, k: 20 });
      const rows = hits.map((hit) => hitRow(name, hit, search));
      patch(
        results,
        rows.length
          ? h("section.card.sheet", rows)
          : empty("search", "It remembers nothing like that", "Try other words."),
      );
    });
  const forgetPhrase = action(
    "Forget this phrase",
    () => words.reportValidity() && forget(name, { text: words.value }, search),
  );
  const form = h(
    "form.toolbar",
    h("label.search", icon("search"), words),
    h("button.button.primary", "Recall"),
    forgetPhrase,
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    search();
  };
  root.append(form, results);
}
