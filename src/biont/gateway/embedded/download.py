"""Fetching one large file, so that an interrupted download goes on from where it stopped."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import httpx2

from biont.errors import BiontError

TRIES = 4


@dataclass(frozen=True)
class Remote:
    name: str
    url: str
    size: int
    sha256: str | None


def partial_of(target: Path) -> Path:
    return target.with_name(f"{target.name}.part")


def download(remote: Remote, target: Path, headers: Mapping[str, str], report: Callable[[int], object]) -> None:
    """`report` is given the number of bytes that are here so far."""
    partial = partial_of(target)
    partial.touch()
    cause = "the server sent too little"
    for _ in range(TRIES):
        if partial.stat().st_size >= remote.size:
            break
        try:
            _fetch_rest(remote, partial, headers, report)
        except httpx2.HTTPStatusError as error:
            cause = f"HTTP {error.response.status_code}"
        except httpx2.TransportError as error:
            cause = str(error) or type(error).__name__
    if partial.stat().st_size < remote.size:
        raise BiontError(f"The download of {remote.name} stopped ({cause}). It will go on from where it is.")
    with partial.open("rb") as file:
        intact = not remote.sha256 or hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256
    if not intact or partial.stat().st_size != remote.size:
        partial.unlink()
        raise BiontError(f"{remote.name} arrived damaged and was discarded. Try again.")
    partial.rename(target)


def _fetch_rest(remote: Remote, partial: Path, headers: Mapping[str, str], report: Callable[[int], object]) -> None:
    have = partial.stat().st_size
    wanted = {**headers, "Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with httpx2.stream("GET", remote.url, headers=wanted, follow_redirects=True, timeout=300) as response:
        response.raise_for_status()
        with partial.open("ab" if response.status_code == 206 else "wb") as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                report(file.tell())
