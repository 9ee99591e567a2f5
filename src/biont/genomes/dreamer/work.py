"""Where the present piece of work stands. It outlives a wake, but is no memory, so it is kept in the home."""

import contextlib
import functools
import json
from dataclasses import dataclass, field

import pages

from biont.sdk import Run


@dataclass
class Work:
    fatigue: int = 0
    """Actions and bare words since the last rest."""
    undreamt: int = 0
    """Actions and the owner's messages since the last dream."""
    last_dream: int | None = None
    rounds: int = 0
    task: list[int] = field(default_factory=list)
    """The messages behind this work, as events."""
    model: str = "main"
    restart: bool = False
    prompt: str = ""
    """A digest of the static prompt and the purpose that the stored conversation began with."""
    rules_taken_up: list[int] = field(default_factory=list)


@functools.cache
def work_of(run: Run) -> Work:
    with contextlib.suppress(ValueError, TypeError):
        return Work(**json.loads(pages.read(run.home / ".work.json")))
    return Work()


def save(run: Run) -> None:
    pages.write(run.home / ".work.json", json.dumps(vars(work_of(run))))
