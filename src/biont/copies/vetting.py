"""Checking a stranger's rows, so that none can lead the host to a path, or break a page that all creatures share."""

import dataclasses
import functools
import json
import sqlite3
from pathlib import PurePosixPath
from typing import Any

from cronsim import CronSimError
from pydantic import TypeAdapter

from biont.copies.meter import Meter
from biont.copies.tables import COPIED, CREATURES
from biont.errors import BiontError
from biont.evolution.records import Proposal, Request
from biont.evolution.tasks import Task
from biont.life.grants import Grant
from biont.life.nursery import Terms, check_name
from biont.life.reviews import Review
from biont.reach.programs.records import Plan, Program
from biont.schedules.records import Schedule
from biont.schedules.timing import Timing
from biont.sdk import skills
from biont.store.events import Event

LATEST = 1e11  # in the year 5138
REVIEW_TEXTS = {"skill": ("name", "digest", "description", "origin"), "amendment": ("name", "text")}
_adapter: Any = functools.cache(TypeAdapter)


def vet_paths(store: sqlite3.Connection) -> None:
    """The names in rows that become paths."""
    for (name,) in store.execute("SELECT name FROM creatures"):
        check_name(name)
    for (text,) in store.execute("SELECT data FROM reviews WHERE kind = 'skill' AND state = 'waiting'"):
        if not skills.NAME.fullmatch(name := json.loads(text)["name"]):
            raise BiontError(f"The archive is refused: {name[:200]!r} is not the name of a skill.")
    for (name,) in store.execute("SELECT path FROM quarantine"):
        if not (path := PurePosixPath(name)).parts or path.is_absolute() or ".." in path.parts:
            raise BiontError(f"The archive is refused: the skill's file {name[:200]!r} leads out of its folder.")


def vet_creature(store: sqlite3.Connection, meter: Meter) -> None:
    if store.execute("PRAGMA foreign_key_check").fetchone():
        raise ValueError("some of its rows belong to nothing")
    vet_paths(store)
    for table in (CREATURES, *COPIED):
        for row in store.execute(f"SELECT * FROM {table.name}"):
            meter.add(0)
            amounts = (value for column, value in dict(row).items() if column != "daily_budget")
            if any(isinstance(value, float) and not 0 <= value < LATEST for value in amounts):
                raise ValueError(f"{table.name} has a time or an amount that is out of range")
            _vet_row(table.name, dict(row))


def _vet_row(table: str, row: dict[str, Any]) -> None:
    match table:
        case "creatures":
            Terms.model_validate({name: row[name] for name in Terms.model_fields if name in row})
        case "events":
            _vet_event(row["kind"], _object(row["data"]))
        case "reviews":
            review = _adapter(Review).validate_python(row | {"data": _object(row["data"])})
            if review.state == "waiting":
                _adapter(list[str]).validate_python([review.data[key] for key in REVIEW_TEXTS.get(review.kind, ())])
        case "proposals":
            Proposal.model_validate(_object(row["record"]))
        case "requests":
            Request.model_validate(_object(row["record"]))
        case "tasks":
            Task.model_validate_json(row["task"])
        case "grants":
            Grant.model_validate_json(row["record"])
        case "programs":
            _adapter(Program).validate_python(row)
            Plan.model_validate({name: row[name] for name in Plan.model_fields if name in row})
        case "schedules":
            _object(row["arguments"])
            _vet_timing(_adapter(Schedule).validate_python(row | {"timing": row}).timing, row["created"])


def _vet_timing(timing: Timing, created: float) -> None:
    try:
        timing.next(created)
    except CronSimError as error:
        raise ValueError(f"a schedule has no valid time: {error}") from None


def _vet_event(kind: str, data: dict[str, Any]) -> None:
    """A kind that this Biont does not know is shown as it is."""
    for name, needed, is_text in _fields().get(kind, ()):
        if (needed and name not in data) or (is_text and not isinstance(data.get(name, ""), str)):
            raise ValueError(f"an event of the kind {kind} has no proper {name}")


@functools.cache
def _fields() -> dict[str, list[tuple[str, bool, bool]]]:
    return {
        event.kind: [
            (each.name, each.default is each.default_factory is dataclasses.MISSING, each.type is str)
            for each in dataclasses.fields(event)
        ]
        for event in Event.__subclasses__()
    }


def _object(text: str) -> dict[str, Any]:
    found = json.loads(text)
    json.dumps(found, allow_nan=False, ensure_ascii=False).encode()  # or no answer could hold it
    if not isinstance(found, dict):
        raise ValueError("a record is not a JSON object")
    return found
