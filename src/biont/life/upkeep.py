"""Daily housekeeping for each creature. The part that needs it at rest waits for a moment when it is."""

import asyncio
import contextlib
import logging

from biont.clock import utc_day
from biont.errors import NotFound
from biont.life.services import Services
from biont.life.supervisor import Supervisor

LOOK_SECONDS = 60


class Upkeep:
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services
        self._supervisor = supervisor
        self._thinned: dict[str, str] = {}
        self._cut: dict[str, str] = {}

    async def serve(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            try:
                await self.do_what_is_due()
            except Exception:  # it is tried again tomorrow
                logging.exception("Could not apply the retention settings")

    async def do_what_is_due(self) -> None:
        services, today = self._services, utc_day(self._services.clock())
        for name in (creature.name for creature in services.creatures.all()):
            if self._thinned.get(name) != today:
                self._thinned[name] = today
                with contextlib.suppress(NotFound):  # destroyed meanwhile
                    await services.retention.thin_journal(name)
            if self._cut.get(name) != today and not self._supervisor.is_busy(name):
                self._cut[name] = today
                async with self._supervisor.paused(name, lasting_too=False):
                    await services.retention.cut_history(name)
        await services.retention.clear_words()
