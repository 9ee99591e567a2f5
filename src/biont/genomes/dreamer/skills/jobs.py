"""Jobs in the journal: one request of the owner's, the steps that were taken for it, and the answer."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

import pages
from mood import tone

from biont.sdk import Json, Run
from skills.slots import MAX_REQUEST

RECENT = 800  # events
NO_WORK = ("find_tools", "say", "sleep", "list_skills", "inspect_skill")
SCHEDULED = "Your owner's instruction for it:"


class Deed(NamedTuple):
    tool: str
    arguments: Json
    output: str
    failed: bool


@dataclass
class Job:
    event: int
    request: str
    deeds: list[Deed] = field(default_factory=list)
    answer: str = ""
    run: int = 0

    def shown(self) -> str:
        steps = [
            f"{number}. {each.tool} {pages.clip(json.dumps(each.arguments, ensure_ascii=False), 600)} => "
            f"{'FAILED: ' * each.failed}{pages.one_line(each.output, 300)}"
            for number, each in enumerate(self.deeds, 1)
        ]
        return "\n".join([f"The request: {self.request}", "The steps:", *steps, f"The answer: {self.answer[:500]}"])


def request_in(message: Json) -> str:
    """The owner's own words, sent now or on their schedule. Nobody else's can set off a procedure."""
    first, _, rest = message["text"].partition("\n")
    scheduled = message["sender"] == "schedule" and first.endswith(SCHEDULED)
    text = rest if scheduled else message["text"] if message["sender"] == "owner" else ""
    return text.strip() if len(text) <= MAX_REQUEST and not message["images"] else ""


def finished_jobs(run: Run) -> list[Job]:
    """Those that it thought its way through, whose last step worked, and to which the owner did not object."""
    jobs: list[Job] = []
    job, calls = None, {}
    for event in run.journal("message", "said", "tool_call", "tool_result", latest=True, limit=RECENT):
        data = event["data"]
        if event["kind"] == "message":
            if job and job.answer and data["sender"] == "owner" and tone(data["text"][:2000]) < 0:
                jobs.remove(job)
            job = Job(event["id"], request_in(data))
        elif not job or job.answer or not event["run"]:
            continue
        elif event["kind"] == "said" and data["answers"] == [job.event]:
            job.answer, job.run = data["text"], event["run"]
            jobs.append(job)
        elif event["kind"] == "tool_call" and event["source"] == "host":
            calls[event["run"], data["call"]] = data
        elif event["kind"] == "tool_result" and (call := calls.pop((event["run"], data["call"]), None)):
            tool, arguments = call["tool"], json.loads(call["arguments"])
            if tool == "use_tool" and isinstance(arguments.get("arguments") or {}, dict):
                tool, arguments = str(arguments.get("name")), arguments.get("arguments") or {}
            job.deeds += [Deed(tool, arguments, data["text"], data["failed"])] * (tool not in NO_WORK)
        elif event["kind"] == "tool_result":  # a procedure's step, so the model's are only a part of the work
            job.request = ""
    disliked = {each["run"] for each in run.guidance()["feedback"] if each["rating"] != "useful"}
    return [it for it in jobs if it.request and it.deeds and not it.deeds[-1].failed and it.run not in disliked]
