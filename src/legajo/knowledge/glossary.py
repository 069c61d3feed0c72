"""From the words of a tenant, an employee or a founder to those of the statutes."""

import re
from functools import cache
from importlib.resources import files

from legajo.text import fold

MAX_TERMS = 6


def legal_terms(query: str) -> tuple[str, ...]:
    """The legal terms for the query's everyday words, in its order. Where two phrases overlap the longer wins."""
    words = " ".join(re.findall(r"\w+", fold(query)))
    # Compiling every entry would add to each command's start-up.
    likely = [(phrases, terms) for starts, phrases, terms in _entries() if any(start in words for start in starts)]
    found = [(match.span(), terms) for phrases, terms in likely if (match := _pattern(phrases).search(words))]
    outermost = [
        (span, terms)
        for span, terms in found
        if not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other, _ in found)
    ]
    return tuple(dict.fromkeys(terms for _, terms in sorted(outermost) if fold(terms) not in words))[:MAX_TERMS]


@cache
def _entries() -> list[tuple[list[str], str, str]]:
    lines = files(__package__).joinpath("legal_terms.txt").read_text(encoding="utf-8").splitlines()
    pairs = (line.split(": ") for line in lines if line and not line.startswith("#"))
    return [([each.partition("*")[0] for each in phrases.split(", ")], phrases, terms) for phrases, terms in pairs]


def _pattern(phrases: str) -> re.Pattern[str]:
    longest_first = sorted(phrases.split(", "), key=len, reverse=True)
    return re.compile(r"\b(?:" + "|".join(longest_first).replace("*", r"\w*") + r")\b")
