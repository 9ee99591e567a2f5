"""Slots such as $TARGET: reading their values from a request, and putting them into a step as data."""

import re
import shlex
from typing import Any

from biont.sdk import ToolError

REFERENCE = re.compile(r"\$(\{)?(?P<name>[A-Z][A-Z0-9_]*)(?(1)\})")
QUOTED = r"\"[^\"\n]+\"|'[^'\n]+'|`[^`\n]+`|\u201c[^\u201d\n]+\u201d"
BARE = r"[\w./~@#+-][\w./~@#+:%=?&-]{0,300}?(?<=[\w/])"
MAX_REQUEST = 1000
NO_VALUE = re.compile(
    r"it|its|them|this|that|these|those|all|both|each|every\w*|any\w*|some|some(thing|one|body|where)|no|none|nothing"
    r"|nobody|nowhere|not|never|neither|either|what\w*|which\w*|who\w*|here|there|again|later|now|too|also|only|me|him"
    r"|her|us|mine|yours|one|other|others|another|the|an?|few|many|more|less|most|half|today|tomorrow|yesterday",
    re.IGNORECASE,
)
SHELL_ARGUMENTS = ("command", "check")
WORD, PATH = re.compile(r"\w[\w.-]*|-\d+(\.\d+)?"), re.compile(r"[\w./@+][\w./@+:,-]*")
READS_IT_AGAIN = re.compile(
    r"\b(eval|ssh|xargs|let)\b|\b(\w*sh|python3?|perl|node|ruby)\s+-\w*[ce]\b|\|\s*(\w{0,2}sh|python3?)\b|<<|\(\(|\[\["
)
HAS_A_LANGUAGE = re.compile(r"\b(\w?awk|sed|jq|sqlite3|psql|mysql|printf)\b")
OPEN_QUOTE = re.compile(r"""(?:\\.|[^'"\\]|'[^']*'|"(?:\\.|[^"\\])*")*+(['"]?)""", re.DOTALL)


def names_in(text: str) -> list[str]:
    return [found["name"] for found in REFERENCE.finditer(text)]


def shape(value: str) -> str:
    return "NUMBER" if re.fullmatch(r"-?\d+(\.\d+)?", value) else "FILE" if re.search(r"\w\.\w|/", value) else "TARGET"


def fits(value: str, example: str) -> bool:
    """A word such as "everything" names no thing, and a slot that took a number takes no word."""
    return not NO_VALUE.fullmatch(value) and (shape(example) == "TARGET" or shape(example) == shape(value))


def plain(request: str) -> str:
    return re.sub(r"(?i)^\s*please,?\s+|(,?\s+please)?[.!]?\s*$", "", request.strip()[: MAX_REQUEST + 10])


def match(template: str, request: str, examples: dict[str, str]) -> dict[str, str] | None:
    """Every word must be the template's. A value is one word, or stands in quotes."""
    text, pattern, at, seen = re.sub(r"""(["'`])(\$[A-Z{][A-Z0-9_}]*)\1""", r"\2", plain(template)), "", 0, set[str]()
    for found in REFERENCE.finditer(text):
        name = found["name"]
        pattern += _literal(text[at : found.start()]) + (
            f"(?P={name})" if name in seen else f"(?P<{name}>{QUOTED}|{BARE})"
        )
        at, seen = found.end(), seen | {name}
    matched = len(request) <= MAX_REQUEST and re.fullmatch(pattern + _literal(text[at:]), plain(request))
    values = matched.groupdict() if matched else {}
    quoted = {name: value[1:-1] for name, value in values.items() if re.fullmatch(QUOTED, value)}
    if not matched or not all(name in quoted or fits(value, examples.get(name, "")) for name, value in values.items()):
        return None
    return values | quoted


def filled(given: Any, values: dict[str, str], argument: str = "") -> Any:
    if isinstance(given, dict):
        return {name: filled(each, values, name) for name, each in given.items()}
    if isinstance(given, list):
        return [filled(each, values, argument) for each in given]
    if not isinstance(given, str):
        return given
    if argument in SHELL_ARGUMENTS:
        return as_shell(given, values)
    return REFERENCE.sub(lambda found: values.get(found["name"], found[0]), given)


def as_shell(command: str, values: dict[str, str]) -> str:
    """A value that is more than a plain word goes into a variable, and only where nothing evaluates it."""
    variables: dict[str, str] = {}

    def put(found: re.Match[str]) -> str:
        name, before, after = found["name"], command[: found.start()], command[found.end() :]
        if (value := values.get(name)) is None:
            return found[0]
        quote = opened[1] if (opened := OPEN_QUOTE.match(before)) else ""
        whole = re.search(rf"(^|[\s<>]){quote}\Z", before) and re.match(rf"{quote}($|[\s;|&<>)])", after)
        in_a_program = not whole and HAS_A_LANGUAGE.search(command)
        if WORD.fullmatch(value) or (PATH.fullmatch(value) and not in_a_program):
            return value
        if in_a_program or READS_IT_AGAIN.search(command) or "\0" in value or (whole and value.startswith("-")):
            raise ToolError(f"The value {value[:80]!r} of ${name} cannot go into this command as plain data.")
        variables[f"slot_{name}"] = value
        return {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}[quote] % f"slot_{name}"

    text = REFERENCE.sub(put, command)
    return "".join(f"{name}={shlex.quote(value)}; " for name, value in variables.items()) + text


def _literal(text: str) -> str:
    """Words match in any case, and the names of files do not."""
    pieces = re.split(r"\s+", text)
    return r"\s+".join(re.escape(each) if shape(each) == "FILE" else f"(?i:{re.escape(each)})" for each in pieces)
