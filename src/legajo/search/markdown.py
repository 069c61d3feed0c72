"""The structure of markdown, and the names that a passage answers to or mentions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import unquote

from legajo.core.text import fold, one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"([\w-]+(?: [\w-]+)?):(.*)", re.DOTALL)


@dataclass(frozen=True)
class Heading:
    level: int
    title: str
    start: int
    """Offset of the heading's first character in the text."""
    end: int
    """Offset at which the section's own text begins."""


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The YAML front matter as flat text values, and the rest. A block that is no mapping stays in the text."""
    match = _FRONT_MATTER.match(text)
    if match is None:
        return {}, text
    fields = _yaml(match[1])
    if fields is None:
        fields = _typed_fields(match[1])
    if not isinstance(fields, dict):
        return {}, text
    flat = {str(key).lower(): _flatten(value) for key, value in fields.items()}
    return {key: value for key, value in flat.items() if value}, text[match.end() :]


def _yaml(text: str) -> object:
    import yaml

    try:
        # The base loader keeps every value as it was typed: `no` and `1/2010` stay text.
        return yaml.load(text, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None


def _typed_fields(block: str) -> dict[str, object] | None:
    """Fields as people type them, though YAML forbids it: `title: Policy: travel`. None if the block is prose."""
    fields: dict[str, object] = {}
    for entry in re.split(r"\n(?=[^\s#-])", re.sub(r"(?m)^#.*", "", block).strip()):
        if (field := _FIELD.fullmatch(entry)) is None:
            return None
        parsed = _yaml(entry)
        fields |= parsed if isinstance(parsed, dict) else {field[1]: one_line(field[2])}
    return fields


def _flatten(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(item for item in value if isinstance(item, str))
    return value if isinstance(value, str) else ""


def find_headings(text: str) -> list[Heading]:
    """The headings of markdown whose lines end in `\\n`. Those inside code, quotes and lists do not count."""
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    return [
        Heading(int(opening.tag[1]), title, offsets[opening.map[0]], min(offsets[opening.map[1]], len(text)))
        for opening, inline in pairwise(_block_parser().parse(text.replace("\r", " ")))
        if opening.type == "heading_open"
        and opening.level == 0
        and opening.map
        and (title := one_line(inline.content).strip("*_ "))
    ]


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join"])


T = TypeVar("T")
MAX_NAME_WORDS = 8
MAX_QUERY_WORDS = 60
MAX_MENTIONS = 80
_WORDS = re.compile(r"\w+")
_QUALIFIER = re.compile(r"\s*\([^()]*\)\s*$")
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#\n]{1,200})")
_FILE_LINK = re.compile(r"\]\(<?([^()\s<>#:]{1,300})[)#> ]")
_REF = re.compile(r"\b(?:(?:event|lesson|decision):\d+|(?:playbook|note|document):[^\s,;()\[\]]{0,200}\w)")
_CAPITALISED = r"[A-ZÀ-ÖØ-Þ][\w'’]*+\.?"
_PARTICLE = r"(?:of|the|and|in|on|a|to|for|de|del|la|las|los|el|y|von|van|der|du|di|da|le)"
_PROPER_NAME = re.compile(
    rf"(?<!\w){_CAPITALISED}(?:,?[ -]{{1,3}}(?:{_PARTICLE} ){{0,2}}(?:{_CAPITALISED}|\d+\b)){{0,12}}"
)


def name_key(name: str) -> str:
    return "name:" + " ".join(_WORDS.findall(fold(name)))[:150]


def anchors_for(*names: str) -> tuple[str, ...]:
    """A title also answers without its qualifier: `Mercury (planet)` to `Mercury`."""
    keys = (name_key(spelling) for name in names for spelling in (name, _QUALIFIER.sub("", name[:300])))
    return tuple(dict.fromkeys(key for key in keys if len(key) > len("name:") + 2))


def file_title(path: str) -> str:
    return PurePosixPath(path).stem


def refs_in(text: str) -> list[str]:
    return _REF.findall(text)[:MAX_MENTIONS]


def explicit_links(text: str) -> list[str]:
    """Wiki links, markdown links to files, and refs."""
    targets = [*_WIKI_LINK.findall(text), *map(unquote, _FILE_LINK.findall(text))]
    return [*(name_key(file_title(target)) for target in targets), *refs_in(text)][:MAX_MENTIONS]


def proper_names(text: str) -> list[str]:
    """Runs of capitalised words, but for a single word that only opens a sentence."""
    return [
        run[0].rstrip(".")
        for run in _PROPER_NAME.finditer(text)
        if " " in run[0] or text[max(run.start() - 3, 0) : run.start()].strip(" ")[-1:] not in ".!?:¿¡\n"
    ][:MAX_MENTIONS]


def names_in_query(query: str) -> list[str]:
    """A query may be all lower case, so any run of two words or more may be a name."""
    words = _WORDS.findall(fold(query))[:MAX_QUERY_WORDS]
    runs = (
        words[first : first + size] for size in range(2, MAX_NAME_WORDS + 1) for first in range(len(words) - size + 1)
    )
    return [*mentioned_names(query[:1000]), *("name:" + " ".join(run) for run in runs)]


def longest(found: Mapping[str, T]) -> dict[str, T]:
    """Without the names that are only a part of another."""
    padded = {key: f" {key.removeprefix('name:')} " for key in found}
    return {key: found[key] for key, name in padded.items() if sum(name in other for other in padded.values()) == 1}


def mentioned_names(text: str) -> list[str]:
    """Each run of capitalised words and its parts, since only an anchor can tell where a name ends."""
    keys: dict[str, None] = {}
    for run in _PROPER_NAME.findall(text):
        words = _WORDS.findall(run)
        edges = [number for number, word in enumerate(words) if not word[0].islower()]
        folded = [fold(word) for word in words]
        for first in edges:
            for last in edges:
                if first <= last < first + MAX_NAME_WORDS:
                    keys["name:" + " ".join(folded[first : last + 1])] = None
    return list(keys)
