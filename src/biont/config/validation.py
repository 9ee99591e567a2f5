"""Pydantic's reports, cut down to one line for a person."""

from collections.abc import Mapping, Sequence
from typing import Any


def first_problem(errors: Sequence[Mapping[str, Any]]) -> str:
    """Name the first bad field and what is wrong with it. The value is left out, since it may be a secret."""
    error = errors[0]
    where = ".".join(str(part) for part in error["loc"] if part != "body")
    problem = {"extra_forbidden": "no such name; check the spelling", "missing": "is required"}.get(
        error["type"], error["msg"].removeprefix("Value error, ")
    )
    return f"{where}: {problem}" if where else str(problem)
