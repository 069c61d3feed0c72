"""Finds legal references in a search query, where people leave out the word "artículo" and the law's capitals."""

import re
from dataclasses import replace

from legajo.knowledge.provisions.folded import Folded
from legajo.knowledge.provisions.keys import read_numbers
from legajo.knowledge.provisions.mentions import MAX_NAME, read_name
from legajo.knowledge.provisions.numbers import read_suffix
from legajo.knowledge.provisions.official import read_official
from legajo.knowledge.provisions.references import Reference, complete, in_original, scan
from legajo.knowledge.provisions.vocabulary import KINDS, PARTICLES, ends_name

_MAX_BARE_QUERY = 300
_WORD = re.compile(r"[a-z0-9]+")
_NUMBER = re.compile(r"(?<![^\s(,])[0-9]{1,4}(?![0-9])")
_YEAR_LEAD = re.compile(r"\b(?:de|of|act|en|in) $")


def find_in_query(query: str) -> list[Reference]:
    """As `find_references`, and also "348 bis", "1902 CC" and "LPH 9"; spare words are tried as the law's name."""
    folded = Folded(query)
    found = scan(folded)
    if not found and len(query) <= _MAX_BARE_QUERY:
        found = _bare_numbers(folded)
    if len(found) == 1 and not found[0].law and not found[0].cited_earlier:
        found = [_with_guess(folded, found[0])]
    return [in_original(reference, folded) for reference in found if reference.law or not reference.tentative]


def _bare_numbers(folded: Folded) -> list[Reference]:
    text = folded.text
    officials = [(w.start(), o.end) for w in _WORD.finditer(text) if (o := read_official(text, w.start()))]
    found: list[Reference] = []
    for number in _NUMBER.finditer(text):
        start, floor = number.start(), found[-1].end if found else 0
        if start < floor or any(low <= start < high for low, high in officials) or _YEAR_LEAD.search(text, 0, start):
            continue
        if citation := read_numbers(folded, start, "article", plural=False):
            reference = complete(folded, citation, start, floor)
            suffixed = bool(read_suffix(text, number.end())[0])
            alone = len(_WORD.findall(text[:start] + " " + text[reference.end :])) == 1
            if suffixed or reference.law or alone:
                found.append(replace(reference, tentative=not suffixed))
    return found


def _with_guess(folded: Folded, reference: Reference) -> Reference:
    text = folded.text
    before = list(_WORD.finditer(text, max(reference.start - MAX_NAME, 0), reference.start))
    after = list(_WORD.finditer(text, reference.end, reference.end + MAX_NAME))
    for word in after + before:
        end = read_name(folded, word.start())
        if end and not (end == word.end() and word[0] in KINDS - {"constitucion"}):
            end = min(end, reference.start) if word.start() < reference.start else end
            return replace(reference, law=folded.written(word.start(), end).strip(), law_is_guess=True)
    after = [word for word in after if word[0] not in PARTICLES]
    before = [word for word in before if word[0] not in PARTICLES and not ends_name(word[0])]
    # Initials that can be pronounced ("fianza lau art 36") show only by being short and next to the number.
    for word in after[:1] + before[-1:]:
        if len(word[0]) <= 4 and not ends_name(word[0]):
            return replace(reference, law=folded.written(*word.span()), law_is_guess=True)
    for words in (after, before):
        if words and not ends_name(words[0][0]):
            return replace(reference, law=folded.written(words[0].start(), words[-1].end()), law_is_guess=True)
    return reference
