// Mind: the tabs that the genome declares, and those that every creature has.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { empty, link, live } from "../ui/parts.js";
import { filesView } from "./files.js";
import { recallPanel, tabView } from "./memory.js";
import { toolsView } from "./tools.js";

const ALWAYS = { recall: "Recall", files: "Workspace", tools: "Tools" };

export function mindPage(root, signal, name, chosen = "0", ...rest) {
  const [menu, panel] = [h("nav.menu", { "aria-label": "Mind" }), h(".panel")];
  const tabs = () => get(`creatures/${name}/tabs`);
  const after =
    (...kinds) =>
    (entry) =>
      entry.creature === name && kinds.includes(entry.kind);
  const item = ([key, title]) => link(`#/c/${name}/mind/${key}`, String(key) === chosen, title);
  root.append(h(".mind", menu, panel));
  const items = async () => [
    (await tabs().catch(() => [])).map((tab, at) => tab.page === "mind" && item([at, tab.title])),
    h("hr"),
    Object.entries(ALWAYS).map(item),
  ];
  live(menu, signal, items, after("proposal"));
  if (chosen === "recall") return recallPanel(panel, name);
  const draw = async () => {
    if (chosen === "files") return filesView(name, rest);
    if (chosen === "tools") return toolsView(name);
    const tab = (await tabs())[Number(chosen)];
    return tab
      ? tabView(name, Number(chosen), tab)
      : empty("file", "No such tab", "A genome names its tabs in genome.json.");
  };
  live(panel, signal, draw, after("state", "dream", "tool_result", "changed"));
}
