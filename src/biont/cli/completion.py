"""Completing the console's commands and their arguments."""

from collections.abc import Callable, Iterator
from typing import Any

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from biont.cli.output import inert


class Commands(Completer):
    def __init__(self, commands: Callable[[], list[dict[str, Any]]]) -> None:
        self._commands = commands

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        name, gap, begun = document.text_before_cursor.lower().partition(" ")
        for command in self._commands() if name.startswith("/") else ():
            spelled = f"/{command['name']}"
            if not gap and spelled.startswith(name):
                yield Completion(spelled, -len(name), display_meta=inert(command["summary"]))
            elif gap and spelled == name:
                fitting = (each for each in command["choices"] if each.lower().startswith(begun))
                yield from (Completion(each, -len(begun)) for each in fitting)
