// A unified diff, a file at a time.

import { h } from "../lib/dom.js";
import { exact } from "../lib/format.js";

const LOOKS = { "+": "added", "-": "removed", "@": "hunk" };
const LONG = 400;

export function diff(text) {
  if (!text.trim()) return h("p.quiet", "No file differs.");
  return text.split(/(?<=\n)(?=diff --git )/).map((part) => {
    const [title, ...rest] = part.replace(/\n$/, "").split("\n");
    const start = rest.findIndex((line) => line.startsWith("@@"));
    const lines = rest.slice(Math.max(0, start));
    const count = (sign) => lines.filter((line) => line[0] === sign).length;
    const paths = title.replace("diff --git ", "");
    const name = paths.match(/^a\/(.*) b\/\1$/)?.[1] ?? paths;
    return h(
      "details.diff",
      { open: lines.length < LONG },
      h("summary", h("code", exact(name)), h("span.added", `+${count("+")}`), h("span.removed", `−${count("-")}`)),
      h(
        "pre",
        lines.map((line) => h("span", { class: LOOKS[line[0]] }, exact(line), "\n")),
      ),
    );
  });
}
