"""A folder that lasts as long as one job."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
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
