"""Harbor tasks that run in an image of their own. By adding one, the owner consents to its build."""

import posixpath
import re
import tomllib

from biont.errors import BiontError
from biont.evolution.tasks.harbor import INSTALLS, NeedsImage, has_services, text_of
from biont.evolution.tasks.model import WORKDIR, Harbor, Task
from biont.sandbox import Recipe

NEEDS_CONTAINERS = "it has an image of its own"
CONTEXT = "environment/"


def in_own_image(task: Task) -> Task:
    """A waiting task as it runs on containers, or with the reason why it cannot even there."""
    if not task.harbor or not task.waiting:
        return task
    folder = task.harbor.folder
    try:
        if has_services(folder):
            raise NeedsImage("it has services of its own, and a task gets one container")
        if INSTALLS.search(text_of(folder, "tests/test.sh")):
            raise NeedsImage("its tests install packages, and a check has no network. Install them in its Dockerfile")
        harbor = Harbor(folder=folder, workdir=_workdir(task.harbor), imaged=True)
    except (NeedsImage, BiontError) as why:
        harbor = Harbor(folder=folder, waiting=str(why)[:200])
    return task.model_copy(update={"harbor": harbor})


def held_back(task: Task, why: str) -> Task:
    assert task.harbor
    return task.model_copy(update={"harbor": Harbor(folder=task.harbor.folder, waiting=why[:500])})


def recipe_of(task: Task) -> Recipe | None:
    """Its tests and its solution are no part of it. As in Harbor, a named image comes before a Dockerfile."""
    if not task.harbor or not task.harbor.imaged:
        return None
    if named := _setting(task.harbor, "docker_image"):
        return Recipe({"Dockerfile": f"FROM {named}\n".encode()})
    folder = task.harbor.folder
    return Recipe({name.removeprefix(CONTEXT): folder[name] for name in folder if name.startswith(CONTEXT)})


def _workdir(harbor: Harbor) -> str:
    workdir, name = "/", f"{CONTEXT}Dockerfile"
    for line in text_of(harbor.folder, name).splitlines() if name in harbor.folder else ():
        word, *arguments = line.split() or [""]
        if word.upper() in ("FROM", "WORKDIR") and arguments:
            workdir = "/" if word.upper() == "FROM" else posixpath.join(workdir, arguments[0].strip("\"'"))
    workdir = posixpath.normpath(_setting(harbor, "workdir") or workdir)
    if workdir != "/" and not re.fullmatch(WORKDIR, workdir):
        raise NeedsImage(f"it works in {workdir}, which cannot be made writable. Use /app")
    _setting(harbor, "docker_image")  # for its check
    return "/app" if workdir == "/" else workdir


def _setting(harbor: Harbor, key: str) -> str:
    try:
        text = text_of(harbor.folder, "task.toml") if "task.toml" in harbor.folder else ""
        value = tomllib.loads(text).get("environment", {}).get(key, "")
    except (tomllib.TOMLDecodeError, AttributeError):
        return ""
    if not isinstance(value, str) or not re.fullmatch(r"[\w./:@-]{0,400}", value):
        raise BiontError(f"its task.toml has a {key} that is not a name")
    return value
