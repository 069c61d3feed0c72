"""A playbook as a SKILL.md file, and a SKILL.md file, whoever wrote it, as steps."""

import re
import sys
import textwrap
from dataclasses import dataclass
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from legajo.errors import InvalidInput
from legajo.importing.columns import plain
from legajo.knowledge.converters.converted import clean
from legajo.memory.playbooks import Playbook
from legajo.text import normalise, one_line, shorten

MAX_DESCRIPTION_CHARS = 1024
_NAME, _DEPARTMENT = "legajo-name", "legajo-department"
_STEPS = "\n## Steps\n"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_MARKER = re.compile(r" {0,3}(?:\d{1,9}[.)]|[-+*])(?:[ \t]|$)")
_BARE_HEADINGS = {"steps", "instructions", "workflow", "procedure", "pasos", "instrucciones", "procedimiento"}
_BLOCKS = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])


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
