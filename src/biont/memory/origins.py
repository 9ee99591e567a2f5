"""Whether a remembered line came from the owner, the creature or the outside, by the host's own record.

A mind chooses what a line cites, and a model that a page has misled may cite anything. So the line's own words are
traced as well: if they first reached the creature in a tool's result, the line is from outside.
"""

import dataclasses
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from biont.recall.episodes import echoes_memory, shows_outside_tools
from biont.recall.memories import digest
from biont.recall.service import Recall
from biont.recall.words import COMMON, query_words, words_of
from biont.store.database import Database
from biont.store.journal import Entry, Journal

Origin = Literal["owner", "creature", "outside"]
CITABLE = ("born", "changed", "message", "note", "said", "model_call", "tool_call", "tool_result", "erased")
DISTINCTIVE = re.compile(r"\w+(?:[@./:_-]+\w+)+|[^\W\d]+\d\w+")  # addresses, paths, codes
DATE_OR_NUMBER = re.compile(r"[\d\W]+|\d{4}-\d\d-\d\dT.*")
PHRASE_WORDS, MAX_PHRASES, MAX_CITED, RECENT = 5, 60, 12, 400
OWNERS_SCHEDULE = "schedule:owner:"  # begins the inbox key of a schedule that the owner set
STEM = 5  # letters that two forms of a word share


@dataclass(frozen=True)
class Finding:
    origin: Origin
    events: list[int]
    """The real events among those cited, and any that the line's words were traced to."""


class Origins:
    def __init__(self, database: Database, journal: Journal, recall: Recall) -> None:
        self._database = database
        self._journal = journal
        self._recall = recall

    async def of(self, creature: str, text: str, cited: Sequence[int], run: int | None = None) -> Finding:
        """The first finding stands: a line that is later printed by some command has not come from there."""
        sql = "SELECT origin, events FROM origins WHERE creature = ? AND digest = ?"
        if known := self._database.one(sql, creature, origin_key(text, cited)):
            return Finding(known["origin"], json.loads(known["events"]))
        finding = await self._trace(creature, text, cited, run)
        with self._database.transaction():
            for key in (
                {origin_key(text, cited), origin_key(text, finding.events)} if finding.events or not cited else ()
            ):
                sql = "REPLACE INTO origins VALUES (?, ?, ?, ?)"
                self._database.write(sql, creature, key, finding.origin, json.dumps(finding.events))
        return finding

    def support(self, creature: str, text: str, run: int) -> list[int]:
        """What a line that is written during a run should cite: the owner's words, or else the run's latest call."""
        told = map(self._as_written, self._journal.select(creature, "kind = 'message' ORDER BY id DESC LIMIT 20"))
        best = max(filter(_is_owners, told), key=lambda entry: _covered(text, _text(entry)), default=None)
        if best and _covered(text, _text(best)) >= 0.5:
            return [best.id]
        calls = self._journal.select(creature, "run = ? AND kind = 'tool_call' ORDER BY id DESC LIMIT 1", run)
        return [entry.id for entry in calls]

    async def _trace(self, creature: str, text: str, cited: Sequence[int], run: int | None) -> Finding:
        sources = [entry for entry in self._entries(creature, cited) if entry.kind in CITABLE]
        if cited and not sources:
            return Finding("creature", [])
        owners = " ".join(_text(entry) for entry in sources if _is_owners(entry))
        outside = {entry.id for entry in sources if _is_outside(entry)}
        outside |= await self._borrowed(creature, text, run, owners)
        if not outside and _covered(text, owners) >= 0.5:
            return Finding("owner", [entry.id for entry in sources][-MAX_CITED:])
        # The creature's own words may only retell what it had just read.
        for retold in {entry.run for entry in sources if entry.run} | ({run} if run and cited else set()):
            read = [entry for entry in self._read_in(creature, retold) if _is_outside(entry)]
            outside |= {*[entry.id for entry in read if _covered(text, _text(entry)) >= 0.5][:2]}
        events = [*sorted(outside), *(entry.id for entry in sources if entry.id not in outside)][:MAX_CITED]
        return Finding("outside" if outside else "creature", sorted(events))

    async def _borrowed(self, creature: str, text: str, run: int | None, owners: str) -> set[int]:
        """The results in which the line's rare words and phrases first appeared, unless the owner has used them."""
        phrases = [phrase for phrase in _phrases(text) if phrase not in _spaced(owners)]
        found = set()
        # Recall leaves dreams out, so what this run has read is searched directly.
        read = {entry.id: _spaced(_text(entry)) for entry in self._read_in(creature, run)} if phrases and run else {}
        for phrase, holders in zip(phrases, await self._recall.holders(creature, phrases), strict=True):
            entries = self._entries(creature, [*holders, *(each for each in read if phrase in read[each])])
            if entries and not any(map(_is_owners, entries)) and entries[0].kind in ("tool_result", "message"):
                found.add(entries[0].id)
        return found

    def _read_in(self, creature: str, run: int) -> list[Entry]:
        """A run's tool results, without those that only bring back a memory."""
        condition = "run = ? AND kind IN ('tool_call', 'tool_result') ORDER BY id DESC LIMIT ?"
        return [
            each
            for each in without_echoes(self._journal.select(creature, condition, run, RECENT)[::-1])
            if each.kind == "tool_result"
        ]

    def _entries(self, creature: str, ids: Sequence[int]) -> list[Entry]:
        found = self._journal.select(creature, "id IN (SELECT value FROM json_each(?)) ORDER BY id", json.dumps(ids))
        return [self._as_written(entry) for entry in found]

    def _as_written(self, entry: Entry) -> Entry:
        """An instruction that the owner scheduled is the owner's words, below the host's first line.

        One that the creature scheduled stays outside text, or a page's words could be laundered through a reminder.
        """
        if entry.kind != "message" or entry.data["sender"] != "schedule":
            return entry
        if not (self._database.value("SELECT key FROM inbox WHERE id = ?", entry.id) or "").startswith(OWNERS_SCHEDULE):
            return entry
        words = entry.data["text"].partition("\n")[2]
        return dataclasses.replace(entry, data=entry.data | {"sender": "owner", "text": words})


