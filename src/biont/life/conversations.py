"""Each creature's current conversation, kept for it so that a wake that is cut short can go on."""

import json
from collections.abc import Sequence
from typing import Any

from biont.life.inbox import Inbox
from biont.store.database import Database


class Conversations:
    def __init__(self, database: Database, inbox: Inbox) -> None:
        self._database = database
        self._inbox = inbox

    def as_json(self, creature: str) -> str:
        rows = self._database.all("SELECT message FROM conversations WHERE creature = ? ORDER BY id", creature)
        return f"[{','.join(row[0] for row in rows)}]"

    def size(self, creature: str) -> int:
        return self._database.value("SELECT sum(length(message)) FROM conversations WHERE creature = ?", creature) or 0

    def append(self, creature: str, messages: Sequence[dict[str, Any]]) -> None:
        sql = "INSERT INTO conversations (creature, message) VALUES (?, ?)"
        with self._database.transaction():
            for message in messages:
                self._database.write(sql, creature, json.dumps(message, ensure_ascii=False))

    def clear(self, creature: str) -> None:
        """Messages that are still unanswered will be offered again."""
        with self._database.transaction():
            self._database.write("DELETE FROM conversations WHERE creature = ?", creature)
            self._inbox.displace(creature)
