"""Walking a creature's memory folder. The creature writes there, so no link is followed and all is bounded."""

import contextlib
import os
import stat
import time
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

MAX_FILE_BYTES, MAX_BYTES, MAX_ENTRIES, MAX_DEPTH = 16 << 20, 64 << 20, 5000, 12
OPENING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
CLOCK_TICK_NS = 20_000_000


def scan(root: Path, stamps: Mapping[str, str]) -> Iterator[tuple[str, str, bytes | None]]:
    """Each file's path and stamp, with its content unless the stamp is the one in `stamps`."""
    room = MAX_BYTES
    for path, name, folder in islice(_walk(str(root), None, ""), MAX_ENTRIES):
        with contextlib.suppress(OSError):  # it went away or cannot be read; the others still count
            facts = os.stat(name, dir_fd=folder, follow_symlinks=False)
            size = min(facts.st_size, MAX_FILE_BYTES)
            if not stat.S_ISREG(facts.st_mode) or name.lower().endswith(".json") or size > room:
                continue
            room -= size
            stamp = f"{facts.st_ino} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
            if stamps.get(path) == stamp:
                yield path, stamp, None
            else:
                # A second write within one tick of the file system's clock would leave the stamp as it is.
                settled = abs(time.time_ns() - facts.st_ctime_ns) > CLOCK_TICK_NS
                yield path, stamp if settled else "", _read(name, folder, size)


def _walk(name: str, parent: int | None, prefix: str) -> Iterator[tuple[str, str, int]]:
    try:
        folder = os.open(name, OPENING | os.O_DIRECTORY, dir_fd=parent)
    except OSError:
        return
    try:
        with os.scandir(folder) as entries:
            found = sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in islice(entries, MAX_ENTRIES))
        for child, is_folder in found:
            if not child.startswith("."):
                path = prefix + os.fsencode(child).decode(errors="backslashreplace")
                yield path, child, folder
                if is_folder and path.count("/") < MAX_DEPTH:
                    yield from _walk(child, folder, f"{path}/")
    finally:
        os.close(folder)


def _read(name: str, folder: int, size: int) -> bytes:
    descriptor = os.open(name, OPENING, dir_fd=folder)
    try:
        return os.read(descriptor, size) if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""
    finally:
        os.close(descriptor)
