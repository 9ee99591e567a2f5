"""Files from a stranger's git repository. Nothing is checked out, so nothing of it can run."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from biont.errors import BiontError
from biont.files import Tree
from biont.store.history import History

MAX_DOWNLOAD, SECONDS = 200 << 20, 300
URL = re.compile(r"(https?|ssh|git|file)://\S+|[\w.-]+@[\w.-]+:\S+", re.IGNORECASE)
WEB_PAGE = re.compile(r"(https://github\.com/[^/]+/[^/]+)/(?:tree|blob)/([^/]+)/?(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Remote:
    url: str
    folder: str = ""
    ref: str = ""

    @classmethod
    def parse(cls, text: str) -> "Remote | None":
        """URL, URL#FOLDER, or the address of a folder's page on GitHub. None for anything else."""
        if found := WEB_PAGE.fullmatch(text):
            return cls(found[1], found[3].removesuffix("SKILL.md").strip("/"), found[2])
        url, _, folder = text.partition("#")
        return cls(url, folder.strip("/")) if URL.fullmatch(url) else None

    def __str__(self) -> str:
        return re.sub(r"(?<=//)[^/]*@", "", self.url) + f"#{self.folder}" * bool(self.folder)

    def fetch(self, max_bytes: int, max_files: int) -> tuple[Tree, str]:
        """The folder's files, and the commit that they are from."""
        with tempfile.TemporaryDirectory() as scratch:
            history = History(Path(scratch))
            commit = self._download(scratch)
            tree = f"{commit}:{self.folder}"
            try:
                entries = history.entries(tree)
            except BiontError:
                raise BiontError(f"{self} is no folder of that repository.") from None
            if len(entries) > max_files or sum(size for _, size in entries.values()) > max_bytes:
                limit = f"{max_bytes >> 20} MB and {max_files} files"
                raise BiontError(f"{self} is past the limit of {limit}. Name a folder in it: URL#FOLDER")
            for path, (mode, _) in entries.items():
                if not mode.startswith("100") or {"..", ".", ".git", ""} & set(path.lower().split("/")):
                    raise BiontError(f"{path[:200]!r} in {self} is a link, a submodule or a path that leads out.")
            return history.read(tree), commit

    def _download(self, folder: str) -> str:
        # The owner's own settings apply, for their credentials.
        env = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "http:https:ssh:git:file"}

        def git(*arguments: str) -> str:
            argv = ["prlimit", f"--fsize={MAX_DOWNLOAD}", "git", "--git-dir", folder, *arguments]
            try:
                done = subprocess.run(
                    argv,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=SECONDS,
                    start_new_session=True,
                )
            except subprocess.TimeoutExpired:
                raise BiontError(
                    f"{self} did not arrive within {SECONDS} s. Download it, and give its folder."
                ) from None
            if done.returncode:
                said = re.sub(r"(?<=//)[^/\s]*@", "", done.stderr.decode(errors="replace")).strip()[:500]
                raise BiontError(f"Could not fetch {self}, of at most {MAX_DOWNLOAD >> 20} MB. git says: {said}")
            return done.stdout.decode().strip()

        git("init", "-q", "--bare", "--template=")
        git("-c", "fetch.unpackLimit=1", "fetch", "-q", "--depth=1", "--no-tags", "--", self.url, self.ref or "HEAD")
        return git("rev-parse", "FETCH_HEAD^{commit}")
