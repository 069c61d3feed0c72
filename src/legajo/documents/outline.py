"""The outline of a law, contract or report that has no markup, from the way its headings are worded."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from legajo import lang
from legajo.core.text import fold, one_line
from legajo.search.markdown import Heading

_MAX_TITLE = 300
_MAX_RUN_IN_TITLE = 90

# A lower rank holds the higher ones. Provisions and annexes stand outside every division.
_OUTSIDE, _ARTICLE, _NUMBERED = 0, 7, 8
_RANKS = {
    **dict.fromkeys(["disposicion", "disposiciones", "anexo", "annex", "appendix", "schedule", "exhibit"], _OUTSIDE),
    **{"libro": 1, "book": 1, "parte": 2, "part": 2, "titulo": 3, "title": 3, "capitulo": 4, "chapter": 4},
    **{"seccion": 5, "section": 5, "subseccion": 6},
    **dict.fromkeys(["articulo", "articulos", "art", "arts", "article", "clausula", "clause"], _ARTICLE),
}

_ACCENT_OR_NOT = str.maketrans({"e": "[eé]", "o": "[oó]"})

# Ecuador adds an article to a law as "Art. ...-".
_NO_NUMBER = r"\(?(?:\.{3}|…)\)?(?=\.?\s?[-–])"
_PROVISION = r"(?:adicional|transitoria|derogatoria|final)(?:es|s)?"

_NUMBERED_LABEL = re.compile(r"(\d{1,2}(?:\.\d{1,2}){0,4})(?=\.?-?\s{1,8}[^\W\d_]{1})")
_SEPARATOR = re.compile(r"[\s.:–—*_-]*")
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{3}|..\))[.:][*_–—-]{0,2}(?=\s|$)")
_PAGE_NUMBER = re.compile(r"(?:\.\s?\.\s?\.|…|\t|\s{3})\s*\d{1,4}$")
_LEADS_ON = re.compile(r"\b(?:el|del|al|la|los|las|est[ea]|en|de|y|the|this|in|of|to|under|see|and|or|with|by)$")
_LINE = re.compile(r"^[^\S\n]*[*_]{0,3}(\S.*)", re.MULTILINE)


def _spelled(sort: str, values: range, code: str | None = None) -> str:
    """Return a pattern for these numbers in words, with or without accents. An ordinal lacks its last vowel."""
    words = sorted((word for word, value in lang.numbers(sort, code).items() if value in values), key=len, reverse=True)
    if sort == "ordinals":
        words = [word[:-1] for word in words]
    return f"(?:{'|'.join(words).translate(_ACCENT_OR_NOT)})"


_ORDINAL = (
    rf"(?:{_spelled('ordinals', range(10, 100, 10), 'es')}[oa]?[ ]?)?{_spelled('ordinals', range(1, 10), 'es')}[oa]"
    rf"|{_spelled('ordinals', range(10, 100), 'es')}[oa]|[uú]nic[oa]"
)
_CARDINAL = (
    rf"(?:{_spelled('cardinals', range(100, 1000))}[ ])?"
    rf"(?:{_spelled('cardinals', range(30, 100))}[ ]y[ ])?{_spelled('cardinals', range(1, 1000))}"
)
_NUMBER = (
    rf"(?:\d{{1,4}}(?:[.-]\d{{1,3}}){{0,3}}(?:\.?[ºª°]|\.[oa]\b)?|(?-i:[IVXLC]{{1,8}}|[A-H])|preliminar|{_ORDINAL}|{_CARDINAL})"
    r"(?:[ ](?:bis|ter|qu[aá]ter|[a-z]{2,12}ies))?(?:[ ](?-i:[a-z])(?:\)|(?=\.)))?(?!\w)"
)
_LABEL = re.compile(
    rf"""(?P<kind>libro|parte?|t[ií]tulo|cap[ií]tulo|(?:sub)?secci[oó]n|art[ií]culos?|arts?|cl[aá]usula|anexo
            |book|title|chapter|section|article|clause|annex|appendix|schedule|exhibit)
            (?:\.\s?|\s)(?:{_NUMBER}(?:[ ](?:a|al|y)[ ]{_NUMBER})?|{_NO_NUMBER})
        |disposici[oó]n(?:es)?\s{_PROVISION}(?:\s{_NUMBER})?(?!\w)
        |(?:pre[aá]mbulo|exposici[oó]n\sde\smotivos|preamble|anexo)(?=\.?$)
        |(?P<clause>(?-i:(?=[A-ZÚ]{{3}}))(?:{_ORDINAL}))(?=\s?[.:–—-])""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class _Line:
    start: int
    text_start: int
    end: int
    text: str


