"""Judgments and issues of a gazette that an output cites are in a base or a source, or are listed as not checked."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from legajo.core.text import Folded, one_line
from legajo.gate.prose import Prose
from legajo.gate.verdict import Finding
from legajo.legal.provisions import MONTH

if TYPE_CHECKING:
    from legajo.gate.statutes import LawLibrary

MAX_CITATIONS = 50
NEAR_CHARS = 120
OPENING_CHARS = 1500
_NO = r"(?:,? (?:n\.? ?º|no\.?|num\.?|nro\.?|numero))?"
_RULING = (
    rf"(?: \([^()]{{1,40}}\))?{_NO},? ?"
    rf"(?P<number>\d{{1,5}}/\d{{4}}|de \d\d? de {MONTH} de \d{{4}}|\d{{1,5}}-\d\d-[a-z]{{2,3}}(?:/\d\d)?)"
)
_OF_COURT = r"(?:sentencia|auto) (?:del|de la) "
_PLACE = r"(?: de)?(?: [a-z]+){0,3}?"
_COURTS = (
    r"[sa]s?ts|(?:ts|tribunal supremo)",
    r"[sa]s?tc|(?:tc|tribunal constitucional)",
    r"[sa]tsj|(?:tsj|tribunal superior de justicia)",
    r"[sa]ap|(?:ap|audiencia provincial)",
    r"san|(?:an|audiencia nacional)",
    r"stjue|(?:tjue|tribunal de justicia)",
    r"stedh|(?:tedh|tribunal europeo de derechos humanos)",
)
_REPORTERS = r"f\. ?(?:[23]d|4th)|f\. ?supp\.(?: ?[23]d)?|u\. ?s\.|s\. ?ct\.|fed\. ?reg\.|[apns]\.(?:[ew]\.)? ?[23]d"
_NEUTRAL = r"uksc|ukhl|ukpc|ewca (?:civ|crim)|ewhc|ukut|eat"
_GAZETTES = (r"registro oficial|r\. ?o\.", r"boe|boletin oficial del estado", r"diario oficial|gaceta oficial")
_SUPPLEMENT = r"(?:,? (?:\w+ )?(?:suplemento|edicion especial))?"


def _court(names: str) -> str:
    initials, _, name = names.partition("|")
    place = _PLACE if name.startswith(("(?:tsj", "(?:ap")) else ""
    return rf"(?:{initials}|{_OF_COURT}{name}){place}{_RULING}"


# Each form of citation, with the words that must stand near its number in a document, if the number could be anything.
_FORMS = [
    (r"(?P<number>ecli:[a-z]{2}:[a-z0-9]{1,7}:\d{4}:[a-z0-9.]{0,24}[a-z0-9])", ""),
    *((_court(names), re.sub(r"\|\(\?:\w+\|", "|(?:", names)) for names in _COURTS),
    (rf"sentencia{_NO} (?P<number>\d{{1,5}}-\d\d-[a-z]{{2,3}}(?:/\d\d)?|(?:c|t|su)-\d{{1,4}} de \d{{4}})", ""),
    (rf"sentencia{_NO} (?P<number>\d{{1,5}}/\d{{4}})", r"sentencia|s[a-z]{2,4}"),
    (r"(?P<number>(?:c|t|su)-\d{1,4}/\d\d)(?![\d/])", ""),
    (rf"(?P<number>\d{{1,4}} (?:{_REPORTERS}) \d{{1,5}})", ""),
    (rf"(?<=\[)(?P<number>\d{{4}}\] (?:{_NEUTRAL}) \d{{1,4}})", ""),
    (r"(?P<number>boe-[a-z]-\d{4}-\d{1,6})", ""),
    (r"(?:doue|do|oj) (?P<number>[lc] \d{1,3})(?=[,/]| de | of )", r"doue|do|oj|diario oficial|official journal"),
    *((rf"(?:{names}){_SUPPLEMENT}{_NO} ?(?P<number>\d{{1,5}})(?![./]\d| de {MONTH})", names) for names in _GAZETTES),
]
_PATTERNS = [(re.compile(rf"(?<![\w-]){form}(?!\w)"), issuer) for form, issuer in _FORMS]


@dataclass(frozen=True)
class Citation:
    start: int
    end: int
    parts: tuple[str, ...]
    """The runs of digits and of letters in its number."""
    issuer: str
    """A pattern for its court or gazette."""

    @property
    def rarest(self) -> str:
        """The digits that the fewest documents should have: not its year."""
        digits = [part for part in self.parts if part.isdigit()]
        return max(digits, key=lambda part: (not re.fullmatch(r"(?:19|20)\d\d", part), len(part)))

    def is_in(self, names: str, text: str) -> bool:
        """A judgment has its court and its number somewhere at the top. A text that cites one has them together."""
        number = re.compile(rf"(?<![a-z0-9]){'[^a-z0-9]{0,3}'.join(self.parts)}(?![a-z0-9])")
        issuer = re.compile(rf"\b(?:{self.issuer})(?![a-z])")
        head = _plain(f"{names} {text[:OPENING_CHARS]}")
        if len(self.parts) > 1 and number.search(head) and issuer.search(head):
            return True
        whole = f"{names} {text}"
        for found in re.finditer(rf"(?<!\d){self.rarest}(?!\d)", whole):
            near = _plain(whole[max(0, found.start() - NEAR_CHARS) : found.end() + NEAR_CHARS // 2])
            if any(self._is_cited_by(other) for other in find_citations(near)):
                return True
            if not self.issuer and number.search(near):
                return True
        return False

    def _is_cited_by(self, other: "Citation") -> bool:
        return (other.parts, other.issuer) == (self.parts, self.issuer)


def find_citations(text: str) -> list[Citation]:
    """Return the citations of judgments and gazettes in a text.

    In order. Where two forms overlap, the first in `_FORMS` is taken.
    """
    if not re.search(r"\d", text):
        return []
    folded = Folded(text)
    found: dict[int, Citation] = {}
    for pattern, issuer in _PATTERNS:
        for match in pattern.finditer(folded.text):
            parts = tuple(re.findall(r"\d+|[a-z]+", match["number"].removeprefix("de ")))
            start = match.start() - (folded.text[match.start() - 1 : match.start()] == "[" and "]" in match[0])
            found.setdefault(match.end(), Citation(folded.offset(start), folded.offset(match.end()), parts, issuer))
    return [found[end] for end in sorted(found)]


def check(prose: Prose, sources: Mapping[int, str] | None, open_laws: Callable[[], "LawLibrary"]) -> Iterator[Finding]:
    """Report the citations that are in no base or source.

    That a judgment exists says nothing of what it holds, so its sentence does not count as checked.
    """
    distinct: dict[object, Citation] = {}
    for citation in find_citations(prose.text):
        distinct.setdefault((citation.parts, citation.issuer), citation)
    citations = list(distinct.values())
    if not citations:
        return
    retrieved = (("", text) for text in (sources or {}).values())
    stored = open_laws().documents_with({citation.rarest for citation in citations[:MAX_CITATIONS]})
    for citation in _missing(citations[:MAX_CITATIONS], chain(retrieved, stored)):
        written = one_line(prose.output[citation.start : citation.end])
        message = f'"{written}" is in none of the bases, so it was not checked. Confirm that it exists and says this.'
        yield prose.finding((citation.start, citation.end), "not checked", message)
    for citation in citations[MAX_CITATIONS : MAX_CITATIONS + 1]:
        message = f"The first {MAX_CITATIONS} judgments and gazettes were looked up. Check the rest apart."
        yield prose.finding((citation.start, citation.end), "not checked", message)


def _missing(citations: list[Citation], documents: Iterable[tuple[str, str]]) -> list[Citation]:
    for names, text in documents:
        citations = [citation for citation in citations if not citation.is_in(names, text)]
    return citations


def _plain(text: str) -> str:
    return one_line(Folded(text).text)
