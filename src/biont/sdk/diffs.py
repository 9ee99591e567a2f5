"""The difference between two sets of files, as text."""

import difflib
from collections.abc import Mapping

LARGEST = 300_000  # comparing takes time that grows with the square of the size


def unified(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> str:
    parts = []
    for name in sorted(name for name in {*old, *new} if old.get(name) != new.get(name)):
        sides = [tree.get(name, b"") for tree in (old, new)]
        before, after = (side.decode(errors="replace").splitlines() for side in sides)
        lines = (
            []
            if max(map(len, sides)) > LARGEST
            else list(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm=""))
        )
        parts += lines or [f"{name} differs."]
    return "\n".join(parts)
