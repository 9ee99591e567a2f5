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
from biont.life.reviews import Review
from biont.life.services import Services
from biont.memory.folder import MemoryFolder
from biont.memory.marking import marked
from biont.sdk import citations
from biont.store.journal import Entry

SHORTEST_PHRASE = 3
SHORTEST_COPY = 16  # a shorter line may well recur by chance
PAGE = 2000
SHOWN = 200
GONE = "It was forgotten."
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
        claims = [line for _, line in doomed] + [review.subject for review in self._reviews()]
        self._phrases |= {copy for line in claims if len(copy := _folded(citations.claim(line))) >= SHORTEST_COPY}
        self._exact = {citations.split(line)[0] for _, line in doomed}
        await self._search_journal()
        lines = [(name, line) for name, line in lines if self._concerns(line)]
        lines += [(f"schedule {number}", " ".join(text.split())) for number, text in self._schedules().items()]
        lines += [(f"service {name}", " ".join(text.split())) for name, text in self._programs().items()]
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
            self._erase_records()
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

    def _erase_records(self) -> None:
        """What the store holds beside the journal."""
        database, name = self._services.database, self._creature
        self._erase_schedules()
        self._erase_subtasks()
        self._erase_mqtt()
        self._erase_programs()
        self._erase_tool_lists()
        for review in self._reviews():
            if review.kind == "mind":  # its proposal could never be decided without it
                database.write("UPDATE reviews SET subject = ?, why = '', note = '' WHERE id = ?", GONE, review.id)
            else:
                database.write("DELETE FROM reviews WHERE id = ?", review.id)
        for table, owner, value, change in (
            ("inbox", "creature", "why", "why = ?"),
            ("firings", "creature", "detail", "detail = ?"),
            ("creatures", "name", "detail", "detail = ?"),
            ("creatures", "name", "focus", "focus = substr(?, 1, 0)"),
            ("approved_skills", "creature", "description", "description = ?"),
            ("requests", "creature", "json_extract(record, '$.wish')", "record = json_set(record, '$.wish', ?)"),
            ("proposals", "creature", "json_extract(record, '$.message')", "record = json_set(record, '$.message', ?)"),
        ):
            for row, text in database.all(f"SELECT rowid, {value} FROM {table} WHERE {owner} = ?", name):
                if text and self._holds_phrase(text):
                    database.write(f"UPDATE {table} SET {change} WHERE rowid = ?", GONE, row)

    def _erase_mqtt(self) -> None:
        database = self._services.database
        for (text,) in database.all("SELECT record FROM mqtt WHERE creature = ?", self._creature):
            record = json.loads(text)
            notes = {topic: "" if self._holds_phrase(note) else note for topic, note in record["subscriptions"].items()}
            record |= {
                "subscriptions": notes,
                "heard": [each for each in record["heard"] if not self._holds_phrase(each)],
            }
            database.write("UPDATE mqtt SET record = ? WHERE creature = ?", json.dumps(record), self._creature)

    def _erase_tool_lists(self) -> None:
        """An MCP server's descriptions stay away until the owner or the creature has it list them again."""
        database = self._services.database
        for row, tools in database.all("SELECT rowid, tools FROM mcp_grants WHERE creature = ?", self._creature):
            if self._holds_phrase(tools):
                database.write("UPDATE mcp_grants SET tools = '[]', revision = '' WHERE rowid = ?", row)

    def _erase_subtasks(self) -> None:
        """The others start again from their instructions, since a conversation may hold it in any form."""
        services = self._services
        for subtask in services.subtasks.of(self._creature):
            texts = [
                subtask.instruction,
                subtask.result,
                *(each["text"] for each in services.subtasks.inbox(subtask.id)),
            ]
            if any(map(self._holds_phrase, texts)):
                services.subtasks.close(subtask.id, "cancelled", GONE)
                services.subtasks.change(subtask.id, instruction=GONE, result="")
            services.conversations.clear_subtask(self._creature, subtask.id)
            services.subtasks.place(subtask.id, [], only=True)

    def _programs(self) -> dict[str, str]:
        """The services and jobs whose commands would bring it back."""
        rows = self._services.database.all("SELECT name, command FROM programs WHERE creature = ?", self._creature)
        return {name: command for name, command in rows if self._holds_phrase(f"{name} {command}")}

    def _erase_programs(self) -> None:
        database, creature = self._services.database, self._creature
        for name in self._programs():
            database.write("DELETE FROM programs WHERE creature = ? AND name = ?", creature, name)
        for number, log, detail in database.all("SELECT id, log, detail FROM programs WHERE creature = ?", creature):
            if self._given or self._holds_phrase(f"{log} {detail}"):
                database.write("UPDATE programs SET log = '', detail = '' WHERE id = ?", number)

    def _schedules(self) -> dict[int, str]:
        """Those that would bring it back."""
        sql = (
            "SELECT id, instruction || ' ' || command || ' ' || iif(tool = '', '', arguments),"
            " kind = 'instruction' AND id IN (SELECT schedule FROM firings WHERE creature = ?1"
            " AND message IN (SELECT value FROM json_each(?2))) FROM schedules WHERE creature = ?1"
        )
        rows = self._services.database.all(sql, self._creature, json.dumps(list(self._given)))
        return {number: text for number, text, sent_it in rows if sent_it or self._holds_phrase(text)}

    def _erase_schedules(self) -> None:
        database, reviews = self._services.database, self._services.reviews
        for number in self._schedules():
            if review := database.value("SELECT review FROM schedules WHERE id = ?", number):
                database.write("UPDATE reviews SET subject = ? WHERE id = ?", GONE, review)
                reviews.withdraw(reviews.get(review), GONE)
            database.write("DELETE FROM schedules WHERE id = ?", number)
        sql = "SELECT id, seen FROM schedules WHERE creature = ? AND seen IS NOT NULL"
        for number, seen in database.all(sql, self._creature):
            if self._given or self._holds_phrase(seen):  # its digest stays, so forgetting is not taken for a change
                database.write("UPDATE schedules SET seen = NULL WHERE id = ?", number)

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

    def _reviews(self) -> list[Review]:
        sql = "SELECT review, content FROM quarantine JOIN reviews ON id = review WHERE creature = ?"
        files = self._services.database.all(sql, self._creature)
        skills = {review for review, content in files if self._holds_phrase(content.decode(errors="replace"))}
        return [
            each
            for each in self._services.reviews.latest(self._creature, -1)
            if self._holds_phrase(f"{each.subject} {each.why} {each.note}")
            or each.id in skills
            or self._events.keys() & each.data.get("events", ())
        ]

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
