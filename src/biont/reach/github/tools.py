"""The host's tools for GitHub."""

import asyncio
import base64
import os
import re
import shlex
from typing import Annotated, Any, Literal

from pydantic import ValidationError

from biont.config.validation import first_problem
from biont.errors import BiontError
from biont.files import opened_inside, put_inside
from biont.life.host_tools import Context
from biont.life.outside import outlet_of
from biont.life.runs import Ending
from biont.reach.github import git, reading
from biont.reach.github.rest import Refused
from biont.reach.github.service import GitHub, Write
from biont.schedules.book import Plan
from biont.schedules.service import Scheduler
from biont.sdk import Tool, tool

MAX_TEXT, MAX_READ = 60_000, 500_000
Repo = Annotated[str, "owner/name"]
Branch = Annotated[str, "Your own are biont/YOUR_NAME/TOPIC; a bare TOPIC means that. Write another as heads/NAME."]


def branch_of(creature: str, given: str) -> tuple[str, bool]:
    """The branch's full name, and whether it is the creature's own."""
    given, own = given.strip(), f"biont/{creature}/"
    name = given.removeprefix("heads/") if "/" in given else own + given
    if len(name) > 200 or not re.fullmatch(r"\w[\w-]*([./][\w-]+)*", name, re.ASCII):
        raise BiontError("Give a branch, of at most 200 letters, digits, dashes and slashes, like fix-typo.")
    return name, name.startswith(own)


