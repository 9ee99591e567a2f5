"""Writing the host's finding onto lines of memory, whichever mind wrote them and whatever it claimed."""

import dataclasses
from itertools import islice

from biont.files import Tree
from biont.memory.origins import Origins
from biont.recall.memories import Hit
from biont.sdk import citations, skills

MAX_LINES, MAX_LINE = 2000, 4000


async def marked(origins: Origins, creature: str, run: int | None, tree: Tree, known: Tree) -> Tree:
    """`tree`, with the true origin on each line of Markdown that `known` lacks. Skills keep their bytes."""
    result, room = dict(tree), MAX_LINES
    pages = (name for name in tree if name.lower().endswith(".md") and not name.startswith(f"{skills.FOLDER}/"))
    for name in (name for name in pages if tree[name] != known.get(name)):
        old = set(known.get(name, b"").splitlines())
        lines = tree[name].splitlines(keepends=True)
        new = (
            at for at, line in enumerate(lines) if line.rstrip(b"\r\n") not in old and 0 < len(line.strip()) < MAX_LINE
        )
        for at in islice(new, room):
            room -= 1
            line = lines[at].decode(errors="surrogateescape")
            text, cited = citations.split(line)
            finding = await origins.of(creature, citations.claim(line), cited, run)
            if finding.events or cited:
                ending = line[len(line.rstrip("\r\n")) :]
                lines[at] = (citations.cite(text, finding.origin, finding.events) + ending).encode(
                    errors="surrogateescape"
                )
        result[name] = b"".join(lines)
    return result


async def true_to_origin(origins: Origins, creature: str, hit: Hit) -> Hit:
    """A line found in a file, under the origin that the host finds for it."""
    text, cited = citations.split(hit.text)
    if not hit.path or not cited:
        return hit
    finding = await origins.of(creature, citations.claim(hit.text), cited)
    text = citations.cite(text, finding.origin, finding.events)
    return dataclasses.replace(hit, text=text, excerpt=text if hit.excerpt == hit.text else hit.excerpt)
