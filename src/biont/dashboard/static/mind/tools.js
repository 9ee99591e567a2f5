// A creature's tools, with how often each was used and how often it failed.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { badge, meter, table, when } from "../ui/parts.js";

export async function toolsView(name) {
  // Listing runs the mind, which may be broken or held by panic. The counts are the host's own.
  const [used, listed] = await Promise.all([
    get(`creatures/${name}/tool-use`),
    get(`creatures/${name}/tools`).catch((error) => error),
  ]);
  const known = new Map(Array.isArray(listed) ? listed.map((each) => [each.name, each]) : []);
  const unused = [...known.keys()]
    .filter((tool) => !used.some((each) => each.tool === tool))
    .map((tool) => ({ tool, calls: 0 }));
  const rows = [...used, ...unused].map(({ tool, calls, failures, last }) => [
    h(
      ".about",
      h(".row", h("code", tool), known.get(tool)?.source === "host" && badge("host")),
      h("small", known.get(tool)?.description),
    ),
    h(".amount", calls.toLocaleString("en"), meter(calls && calls / used[0].calls, "good")),
    failures ? badge(failures.toLocaleString("en"), "bad") : h("span.quiet", 0),
    last ? when(last) : h("small", "never"),
  ]);
  const problem = listed instanceof Error && h("p.problem", `Its tools could not be listed. ${listed.message}`);
  return h("section.card.sheet", problem, table(["Tool", "Calls", "Failed", "Last used"], rows));
}
