"""File handling that survives a crash, and that is safe on folders a creature can write."""

import os
import stat
import subprocess
import tempfile
from collections.abc import Collection
from pathlib import Path

from biont.errors import BiontError

Tree = dict[str, bytes]
"""A folder's files by relative path."""


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BiontError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise BiontError(f"Cannot read {path}: {error.strerror}.") from None


def write_atomically(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    """Leave the old content or the new, whatever happens."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def read_tree(root: Path, max_bytes: int, skip: Collection[str] = (), max_files: int = 5000) -> Tree:
    """Read the regular files under `root`. A link or a special file is refused, never followed."""
    tree: Tree = {}
    size = 0
    for folder, folders, names, folder_fd in os.fwalk(root):
        folders[:] = [name for name in folders if name not in skip]
        for name in sorted({*names, *folders} - set(skip)):
            path = Path(folder, name)
            mode = os.stat(name, dir_fd=folder_fd, follow_symlinks=False).st_mode
            if stat.S_ISDIR(mode):
                continue
            if not stat.S_ISREG(mode):
                raise BiontError(f"{path} is a link or a special file. Replace it with an ordinary file.")
            with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder_fd), "rb") as file:
                content = tree[str(path.relative_to(root))] = file.read(max_bytes - size + 1)
            size += len(content)
            if size > max_bytes or len(tree) > max_files:
                raise BiontError(f"{root} is past the limit of {max_bytes >> 20} MB and {max_files} files.")
    return tree


def write_tree(root: Path, tree: Tree) -> None:
    """Fill a new folder, which no creature has had a hand in."""
    root.mkdir(parents=True)
    for name, content in tree.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def remove_tree(root: Path) -> None:
    """Remove a folder whatever its depth and permissions. Neither program follows the links inside it."""
    if root.exists():
        subprocess.run(["chmod", "-R", "u+rwX", "--", root], capture_output=True, check=False)
        subprocess.run(["rm", "-rf", "--", root], capture_output=True, check=True)
