"""A procedure: steps with slots, data passed between them, conditions, and a check at the end."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Annotated, Any, NotRequired, TypedDict

import pages
from rules import Rules
from tools import toolbox

from biont.sdk import Json, Run, ToolError, bash, skills
from skills import slots
from skills.library import Skill

MAX_STEPS, MAX_SLOTS, MAX_TEMPLATES, MAX_BYTES, MAX_FIELDS = 20, 6, 10, 50_000, 20
OUTPUT = re.compile(r"STEP(\d+)(_\d+)?")
THE_SHELLS = ("HOME", "PWD", "PATH", "USER", "TMPDIR", "RANDOM", "NF", "NR")
NO_STEP = ("use_tool", "find_tools", "sleep")
CUT = re.compile(r"\[\.\.\. cut\. All |\[It goes on from line \d+")
DESTROYS = re.compile(
    r"(?<![a-z])(rm|rmdir|mv|shred|truncate|kill|pkill|unlink|delete|remove|drop|push)(?![a-z])", re.I
)


class Step(TypedDict):
    tool: str
    arguments: Annotated[dict[str, Any], "May hold $SLOT, an earlier output as $STEP1, or its second word as $STEP1_2."]
    when: NotRequired[Annotated[str, "A shell command. The step is skipped if it fails."]]


class Failed(ToolError):
    """It says which steps were taken."""


@dataclass
class Procedure:
    steps: list[Step]
    check: str
    templates: list[str] = field(default_factory=list)
    examples: dict[str, Any] = field(default_factory=dict)
    reply: str = ""

    @classmethod
    def of(cls, skill: Skill) -> "Procedure":
        if not (procedure := pages.record(cls, skill.text(skills.GRAPH))):
            raise ToolError(f"{skill.name}'s {skills.GRAPH} is damaged. Define it again.")
        return procedure.validated()

    @property
    def slots(self) -> list[str]:
        text = json.dumps([self.steps, self.check])
        names = (name for name in slots.names_in(text) if not OUTPUT.fullmatch(name) and name not in THE_SHELLS)
        assigned = re.findall(r"(?:\b|\\n)([A-Z][A-Z0-9_]*)(?:=| in )", text)
        named = [name for template in self.templates for name in slots.names_in(template)]
        return [name for name in dict.fromkeys(names) if name in named or name not in assigned]

    @property
    def destroys(self) -> bool:
        return bool(DESTROYS.search(json.dumps(self.steps).replace("\\n", " ")))

    def validated(self) -> "Procedure":
        self.examples = {name.upper().lstrip("$"): str(value) for name, value in self.examples.items()}
        if not 0 < len(self.steps) <= MAX_STEPS or len(self.slots) > MAX_SLOTS or len(self.templates) > MAX_TEMPLATES:
            raise ToolError(f"A procedure has 1 to {MAX_STEPS} steps, {MAX_SLOTS} slots and {MAX_TEMPLATES} templates.")
        if not self.check.strip() or len(json.dumps(vars(self))) > MAX_BYTES:
            raise ToolError(f"A procedure needs a check, and holds at most {MAX_BYTES:,} bytes.")
        for number, part in enumerate([*self.steps, [self.check, self.reply]], 1):
            for found in filter(None, map(OUTPUT.fullmatch, slots.names_in(json.dumps(part)))):
                if not 0 < int(found[1]) < number:
                    raise ToolError(f"${found[0]} is used before that step has run.")
        for template in self.templates:
            words = slots.REFERENCE.sub("\0", template)
            if set(slots.names_in(template)) != set(self.slots) or not re.search(r"\w", words):
                wanted = ", ".join(f"${name}" for name in self.slots) or "no slot"
                raise ToolError(f"The template {template[:200]!r} must have words of its own, and name: {wanted}.")
            if re.search(r"\0\S*\0\S*\0|\0\0", words):
                raise ToolError(f"The slots of {template[:200]!r} must stand apart.")
        return self

    def parameters(self) -> Json:
        like = {name: {"description": f"Like {self.examples[name]}"} for name in self.examples}
        return {"type": "object", "properties": {name.lower(): like.get(name, {}) for name in self.slots}} | {
            "required": [name.lower() for name in self.slots]
        }

    def files(self, name: str, description: str) -> dict[str, str]:
        lines = [
            f"A procedure. `{skills.GRAPH}` is what runs.",
            "",
            *(f"- Asked as: {it}" for it in self.templates),
            "",
        ]
        for number, step in enumerate(self.steps, 1):
            when = f" Only if this succeeds: `{step.get('when')}`" * bool(step.get("when"))
            lines.append(f"{number}. {step['tool']} `{json.dumps(step['arguments'], ensure_ascii=False)}`{when}")
        page = skills.page(name, description, "\n".join([*lines, "", f"Check: `{self.check}`"]))
        return {skills.GRAPH: json.dumps(vars(self), indent=2, ensure_ascii=False), skills.PAGE: page}

    def carry_out(self, run: Run, given: dict[str, str], *, journalled: bool = False) -> str:
        values, done, last = dict(given), ["Already done:"], ""

        def call(tool: str, arguments: Json) -> Json:
            result = toolbox(run).call(tool, arguments)
            if journalled:
                run.report_step(tool, arguments, result)
            return result

        def filled(part: Any, argument: str = "") -> Any:
            if lost := [
                name for name in slots.names_in(json.dumps(part)) if OUTPUT.fullmatch(name) and name not in values
            ]:
                raise ToolError(f"There is no ${lost[0]}: that output is too long, or has fewer words.")
            return slots.filled(part, values, argument)

        try:
            for number, step in enumerate(self.steps, 1):
                stage, values[f"STEP{number}"] = f"step {number}", ""
                if step.get("when") and not holds(run, filled(step["when"], "check")):
                    continue
                result = call(step["tool"], arguments := filled(step["arguments"]))
                line = f"{step['tool']} {pages.clip(json.dumps(arguments, ensure_ascii=False), 500)}"
                if result["failed"]:
                    raise ToolError(f"{line} => {pages.clip(result['text'], 1000)}")
                done.append(f"{number}. {line} => {pages.clip(result['text'], 300)}")
                del values[f"STEP{number}"]
                values |= outputs(number, result["text"])
                last = values.get(f"STEP{number}", str(result["text"]))
            stage, check = "its check", filled(self.check, "check")
            if (result := call("bash", {"command": check}))["failed"]:
                raise ToolError(f"{check} => {pages.clip(result['text'], 1000)}")
            return str(filled(self.reply)) or f"Done.\n{last}".strip()
        except ToolError as error:
            raise Failed("\n".join([f"It failed at {stage}: {error}", *(done if done[1:] else ())])) from None


def outputs(number: int, text: str) -> dict[str, str]:
    """What later steps may use of a step's output: all of it and, of one line, each word."""
    text = "" if text in ("(no output)", "(empty)") else text.strip()
    words = text.split() if "\n" not in text else []
    fields = {f"STEP{number}_{at}": word for at, word in enumerate(words[:MAX_FIELDS], 1)}
    return {} if CUT.search(text) else {f"STEP{number}": text, **fields}


def holds(run: Run, command: str) -> bool:
    try:
        bash(run, command)
    except ToolError as error:
        if not str(error).startswith("exit code"):
            raise
        return False
    return True


def standing_orders(run: Run, guidance: Json) -> str:
    """A procedure knows nothing of rules, so it stays proven only while the owner's are as they were."""
    owners = [item for item in Rules(run).page.items() if not re.search(r"\(from (creature|outside)\b", item)]
    directive = guidance["directive"] and guidance["directive"]["text"]
    return hashlib.sha256(json.dumps([guidance["pins"], owners, directive]).encode()).hexdigest()[:16]
