"""Between a path under /memories and the name of a note.

A folder of notes is a department, so the model's folders are spelled in the file's name: in the department `legal`,
`/memories/clients/acme.xml` is the note `legal/clients~acme.xml.md`.
"""

import re

from legajo.errors import InvalidInput
from legajo.memory.notes import note_name

ROOT = "/memories"
_SEPARATOR = "~"
_ADDED_SUFFIX = re.compile(r"(?i)(\.(?!(?:md|txt)\.md$)[a-z]{2,5})\.md$")


def parts_of(path: str) -> list[str]:
    parts = [part for part in path.split("/") if part]
    if parts[:1] != [ROOT[1:]] or not path.startswith("/"):
        raise InvalidInput(f"The path must be {ROOT} or be inside it, as {ROOT}/clients.md is.")
    if any(part.startswith(".") or _SEPARATOR in part or "\\" in part for part in parts):
        raise InvalidInput(f"No part of a path may start with a dot, or have {_SEPARATOR} or \\ in it.")
    return parts[1:]


def name_of(path: str, department: str) -> str:
    if not (parts := parts_of(path)):
        raise InvalidInput(f"{ROOT} is the whole memory. Name a file inside it.")
    file = _SEPARATOR.join(parts)
    return note_name(f"{department}/{file}" if department else file)


def path_of(name: str) -> str:
    file = name.rpartition("/")[2]
    return f"{ROOT}/" + _ADDED_SUFFIX.sub(r"\1", file).replace(_SEPARATOR, "/")


def folder_of(path: str) -> str:
    """What the paths of the files inside `path` start with."""
    return "/".join([ROOT, *parts_of(path), ""])
