"""A library of skills in memory, as the host and a mind both read it. Each is an Agent Skills folder."""

import contextlib
import hashlib
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["tool", "procedure", "instructions"]
FOLDER = "skills"
RETIRED, RECORDS, EARLIER = ".retired", ".records", ".earlier"
"""Beside the skills: those that are out of use, a record for each, and its earlier versions."""
PAGE, SCHEMA, GRAPH = "SKILL.md", "tool.json", "procedure.json"
NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
NAME_RULE = "A skill's name has up to 64 lower-case letters and digits, with single hyphens or underscores between."
OWN = ("creature", "dream", "owner")
"""The origins that need no review."""


@dataclass
class Record:
    origin: str = ""
    made: float = 0
    last_used: float = 0
    uses: int = 0
    successes: int = 0
    failures: int = 0
    failures_in_a_row: int = 0
    proven: str = ""
    """For a procedure: a digest of the owner's standing orders when it last worked."""
    history: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, content: bytes) -> "Record":
        """It is one line, and the last counts, because the host merges a dream's changes line by line."""
        record = cls()
        with contextlib.suppress(ValueError, IndexError, AttributeError, RecursionError):
            for name, value in json.loads(content.strip().splitlines()[-1]).items():
                usual = vars(record).get(name)
                if type(value) in (int, float) and isinstance(usual, int | float) and 0 <= value < 1e11:
                    setattr(record, name, value if name in ("made", "last_used") else int(value))
                elif isinstance(usual, str | list) and isinstance(value, type(usual)):
                    setattr(record, name, _sound(value) if isinstance(value, str) else [*map(_sound, value)])
        return record


def folder_name(name: str) -> str:
    """A tool's name has underscores where its folder's has hyphens."""
    return name.strip().lower().replace("_", "-")


def kind_of(paths: Collection[str]) -> Kind:
    return "tool" if SCHEMA in paths else "procedure" if GRAPH in paths else "instructions"


def digest(files: Mapping[str, bytes]) -> str:
    whole = hashlib.sha256()
    for path in sorted(files):
        whole.update(hashlib.sha256(path.encode(errors="replace")).digest() + hashlib.sha256(files[path]).digest())
    return whole.hexdigest()


def is_vetted(files: Mapping[str, bytes], record: Record, approval: Mapping[str, Any] | None) -> bool:
    """One that needed the owner's yes has it for exactly these bytes."""
    return approval["digest"] == digest(files) if approval else record.origin in OWN


def page(name: str, description: str, body: str) -> str:
    return f"---\nname: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\n\n{body.strip()}\n"


def split(content: bytes) -> tuple[str, str]:
    """A SKILL.md's front matter and its body."""
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    found = re.match(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", text, re.DOTALL)
    return (found[1], text[found.end() :].strip()) if found else ("", text.strip())


def description_in(content: bytes) -> str:
    """Of a page that `page` wrote, and a person may have edited. The host reads any other as YAML."""
    found = re.search(r"^description:[ \t>|-]*(.*(?:\n[ \t]+.*)*)", split(content)[0], re.MULTILINE | re.IGNORECASE)
    text = " ".join(found[1].split()) if found else ""
    with contextlib.suppress(ValueError):
        text = json.loads(text) if text.startswith('"') else text
    return _sound(text)


def _sound(value: object) -> str:
    return str(value)[:1024].encode(errors="replace").decode()
