"""A git history of a folder, in a bare repository that no creature can write. Files cross as data."""

import io
import os
import subprocess
from pathlib import Path

from biont.errors import BiontError
from biont.files import Tree

BRANCH = "refs/heads/main"


class History:
    def __init__(self, repository: Path) -> None:
        self.repository = repository

    def commit(self, tree: Tree, message: str, author: str, moment: float) -> str:
        """Add a commit that holds exactly `tree`, and return its id."""
        if not self.repository.exists():
            self.repository.mkdir(parents=True)
            self._git("init", "--bare", "--template=", "--initial-branch=main")
        parent = self.head()
        parts = [f"commit {BRANCH}\nmark :1\ncommitter {author} <> {int(moment)} +0000\n".encode()]
        parts += [_data(message.encode()), f"from {parent}\n".encode() if parent else b"", b"deleteall\n"]
        for name, content in sorted(tree.items()):
            parts += [b"M 100644 inline %s\n" % _quoted(name), _data(content)]
        return self._git("fast-import", "--quiet", stdin=b"".join([*parts, b"get-mark :1\n"])).decode().strip()

    def head(self) -> str | None:
        return self._git("for-each-ref", "--format=%(objectname)", BRANCH).decode().strip() or None

    def read(self, commit: str) -> Tree:
        listing = [line.split(b"\t", 1) for line in self._git("ls-tree", "-rz", commit).split(b"\0") if line]
        wanted = b"".join(facts.split()[2] + b"\n" for facts, _ in listing)
        blobs = io.BytesIO(self._git("cat-file", "--batch=%(objectsize)", stdin=wanted))
        return {os.fsdecode(name): blobs.read(int(blobs.readline()) + 1)[:-1] for _, name in listing}

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        # None of the owner's own git settings apply: hooks, signing and filters have no place here.
        env = {"PATH": os.environ["PATH"], "GIT_DIR": str(self.repository), "GIT_CONFIG_NOSYSTEM": "1"}
        try:
            done = subprocess.run(["git", *arguments], input=stdin, env=env, capture_output=True, check=False)
        except FileNotFoundError:
            raise BiontError("git is not installed. Install it with your package manager.") from None
        if done.returncode:
            raise BiontError(f"git failed in {self.repository}: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(name: str) -> bytes:
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(name))
