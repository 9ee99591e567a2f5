"""The way to every tool that is not in the prompt."""

import json
from typing import Any

import likeness

from biont.sdk import Run, ToolError, tool
from tools import toolbox

MOST = 5


@tool
def find_tools(run: Run, query: str = "") -> str:
    """Search your other tools by what they do."""
    others = [each for name, each in toolbox(run).tools.items() if name not in (toolbox(run).shown or ())]
    stems = {word[:5] for word in likeness.words(query)}

    def score(text: str) -> int:
        return len(stems & {word[:5] for word in likeness.words(text)})

    scores = {each.name: 2 * score(each.name) + score(each.description) for each in others}
    best = sorted((each for each in others if scores[each.name]), key=lambda each: -scores[each.name])[:MOST]
    rest = ", ".join(each.name for each in others if each not in best)
    return "\n".join([*(json.dumps(each.describe()) for each in best), f"Call one with use_tool. Others: {rest}"])


@tool
def use_tool(run: Run, name: str, arguments: dict[str, Any] | None = None) -> str:
    """Call a tool that find_tools showed."""
    result = toolbox(run).call(name, arguments or {})
    if result["failed"]:
        raise ToolError(result["text"].removeprefix("Error: "))
    return str(result["text"])
