"""Every `@tool` in a module of this folder is a tool, so a new file is a new tool."""

import functools
import importlib
from collections.abc import Sequence
from pathlib import Path

from biont.sdk import Json, Run, Tool, Toolbox, bash, host_tool

# The prompt holds these alone and never changes. find_tools and use_tool reach the others.
SHOWN = (
    "bash", "read_file", "write_file", "edit_file", "list_files", "remember", "recall", "say", "sleep", "find_tools",
    "use_tool",
)  # fmt: skip


class AllTools(Toolbox):
    def __init__(self, run: Run) -> None:
        names = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py"))
        modules = [importlib.import_module(f"tools.{name}") for name in names]
        self._own = [bash, *(each for module in modules for each in vars(module).values() if isinstance(each, Tool))]
        super().__init__(run, [*map(host_tool, run.host_tools()), *self._own], shown=SHOWN)

    def narrowed(self, shown: Sequence[str], others: Sequence[str]) -> "AllTools":
        """For the rest of this run it holds these alone."""
        self.tools = {name: each for name, each in self.tools.items() if name in (*shown, *others)}
        self.shown = shown
        return self

    def own(self) -> list[Json]:
        return list({each.name: each.describe() for each in self._own}.values())


@functools.cache
def toolbox(run: Run) -> AllTools:
    return AllTools(run)
