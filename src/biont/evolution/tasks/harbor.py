"""Harbor folders, and whether one can run without an image of its own."""

import posixpath
import re
import tomllib
from pathlib import Path

from pydantic import ValidationError

from biont.config.validation import first_problem
from biont.errors import BiontError
from biont.evolution.tasks.model import MAX_FILES, MAX_TASK_BYTES, WORKDIR, Harbor, Task, checked
from biont.files import Tree, read_tree

PLAIN_IMAGE = re.compile(r"(docker\.io/)?(library/)?(ubuntu|debian|python)(:\S+)?", re.IGNORECASE)
INSTALLS = re.compile(r"^[^#\n]*\b(uvx|(apt|apt-get|pip3?|uv|npm|conda)( -\S+)* (install|add|sync))\b", re.MULTILINE)
NO_EFFECT = ("LABEL", "MAINTAINER", "CMD", "EXPOSE")


class NeedsImage(Exception):
    pass


def read_harbor(path: Path) -> list[Task]:
    """One task, or a folder of them."""
    tasks = []
    for folder in [path] if _is_task(path) else sorted(filter(_is_task, path.iterdir())):
        tree = read_tree(folder.resolve(), MAX_TASK_BYTES, skip=(".git", "__pycache__"), max_files=MAX_FILES)
        try:
            tasks.append(_task(folder.resolve().name, tree))
        except (BiontError, ValidationError) as error:
            cause = error if isinstance(error, BiontError) else first_problem(error.errors())
            raise BiontError(f"{folder}: {cause}. No task was added; mend that folder.") from None
    return tasks


def _is_task(folder: Path) -> bool:
    return (folder / "instruction.md").exists() or (folder / "task.toml").exists()


def _task(name: str, tree: Tree) -> Task:
    instruction, tests = text_of(tree, "instruction.md"), text_of(tree, "tests/test.sh")
    try:
        settings = tomllib.loads(text_of(tree, "task.toml")) if "task.toml" in tree else {}
    except tomllib.TOMLDecodeError as error:
        raise BiontError(f"task.toml is not valid TOML ({error})") from None

    def setting(table: str, key: str) -> object:
        return settings[table].get(key) if isinstance(settings.get(table), dict) else None

    try:
        if setting("environment", "docker_image") or has_services(tree):
            raise NeedsImage("it names an image or services of its own")
        workdir, files = _environment(tree)
        if INSTALLS.search(tests):
            raise NeedsImage("its tests install packages")
        harbor = Harbor(folder=tree, workdir=workdir)
    except NeedsImage as why:
        harbor, files = Harbor(folder=tree, waiting=str(why)[:200]), {}
    fields = {
        "id": name,
        "messages": [instruction.strip()],
        "check": "bash /tests/test.sh",
        "solution": "bash /solution/solve.sh" if "solution/solve.sh" in tree else None,
        "files": files,
        "split": setting("metadata", "split"),
        "seconds": setting("agent", "timeout_sec"),
        "check_seconds": setting("verifier", "timeout_sec"),
        "harbor": harbor,
    }
    return checked({key: value for key, value in fields.items() if value is not None})


def has_services(tree: Tree) -> bool:
    return any(re.match(r"environment/.*compose\.ya?ml$", name) for name in tree)


def text_of(tree: Tree, name: str) -> str:
    try:
        return tree[name].decode("utf-8-sig").replace("\r\n", "\n")
    except KeyError:
        raise BiontError(f"{name} is missing") from None
    except UnicodeDecodeError:
        raise BiontError(f"{name} is not UTF-8 text") from None


def _environment(tree: Tree) -> tuple[str, dict[str, str]]:
    """The working folder and its files, where a Dockerfile does no more than copy text onto a plain system."""
    dockerfile = text_of(tree, "environment/Dockerfile") if "environment/Dockerfile" in tree else ""
    workdir = "/"
    copied: Tree = {}
    for line in dockerfile.replace("\\\n", " ").splitlines():
        word, *arguments = line.split() or ["#"]
        match word.upper(), arguments:
            case "FROM", [image] if PLAIN_IMAGE.fullmatch(image):
                pass
            case "WORKDIR", [folder]:
                workdir = posixpath.normpath(posixpath.join(workdir, folder))
            case "COPY", [*sources, target] if sources:
                for source in sources:
                    copied |= _copy(tree, source, posixpath.join(workdir, target))
            case other, _ if not other.startswith("#") and other not in NO_EFFECT:
                raise NeedsImage(f"its Dockerfile has {' '.join(line.split())[:60]}")
    workdir = "/app" if workdir == "/" else workdir
    if not re.fullmatch(WORKDIR, workdir):
        raise NeedsImage(f"it works in {workdir}")
    if not all(path.startswith(f"{workdir}/") for path in copied):
        raise NeedsImage(f"its Dockerfile copies files outside {workdir}")
    try:
        return workdir, {path.removeprefix(f"{workdir}/"): content.decode() for path, content in copied.items()}
    except UnicodeDecodeError:
        raise NeedsImage("its Dockerfile copies files that are not text") from None


def _copy(tree: Tree, source: str, target: str) -> Tree:
    origin = posixpath.normpath(f"environment/{source}")
    if origin in tree and origin.startswith("environment/"):
        name = posixpath.basename(origin) if target.endswith(("/", "/.")) else ""
        return {posixpath.normpath(f"{target}/{name}"): tree[origin]}
    inside = {name: tree[name] for name in tree if name.startswith(f"{origin}/") and name.startswith("environment/")}
    if not inside:
        raise NeedsImage(f"its Dockerfile has COPY {source}")
    return {posixpath.normpath(target + name.removeprefix(origin)): content for name, content in inside.items()}
