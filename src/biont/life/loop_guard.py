"""Noticing a creature that goes round in circles, from the calls and results that pass through the host."""

import json
import re
from collections import deque
from dataclasses import dataclass

from biont.gateway.wire import Call, Message, parsed_arguments

FAILING_ROUNDS = 5
FRUITLESS_ROUNDS = 20  # polling is fair for a while
LOOKS_FAILED = re.compile(
    r"\A\W*(error|traceback|fail)|(exit|return)[ _]?(code|status)?\W+[1-9]|command not found|no such file",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Round:
    calls: tuple[str, ...]
    results: int
    failed: bool


def failed(result: Message) -> bool:
    """A mind that uses the SDK says so. For any other, judge by the text."""
    return bool(LOOKS_FAILED.search(result.content[:2000])) if result.failed is None else result.failed


class LoopGuard:
    def __init__(self) -> None:
        self._rounds: deque[Round] = deque(maxlen=FRUITLESS_ROUNDS)
        self._calls: dict[str, Call] = {}
        self._results: dict[str, Message] = {}

    def expect(self, calls: list[Call]) -> None:
        self._calls, self._results = {call.id: call for call in calls}, {}

    def answered_by(self, message: Message) -> Call | None:
        """The call that `message` is the first result of, if any."""
        call = self._calls.get(message.tool_call_id) if message.role == "tool" else None
        if not call or call.id in self._results:
            return None
        self._results[call.id] = message
        return call

    def verdict(self) -> str | None:
        """Close the round, and say why the creature is stuck if it is. A result that is withheld counts as failed."""
        acts = {key: call for key, call in self._calls.items() if call.function.name != "sleep"}
        if not acts:
            return None
        results = [result for key, result in self._results.items() if key in acts]
        calls = tuple(
            f"{call.function.name} {json.dumps(parsed_arguments(call), sort_keys=True, ensure_ascii=False)}"
            for call in acts.values()
        )
        went_wrong = not results or any(map(failed, results))
        self._rounds.append(Round(calls, hash(tuple(result.content for result in results)), went_wrong))
        self.expect([])

        recent = list(self._rounds)[-FAILING_ROUNDS:]
        repeated = len(recent) == FAILING_ROUNDS and len({each.calls for each in recent}) <= 2
        if repeated and all(each.failed for each in recent):
            return f"It repeated a failing call for {FAILING_ROUNDS} rounds: {calls[0][:200]}"
        if len(self._rounds) == FRUITLESS_ROUNDS and len(set(self._rounds)) <= 2:
            return f"It repeated a call with the same result for {FRUITLESS_ROUNDS} rounds: {calls[0][:200]}"
        return None
