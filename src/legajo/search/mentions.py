"""The names that a passage answers to and those that it mentions: the graph's edges, found with no model."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import TypeVar
from urllib.parse import unquote

from legajo.text import fold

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
