"""OpenTelemetry spans, made from the journal afterwards, so that tracing can neither slow nor break a run."""

import asyncio
import contextlib
import logging
from typing import TYPE_CHECKING

from biont.errors import BiontError
from biont.extras import how_to_install
from biont.life.services import Services

if TYPE_CHECKING:
    from biont.host.spans import Spans

log = logging.getLogger(__name__)


async def export_traces(services: Services) -> None:
    """The address is read once, at the start."""
    if not (address := services.config.settings.host.traces):
        return
    cursor = services.journal.latest()
    try:
        spans = await asyncio.to_thread(open_spans, services, address)
    except BiontError as error:
        return log.warning("%s", error)
    try:
        while True:
            entries = services.journal.news(cursor)
            for entry in entries:
                spans.take(entry)
            if entries:
                cursor = entries[-1].id
                await asyncio.sleep(0)
            else:
                cursor = services.journal.latest()
                spans.end_finished_runs()
                await services.journal.next_commit()
    finally:
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.to_thread(spans.close)


def open_spans(services: Services, address: str) -> "Spans":
    try:
        from biont.host.spans import Spans
    except ImportError:
        raise BiontError(f"host.traces needs OpenTelemetry. {how_to_install('otel')}") from None
    return Spans(services, address)
