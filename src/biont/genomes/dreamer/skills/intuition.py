"""Intuition: a request that fits a proven procedure is done without thinking."""

import contextlib
import re

import asking
import likeness
import work
from mood import Mood

from biont.sdk import HostError, Json, Run, Tool, ToolError
from skills import slots
from skills.jobs import request_in
from skills.library import Library, Skill
from skills.procedures import Procedure, standing_orders
from skills.using import perform

DOUBTED_AFTER = 2  # failures in a row
CLOSE_WORDS, CLOSE_MEANING = 0.5, 0.6
QUALIFIERS = re.compile(
    r"\b(not|never|no|nor|without|stop|cancel|undo|if|unless|when|once|until|only|except|but|instead|before|after|later"
    r"|tomorrow|tonight|every|daily|also|too|first|why|did|whether|should|would|dont)\b|n['\u2019]t\b",
    re.IGNORECASE,
)
COMPARE = (
    "An agent knows one job by heart. You are shown that job and a new request. difference: in a few words, what the "
    "new request asks that the job does not do, or the other way round; other wording, and other values for the slots, "
    "are no difference. same_job: true only if doing exactly the job is all that the new request wants. Then give "
    "each slot's value, copied from the new request."
)


class Intuition:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.handover = ""
        """What ordinary thinking must be told, if a procedure was begun and did not end well."""

    def answers(self) -> bool:
        """Whether the one waiting message has been dealt with."""
        run, state, waiting = self.run, work.work_of(self.run), self.run.inbox()
        if state.intuited in [each["id"] for each in waiting if not each["placed"]]:
            self.handover = "A procedure of yours has begun on this already. Look at what is done before you go on."
            return False
        request = request_in(waiting[0]) if len(waiting) == 1 and not run.resumed else ""
        if not request or not (known := self._proven()) or not (found := self._fitting(request, known)):
            return False
        skill, values, how = found
        state.intuited, state.task = waiting[0]["id"], []
        work.save(run)
        run.decide(
            "intuition", f"The {how} of the request fits its procedure {skill.tool_name}.", f"skill {skill.name}"
        )
        try:
            reply = perform(run, skill, values, journalled=True)
        except ToolError as error:
            told = f"Your procedure {skill.tool_name} began on the message below. {error}"
            self.handover = f"{told}\nGo on from there in your own way, and do not repeat what is done."
            return False
        run.use("say", text=reply[:20_000].strip() or "Done.")
        return True

    def _proven(self) -> list[tuple[Skill, Procedure]]:
        run, guidance, found = self.run, self.run.guidance(), []
        if guidance["locked"] or not guidance["intuition"]:  # the lock holds only what a model asks for
            return []
        orders, mood = standing_orders(run, guidance), Mood(run, run.now().timestamp(), guidance["feedback"])
        for skill in Library(run).ready():
            sound = skill.record.proven == orders and skill.record.failures_in_a_row < DOUBTED_AFTER
            if skill.kind == "procedure" and sound and mood.rating(f"skill {skill.name}") >= 0:
                with contextlib.suppress(ToolError):
                    found.append((skill, Procedure.of(skill)))
        return found

    def _fitting(self, request: str, known: list[tuple[Skill, Procedure]]) -> tuple[Skill, dict[str, str], str] | None:
        worded = [(skill, values) for skill, each in known if (values := by_wording(each, request)) is not None]
        if worded:
            return (*worded[0], "wording") if len(worded) == 1 else None
        # A model may be wrong about meaning, so what cannot be taken back runs on its own wording alone.
        known = [(skill, each) for skill, each in known if each.templates and not each.destroys]
        samples = [slots.filled(each.templates[0], each.examples) for _, each in known]
        scores = [
            max(meaning / CLOSE_MEANING, _shared(each, request) / CLOSE_WORDS)
            for (_, each), meaning in zip(known, self.run.closeness(request, samples, wait=False), strict=True)
        ]
        if max(scores, default=0) < 1:
            return None
        skill, procedure = known[scores.index(max(scores))]
        values = by_meaning(self.run, skill.description, procedure, request)
        return None if values is None else (skill, values, "meaning")


def by_wording(procedure: Procedure, request: str) -> dict[str, str] | None:
    matches = (slots.match(template, request, procedure.examples) for template in procedure.templates)
    return next((values for values in matches if values is not None), None)


def by_meaning(run: Run, description: str, procedure: Procedure, request: str) -> dict[str, str] | None:
    """One light call, between checks that need no model."""
    own, names = " ".join(procedure.templates), procedure.slots
    added = _qualifiers(request) - _qualifiers(own) or _qualifiers(procedure.templates[0]) - _qualifiers(request)
    things = set(_things(request)) - set(_things(own))
    if added or len(things) > len(names) or len(request.split()) > 2 * len(procedure.templates[0].split()) + 4:
        return None
    fields: Json = {"difference": {"type": "string"}, "same_job": {"type": "boolean"}}
    fields |= {name: {"type": "string"} for name in names}
    shape = Tool("comparison", COMPARE, {"type": "object", "properties": fields, "required": [*fields]}, print)
    job = f"The job: {procedure.templates[0]}\nWhat it does: {description}\nFor example: {procedure.examples}"
    try:
        found = asking.form(run, "light", shape, f"{job}\n\nThe new request: {request}", 200, tries=1)
    except (ToolError, HostError):
        return None
    values = {name: found[name].strip() for name in names}
    quoted = all(
        each and re.search(rf"(?<![\w./-]){re.escape(each)}(?![\w/-]|\.\w)", request) for each in values.values()
    )
    fitting = all(slots.fits(each, procedure.examples.get(name, "")) for name, each in values.items())
    nothing_left = things <= set(_things(" ".join(values.values())))
    return values if found["same_job"] and quoted and fitting and nothing_left else None


def _shared(procedure: Procedure, request: str) -> float:
    return max(likeness.shared(slots.REFERENCE.sub(" ", template), request) for template in procedure.templates)


def _qualifiers(text: str) -> set[str]:
    return {found[0].lower() for found in QUALIFIERS.finditer(text)}


def _things(text: str) -> list[str]:
    """The files and numbers that it names."""
    return [each for each in re.findall(r"[\w./-]*\w", text) if slots.shape(each) != "TARGET"]
