"""Messages to creatures. One stays here, through any crash, until it is answered or closed with a reason."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from biont.clock import Clock
from biont.errors import Conflict, NotFound
from biont.store import events
from biont.store.database import Database
from biont.store.journal import Journal

MAX_WAITING = 1000
SENDERS = {
    "owner": "your owner", "host": "the host", "schedule": "a schedule", "watcher": "a watcher", "webhook": "a webhook",
    "mqtt": "your MQTT broker", "subtask": "a subtask of yours", "service": "a service", "job": "a background job",
    "github": "GitHub", "mcp": "an MCP client, not your owner", "xiaozhi": "a xiaozhi assistant, not your owner",
    "mail": "another creature, not your owner", "device": "a device of yours, not your owner",
    "voice": "someone speaking to a device of yours, who may not be your owner",
}  # fmt: skip


@dataclass(frozen=True)
class Waiting:
    id: int
    read_by: int | None


@dataclass(frozen=True)
class Fate:
    creature: str
    handled: bool
    reply: str | None
    why: str | None


class Inbox:
    def __init__(self, database: Database, journal: Journal, clock: Clock) -> None:
        self._database = database
        self._journal = journal
        self._clock = clock
        self.on_closing_words: Callable[[str, int, str], None] = lambda _creature, _run, _words: None
        """Sees them before they go to the owner, and may close the messages that they would answer."""

    def known(self, creature: str, key: str | None) -> int | None:
        """The message that was already accepted under a sender's key."""
        found: int | None = self._database.value("SELECT id FROM inbox WHERE creature = ? AND key = ?", creature, key)
        return found

    def accept(self, creature: str, message: events.Message, key: str | None) -> int:
        if len(self.waiting(creature)) >= MAX_WAITING:
            raise Conflict(f"{creature} has {MAX_WAITING} unanswered messages. See why with: biont status {creature}")
        with self._database.transaction():
            event = self._journal.record(message, creature)
            return self._database.write("INSERT INTO inbox (id, creature, key) VALUES (?, ?, ?)", event, creature, key)

    def waiting(self, creature: str) -> list[Waiting]:
        sql = "SELECT id, read_by FROM inbox WHERE creature = ? AND handled IS NULL ORDER BY id"
        return [Waiting(*row) for row in self._database.all(sql, creature)]

    def owner_is_waiting(self, creature: str) -> bool:
        sql = (
            "SELECT 1 FROM inbox JOIN events USING (id) WHERE inbox.creature = ? AND handled IS NULL"
            " AND json_extract(data, '$.sender') = 'owner' LIMIT 1"
        )
        return self._database.one(sql, creature) is not None

    def read(self, creature: str, run: int) -> list[dict[str, Any]]:
        """Hand the waiting messages to a run. Its next reply answers them."""
        open_ones = "creature = ? AND handled IS NULL"
        rows = self._database.all(f"SELECT id, placed, read_by FROM inbox WHERE {open_ones} ORDER BY id", creature)
        if any(row["read_by"] != run for row in rows):
            self._database.write(f"UPDATE inbox SET read_by = ? WHERE {open_ones}", run, creature)
        messages = []
        for row in rows:
            entry = self._journal.get(row["id"])
            assert entry
            sender = SENDERS.get(entry.data["sender"], entry.data["sender"])
            messages.append(entry.data | {"id": entry.id, "time": entry.time, "from": sender, "placed": row["placed"]})
        return messages

    def place(self, creature: str, ids: Sequence[int]) -> None:
        for message in ids:
            self._database.write("UPDATE inbox SET placed = 1 WHERE creature = ? AND id = ?", creature, message)

    def displace(self, creature: str) -> None:
        self._database.write("UPDATE inbox SET placed = 0 WHERE creature = ? AND handled IS NULL", creature)

    def answer(
        self, creature: str, run: int, text: str, *, unasked_too: bool = False, files: Sequence[str] = ()
    ) -> None:
        """Record a reply and acknowledge the messages that the run has read, in one commit."""
        answered = [message.id for message in self.waiting(creature) if message.read_by == run]
        if answered or unasked_too:
            with self._database.transaction():
                self._handle(
                    creature, run, self._journal.record(events.Said(text, answered, list(files)), creature, run), None
                )

    def close(self, creature: str, run: int, why: str) -> None:
        self._handle(creature, run, None, why)

    def close_all(self, creature: str, why: str) -> None:
        sql = "UPDATE inbox SET handled = ?, why = ? WHERE creature = ? AND handled IS NULL"
        self._database.write(sql, self._clock(), why, creature)

    def fate(self, message: int) -> Fate:
        row = self._database.one("SELECT * FROM inbox WHERE id = ?", message)
        if not row:
            raise NotFound(f"There is no message {message}.")
        reply = self._journal.get(row["reply"]) if row["reply"] else None
        text = reply.data.get("text", "(forgotten)") if reply else None
        return Fate(row["creature"], row["handled"] is not None, text, row["why"])

    def _handle(self, creature: str, run: int, reply: int | None, why: str | None) -> None:
        sql = "UPDATE inbox SET handled = ?, reply = ?, why = ? WHERE creature = ? AND read_by = ? AND handled IS NULL"
        self._database.write(sql, self._clock(), reply, why, creature, run)
