"""Erasing something for good: from the journal, memory, its history, the index, and all that came from it."""

import asyncio
import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from biont.errors import BiontError, NotFound
from biont.files import remove_tree
from biont.life import browser_profile
from biont.life.folders import Folders
from biont.life.services import Services
from biont.life.traces import GONE, Traces
from biont.memory.folder import MemoryFolder
from biont.memory.marking import marked
from biont.sdk import citations
from biont.store.journal import Entry

SHORTEST_PHRASE = 3
SHORTEST_COPY = 16  # a shorter line may well recur by chance
PAGE = 2000
SHOWN = 200
ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
BOOKKEEPING = re.compile(rb"(Run|Undoes|Cursor|Dream|Undo dream) \d+\n?")  # history finds its commits by these


@dataclass(frozen=True)
class Found:
    events: dict[int, str]
    lines: list[str]


class Forgetting:
    """One request to forget: whatever holds `phrase`, the given events, and the lines that cite any of those."""

    def __init__(self, services: Services, creature: str, phrase: str, events: Sequence[int]) -> None:
        self._services = services
        self._creature = creature
        self._folder = MemoryFolder(services.home, creature)
        self._phrases = {_folded(phrase)} - {""}
        self._given = set(events)
        self._events: dict[int, str] = {}
        self._exact: set[str] = set()
        self._traces = Traces(services, creature, self._holds_phrase, self._given, lambda: set(self._events))
        if len(_folded(phrase)) < SHORTEST_PHRASE and (phrase or not events):
            raise BiontError(f"Give a phrase of at least {SHORTEST_PHRASE} characters, or an event.")

    async def find(self) -> Found:
        services = self._services
        await self._search_journal()
        if missing := self._given - self._events.keys():
            raise NotFound(
                f"{self._creature} has no event {min(missing)}. To find one: biont recall {self._creature} WORDS"
            )
        # Lines written since the last dream do not yet say where they came from.
        tree, known = await asyncio.to_thread(self._folder.read), await asyncio.to_thread(self._folder.last_kept)
        tree = await marked(services.origins, self._creature, None, tree, known)
        lines = [(name, line) for name in tree for line in tree[name].decode(errors="replace").splitlines()]
        doomed = [(name, line) for name, line in lines if self._concerns(line)]
        claims = [line for _, line in doomed] + [review.subject for review in self._traces.reviews()]
        self._phrases |= {copy for line in claims if len(copy := _folded(citations.claim(line))) >= SHORTEST_COPY}
        self._exact = {citations.split(line)[0] for _, line in doomed}
        await self._search_journal()
        lines = [(name, line) for name, line in lines if self._concerns(line)]
        lines += [(f"schedule {number}", " ".join(text.split())) for number, text in self._traces.schedules().items()]
        lines += [(f"service {name}", " ".join(text.split())) for name, text in self._traces.programs().items()]
        lines += [(f"mail {number}", " ".join(text.split())) for number, text in self._traces.mail().items()]
        if await self._browser_holds_it():
            lines.append(("browser", "its cookies and local storage, and with them its logins"))
        return Found(self._events, [f"{name}: {line[:SHOWN]}" for name, line in lines])

    async def erase(self) -> Found:
        """The journal goes last, so that asking again after a crash finds the same things."""
        services, name = self._services, self._creature
        found = await self.find()
        before = await asyncio.to_thread(self._folder.read)
        await asyncio.to_thread(self._folder.history.rewrite, lambda content: self._without(content, BOOKKEEPING))
        await asyncio.to_thread(self._folder.change, before, {path: self._without(before[path]) for path in before})
        for spill in ("clipped", "home/.output"):
            await asyncio.to_thread(remove_tree, services.home.creature(name) / spill)
        await asyncio.to_thread(remove_tree, Folders(services.home, name).trials)
        if await self._browser_holds_it():
            await asyncio.to_thread(remove_tree, Folders(services.home, name).browser)
        ids = json.dumps(list(found.events))
        with services.database.transaction(durable=True):
            self._traces.erase()
            sql = "UPDATE inbox SET handled = ?, why = ? WHERE handled IS NULL AND id IN"
            services.database.write(f"{sql} (SELECT value FROM json_each(?))", services.clock(), GONE, ids)
            for table in ("provider_state", "practice", "moments"):  # caches, which may hold it in any form
                services.database.write(f"DELETE FROM {table} WHERE creature = ?", name)
            services.conversations.clear(name)
            services.journal.erase(found.events)
        services.database.flush()
        await services.recall.forget(name, list(found.events))
        return found

    async def _browser_holds_it(self) -> bool:
        return await browser_profile.may_hold(self._services, self._creature, self._events, self._holds_phrase)

    async def _search_journal(self) -> None:
        cursor = 0
        while page := self._services.journal.select(self._creature, "id > ? ORDER BY id LIMIT ?", cursor, PAGE):
            self._events |= await asyncio.to_thread(self._matching, page)
            cursor = page[-1].id

    def _matching(self, entries: list[Entry]) -> dict[int, str]:
        texts = {each.id: _text(each) for each in entries}
        return {
            each.id: f"{each.kind}: {' '.join(texts[each.id].split())[:SHOWN]}"
            for each in entries
            if each.id in self._given or self._holds_phrase(texts[each.id])
        }

    def _without(self, content: bytes, spared: re.Pattern[bytes] | None = None) -> bytes:
        lines = content.splitlines(keepends=True)
        return b"".join(
            line
            for line in lines
            if (spared and spared.fullmatch(line)) or not self._concerns(line.decode(errors="replace"))
        )

    def _concerns(self, line: str) -> bool:
        text, cited = citations.split(line)
        return self._holds_phrase(text) or text in self._exact or not self._events.keys().isdisjoint(cited)

    def _holds_phrase(self, text: str) -> bool:
        """As it stands or inside JSON, which spells quotes, line ends and other scripts as escapes."""
        forms = [_folded(form) for form in {text, ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text)}]
        return any(phrase in form for phrase in self._phrases for form in forms)


def _text(entry: Entry) -> str:
    data = entry.data
    said = ("text", "arguments", "purpose", "value", "detail", "error", "id", "author", "thread")
    return " ".join(str(data[name]) for name in said if data.get(name))


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
