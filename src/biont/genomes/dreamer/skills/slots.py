"""Slots such as $TARGET, and reading their values from a request."""

import re

REFERENCE = re.compile(r"\$(\{)?(?P<name>[A-Z][A-Z0-9_]*)(?(1)(?P<edit>[%#/^,:][^{}]*)?\})")
"""$FILE, ${FILE}, or with one of the shell's edits ${FILE%.txt}."""
QUOTED = r"\"[^\"\n]+\"|'[^'\n]+'|`[^`\n]+`|\u201c[^\u201d\n]+\u201d"
BARE = r"[\w./@#+-][\w./~@#+:%=?&-]{0,300}?(?<=[\w/])"
SLOT_IN_QUOTES = re.compile(r"""(["'`])(\$[A-Z{][A-Z0-9_}]*)\1""")
MAX_REQUEST = 1000
NO_VALUE = re.compile(
    r"it|its|them|this|that|these|those|all|both|each|every\w*|any\w*|some|some(thing|one|body|where)|no|none|nothing"
    r"|nobody|nowhere|not|never|neither|either|what\w*|which\w*|who\w*|here|there|again|later|now|too|also|only|me|him"
    r"|her|us|mine|yours|one|other|others|another|the|an?|few|many|more|less|most|half|today|tomorrow|yesterday",
    re.IGNORECASE,
)


def names_in(text: str) -> list[str]:
    return [found["name"] for found in REFERENCE.finditer(text)]


def shape(value: str) -> str:
    if re.fullmatch(r"-?\d+(\.\d+)?", value):
        return "NUMBER"
    return "FILE" if re.search(r"\w\.\w|/", value) else "TARGET"


def fits(value: str, example: str) -> bool:
    """A word such as "everything" names no thing, and a slot that took a number takes no word."""
    if NO_VALUE.fullmatch(value) or value.startswith("~"):  # as data, ~/notes would not lead to the home
        return False
    return shape(example) in ("TARGET", shape(value))


def plain(request: str) -> str:
    """Without "please" and the full stop."""
    return re.sub(r"(?i)^\s*please,?\s+|(,?\s+please)?[.!]?\s*$", "", request.strip()[: MAX_REQUEST + 10])


def unquoted(word: str) -> str:
    return word[1:-1] if re.fullmatch(QUOTED, word) else word


def match(template: str, request: str, examples: dict[str, str]) -> dict[str, str] | None:
    """Every word must be the template's. A value is one word, or stands in quotes."""
    if len(request) > MAX_REQUEST or not (found := re.fullmatch(_pattern(template), plain(request))):
        return None
    for name, value in found.groupdict().items():
        if value == unquoted(value) and not fits(value, examples.get(name, "")):
            return None
    return {name: unquoted(value) for name, value in found.groupdict().items()}


def _pattern(template: str) -> str:
    text = SLOT_IN_QUOTES.sub(r"\2", plain(template))
    pattern, at, seen = "", 0, set[str]()
    for found in REFERENCE.finditer(text):
        name = found["name"]
        pattern += _literal(text[at : found.start()])
        pattern += f"(?P={name})" if name in seen else f"(?P<{name}>{QUOTED}|{BARE})"
        seen.add(name)
        at = found.end()
    return pattern + _literal(text[at:])


def _literal(text: str) -> str:
    """Words match in any case, and the names of files do not."""
    pieces = re.split(r"\s+", text)
    return r"\s+".join(re.escape(each) if shape(each) == "FILE" else f"(?i:{re.escape(each)})" for each in pieces)
