"""A small model often reports work on a file that it never touched. The conversation shows when it has."""

import itertools
import re
from collections.abc import Sequence

from biont.gateway.wire import ChatRequest, Message

FILE_NAME = re.compile(r"\b\w[\w-]+\.[a-z]{2,5}\b")
CHALLENGE = "You have not touched {} yet: words alone do nothing. Call a tool to do it now."


def challenge(request: ChatRequest, messages: Sequence[Message], reply: Message) -> str | None:
    """What to tell a model whose closing words speak of a file from its task that none of its calls has named."""
    if reply.tool_calls or not request.tools or request.tool_choice not in (None, "auto"):
        return None
    turn = list(itertools.takewhile(lambda each: each.role in ("user", "tool") or each.tool_calls, reversed(messages)))
    asked = " ".join(each.content for each in reversed(turn) if each.role == "user")
    done = " ".join(call.function.arguments for each in turn for call in each.tool_calls)
    untouched = [name for name in FILE_NAME.findall(asked) if name in reply.content and name not in done]
    return CHALLENGE.format(untouched[0]) if untouched else None
