"""A folder that lasts as long as one job."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from pathlib import Path

from biont.files import remove_tree


@asynccontextmanager
async def scratch_folder(parent: Path) -> AsyncIterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=parent))
    try:
        yield folder
    finally:
        try:
            folder.rmdir()
        except OSError:  # it has content, perhaps a great deal
            await asyncio.to_thread(remove_tree, folder)


async def to_the_end(work: Awaitable[object]) -> None:
    """Even a cancelled caller waits for it, or its thread would write into a folder that is being removed."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    finally:
        await asyncio.gather(task, return_exceptions=True)
