"""Finding where text that is to be published repeats text that is private. Only the same words are caught."""

import re
from collections.abc import Iterable, Iterator, Mapping

SHORTEST, LONGEST = 4, 7  # words: a whole line of at least the first, or a run of the second within one

Words = tuple[str, ...]


def quoted(texts: Mapping[str, str], public: Iterable[str], private: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The keys of the `texts` that repeat a `private` one, each with that one's label. What is `public` is exempt."""
    holders: dict[Words, set[str]] = {}  # of the new text, which is small beside a memory
    for key, text in texts.items():
        for run in _all_runs(text):
            holders.setdefault(run, set()).add(key)
    for text in public:
        for run in _all_runs(text):
            holders.pop(run, None)
    return {
        key: label
        for label, text in private
        for line in text.splitlines()
        for run in _telling(_words(line))
        for key in holders.get(run, ())
    }


def _words(text: str) -> Words:
    return tuple(re.findall(r"[\u3040-\u9fff]|\w+", text.casefold()))  # Chinese and Japanese have no spaces


def _telling(words: Words) -> Iterator[Words]:
    return _runs(words, min(max(len(words), SHORTEST), LONGEST))


def _all_runs(text: str) -> Iterator[Words]:
    words = _words(text)
    for size in range(SHORTEST, LONGEST + 1):
        yield from _runs(words, size)


def _runs(words: Words, size: int) -> Iterator[Words]:
    return (words[start : start + size] for start in range(len(words) - size + 1))
