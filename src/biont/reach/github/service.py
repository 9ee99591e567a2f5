"""Which repositories a creature has, and its writes from request to outcome."""

import asyncio
import contextlib
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, StringConstraints

from biont.errors import BiontError
from biont.life.folders import Folders
from biont.life.grants import Part
from biont.life.habitat import Habitat
from biont.reach.github import git
from biont.reach.github.rest import Rest
from biont.store import events

REPO = r"^\s*[\w-]+/\.?[\w-][\w.-]*\s*$"
Repo = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, max_length=140, pattern=REPO),
]


class Access(Part):
    repos: list[Repo] = Field([], max_length=100)
    standing: bool = Field(False, description="Its own branches and pull requests need no review.")


class Write(BaseModel):
    repo: str
    method: str
    """An HTTP method, or PUSH with a branch as its path."""
    path: str
    body: dict[str, Any] = {}


class GitHub:
    def __init__(self, habitat: Habitat) -> None:
        self.habitat = habitat
        self.services = habitat.services
        self.rest = Rest(self.services)
        self._database = self.services.database
        self._decided = asyncio.Event()
        self.services.reviews.on_decision["github"] = lambda _: self._decided.set()

    def access(self, creature: str) -> Access:
        record = self._database.value("SELECT record FROM github_access WHERE creature = ?", creature)
        return Access.model_validate_json(record or "{}")

    def allow(self, creature: str, access: Access) -> None:
        if access.repos:
            self.rest.token()
        with self._database.transaction(durable=True):
            self._database.write("REPLACE INTO github_access VALUES (?, ?)", creature, access.model_dump_json())
            self.services.journal.record(events.Changed("github", ", ".join(access.repos) or "none"), creature)

    def listed(self, creature: str, repo: str, run: int | None = None) -> str:
        """The repository's plain name, for a connection that is about to be made."""
        repos, repo = self.access(creature).repos, repo.strip().lower()
        if repo not in repos:
            raise BiontError(f"Your owner has listed only these repositories: {', '.join(repos) or 'none'}.")
        destination = urlsplit(self.services.config.settings.github.api_url).netloc
        self.services.journal.record(events.Connection(destination, ""), creature, run)
        return repo

    def owns(self, creature: str, repo: str, number: int) -> bool:
        sql = "SELECT 1 FROM github_pulls WHERE creature = ? AND repo = ? AND number = ?"
        return bool(self._database.value(sql, creature, repo, number))

    async def tally(self, creature: str) -> dict[str, int]:
        """How many pull requests it opened, and how many are known to be merged."""
        for repo, number in self._database.all(
            "SELECT repo, number FROM github_pulls WHERE creature = ? AND NOT merged", creature
        ):
            with contextlib.suppress(BiontError):
                if (await self.rest.json("GET", f"repos/{self.listed(creature, repo)}/pulls/{number}"))["merged"]:
                    sql = "UPDATE github_pulls SET merged = 1 WHERE creature = ? AND repo = ? AND number = ?"
                    self._database.write(sql, creature, repo, number)
        rows = self._database.all("SELECT merged FROM github_pulls WHERE creature = ?", creature)
        return {"opened": len(rows), "merged": sum(row[0] for row in rows)}

    async def mirror(self, creature: str, repo: str) -> None:
        lineage = Folders(self.services.home, creature).lineage.repository
        remote = git.Git(self.services, self.rest.token(), repo, lineage)
        advice = "The repository must exist, and be empty or an earlier mirror of this creature."
        await remote.run("push", "-q", remote.url, "refs/heads/*:refs/heads/*", "--tags", advice=advice)

    async def submit(self, creature: str, write: Write, own: bool, shown: str, bundle: bytes = b"") -> str:
        if own and self.access(creature).standing:
            return await self._carry_out(creature, write, bundle)
        with self._database.transaction(durable=True):
            review = self.services.reviews.ask(creature, "github", shown, write=write.model_dump())
            if review.state == "rejected":
                raise BiontError(f"Your owner has rejected exactly this. {review.note}")
            self._database.write("INSERT OR IGNORE INTO github_writes VALUES (?, ?, 0)", review.id, bundle)
        return f"Not done yet: it waits for your owner as review {review.id}. You are woken when that is decided."

    async def serve(self) -> None:
        sql = "SELECT review, started FROM github_writes JOIN reviews ON id = review WHERE state != 'waiting'"
        while True:
            self._decided.clear()
            for number, started in self._database.all(f"{sql} ORDER BY decided, id"):
                with contextlib.suppress(BiontError):  # its creature is gone, or its inbox is full
                    await self._settle(number, started)
            await self._decided.wait()

    async def _settle(self, number: int, started: bool) -> None:
        review = self.services.reviews.get(number)
        if review.state != "approved":
            outcome = f"It was {review.state}, and nothing was written. {review.note}"
        elif started:
            outcome = "It was approved and begun, but its outcome was lost. Look at GitHub before you repeat it."
        else:
            with self._database.transaction(durable=True):
                self._database.write("UPDATE github_writes SET started = 1 WHERE review = ?", number)
            bundle = self._database.value("SELECT bundle FROM github_writes WHERE review = ?", number)
            try:
                write = Write.model_validate(review.data["write"])
                self.listed(review.creature, write.repo)
                outcome = f"It was approved. {await self._carry_out(review.creature, write, bundle)}"
            except (BiontError, OSError, ValueError, KeyError) as error:
                outcome = f"It was approved, but failed: {error}"
        with self._database.transaction(durable=True):
            self._database.write("DELETE FROM github_writes WHERE review = ?", number)
            text = f"Review {number}, your write to GitHub: {outcome}"
            self.habitat.supervisor.deliver(review.creature, "host", text, key=f"github-{number}")

    async def _carry_out(self, creature: str, write: Write, bundle: bytes) -> str:
        if write.method == "PUSH":
            async with git.scratch(self.services, self.rest.token(), write.repo) as remote:
                commit = await remote.take(bundle)
                advice = "If the branch has moved, run github_clone again and merge: no push is forced."
                await remote.run("push", "-q", remote.url, f"{commit}:refs/heads/{write.path}", advice=advice)
            return f"Pushed {commit[:12]} to {write.path}."
        answer = await self.rest.json(write.method, f"repos/{write.repo}/{write.path}", write.body)
        if write.path == "pulls":
            sql = "INSERT OR IGNORE INTO github_pulls VALUES (?, ?, ?, 0)"
            self._database.write(sql, creature, write.repo, int(answer["number"]))
            return f"Pull request {int(answer['number'])} is open. To be woken by feedback, use github_watch."
        return f"Issue {int(answer['number'])} is open." if write.path == "issues" else "Done."
