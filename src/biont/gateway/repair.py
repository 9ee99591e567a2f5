"""Mending a history so that a strict provider accepts it. A sound history comes back unchanged."""

import itertools
import re

from biont.gateway.wire import Call, Function, Message, parsed_arguments

UNKNOWN_OUTCOME = (
    "Interrupted: the outcome of this call is unknown. It may have run fully, partly or not at all. "
    "Check before you repeat it."
)
CARRY_ON = "(Go on.)"


def repair(messages: list[Message]) -> list[Message]:
    """Every call is followed by its one result, nothing is empty, and system text stands at the start alone."""
    mended: list[Message] = []
    used_ids: set[str] = set()
    for position, message in enumerate(messages):
        opening = not mended or mended[-1].role == "system"
        if message.role == "tool" or not (message.content.strip() or message.images or message.tool_calls):
            continue
        if message.role != "assistant":
            role = "system" if message.role == "system" and opening and not message.images else "user"
            mended.append(message.model_copy(update={"role": role, "tool_calls": []}))
            continue
        if opening:
            mended.append(Message(role="user", content=CARRY_ON))
        results = _results_after(messages, position)
        calls = [_sound_call(call, used_ids) for call in message.tool_calls]
        mended.append(message.model_copy(update={"tool_calls": calls, "images": []}))
        for given, call in zip(message.tool_calls, calls, strict=True):
            result = next((each for each in results if each.tool_call_id == given.id), None)
            if result:
                results.remove(result)
            content = (result.content if result.content.strip() else "(no output)") if result else UNKNOWN_OUTCOME
            images = result.images if result else []
            mended.append(Message.model_construct(role="tool", tool_call_id=call.id, content=content, images=images))
    if not mended or mended[-1].role in ("system", "assistant"):
        mended.append(Message(role="user", content=CARRY_ON))
    return mended


def _results_after(messages: list[Message], position: int) -> list[Message]:
    results = []
    for index in range(position + 1, len(messages)):
        if messages[index].role == "assistant":
            break
        if messages[index].role == "tool":
            results.append(messages[index])
    return results


def _sound_call(call: Call, used_ids: set[str]) -> Call:
    call_id = _plain(call.id, "call")
    spare_ids = (f"call_{number}" for number in itertools.count(len(used_ids)))
    while call_id in used_ids:
        call_id = next(spare_ids)
    used_ids.add(call_id)
    whole = call.function.arguments.strip() and parsed_arguments(call) is not None
    function = Function(name=_plain(call.function.name, "tool"), arguments=call.function.arguments if whole else "{}")
    return Call(id=call_id, function=function)


def _plain(name: str, otherwise: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or otherwise
