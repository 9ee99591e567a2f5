"""Keeping the disk bounded. What was said and noted stays; the bulk of how work was done ages out."""

import asyncio

from biont.clock import DAY, Clock
from biont.config import Config
from biont.memory.folder import MemoryFolder
from biont.recall.service import Recall
from biont.store.database import Database
from biont.store.journal import NEWEST, Journal

BULK = """('model_call', 'tool_call', 'tool_result', 'host_tool', 'state', 'progress', 'decision', 'background',
    'connection', 'mail')"""
PAGE, ERASED_AT_ONCE = 2000, 200
EARLIER = f"""
    SELECT id, time, iif(kind IN {BULK}, length(data), 0) FROM events
    WHERE creature = ? AND id < ? ORDER BY id DESC LIMIT {PAGE}
"""


class Retention:
    def __init__(self, config: Config, database: Database, journal: Journal, recall: Recall, clock: Clock) -> None:
        self._config = config
        self._database = database
        self._journal = journal
        self._recall = recall
        self._clock = clock
        self._words_to_clear = False

    async def thin_journal(self, creature: str) -> None:
        """The creature may be at work."""
        cutoff = self._cutoff()
        await self._erase_bulk(creature, cutoff, self._config.settings.retention.journal_mb * 2**20)
        self._database.write("DELETE FROM mail WHERE time < ?2 AND (sender = ?1 OR recipient = ?1)", creature, cutoff)

    async def cut_history(self, creature: str) -> None:
        """Only while nothing commits to it."""
        history = MemoryFolder(self._config.home, creature).history
        if history.repository.exists():
            await asyncio.to_thread(history.cut_before, self._cutoff())
            await asyncio.to_thread(history.tidy)

    def _cutoff(self) -> float:
        return self._clock() - self._config.settings.retention.days * DAY

    async def _erase_bulk(self, creature: str, cutoff: float, room: float) -> None:
        """Newest first and a page at a time, so that a long journal does not hold up the host."""
        cursor, old = NEWEST, []
        while rows := self._database.all(EARLIER, creature, cursor):
            for number, time, size in rows:
                room -= size
                if size and (time < cutoff or room < 0):
                    old.append(number)
            cursor = rows[-1]["id"]
            await asyncio.sleep(0)
        if old:
            await self._recall.forget(creature, old)  # first, so that if it fails they are found again tomorrow
            self._words_to_clear = True
        for start in range(0, len(old), ERASED_AT_ONCE):
            self._journal.erase(old[start : start + ERASED_AT_ONCE])
            await asyncio.sleep(0)

    async def clear_words(self) -> None:
        """An erased event's words stay in the journal's index, and take twice the room, until that is merged."""
        if self._words_to_clear:
            await self._database.merge_words()
            self._words_to_clear = False
