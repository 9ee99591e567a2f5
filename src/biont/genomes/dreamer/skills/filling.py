"""Putting the values of slots into a step, so that they stay data."""

import re
import shlex
from typing import Any

from biont.sdk import ToolError
from skills.slots import REFERENCE

SHELL_ARGUMENTS = ("command", "check")
SCRIPT = re.compile(r"\.(\w*sh|py|[cm]?js|ts|pl|rb|php|lua|awk|sql)\Z|\A#!|(\A|/)Makefile\Z")
WORD = re.compile(r"\w[\w.-]*|-\d+(\.\d+)?")
PATH = re.compile(r"[\w./@+][\w./@+:,-]*")
READS_IT_AGAIN = re.compile(
    r"\b(eval|ssh|xargs|let|trap|sqlite3|psql|mysql)\b"
    r"|\b(\w*sh|python[\d.]*|perl|node|ruby)(\s+-\S+)*?\s+-\w*[ce]\b"  # sh -c
    r"|\|\s*(\w{0,2}sh|python[\d.]*)\b"  # | sh
    r"""|>\s*["']?[\w./-]+\.(\w*sh|py)\b"""  # > script.sh
    r"|<<|\(\(|\[\["
)
LANGUAGE = r"\b(\w?awk|sed|jq|printf)\b"
TAKES_A_PROGRAM = re.compile(rf"""{LANGUAGE}((\s+-\S+)*|[^|;&]*\s-e)\s+["']?\Z""")
CLOSED_BY = {"'": "'", '"': '"', "`": "`", "(": ")", "#": "\n"}


def filled(given: Any, values: dict[str, str]) -> Any:
    """A step's arguments, or any part of them."""
    if isinstance(given, list):
        return [filled(each, values) for each in given]
    if isinstance(given, dict):
        return {name: _argument(name, given, values) for name in given}
    return as_text(given, values) if isinstance(given, str) else given


def _argument(name: str, arguments: dict[str, Any], values: dict[str, str]) -> Any:
    given = arguments[name]
    if name in SHELL_ARGUMENTS and isinstance(given, str):
        return as_shell(given, values)
    if name in ("content", "new") and any(SCRIPT.search(str(each)) for each in (arguments.get("path"), given)):
        for found in REFERENCE.finditer(str(given)):
            value = values.get(found["name"])
            if value is not None and not WORD.fullmatch(value) and not PATH.fullmatch(value):
                raise _refusal(found, value, "script")
    return filled(given, values)


def as_text(text: str, values: dict[str, str]) -> str:
    def put(found: re.Match[str]) -> str:
        if found["edit"] and found["name"] in values:
            raise ToolError(f"{found[0]} works only in a shell command.")
        return values.get(found["name"], found[0])

    return REFERENCE.sub(put, text)


def as_shell(command: str, values: dict[str, str]) -> str:
    """A value that is more than a plain word goes into a variable, and only where nothing evaluates it."""
    variables: dict[str, str] = {}

    def put(found: re.Match[str]) -> str:
        before, after, edit = command[: found.start()], command[found.end() :], found["edit"] or ""
        value, inside = values.get(found["name"]), _open_at_the_end(before)
        if value is None or inside in ("#", "\\"):
            return found[0]
        quote = inside if inside in ("'", '"') else ""
        begins_a_word = bool(re.search(rf"(\A|[\s<>]){quote}\Z", before))
        stands_alone = begins_a_word and re.match(rf"{quote}(\Z|[\s;|&<>)`])", after)
        in_a_program = TAKES_A_PROGRAM.search(before) or (not stands_alone and re.search(LANGUAGE, command))
        plain = WORD.fullmatch(value) or (PATH.fullmatch(value) and not in_a_program)
        if plain and not edit:
            return value
        more_than_data = in_a_program or "\0" in value or (begins_a_word and value.startswith("-"))
        if READS_IT_AGAIN.search(command) or re.search(r"[$`]", edit) or (more_than_data and not plain):
            raise _refusal(found, value, "command")
        variable = f"slot_{found['name']}"
        variables[variable] = value
        use = "${" + variable + edit + "}"
        return use if quote == '"' else f'{quote}"{use}"{quote}'

    text = REFERENCE.sub(put, command)
    return "".join(f"{name}={shlex.quote(value)}; " for name, value in variables.items()) + text


def _open_at_the_end(command: str) -> str:
    """The innermost quote, bracket or comment that is still open, or a backslash that awaits its character."""
    opened = [""]
    for at, character in enumerate(command):
        inside, previous = opened[-1], command[at - 1 : at]
        if inside == "\\" or character == CLOSED_BY.get(inside):
            opened.pop()
        elif inside not in ("'", "#") and _opens(character, previous, inside):
            opened.append(character)
    return opened[-1]


def _opens(character: str, previous: str, inside: str) -> bool:
    if inside == '"':
        return character in "\\`" or previous + character == "$("
    return character in "\\`'\"(" or (character == "#" and not previous.strip())


def _refusal(found: re.Match[str], value: str, place: str) -> ToolError:
    return ToolError(f"The value {value[:80]!r} of {found[0]} cannot go into this {place} as plain data.")
