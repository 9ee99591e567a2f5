"""Reading a time as people and models write it."""

import re
from datetime import datetime, time, timedelta

from cronsim import CronSimError

from biont.clock import DAY, HOUR, iso
from biont.errors import BiontError
from biont.schedules.timing import Timing
from biont.schedules.zones import zone, zone_name

EXAMPLES = "'in 2h', '19:30', '2027-01-31 09:00', 'every 30m', 'weekdays at 09:00' or cron such as '0 9 * * 1-5'"
MAX_WHEN, FURTHEST = 200, 3660 * DAY
NICKNAMES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "midnight": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}
UNITS = {"s": 1, "m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
AMOUNTS = {"a": 1, "an": 1, "half an": 0.5} | {word: number for number, word in enumerate(NUMBERS, 1)}
UNIT = r"(?:seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d|weeks?|w)(?![a-z])"
PART = re.compile(rf"(?:(\d+(?:\.\d+)?) ?|({'|'.join(AMOUNTS)}) )({UNIT}),? ?(?:and )?")
WEEK = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
DAYS = {"day": "*", "daily": "*", "weekday": "1-5", "weekend": "0,6"} | {
    form: str(number) for number, name in enumerate(WEEK) for form in (name, name[:3])
}
CLOCK = r"(?:at )?(\d{1,2})(?::(\d\d)|(?= ?[ap]m))(?: ?([ap])m)?"


def parse(given: str, zone_given: str | None, now: float) -> Timing:
    text = " ".join(given.replace("\ufeff", "").lower().split()).strip("'\"")
    if len(text) > MAX_WHEN:
        raise BiontError(f"A time takes at most {MAX_WHEN} characters.")
    if zone_given:
        zone_name(zone_given)  # a mistake is named even where the zone does not count
    timing = _repeating(text, zone_given, now) or _once(text, zone_given, now)
    if not timing:
        raise BiontError(f"Cannot read the time {given[:80]!r}. Write it like {EXAMPLES}.")
    if timing.at is not None and timing.at <= now:
        raise BiontError(f"{given.strip()!r} is not in the future. It is {iso(now)} now.")
    if (timing.next(now) or now) > now + FURTHEST:
        raise BiontError(f"{given.strip()!r} is more than ten years away.")
    return timing


def moment(given: str, zone_given: str | None) -> float:
    """An ISO 8601 time. One without an offset is in the zone."""
    try:
        found = datetime.fromisoformat(given.strip().upper().replace(" UTC", "Z"))
    except ValueError:
        raise BiontError(f"{given[:80]!r} is no date and time. Write it like 2027-01-31T09:00:00Z.") from None
    if not 1970 < found.year < 9000:
        raise BiontError(f"{given[:80]!r} is out of range. Give a year from 1971 to 8999.")
    return (found if found.tzinfo else found.replace(tzinfo=zone(zone_name(zone_given)))).timestamp()


def _repeating(text: str, zone_given: str | None, now: float) -> Timing | None:
    if nickname := NICKNAMES.get(text.removeprefix("@")):
        return _cron(nickname, zone_given, now)
    if (found := re.fullmatch(rf"(?:every |on )?([a-z]+?)s? {CLOCK}", text)) and found[1] in DAYS:
        if not (text.startswith("every ") or found[1] == "daily" or text.split()[text.startswith("on ")][-1] == "s"):
            return None  # "monday at 9" may well mean just the one
        clock = _clock(*found.groups()[1:])
        return _cron(f"{clock.minute} {clock.hour} * * {DAYS[found[1]]}", zone_given, now)
    if text.startswith("every "):
        rest = text.removeprefix("every ")
        seconds = _duration(f"1 {rest}" if re.fullmatch(UNIT, rest) else rest)
        if seconds is not None and seconds < 1:
            raise BiontError("An interval is at least one second.")
        return Timing(every=round(seconds)) if seconds else None
    if re.fullmatch(r"[\d*][\d*,/-]* [\d*][\d*,/-]* [\d*l].*", text):
        return _cron(text, zone_given, now)
    return None


def _once(text: str, zone_given: str | None, now: float) -> Timing | None:
    if text.startswith("in "):
        seconds = _duration(text.removeprefix("in "))
        return None if seconds is None else Timing(at=now + seconds)
    if found := re.fullmatch(rf"(?:(today|tomorrow) )?{CLOCK}", text):
        place, clock = zone(zone_name(zone_given)), _clock(*found.groups()[1:])
        today = datetime.fromtimestamp(now, place).date()
        first, second = (datetime.combine(today + timedelta(days), clock, place).timestamp() for days in (0, 1))
        return Timing(at=second if found[1] == "tomorrow" or (first <= now and not found[1]) else first)
    if found := re.fullmatch(r"(?:at |on )?(\d{4}-\d\d-\d\d)(?:t| at | )(\d\d?)(:.*)", text):
        return Timing(at=moment(f"{found[1]}T{found[2]:0>2}{found[3]}", zone_given))
    return None


def _cron(text: str, zone_given: str | None, now: float) -> Timing:
    fields = "Cron has five fields: minute, hour, day of the month, month and day of the week."
    if len(text.split()) != 5:
        raise BiontError(f"{text!r} has {len(text.split())} fields. {fields}")
    timing = Timing(cron=text, zone=zone_name(zone_given))
    try:
        if timing.next(now) is None:
            raise BiontError(f"{text!r} never comes. {fields}")
    except CronSimError as error:
        raise BiontError(f"{error} in {text!r}. {fields}") from None
    return timing


def _duration(text: str) -> float | None:
    if not text or PART.sub("", text):
        return None
    return sum(float(number or AMOUNTS[word]) * UNITS[unit[0]] for number, word, unit in PART.findall(text))


def _clock(hour: str, minute: str | None, half: str | None) -> time:
    if int(hour) > (12 if half else 23) or int(minute or 0) > 59:
        raise BiontError(f"{hour}:{minute or '00'}{f' {half}m' if half else ''} is no time of day.")
    return time(int(hour) % 12 + 12 * (half == "p") if half else int(hour), int(minute or 0))
