"""The calls that make up something said to the owner."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from biont.channels.reports import Card
from biont.channels.telegram.markup import Span, pieces, untappable
from biont.channels.texts import Text, Words

MAX_PHOTO = 10 << 20
PHOTO_STARTS = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")
# For a preview, Telegram would fetch whatever address a creature wrote, which is a way out of the sandbox.
NO_PREVIEW = {"link_preview_options": {"is_disabled": True}}

Button = tuple[str, str]
"""Its label, and the data that a press sends back."""


@dataclass(frozen=True)
class Part:
    method: str
    values: dict[str, Any]
    files: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    instead: "Part | None" = None
    """A plainer form, for when Telegram refuses this one."""


def written(spans: Iterable[Span], buttons: Sequence[Sequence[Button]] = ()) -> list[Part]:
    """Any buttons go under the last piece, after everything that they decide."""
    keyboard = [[{"text": label, "callback_data": data} for label, data in row] for row in buttons]
    parts, made = [], pieces(spans)
    for number, piece in enumerate(made, 1):
        rest = {
            **NO_PREVIEW,
            **({"reply_markup": {"inline_keyboard": keyboard}} if buttons and number == len(made) else {}),
        }
        plain = Part("sendMessage", {"text": piece.plain, **rest})
        parts.append(Part("sendMessage", {"text": piece.html, "parse_mode": "HTML", **rest}, instead=plain))
    return parts


def note(text: str, buttons: Sequence[Sequence[Button]] = ()) -> list[Part]:
    return written([("", text)], buttons)


def quoting(text: str) -> list[Part]:
    """A note that may hold a creature's words, such as those that it crashed with."""
    return written(untappable([("", text)]))


def review(card: Card, words: Words) -> list[Part]:
    """Shown as it is, since markup could hide some of what a yes would allow."""
    buttons = [(words(Text.APPROVE), f"approve:{card.number}"), (words(Text.REJECT), f"reject:{card.number}")]
    return written([("b", card.title), ("", "\n"), ("pre", card.body)], [buttons])


def upload(creature: str, path: str, content: bytes) -> Part:
    name = PurePosixPath(path).name
    values = {"caption": f"{creature}: <code>{html.escape(path[:400], quote=False)}</code>", "parse_mode": "HTML"}
    document = Part("sendDocument", values, {"document": (name, content)})
    if content.startswith(PHOTO_STARTS) and len(content) <= MAX_PHOTO:
        return Part("sendPhoto", values, {"photo": (name, content)}, instead=document)
    return document
