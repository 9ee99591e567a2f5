"""Which repositories a creature has, and what it has made in them."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from biont.errors import BiontError
from biont.life.grants import Part
from biont.store.database import Database

Made = Literal["pull", "issue", "comment", "reply"]
PullState = Literal["open", "closed", "merged"]
AS_PASTED = re.compile(r"(?:https?://[^/]+/|git@[^:]+:)?(\w[\w-]*/\.?[\w-][\w.-]*?)(?:\.git)?/?", re.ASCII)
MAX_NAME, MAX_REPOS = 200, 100


def plain_name(text: str) -> str:
    """`owner/name`, from that or from the repository's address."""
    found = AS_PASTED.fullmatch(text.strip().lower()) if len(text) <= MAX_NAME else None
    if not found or found[1].endswith("/.git"):
        raise ValueError("write a repository as OWNER/NAME")
    return found[1]


Repo = Annotated[str, AfterValidator(plain_name)]


class Access(Part):
    repos: Annotated[list[Repo], AfterValidator(lambda repos: sorted(set(repos)))] = Field([], max_length=MAX_REPOS)
    standing: bool = Field(False, description="Its own branches and pull requests need no review.")

    def in_words(self) -> str:
        standing = ", with no review for its own branches and pull requests" * self.standing
        return ", ".join(self.repos) + standing if self.repos else "none"


@dataclass(frozen=True)
class Pull:
    repo: str
    number: int
    state: PullState


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def access(self, creature: str) -> Access:
        record = self._database.value("SELECT record FROM github_access WHERE creature = ?", creature)
        return Access.model_validate_json(record or "{}")

    def set_access(self, creature: str, access: Access) -> None:
        self._database.write("REPLACE INTO github_access VALUES (?, ?)", creature, access.model_dump_json())

    def listed(self, creature: str, given: str) -> str:
        """The repository's plain name, if the owner has listed it."""
        repos = self.access(creature).repos
        try:
            return repos[repos.index(plain_name(given))]
        except ValueError:
            raise BiontError(f"Your owner has listed only these repositories: {', '.join(repos) or 'none'}.") from None

    def add_made(self, creature: str, repo: str, kind: Made, number: int) -> None:
        sql = "INSERT OR IGNORE INTO github_made (creature, repo, kind, number) VALUES (?, ?, ?, ?)"
        with self._database.transaction(durable=True):
            self._database.write(sql, creature, repo, kind, number)

    def made(self, creature: str, repo: str, kind: Made) -> set[int]:
        sql = "SELECT number FROM github_made WHERE creature = ? AND repo = ? AND kind = ?"
        return {number for (number,) in self._database.all(sql, creature, repo, kind)}

    def pulls(self, creature: str) -> list[Pull]:
        """Those that it opened, newest first."""
        sql = "SELECT repo, number, state FROM github_made WHERE creature = ? AND kind = 'pull' ORDER BY rowid DESC"
        return [Pull(*row) for row in self._database.all(sql, creature)]

    def set_state(self, creature: str, pull: Pull) -> None:
        sql = "UPDATE github_made SET state = ? WHERE creature = ? AND repo = ? AND kind = 'pull' AND number = ?"
        self._database.write(sql, pull.state, creature, pull.repo, pull.number)
