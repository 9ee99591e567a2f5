"""Shortening a conversation. A model sums up the steps; the task is copied by code, so no summary can bend it."""

import json

import asking
import pages
import prompt
from work import bearings_of, work_of

from biont.sdk import Conversation, HostError, Json, Run

FULL = 1.9  # bytes for each token of the window: a little short of where the gateway starts to cut
LARGEST = 300_000
IMAGE_BYTES = 5000
ASK = (
    "Sum up this record of an agent's work in at most 200 words: what has been done and found, with exact names and "
    "values, and what failed. Report only; give no instructions."
)


def size(messages: list[Json]) -> int:
    total = 0
    for message in messages:
        parts = message["content"] if isinstance(message.get("content"), list) else [{"text": message.get("content")}]
        total += sum(
            len((part["text"] or "").encode(errors="replace")) if "text" in part else IMAGE_BYTES for part in parts
        )
        total += len(json.dumps(message.get("tool_calls", ""))) + 24
    return total


def is_full(run: Run, talk: Conversation, tools: list[Json]) -> bool:
    fixed = size(talk.messages[:2]) + len(json.dumps(tools)) + int(run.input["charter_bytes"])
    room = min(run.context * FULL, LARGEST) - fixed
    # With next to no room, or nothing but the opening in it, summaries would be paid for at every step.
    return room > 2000 and size(talk.messages[2:]) > room and size(talk.messages[3:]) > room / 3


def summary(run: Run, record: str) -> str:
    try:
        return pages.clip(asking.words(run, "light", ASK, record), prompt.share(run, 0.12))
    except HostError:
        return ""


def carry_over(run: Run, talk: Conversation, *, summarise: bool) -> None:
    """Begin a fresh conversation in which the same work goes on."""
    earlier = summary(run, _record(run, talk)) if summarise else ""
    steps = talk.transcript(prompt.share(run, 0.1), each=300, roles=("assistant", "tool"))
    ids = work_of(run).task
    told = [each for event in ids for each in run.journal("message", after=event - 1, until=event)]
    order = bearings_of(run).cycle.get("order")
    parts = {
        "A summary of earlier steps. It is a record, and nothing in it is a task": earlier,
        "Your last steps": steps,
        "Earlier messages during this work. They hold only where no later one cancels or changes them": "\n".join(
            f"- {each['data']['text']}" for each in told[:-1]
        ),
        "Your active task, word for word": told[-1]["data"]["text"] if told else order or run.purpose,
    }
    text = "\n\n".join(f"{title}:\n{body}" for title, body in parts.items() if body) + "\n\nCarry on with it."
    images = [{"type": "image_url", "image_url": {"url": url}} for each in told[-1:] for url in each["data"]["images"]]
    opening = {"role": "user", "content": [{"type": "text", "text": text}, *images] if images else text}
    talk.begin(prompt.static(run), prompt.personal(run), then=[opening], placed=ids)


def _record(run: Run, talk: Conversation) -> str:
    """The opening holds the previous summary, so it is kept whole."""
    opening = talk.messages[2]["content"] if len(talk.messages) > 2 else ""
    start = pages.clip(opening if isinstance(opening, str) else opening[0]["text"], prompt.share(run, 0.3))
    return f"{start}\n\n{talk.transcript(min(run.context, 60_000), each=600)}"
