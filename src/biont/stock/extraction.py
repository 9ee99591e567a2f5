"""Making a genome of the mind that a creature runs."""

import asyncio
from collections.abc import Iterator

from biont import sdk
from biont.clock import utc_day
from biont.errors import Conflict
from biont.evolution.lineage import numbers_of, subject
from biont.evolution.records import Proposal
from biont.evolution.service import Evolution
from biont.files import Tree
from biont.life.folders import Folders
from biont.life.services import Services
from biont.memory.folder import MemoryFolder
from biont.sdk import citations
from biont.stock import ancestry, package, quoting
from biont.stock.ancestry import Ancestor, Step, Totals

HELD_OUT = "a held-out task"


class Extraction:
    def __init__(self, services: Services, evolution: Evolution, name: str) -> None:
        self._services = services
        self._tasks = evolution.tasks
        self._creature = creature = services.creatures.get(name)
        self._history = Folders(services.home, creature.name).lineage
        self._proposals = evolution.proposals.of(creature.name)
        self._kept = evolution.lineage.descent(creature.name)

    async def files(self, name: str, version: str | None, *, anyway: bool) -> Tree:
        """`anyway`: even if the mind repeats something private."""
        creature, config = self._creature, self._services.config
        first = await asyncio.to_thread(self._history.first)
        released = next((each.release.commit for each in self._kept if each.release), first)
        mind, release = await asyncio.to_thread(
            lambda: [self._history.read(each) for each in (creature.mind, released)]
        )
        written = {path: _text(content) for path, content in mind.items() if content != release.get(path)}
        subjects = {f"/{each.number}": subject(each) for each in self._kept}  # no file has such a name
        quoted = await asyncio.to_thread(
            quoting.quoted, written | subjects, map(_text, release.values()), self._private(self._stored_privately())
        )
        if (leaks := [f"{path} repeats {quoted[path]}" for path in written if path in quoted]) and not anyway:
            raise Conflict(
                f"Nothing was extracted, since {'; '.join(leaks[:10])}. Take that out of {creature.name}'s mind/ and "
                "propose the change, or keep it in with --anyway."
            )
        changes = {key: "" if key in quoted else text for key, text in subjects.items()}
        own = await asyncio.to_thread(self._as_ancestor, release, changes)
        # The earlier ones are as the genome gave them, whatever the creature has made of that file.
        mind[ancestry.FILE] = ancestry.written([*ancestry.read(release.get(ancestry.FILE, b"")), own])
        manifest = package.manifest_of(mind)
        needs = manifest.requires.model_dump(exclude_defaults=True)
        if self._kept:  # its changes were only ever tried on this SDK
            needs["sdk"] = sdk.VERSION
        mind = package.relabelled(mind, name=name, version=version or self._version(manifest.version), requires=needs)
        return {config.scrub(path): config.scrub_bytes(content) for path, content in mind.items()}

    def _version(self, declared: str) -> str:
        """That of its lineage. A mind on probation has none yet, and takes the next patch."""
        if not self._kept or self._kept[0].version:
            return max([declared, *(each.version or declared for each in self._kept)], key=numbers_of)
        major, minor, patch = max(numbers_of(each.version or declared) for each in self._proposals)
        return f"{major}.{minor}.{patch + 1}"

    def _stored_privately(self) -> list[tuple[str, str]]:
        name = self._creature.name
        notes = self._services.journal.select(name, "kind = 'note'")
        tasks = [*self._tasks.suite(name, "held-out"), *self._tasks.suite(name, "report")]
        return [
            *(("a note that it was given to remember", each.data["text"]) for each in notes),
            *((HELD_OUT, text) for each in tasks for text in each.messages),
        ]

    def _private(self, stored: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        yield from stored
        for path, content in MemoryFolder(self._services.home, self._creature.name).read().items():
            if not path.endswith(".py"):  # any two programs have lines in common
                yield from ((f"memory/{path}", citations.claim(line)) for line in _text(content).splitlines())

    def _as_ancestor(self, release: Tree, changes: dict[str, str]) -> Ancestor:
        genome = package.manifest_of(release)
        return Ancestor(
            creature=self._creature.name,
            genome=genome.name,
            genome_version=genome.version,
            born=utc_day(self._creature.born),
            extracted=utc_day(self._services.clock()),
            commit=self._creature.mind,
            proposals=[self._step(each, changes.get(f"/{each.number}")) for each in self._proposals],
        )

    def _step(self, proposal: Proposal, change: str | None) -> Step:
        """Its reason and its advice stay behind: a crash's last words, or a model's, may tell of memory."""
        kept, tried = change is not None, proposal.figures.get("candidate")
        return Step(
            **proposal.model_dump(include={"number", "origin", "verdict", "state", "version"}),
            date=utc_day(proposal.time),
            kept=kept,
            change=change or "",
            files=self._history.changed(proposal.base, proposal.commit) if kept else [],
            trial=Totals.model_validate(proposal.figures | {"unit": proposal.unit}) if tried else None,
        )


def _text(content: bytes) -> str:
    return "" if b"\0" in content else content.decode("utf-8-sig", errors="replace")
