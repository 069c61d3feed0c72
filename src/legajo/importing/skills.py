"""Agent Skills stored as playbooks, and playbooks written as skills."""

import re
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from sqlalchemy import Connection

from legajo.core.access import MAX_NAME_CHARS, Scope
from legajo.core.files import replace_file
from legajo.core.records import ref_of
from legajo.core.text import decode, digest, fold, normalise, one_line, shorten
from legajo.documents.convert.converted import clean
from legajo.errors import InvalidInput, StorageError, notify
from legajo.importing.folders import ImportReport, Skipped
from legajo.importing.sheets import plain
from legajo.memory import playbooks
from legajo.memory.intake import MAX_RECORD_CHARS, admit, admit_all
from legajo.memory.playbooks import Playbook, playbook_key
from legajo.storage.tables import playbooks as table
from legajo.storage.tombstones import WAS_FORGOTTEN, Tombstones, skill_key

MAX_DESCRIPTION_CHARS = 1024
_NAME, _DEPARTMENT = "legajo-name", "legajo-department"
_STEPS = "\n## Steps\n"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_MARKER = re.compile(r" {0,3}(?:\d{1,9}[.)]|[-+*])(?:[ \t]|$)")
_BARE_HEADINGS = {"steps", "instructions", "workflow", "procedure", "pasos", "instrucciones", "procedimiento"}
_BLOCKS = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])

MAX_SLUG_CHARS = 64


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    steps: list[str]
    department: str | None = None
    """Only a skill that was exported from a playbook has one."""


def render(playbook: Playbook, slug: str) -> str:
    # Some readers take any three hyphens for the end of the front matter.
    summary = one_line(playbook.description).replace("---", "—") or playbook.name.replace("---", "—")
    front = {
        "name": slug,
        "description": shorten(summary, MAX_DESCRIPTION_CHARS),
        "metadata": {_NAME: playbook.name, _DEPARTMENT: playbook.department},
    }
    whole = "" if playbook.description in ("", front["description"]) else f"\n{playbook.description}\n"
    steps = "\n".join(
        f"{number}. " + normalise(step).replace("\n", "\n" + " " * len(f"{number}. "))
        for number, step in enumerate(playbook.steps, 1)
    )
    header = yaml.safe_dump(front, allow_unicode=True, sort_keys=False, width=sys.maxsize)
    return f"---\n{header}---\n\n# {playbook.name}\n{whole}{_STEPS}\n{steps}\n"


def parse(text: str, folder: str) -> Skill:
    text = normalise(text)
    if _NAME not in text:  # pasted from a page, perhaps, with no-break spaces where markdown needs plain ones
        text = "\n".join(line.rstrip() for line in clean(text).split("\n"))
    block = _FRONT_MATTER.match(text)
    front, body = (_fields(block[1]), text[block.end() :]) if block else ({}, text)
    name, description = one_line(_text(front, "name")) or folder, _text(front, "description").strip()
    metadata = front.get("metadata")
    if own := _text(metadata, _NAME):
        above, heading, below = body.rpartition(_STEPS)
        stated = above.strip().partition("\n")[2].strip()
        steps = _numbered_steps(below) if heading else _steps_in_prose(body)
        description = stated or ("" if description == own else description)
        skill = Skill(own, description, steps, _text(metadata, _DEPARTMENT))
    else:
        skill = Skill(name, description, _steps_in_prose(body))
    if not skill.name or not skill.steps:
        raise InvalidInput("A skill needs a name in its front matter, and instructions below it.")
    return skill


