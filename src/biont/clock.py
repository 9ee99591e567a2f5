"""The one source of calendar time, so that a replacement can move a whole host through months."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], float]
system_clock: Clock = time.time

DAY = 86_400


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def utc_day(moment: float) -> str:
    return iso(moment)[:10]


def next_midnight(moment: float) -> float:
    return (moment // DAY + 1) * DAY
