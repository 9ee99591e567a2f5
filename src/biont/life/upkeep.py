"""Daily housekeeping, done for each creature while nothing of it but its services is running."""

import asyncio
import logging

from biont.clock import utc_day
from biont.life.services import Services
from biont.life.supervisor import Supervisor

LOOK_SECONDS = 60


class Upkeep:
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services
        self._supervisor = supervisor
        self._done: dict[str, str] = {}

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
            if self._done.get(name) != today and not self._supervisor.is_busy(name):
                self._done[name] = today
                async with self._supervisor.paused(name, lasting_too=False):
                    await services.retention.apply(name)
        await services.retention.clear_words()