def _fields(block: str) -> dict[str, Any]:
    try:
        fields = yaml.load(block, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        # `description: Use when: …` is not YAML, but agents take it, so people write it.
        fields = dict(re.findall(r"(?m)^(\w+):(.*)$", block))
    return {str(key).lower(): value for key, value in fields.items()} if isinstance(fields, dict) else {}


def _text(fields: object, key: str) -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    return normalise(value) if isinstance(value, str) else ""


def _numbered_steps(text: str) -> list[str]:
    """Line by line, since a step may hold markdown that a parser would pair with the next step's."""
    return [step for item in re.split(r"(?m)^(?=\d{1,9}[.)] )", text) if (step := _item(item))]


def _item(text: str) -> str:
    width = marker.end() if (marker := _MARKER.match(text)) else 0
    return re.sub(rf"\n {{0,{width}}}", "\n", text[width:]).strip()


def _steps_in_prose(body: str) -> list[str]:
    """A step for each paragraph or item of a list, led by its heading. Code and tables stay with the step above."""
    lines = body.split("\n")

    def source(node: SyntaxTreeNode) -> str:
        start, end = node.map or (0, 0)
        return "\n".join(lines[start:end])

    steps: list[list[str]] = []
    headings: list[str] = []
    for position, node in enumerate(SyntaxTreeNode(_BLOCKS.parse(body)).children):
        if node.type == "heading":
            title = node.children[0].content
            if (position or node.tag != "h1") and plain(title) not in _BARE_HEADINGS:
                headings.append(title.rstrip(":"))
            continue
        follows_a_step = bool(steps) and not headings
        is_introduced = follows_a_step and steps[-1][-1].endswith(":")
        if node.type == "ordered_list" or (node.type == "bullet_list" and not is_introduced):
            found = [_item(source(item)) for item in node.children]
        elif node.type == "hr":
            continue
        elif node.type != "paragraph" and follows_a_step:
            steps[-1].append(source(node).rstrip())
            continue
        else:
            found = [textwrap.dedent(source(node)).strip()]
        lead = "".join(f"{heading}: " for heading in headings)
        if lead and node.type in ("fence", "table"):
            lead = lead.rstrip() + "\n"
        steps += [[lead + found[0]], *([step] for step in found[1:])]
        headings = []
    return [step for parts in [*steps, headings] if (step := "\n".join(parts).strip())]


def plan(
    connection: Connection, texts: Mapping[str, str], department: str | None, writable: Callable[[str], str]
) -> tuple[list[Skill], ImportReport]:
    """The skills that say something new, and the report if they are saved."""
    changed, skipped = [], []
    paths: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for path, text in sorted(texts.items()):
        try:
            skill = _admitted(path, text, department, writable)
            key = playbook_key(skill.department or "", skill.name)
            if paths.setdefault(key, path) != path:
                raise InvalidInput(f"It has the name of {paths[key]}. Rename one of the two.")
            stored = playbooks.ranked(connection, Scope(), table.c.key == key)
            marks, steps = [skill_key(skill.name)], "\n".join(skill.steps)
            if not stored and Tombstones(connection, marks).keep_out(marks, steps, skill.department, text):
                raise InvalidInput(WAS_FORGOTTEN)
            outcome = _outcome(skill, stored[0]) if stored else "added"
        except InvalidInput as error:
            skipped.append(Skipped(place=path, reason=str(error)))
            continue
        counts[outcome] += 1
        if outcome != "unchanged":
            same_steps = bool(stored) and _version_of(skill, stored[0]) is not None
            changed.append(replace(skill, steps=stored[0].steps) if same_steps else skill)
    return changed, ImportReport.model_validate({"kind": "skills", "skipped": skipped, **counts})


def _admitted(path: str, text: str, department: str | None, writable: Callable[[str], str]) -> Skill:
    skill = parse(admit(text, "skill", limit=2 * MAX_RECORD_CHARS), PurePosixPath(path).parent.name)
    return Skill(
        admit(skill.name, "name", limit=MAX_NAME_CHARS),
        admit(skill.description, "description", required=False),
        admit_all(skill.steps, "steps"),
        writable(skill.department or "" if department is None else department),
    )


def _outcome(skill: Skill, playbook: Playbook) -> str:
    version = _version_of(skill, playbook)
    if version == playbook.version:
        as_exported = parse(render(playbook, "skill"), "").description
        return "unchanged" if one_line(skill.description) == one_line(as_exported) else "updated"
    if version is not None:
        raise InvalidInput(f"It is version {version} of {playbook.ref}, which is now at version {playbook.version}.")
    if playbook.pinned:
        raise InvalidInput(f"{playbook.ref} is pinned. Unpin it first.")
    return "updated"


def _version_of(skill: Skill, playbook: Playbook) -> int | None:
    """The version that has the skill's steps, whatever an editor did to their spacing. The current one, if it does."""
    wanted = _spelled(skill.steps)
    alike = [each.version for each in playbook.versions if _spelled(each.steps) == wanted]
    return playbook.version if playbook.version in alike else max(alike, default=None)


def _spelled(steps: list[str]) -> list[str]:
    return [one_line(normalise(step)) for step in steps]


def export(found: list[Playbook], folder: Path) -> list[Path]:
    """Write playbooks as skills.

    The folder may hold other skills. Only an earlier export of the same playbook, unedited, is replaced.
    """
    written = []
    try:
        for playbook in sorted(found, key=lambda each: each.id):
            file, earlier = _place(playbook, folder)
            if earlier and _version_of(earlier, playbook) is None:
                notify(f"{file} was edited, and stays as it is. Import it or delete it.")
                continue
            replace_file(file, render(playbook, file.parent.name).encode())
            written.append(file)
    except OSError as error:
        raise StorageError(
            f"Cannot write to {folder}: {error.strerror}. Name a folder that you can write to."
        ) from error
    return written


def _place(playbook: Playbook, folder: Path) -> tuple[Path, Skill | None]:
    """The playbook's file, and what an earlier export left in it."""
    unique = f"{_slug(playbook.name)[:50]} {digest(playbook.ref)[:12]}"
    names = (playbook.name, f"{playbook.name} {playbook.department}", unique)
    files = [folder / _slug(name) / "SKILL.md" for name in names]
    for file in filter(Path.is_file, files):
        with suppress(InvalidInput):
            skill = parse(decode(file.read_bytes()), "")
            if skill.department is not None and playbook.ref == ref_of(
                "playbook", playbook_key(skill.department, skill.name)
            ):
                return file, skill
    if free := next((file for file in files if not file.parent.exists()), None):
        return free, None
    raise InvalidInput(f"{files[-1].parent} is in the way of {playbook.ref}. Move it, or export to another folder.")


def _slug(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", fold(name)))[:MAX_SLUG_CHARS].strip("-") or "playbook"
