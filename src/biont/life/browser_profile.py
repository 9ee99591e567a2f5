"""Whether a browser's profile holds something that is to be forgotten."""

import asyncio
import json
from collections.abc import Callable, Iterable
from urllib.parse import unquote_plus

from biont.errors import BiontError
from biont.files import read_tree
from biont.life.folders import Folders
from biont.life.services import Services

MAX_BYTES = 64 << 20
USED_THE_BROWSER = (
    "id IN (SELECT value FROM json_each(?)) AND (json_extract(data, '$.tool') GLOB 'browser_*'"
    " OR kind = 'tool_result' AND run IN (SELECT run FROM events WHERE creature = ? AND kind = 'host_tool'"
    " AND json_extract(data, '$.tool') GLOB 'browser_*')) LIMIT 1"
)


async def may_hold(services: Services, creature: str, events: Iterable[int], holds: Callable[[str], bool]) -> bool:
    """A site can store a text in any form, so it is enough that one of the events passed through the browser."""
    folder = Folders(services.home, creature).browser
    if not folder.exists():
        return False
    if services.journal.select(creature, USED_THE_BROWSER, json.dumps(list(events)), creature):
        return True

    def search() -> bool:
        try:
            texts = [content.decode(errors="replace") for content in read_tree(folder, MAX_BYTES).values()]
        except (BiontError, OSError):  # nothing that its driver would have written
            return True
        return any(holds(text) or holds(unquote_plus(text)) for text in texts)

    return await asyncio.to_thread(search)