def without_echoes(entries: Sequence[Entry]) -> list[Entry]:
    """Leave out the calls that read or write memory, and their results: a recalled fact is no new evidence."""
    calls = [entry for entry in entries if entry.kind == "tool_call"]
    echoes = {
        (each.run, each.data["call"]) for each in calls if echoes_memory(each.data["tool"], each.data["arguments"])
    }
    return [
        entry
        for entry in entries
        if (entry.run, entry.data.get("call")) not in echoes or shows_outside_tools(entry.data)
    ]


def _is_owners(entry: Entry) -> bool:
    return entry.kind in ("born", "changed", "note") or entry.data.get("sender") == "owner"


def _is_outside(entry: Entry) -> bool:
    """That a call failed is the creature's own experience. Of an erased event, nothing better can be shown."""
    if entry.kind == "tool_result":
        return not entry.data["failed"]
    return entry.kind == "erased" or (entry.kind == "message" and entry.data["sender"] not in ("owner", "host"))


def _text(entry: Entry) -> str:
    return " ".join(str(entry.data.get(name) or "") for name in ("text", "purpose", "value"))


def _covered(text: str, source: str) -> float:
    """The share of a line's telling words that stand in `source`."""
    telling = {word[:STEM] for word in query_words(text)[0]} - {"owner", "user"}
    return len(telling & {word[:STEM] for word in words_of(source)}) / len(telling) if telling else 0


def _phrases(text: str) -> list[str]:
    rare = [each for each in DISTINCTIVE.findall(text) if len(each) > 6 and not DATE_OR_NUMBER.fullmatch(each)]
    words = words_of(text)
    runs = [words[start : start + PHRASE_WORDS] for start in range(len(words) - PHRASE_WORDS + 1)]
    telling = [" ".join(run) for run in runs if sum(word not in COMMON and not word.isdigit() for word in run) > 2]
    return list(dict.fromkeys(map(_spaced, [*rare, *telling])))[:MAX_PHRASES]


def _spaced(text: str) -> str:
    return f" {' '.join(words_of(text))} "


def origin_key(text: str, events: Sequence[int]) -> int:
    return digest(text.split(), sorted(set(events)))