@dataclass(frozen=True)
class _Candidate:
    rank: int
    label: str
    title: str
    start: int
    end: int
    first: int
    """Index of its first line, blank ones not counted."""
    following: int
    """Index of the line after its last."""
    label_only: tuple[str, int] | None = None
    """For an article whose title fills its line: the title and end if that turns out to be its text."""


def find_outline(text: str) -> list[Heading]:
    """The headings of text whose lines end in `\\n`. Fewer than two are taken for chance, and give none."""
    lines = [_Line(m.start(), m.start(1), m.end(), m[1].rstrip().rstrip("*_")) for m in _LINE.finditer(text)]
    found = _without_contents(list(_candidates(text, lines)))
    found = _without_run_in_text(_without_lists(found))
    if len(found) < 2:
        return []
    ranks = sorted({candidate.rank for candidate in found} - {_OUTSIDE})
    levels = {_OUTSIDE: 1} | {rank: level for level, rank in enumerate(ranks, 1)}
    return [Heading(levels[c.rank], c.title, c.start, c.end) for c in found]


def opens_division(line: str) -> bool:
    """Whether the line begins like "Artículo 5." and unlike "Artículo 5 de la ley"."""
    return _division_label(line) is not None


def leads_on(line: str) -> bool:
    """Whether the line ends in a word, such as "del" or "the", that the next line has to complete."""
    return _LEADS_ON.search(line[-8:]) is not None


def _division_label(line: str) -> re.Match[str] | None:
    match = _LABEL.match(line) if line[:1].isupper() else None
    if match is None:
        return None
    rest = line[match.end() : match.end() + 20].lstrip()
    return None if rest[:1].islower() or rest[:1] in {",", ";", ")", "|"} else match


def _candidates(text: str, lines: list[_Line]) -> Iterator[_Candidate]:
    free = 0
    for index, line in enumerate(lines):
        if index < free or _PAGE_NUMBER.search(line.text[-40:]):
            continue
        if index and lines[index - 1].end + 1 == line.start and leads_on(lines[index - 1].text):
            continue
        label = _division_label(line.text)
        if candidate := _division(text, lines, index, label) if label else _numbered(lines, index):
            free = candidate.following
            yield candidate


def _division(text: str, lines: list[_Line], index: int, label: re.Match[str]) -> _Candidate:
    line = lines[index]
    rank = _ARTICLE if label["clause"] else _RANKS.get(fold(label["kind"] or ""), _OUTSIDE)
    label_end = _skip_separator(text, line.text_start + label.end(), line.end)
    last = index
    if label_end == line.end and _is_name(lines, index + 1, rank):
        last += 1
    while (last > index or label_end < line.end) and last < index + 4 and _is_wrapped(lines, last):
        last += 1
    end = lines[last].end
    has_body = last + 1 < len(lines) and not opens_division(lines[last + 1].text)
    name = text[label_end:end].rstrip()
    stop = _SENTENCE_END.search(name, 0, _MAX_TITLE)
    if stop and stop.end() < len(name):
        end = label_end + (stop.end() if stop.end() <= _MAX_RUN_IN_TITLE else 0)
    elif len(name) > (_MAX_TITLE if has_body or rank != _ARTICLE else _MAX_RUN_IN_TITLE):
        end = label_end
    if rank == _ARTICLE and (
        name[:1].isdigit() or (end == lines[last].end and name.endswith(":") and not name.isupper())
    ):
        end = label_end
    title, bare = (one_line(text[line.text_start : to].replace("*", "")).rstrip(" _:–—-") for to in (end, label_end))
    label_only = (bare, label_end) if rank == _ARTICLE and end == lines[last].end and name.endswith(".") else None
    end = min(end + 1, len(text)) if text[end : end + 1].isspace() else end
    return _Candidate(rank, fold(label[0]), title, line.start, end, index, last + 1, label_only)


