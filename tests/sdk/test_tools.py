from typing import Annotated, Literal

import pytest

from biont.sdk import ToolError, tool


@tool
def paint(run, colour: Literal["red", "blue"], coats: Annotated[int, "How many."] = 1, walls: list[int] | None = None):
    """Paint some
    walls."""


def test_the_schema_comes_from_the_signature():
    assert paint.describe() == {
        "name": "paint",
        "description": "Paint some walls.",
        "parameters": {
            "type": "object",
            "properties": {
                "colour": {"type": "string", "enum": ["red", "blue"]},
                "coats": {"type": "integer", "description": "How many."},
                "walls": {"type": "array", "items": {"type": "integer"}},
            },
            "required": ["colour"],
        },
    }


def test_values_given_as_text_are_understood():
    given = {"colour": "red", "coats": "2.0", "walls": '[1, "2"]'}
    assert paint.checked(given) == {"colour": "red", "coats": 2, "walls": [1, 2]}
    assert paint.checked({"colour": "red", "coats": None}) == {"colour": "red"}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({}, "needs the argument colour"),
        ({"colour": "green"}, "one of: red, blue"),
        ({"colour": "red", "coats": True}, "coats must be of type integer"),
        ({"colour": "red", "coats": "NaN"}, "coats must be of type integer"),
        ({"colour": "red", "color": "red"}, "no argument color"),
        ([], "JSON object"),
    ],
)
def test_bad_arguments_are_named(arguments, complaint):
    with pytest.raises(ToolError, match=complaint):
        paint.checked(arguments)
