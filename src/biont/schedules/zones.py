"""Time zones by name, and the host's own."""

import os
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from biont.errors import BiontError

LOCAL = "local"
"""Stands for the system's zone where that is a bare file, whose name is not known."""
SYSTEM_FILE = Path("/etc/localtime")


def zone_name(given: str | None) -> str:
    """A zone's proper name. With none given, the host's."""
    name = (given or "").strip()
    if not name or name.lower() == LOCAL:
        return _hosts()
    if found := _spelled(name):
        return found
    raise BiontError(f"{name[:80]!r} is no time zone. Write it like Europe/Berlin, or UTC.")


def zone(name: str) -> ZoneInfo:
    if name == LOCAL:
        with SYSTEM_FILE.open("rb") as file:
            return ZoneInfo.from_file(file)
    try:
        return ZoneInfo(name)
    except KeyError:
        raise BiontError(f"This system does not know the time zone {name}. Install its tzdata package.") from None


def _spelled(name: str) -> str | None:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        wanted = name.lower().replace(" ", "_")
        return next((each for each in available_timezones() if each.lower() == wanted), None)


def _hosts() -> str:
    """A zone with its rules. The present offset alone would shift every hour when the clocks change."""
    setting = os.environ.get("TZ", "").strip().removeprefix(":") or str(SYSTEM_FILE)
    name = os.path.realpath(setting).rpartition("/zoneinfo/")[2] if setting.startswith("/") else setting
    if found := _spelled(name):
        return found
    if setting == str(SYSTEM_FILE):
        return LOCAL if SYSTEM_FILE.exists() else "UTC"
    raise BiontError(f"The host's TZ, {setting[:80]!r}, names no time zone. Give one, such as Europe/Berlin.")
