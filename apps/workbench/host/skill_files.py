"""Reading Agent Skills folders."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from apps.base.errors import NotFound, Refused
from apps.workbench.host import files
from apps.workbench.host.bounds import Bounds

MOST_FILES = 2000
MOST_BYTES = 20_000_000
LONGEST_DOCUMENT = 200_000
LONGEST_DESCRIPTION = 1024

_FRONT_MATTER = re.compile(r"\s*?---[ \t]*\n(.*?)^---[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Found:
    name: str
    description: str
    origin: str
    body: str
    files: Mapping[str, bytes]  # Its other files, by path.
    folder: str = ""  # Where a project's skill is, for running its scripts.


def parse(document: bytes, where: str, folder_name: str | None, diagnostics: list[str]) -> tuple[str, str, str]:
    """The name, description and body. What can be forgiven goes in `diagnostics`, and the rest is Refused."""
    if len(document) > LONGEST_DOCUMENT:
        raise Refused(f"{where}: it is larger than {LONGEST_DOCUMENT:,} bytes.")
    try:
        text = re.sub(r"\r\n?", "\n", document.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Refused(f"{where}: it isn't UTF-8. Save it as UTF-8.") from None
    if not (match := _FRONT_MATTER.fullmatch(text)):
        raise Refused(f"{where}, line 1: it must begin with a name and a description between two lines of ---.")
    head = "\n" * text.count("\n", 0, match.start(1)) + match[1]  # So that YAML's line numbers are the file's.
    try:
        fields = yaml.load(head, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"{where}, line {mark.line + 1 if mark else 1}: {getattr(error, 'problem', 'unreadable YAML')}."
        try:
            quoted = re.sub(
                r"(?m)^([\w-]+): +([^'\"\[{|>\s].*:(?: .*)?)$", lambda m: f"{m[1]}: {json.dumps(m[2].strip())}", head
            )
            fields = yaml.load(quoted, yaml.BaseLoader)
        except yaml.YAMLError, RecursionError:
            raise Refused(problem) from None
        diagnostics.append(f"{problem} It was read as if the value were in quotes.")
    fields = fields if isinstance(fields, dict) else {}
    name, description = fields.get("name") or folder_name, fields.get("description")
    if not isinstance(description, str) or not description.strip():
        raise Refused(f"{where}: it has no description.")
    if not isinstance(name, str) or not name.isprintable() or len(name) > 128:
        raise Refused(f"{where}: it has no usable name.")
    if not re.fullmatch(r"[^\W_]+(-[^\W_]+)*", name) or name != name.lower() or len(name) > 64:
        diagnostics.append(f"{where}: a name should be up to 64 lower-case letters, digits and single hyphens.")
    if folder_name and fields.get("name") != folder_name:
        diagnostics.append(f"{where}: its name should be that of its folder, {folder_name!r}.")
    if len(description) > LONGEST_DESCRIPTION:
        diagnostics.append(f"{where}: its description is cut to {LONGEST_DESCRIPTION:,} characters.")
    return name, description.strip()[:LONGEST_DESCRIPTION], match[2].strip()


def gather(bounds: Bounds, folders: tuple[str, ...], diagnostics: list[str]) -> dict[str, bytes]:
    """Every file under these folders, read once, so that what is checked is what is loaded."""
    contents: dict[str, bytes] = {}
    pending, seen, size = list(folders), 0, 0
    while pending:
        name = pending.pop()
        try:
            real = files.locate(bounds, name)
            if real.is_dir():
                pending += [f"{name}/{entry}" for entry, _ in files.entries(bounds, real) if entry != "__pycache__"]
            else:
                contents[name] = files.read(bounds, real)
        except NotFound:
            pass
        except Refused as refusal:
            diagnostics.append(f"{name}: {refusal}")
        seen, size = seen + 1, size + len(contents.get(name, b""))
        if seen > MOST_FILES or size > MOST_BYTES:
            diagnostics.append(f"No skill was loaded: they hold over {MOST_FILES:,} files or {MOST_BYTES:,} bytes.")
            return {}
    return dict(sorted(contents.items()))


def skills_in(contents: Mapping[str, bytes], parent: str, origin: str, diagnostics: list[str]) -> Iterator[Found]:
    depth = len(Path(parent).parts)
    nested = [Path(name).parts for name in contents if name.startswith(f"{parent}/")]
    for folder in dict.fromkeys("/".join(parts[: depth + 1]) for parts in nested if len(parts) > depth + 1):
        own = {name[len(folder) + 1 :]: data for name, data in contents.items() if name.startswith(f"{folder}/")}
        try:
            if "SKILL.md" not in own:
                raise Refused(f"{folder}: it has no SKILL.md.")
            name, description, body = parse(own.pop("SKILL.md"), f"{folder}/SKILL.md", Path(folder).name, diagnostics)
        except Refused as refusal:
            diagnostics.append(str(refusal))
        else:
            yield Found(name, description, origin, body, own, folder if origin == "project" else "")
