"""A skill's files as they come from outside: finding them, checking their form, and what to warn the owner of."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from biont.config.validation import lookalike_in
from biont.errors import BiontError
from biont.evolution import screen
from biont.files import Tree, read_tree
from biont.sdk import skills
from biont.store.remote import Remote

MAX_BYTES, MAX_FILES, MAX_DESCRIPTION, MAX_FRONT_MATTER = 2 << 20, 200, 1024, 20_000
MAX_AT_ONCE, MAX_SOURCE_BYTES, MAX_SOURCE_FILES = 20, 40 << 20, 4000
LITTER = (".git", "__pycache__", ".DS_Store", "Thumbs.db")
WARNINGS = {
    "decodes hidden text": r"\bbase(32|64)\s+(-\w*d|--decode)|b64decode|\batob\(|\bxxd\s+-r|frombase64|-encodedcommand",
    "holds a long encoded text": r"(?<![A-Za-z0-9+/])(?=[a-z+/]{0,60}\d)[A-Za-z0-9+/]{60}",
    "feeds text to an interpreter": r"\|\s*(sudo\s+)?(\w{0,2}sh|python3?|perl|node|iex)\b|\beval\b|sh\s+(-c|<\()",
    "downloads or installs something": r"\b(curl|wget|npx)\s|\b(pip3?|npm|apt|apt-get|brew)\s+(install|i)\b",
    "holds characters that cannot be seen": "[\u200b\u2060-\u2069\u202a-\u202e\U000e0000-\U000e007f\x1b]",
}


@dataclass(frozen=True)
class Package:
    name: str
    description: str
    files: Tree

    @classmethod
    def of(cls, files: Tree) -> "Package":
        if len(files) > MAX_FILES or sum(map(len, files.values())) > MAX_BYTES:
            raise BiontError(f"A skill holds at most {MAX_FILES} files and {MAX_BYTES >> 20} MB.")
        for path in files:
            steps, beneath = path.split("/"), PurePosixPath(path).parents
            if {"", ".", ".."} & set(steps) or not path.isprintable() or len(path.encode()) > 250:
                raise BiontError(f"{path[:200]!r} is no plain path inside a skill's folder.")
            if any(str(folder) in files for folder in beneath) or set(steps) & set(LITTER):
                raise BiontError(f"{path[:200]!r} cannot be a file of a skill.")
        fields = _front_matter(files.get(skills.PAGE, b""))
        name, description = (str(fields.get(key) or "").strip() for key in ("name", "description"))
        if not skills.NAME.fullmatch(skills.folder_name(name)):
            raise BiontError(f"SKILL.md gives the name {name[:80]!r}. {skills.NAME_RULE}")
        if not 0 < len(description) <= MAX_DESCRIPTION:
            raise BiontError(f"SKILL.md needs a description of 1 to {MAX_DESCRIPTION} characters.")
        return cls(skills.folder_name(name), " ".join(description.split()).encode(errors="replace").decode(), files)


def warnings(files: Tree) -> list[str]:
    """Advice for whoever reads them. The sandbox is the boundary."""
    found = []
    for path, content in sorted(files.items()):
        if b"\0" in content:
            found.append(f"{path}: is not text, and cannot be shown")
            continue
        for number, line in enumerate(content.decode(errors="replace").split("\n"), 1):
            if signs := [sign for sign, pattern in WARNINGS.items() if re.search(pattern, line, re.IGNORECASE)]:
                found.append(f"{path}:{number}: {' and '.join(signs)}: {line.strip()[:120]!r}")
            if len(found) > screen.MAX_FINDINGS:
                return [*found, "There may be more."]
    return found + screen.findings({}, files)


def packages_at(source: str) -> tuple[list[Package], str]:
    """Every skill in a folder or a git repository, and words for where they came from."""
    if remote := Remote.parse(source):
        tree, commit = remote.fetch(MAX_SOURCE_BYTES, MAX_SOURCE_FILES)
        origin = f"{remote} at {commit[:12]}"
    else:
        folder = Path(source).parent if Path(source).name.lower() == skills.PAGE.lower() else Path(source)
        if "\0" in source or not folder.is_absolute() or not folder.is_dir():
            raise BiontError(f"{source[:200]!r} is neither a git URL nor the full path of a folder on the host.")
        tree, origin = read_tree(folder.resolve(), MAX_SOURCE_BYTES, LITTER, MAX_SOURCE_FILES), str(folder)
    pages = {path[: -len(skills.PAGE)]: path for path in tree if PurePosixPath(path).name.lower() == "skill.md"}
    roots = sorted(root for root in pages if not any(root.startswith(other) for other in pages.keys() - {root}))
    if not 0 < len(roots) <= MAX_AT_ONCE:
        hint = f"Name a folder with 1 to {MAX_AT_ONCE}; in a repository, as URL#FOLDER."
        raise BiontError(f"{origin} holds {len(roots)} folders with a SKILL.md. {hint}")
    packages = []
    for root in roots:
        inside = (path for path in tree if path.startswith(root) and not set(path.split("/")) & set(LITTER))
        files = {skills.PAGE if path == pages[root] else path.removeprefix(root): tree[path] for path in inside}
        try:
            packages.append(Package.of(files))
        except BiontError as error:
            raise BiontError(f"{root or origin}: {error} Nothing was added.") from None
    if len({each.name for each in packages}) < len(packages):
        raise BiontError(f"Two skills in {origin} have the same name. Name the folder of one.")
    return packages, origin


def _front_matter(content: bytes) -> dict[str, object]:
    import yaml

    front = skills.split(content)[0][:MAX_FRONT_MATTER]
    try:
        content.decode()
        # This loader leaves every value a string, so a name such as `no` or `1e3` stays what was typed.
        fields = yaml.load(front, yaml.BaseLoader)
    except UnicodeDecodeError:
        raise BiontError("SKILL.md is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.reader.ReaderError as error:
        raise BiontError(f"SKILL.md's front matter holds the control code {error.character:#x}. Remove it.") from None
    except (yaml.YAMLError, RecursionError) as error:
        cause = getattr(error, "problem", None) or "it cannot be read"
        hint = f"{lookalike}. " if (lookalike := lookalike_in(front)) else ""
        raise BiontError(
            f"SKILL.md's front matter is not YAML ({cause}). {hint}Quote a value that holds a colon."
        ) from None
    if not isinstance(fields, dict):
        raise BiontError("SKILL.md must begin with a name and a description, between two lines of ---.")
    return {str(key).lower(): value for key, value in fields.items() if isinstance(value, str)}
