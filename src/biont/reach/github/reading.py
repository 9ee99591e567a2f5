"""What is on GitHub, as text that changes only when something has happened, so that it can be watched."""

import base64
from typing import Any, Literal
from urllib.parse import quote

from biont.errors import BiontError
from biont.reach.github.rest import Rest

Watchable = Literal["issues", "thread", "commits", "checks"]
Readable = Literal["file", "issues", "thread", "diff", "commits", "checks", "log", "merged"]


def signature(creature: str) -> str:
    """Unseen on GitHub. The token's account may be the owner's, so the author does not tell who wrote a comment."""
    return f"\n\n<!-- biont:{creature} -->"


def escaped(path: str) -> str:
    if {".", ".."} & set(path.split("/")):
        raise BiontError("A path or ref holds no . or .. step.")
    return quote(path.strip("/"), errors="replace")


async def read(rest: Rest, creature: str, repo: str, what: Readable, number: int, path: str, ref: str) -> str:
    root, ref = f"repos/{repo}", escaped(ref)
    if what in ("thread", "diff", "log") and number < 1:
        raise BiontError(f"{what} needs a number.")
    if what == "file":
        found = await rest.json("GET", f"{root}/contents/{escaped(path)}" + f"?ref={ref}" * bool(ref))
        if isinstance(found, list):
            return "\n".join(f"{each['type']} {each['path']}" for each in found)
        if found.get("encoding") != "base64":
            raise BiontError("That is too large, or no plain file. Use github_clone.")
        return base64.b64decode(found["content"]).decode(errors="replace")
    if what == "log":
        return (await rest.text(f"{root}/actions/jobs/{number}/logs"))[-50_000:]
    if what == "diff":
        files = await rest.pages(f"{root}/pulls/{number}/files")
        return "\n".join(f"{each['filename']}\n{each.get('patch', '')}" for each in files)
    if what == "commits":
        commits = await rest.json("GET", f"{root}/commits" + f"?sha={ref}" * bool(ref))
        return "\n".join(f"{each['sha'][:12]} {each['commit']['message'][:200]!r}" for each in commits)
    if what == "checks":
        ref = f"refs/pull/{number}/head" if number else ref or "HEAD"
        checks = await rest.pages(f"{root}/commits/{ref}/check-runs", "check_runs")
        return "\n".join(f"{each['id']} {each['name']}: {each['conclusion'] or 'pending'}" for each in checks)
    if what == "issues":
        return "\n".join(map(_heading, await rest.pages(f"{root}/issues")))
    issue = await rest.json("GET", f"{root}/issues/{number}")
    said = await rest.pages(f"{root}/issues/{number}/comments")
    for part in ("reviews", "comments") if "pull_request" in issue else ():
        said += await rest.pages(f"{root}/pulls/{number}/{part}")
    others = [each for each in said if not (each["body"] or "").endswith(signature(creature))]
    return "\n\n".join([_heading(issue), issue["body"] or "", *map(_remark, others)])


def _heading(issue: Any) -> str:
    state = "merged" if issue.get("pull_request", {}).get("merged_at") else issue["state"]
    return f"{'Pull request' if 'pull_request' in issue else 'Issue'} {issue['number']} ({state}): {issue['title']}"


def _remark(said: Any) -> str:
    about = [(said["user"] or {}).get("login"), said.get("state"), said.get("path"), said.get("line")]
    return f"{' '.join(str(each) for each in about if each)}: {said['body'] or ''}"
