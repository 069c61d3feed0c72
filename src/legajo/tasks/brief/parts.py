"""The parts of a task. One vector of a long task, or of one on several topics, is close to none of them."""

import math
import re
from collections.abc import Iterable

from legajo.text import shorten

MOST_PARTS = 12
OPENING_CHARS, CLOSING_CHARS = 1400, 600
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+(?![a-z\d])|(?<=[?!])\s+|(?<=[。！？])|\n")
_BETWEEN_TOPICS = re.compile(r"[,;:]\s|[，、；]|\s(?:and|or|y|e|o)\s")
_WORD = re.compile(r"[^\W\d_]{3}|[^\x00-\u2e7f]{2}")


def abridged(task: str) -> str:
    """What is asked stands at the start of a long message, or at its end."""
    if len(task) <= OPENING_CHARS + CLOSING_CHARS:
        return task
    return f"{shorten(task, OPENING_CHARS)}\n{task[-CLOSING_CHARS:]}"


def sentences(task: str) -> list[str]:
    """None if there is only one. Where there are too many, neighbours are joined."""
    found = _several(_BETWEEN_SENTENCES.split(task))
    size = math.ceil(len(found) / MOST_PARTS) or 1
    return [" ".join(found[start : start + size]) for start in range(0, len(found), size)]


def topics(task: str) -> list[str]:
    """The clauses and the items of lists, or the sentences if those are too many."""
    found = _several(piece for each in _BETWEEN_SENTENCES.split(task) for piece in _BETWEEN_TOPICS.split(each))
    return found if len(found) <= MOST_PARTS else sentences(task) or found[:MOST_PARTS]


def _several(pieces: Iterable[str]) -> list[str]:
    found = list(dict.fromkeys(piece.strip() for piece in pieces if _WORD.search(piece)))
    return found if len(found) > 1 else []