def _skip_separator(text: str, start: int, end: int) -> int:
    match = _SEPARATOR.match(text, start, end)
    return match.end() if match else start


def _is_name(lines: list[_Line], index: int, rank: int) -> bool:
    """Whether a line is the name of the bare "CAPÍTULO II" above it."""
    if index >= len(lines) or rank == _OUTSIDE:
        return False
    text = lines[index].text
    if not text[:1].isupper() or opens_division(text) or len(text) > _MAX_TITLE:
        return False
    if rank == _ARTICLE:
        return len(text) <= _MAX_RUN_IN_TITLE and text[-1].isalpha() and not _is_wrapped(lines, index)
    return text[-1] not in ".:;" or (index + 1 < len(lines) and opens_division(lines[index + 1].text))


def _is_wrapped(lines: list[_Line], index: int) -> bool:
    """Whether the sentence goes on in the very next line."""
    if index + 1 >= len(lines):
        return False
    line, following = lines[index], lines[index + 1]
    if line.end + 1 != following.start or line.text.endswith((".", ":")) or opens_division(following.text):
        return False
    return (following.text[:2].islower() and following.text[1:2] != ")") or leads_on(line.text)


def _numbered(lines: list[_Line], index: int) -> _Candidate | None:
    line = lines[index]
    match = _NUMBERED_LABEL.match(line.text)
    if match is None or len(line.text) > _MAX_RUN_IN_TITLE or " | " in line.text or _is_wrapped(lines, index):
        return None
    name = line.text[match.end() :].lstrip(".- \t")
    is_sentence = name.endswith((",", ";", ":")) or (name.endswith(".") and not name.isupper())
    if not name[:1].isupper() or is_sentence or ". " in name:
        return None
    rank = _NUMBERED + match[1].count(".")
    return _Candidate(rank, match[1], one_line(line.text), line.start, line.end, index, index + 1)


def _without_contents(found: list[_Candidate]) -> list[_Candidate]:
    """Drop each table of contents: a run of headings with no text between them, which come again later."""
    last_seen = {_wording(candidate): candidate.start for candidate in found}
    kept: list[_Candidate] = []
    for run in _runs(found):
        repeated = [candidate for candidate in run if last_seen[_wording(candidate)] > run[-1].start]
        only_descends = all(a.rank < b.rank for a, b in pairwise(run))
        if only_descends or len(repeated) < max(2, 0.6 * len(run)):
            kept += run
    return kept


def _runs(found: list[_Candidate]) -> Iterator[list[_Candidate]]:
    run: list[_Candidate] = []
    for candidate in found:
        if run and (candidate.first > run[-1].following or _wording(candidate) == _wording(run[0])):
            yield run
            run = []
        run.append(candidate)
    if run:
        yield run


def _wording(candidate: _Candidate) -> tuple[str, str]:
    name = fold(candidate.title)[len(candidate.label) :]
    return candidate.label, "".join(filter(str.isalpha, name))[:20]


def _without_lists(found: list[_Candidate]) -> list[_Candidate]:
    """Keep a numbered line only if it has text of its own and carries on the numbering of the headings."""
    has_articles = any(candidate.rank == _ARTICLE for candidate in found)
    items = {c.start for a, b in pairwise(found) if a.rank == b.rank and a.following == b.first for c in (a, b)}
    kept: list[_Candidate] = []
    previous: tuple[int, ...] = ()
    for candidate in found:
        if candidate.rank >= _NUMBERED:
            number = tuple(map(int, candidate.label.split(".")))
            if candidate.start in items or (has_articles and len(number) == 1) or not _follows(previous, number):
                continue
            previous = number
        kept.append(candidate)
    return kept


def _without_run_in_text(found: list[_Candidate]) -> list[_Candidate]:
    """Where articles often end with their first line, that line is their text and not their name."""
    doubtful = [a.following == b.first for a, b in pairwise(found) if a.label_only]
    if sum(doubtful) <= 0.2 * len(doubtful):
        return found
    return [replace(c, title=c.label_only[0], end=c.label_only[1]) if c.label_only else c for c in found]


def _follows(previous: tuple[int, ...], number: tuple[int, ...]) -> bool:
    """One or two missed headings are forgiven; a jump, or a return to 1, is a list or a figure."""
    return number > previous and number[0] <= (previous[0] if previous else 0) + 3
