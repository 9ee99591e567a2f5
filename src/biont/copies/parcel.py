"""Taking a parcel from a home.

manifest.json   rows/TABLE.jsonl   config.toml and genomes/ (in a backup)
creatures/NAME/   files/   links.json   lineage.objects   memory.objects
"""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import biont
from biont.copies import objects, rows, tables
from biont.copies.archive import MANIFEST, Kind, Manifest
from biont.copies.meter import Meter, Scrub
from biont.copies.trees import TreeCopy
from biont.errors import BiontError, Conflict
from biont.files import write_tree
from biont.home import Home
from biont.life.folders import Folders
from biont.memory.folder import MemoryFolder
from biont.stock.library import Library
from biont.store.database import MIGRATIONS

SHOWN = 5
PASSWORD_IN_ADDRESS = re.compile(rb"""(://[^\s/:@"']*:)[^\s/"']+@""")


class Parcel:
    """Rows are taken before files: a lineage only grows, so it then holds every commit that they name."""

    def __init__(self, home: Home, meter: Meter, scrub: Scrub) -> None:
        self._home, self._meter, self._scrub = home, meter, scrub
        self._to_grant_again: list[str] = []
        self.root = meter.folder / "parcel"
        self.root.mkdir()
        self.notes: list[str] = []

    def take_rows_of(self, creature: str) -> None:
        with self._store() as store:
            for table in (tables.CREATURES, *tables.COPIED):
                self._dump(table.name, store.execute(f"SELECT * FROM {table.name} WHERE {table.whose}", (creature,)))
            for name in tables.TO_GRANT_AGAIN:
                if store.execute(f"SELECT 1 FROM {name} WHERE creature = ?", (creature,)).fetchone():
                    self._to_grant_again.append(name)

    def take_host(self) -> None:
        with self._store() as store:
            for table in rows.tables_of(store):
                if table not in tables.NOT_BACKED_UP:
                    self._dump(table, store.execute(f"SELECT * FROM {table}"))
            if servers := [name for (name,) in store.execute("SELECT name FROM mcp_servers")]:
                self.notes.append(f"MCP servers are left out, since they hold secrets: {listed(servers)}.")
            if devices := [name for (name,) in store.execute("SELECT name FROM devices")]:
                self.notes.append(f"Devices are left out, since they hold secrets: {listed(devices)}.")
        if self._home.config.exists():
            settings = self._home.config.read_bytes()
            clean = PASSWORD_IN_ADDRESS.sub(rb"\1[secret]@", self._scrub(settings))
            (self.root / "config.toml").write_bytes(clean)
            if clean != settings:
                self.notes.append("A secret was replaced by [secret] in config.toml. Put it back after a restore.")

    def take_genomes(self) -> None:
        """An extracted genome may exist nowhere else."""
        library, place = Library(self._home), self.root / "genomes"
        for name in library.folders():
            if library.is_bundled(name):
                continue
            try:
                files = library.read(name).files
            except BiontError as error:
                self.notes.append(f"The genome {name} is left out. {error}")
                continue
            self._meter.add(sum(map(len, files.values())), len(files))
            write_tree(place / name, {path: self._scrub(content) for path, content in files.items()})
            (place / f"{name}.json").write_bytes(self._scrub(library.receipt(name).model_dump_json().encode()))

    def take_files_of(self, creature: str) -> None:
        folders, place = Folders(self._home, creature), place_of(self.root, creature)
        for needed in (folders.root, folders.lineage.repository):
            if not needed.is_dir():
                raise Conflict(f"{needed} is missing. Put it back, or destroy the creature.")
        copy = TreeCopy(folders.root, place / "files", self._scrub, self._meter)
        copy.make()
        (place / "links.json").write_text(json.dumps(copy.links))
        objects.dump(folders.lineage, place / "lineage.objects", self._scrub, self._meter)
        objects.dump(MemoryFolder(self._home, creature).history, place / "memory.objects", self._scrub, self._meter)
        if copy.left_out:
            what = "links that lead out of its folder, or paths that are too long"
            self.notes.append(f"Left out of {creature}, as {what}: {listed(copy.left_out)}.")
        if copy.scrubbed:
            self.notes.append(
                f"A secret was replaced by [secret] in these files of {creature}: {listed(copy.scrubbed)}."
            )

    def seal(self, kind: Kind, creatures: list[str], now: float) -> Manifest:
        about = {"biont": biont.__version__, "store": len(MIGRATIONS), "to_grant_again": self._to_grant_again}
        manifest = Manifest.model_validate({"kind": kind, "time": now, "creatures": creatures, **about})
        (self.root / MANIFEST).write_text(manifest.model_dump_json(indent=2))
        return manifest

    def _dump(self, table: str, found: sqlite3.Cursor) -> None:
        rows.dump(found, self.root / "rows" / f"{table}.jsonl", self._scrub, self._meter)

    @contextmanager
    def _store(self) -> Iterator[sqlite3.Connection]:
        """The store as it stands at one moment, while the host goes on writing to it."""
        with closing(sqlite3.connect(f"{self._home.database.as_uri()}?mode=ro", uri=True)) as store:
            store.execute("BEGIN")
            yield store


def place_of(parcel: Path, creature: str) -> Path:
    return parcel / "creatures" / creature


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(name[:120].encode(errors="replace").decode() for name in names[:SHOWN])
    return f"{shown} and {len(names) - SHOWN:,} more" if len(names) > SHOWN else shown
