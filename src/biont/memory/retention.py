"""Keeping the disk bounded. What was said and noted stays; the bulk of how work was done ages out."""

import asyncio

from biont.clock import DAY, Clock
from biont.config import Config
from biont.memory.folder import MemoryFolder
from biont.recall.service import Recall
from biont.store.database import Database
from biont.store.journal import Journal

BULK = """('model_call', 'tool_call', 'tool_result', 'host_tool', 'state', 'progress', 'decision', 'background',
    'connection', 'mail')"""
PAGE = 2000


class Retention:
    def __init__(self, config: Config, database: Database, journal: Journal, recall: Recall, clock: Clock) -> None:
        self._config = config
        self._database = database
        self._journal = journal
        self._recall = recall
        self._clock = clock

    async def apply(self, creature: str) -> None:
        settings = self._config.settings.retention
        cutoff = self._clock() - settings.days * DAY
        bulk = f"FROM events WHERE creature = ? AND kind IN {BULK}"
        size = self._database.value(f"SELECT total(length(data)) {bulk}", creature)
        excess = size - settings.journal_mb * 2**20
        while True:
            old = []
            for row in self._database.all(f"SELECT id, time, length(data) {bulk} ORDER BY id LIMIT {PAGE}", creature):
                if row["time"] >= cutoff and excess <= 0:
                    break
                old.append(row["id"])
                excess -= row[2]
            if not old:
                break
            self._journal.erase(old)
            await self._recall.forget(creature, old)
        self._database.write("DELETE FROM mail WHERE time < ?2 AND (sender = ?1 OR recipient = ?1)", creature, cutoff)
        history = MemoryFolder(self._config.home, creature).history
        if history.repository.exists():
            await asyncio.to_thread(history.cut_before, cutoff)
            await asyncio.to_thread(history.tidy)