def tools_of(github: GitHub, scheduler: Scheduler) -> list[Tool]:
    services, runner = github.services, github.habitat.runner

    def listed(context: Context, repo: str) -> tuple[str, str]:
        outlet_of(services, context.run)  # refuses all but waking work
        return context.run.creature, github.listed(context.run.creature, repo, context.run.id)

    def outside(repo: str, text: str) -> str:
        text = services.config.scrub(text)
        return f"[Outside text from GitHub, {repo}]\n{text[:MAX_READ]}" + "\n[Cut.]" * (len(text) > MAX_READ)

    async def in_sandbox(name: str, command: str) -> tuple[str, bool]:
        creature, ending = services.creatures.get(name), Ending("crash", "It was interrupted.")
        run = runner.open(creature, "command", "schedule", "tool")
        given = {"command": command, "seconds": git.SECONDS, "watching": False, "may_be_silent": True}
        try:
            ending = await runner.execute(run, creature, given)
        finally:
            runner.close(run.id, ending)
        if ending.kind != "done" or not isinstance(ending.result, dict):
            raise BiontError(ending.detail)
        return str(ending.result.get("text")), bool(ending.result.get("failed"))

    @tool
    async def github_read(
        context: Context,
        repo: Repo,
        what: reading.Readable = "file",
        number: Annotated[int, "Of an issue or pull request; for log, of a check."] = 0,
        path: str = "",
        ref: str = "",
    ) -> str:
        """Read a GitHub repository: a file or folder, open issues and pull requests, the thread of one with others'
        comments and reviews, its diff, commits, CI checks, a check's log, or how many of yours were merged."""
        name, repo = listed(context, repo)
        if what == "merged":
            return "Of your {opened} pull requests, {merged} are merged.".format(**await github.tally(name))
        return outside(repo, await reading.read(github.rest, name, repo, what, number, path, ref))

    @tool
    async def github_clone(context: Context, repo: Repo) -> str:
        """Clone a GitHub repository, private too, into the folder owner/name of your workspace. Again: git fetch."""
        name, repo = listed(context, repo)
        async with git.scratch(services, github.rest.token(), repo) as remote:
            bundle = await remote.download()
        default = shlex.quote((await github.rest.json("GET", f"repos/{repo}"))["default_branch"])
        file = f".{os.urandom(8).hex()}.bundle"
        await asyncio.to_thread(put_inside, services.home.creature(name) / "workspace", file, bundle)
        text, failed = await in_sandbox(
            name,
            f"""set -e; b=$PWD/{file}; trap 'rm -f "$b"' EXIT; git init -q ./{repo}; cd ./{repo}
            git config user.name {name}; git config user.email {name}@biont.invalid
            git fetch -q "$b" '+refs/heads/*:refs/remotes/origin/*'
            git rev-parse -q --verify HEAD || git checkout -q -b {default} origin/{default}
            git branch -a; ls""",
        )
        done = "It failed." if failed else f"It is in the folder {repo}. Commit there, then use github_push."
        return outside(repo, f"{done}\n{text}")

    @tool
    async def github_push(context: Context, repo: Repo, branch: Branch) -> str:
        """Push what you have committed in your clone (its HEAD) to a branch on GitHub."""
        name, repo = listed(context, repo)
        branch, own = branch_of(name, branch)
        workspace, file = services.home.creature(name) / "workspace", f".{os.urandom(8).hex()}.bundle"
        command = f'b=$PWD/{file}; cd ./{repo} && git diff --quiet HEAD && git bundle create -q "$b" HEAD'
        if (await in_sandbox(name, command))[1]:
            raise BiontError(f"The folder {repo} must be a clone from github_clone, with every change committed.")
        try:
            with opened_inside(workspace, file) as descriptor:
                bundle = await asyncio.to_thread(os.read, descriptor, git.MAX_BUNDLE + 1)
            put_inside(workspace, file, None)
        except OSError:
            raise BiontError("The bundle went missing from your workspace. Try again.") from None
        if len(bundle) > git.MAX_BUNDLE:
            raise BiontError(f"The repository is over {git.MAX_BUNDLE >> 20} MB.")
        async with git.scratch(services, github.rest.token(), repo) as remote:
            shown = f"Push {await remote.take(bundle)} to {branch} of {repo}"
            if not (own and github.access(name).standing):
                shown += f"\n\n{await remote.changes(branch)}"
        return await github.submit(name, Write(repo=repo, method="PUSH", path=branch), own, shown, bundle)

    @tool
    async def github_write(
        context: Context,
        repo: Repo,
        action: Literal["comment", "open_issue", "open_pull_request", "update", "close", "write_file"],
        number: int = 0,
        title: Annotated[str, "For write_file, the commit message."] = "",
        text: str = "",
        branch: Branch = "",
        path: str = "",
    ) -> str:
        """On GitHub: comment on, open, update or close an issue or pull request (PR), or write one file."""
        name, repo = listed(context, repo)
        needs = {"comment": "number text", "open_issue": "title", "open_pull_request": "title branch"}
        given = {"number": number, "title": title, "text": text, "branch": branch, "path": path}
        for need in (needs | {"write_file": "title branch path"}).get(action, "number").split():
            if not given[need]:
                raise BiontError(f"{action} needs {need}.")
        if len(title + text + path) > MAX_TEXT:
            raise BiontError(f"A write holds at most {MAX_TEXT:,} characters.")
        title, text = services.config.scrub([title, text])
        method, where, own = "PATCH", f"issues/{number}", github.owns(name, repo, number)
        body: dict[str, Any] = {key: value for key, value in (("title", title), ("body", text)) if value}
        try:
            if action == "comment":
                method, where, body = "POST", f"{where}/comments", {"body": text + reading.signature(name)}
            elif action == "close":
                body = {"state": "closed"}
            elif action == "open_issue":
                method, where, own = "POST", "issues", False
            elif action == "open_pull_request":
                method, where, (body["head"], own) = "POST", "pulls", branch_of(name, branch)
                body["base"] = (await github.rest.json("GET", f"repos/{repo}"))["default_branch"]
            elif action == "write_file":
                method, where, (branch, own) = "PUT", f"contents/{reading.escaped(path)}", branch_of(name, branch)
                body = {"message": title, "branch": branch, "content": base64.b64encode(text.encode()).decode()}
                body |= await replaced(f"repos/{repo}/{where}?ref={branch}")
            lines = [f"{key}: {text if key == 'content' else value}" for key, value in body.items()]
            shown = "\n".join([f"{action} in {repo} ({method} {where})", *lines])
            return await github.submit(name, Write(repo=repo, method=method, path=where, body=body), own, shown)
        except Refused as error:
            return outside(repo, f"Nothing was written. {error}\n{error.words}")

    async def replaced(path: str) -> dict[str, str]:
        """With this, GitHub refuses the write if the file has changed since."""
        try:
            found = await github.rest.json("GET", path)
        except Refused:
            return {}
        return {"sha": found["sha"]} if isinstance(found, dict) else {}

    @tool
    async def github_watch(
        context: Context, repo: Repo, what: reading.Watchable, number: int = 0, ref: str = "", when: str = "every 10m"
    ) -> str:
        """Be woken by new GitHub commits, issues, checks, or comments and reviews in a pull request's thread."""
        name, repo = listed(context, repo)
        await reading.read(github.rest, name, repo, what, number, "", ref)
        words = ["biont", "github_read", "--repo", repo, "--what", what, "--number", str(number), "--ref", ref]
        try:
            plan = Plan.model_validate({"when": when, "watch": shlex.join(words)})
        except ValidationError as error:
            raise BiontError(f"{first_problem(error.errors())}.") from None
        added, _ = await scheduler.book.add(name, "creature", plan)
        scheduler.nudge()
        return f"{added.title} is set: {added.timing}." + " It waits for your owner's yes." * (added.state == "waiting")

    return [github_read, github_clone, github_push, github_write, github_watch]
