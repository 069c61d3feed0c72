"""Official numbers of laws: "Ley 39/2015, de 1 de octubre", "RDL 1/2010", "Reglamento (UE) 2016/679", "Ley 19.550"."""

import re
from dataclasses import dataclass

from legajo.knowledge.provisions.vocabulary import MONTH

_RANKS = {
    "organic": r"ley organica|l\.? ?o\.?",
    "legislative": r"(?:real )?decreto legislativo|r\.?d\.? ?(?:legislativo|leg|lg)\.?|d\.? ?leg\.?",
    "decree_law": r"(?:real )?decreto[ -]ley|r\.?d\.?[ -]?ley|rd-l|d\.?l\.?",
    "either": r"r\.?d\.? ?l\.?",
    "decree": r"(?:real )?decreto(?: supremo)?|r\.?d\.?|d\.?s\.?",
    "regional": r"ley foral",
    "law": r"ley|l\.?|law",
    "regulation": r"reglamento(?: delegado| de ejecucion)?|regulation",
    "directive": r"directiva|directive",
    "order": r"orden",
    "resolution": r"resolucion",
    "circular": r"circular",
}
_OFFICIAL = re.compile(
    "(?:" + "|".join(f"(?P<{rank}>{pattern})" for rank, pattern in _RANKS.items()) + r")\s{0,3}"
    r"(?:\(?(?:ue|eu|ce|ec|cee|eec)\)?\s{1,3})?(?:(?:n\.?º|no\.?|num\.|nro\.|numero)\s{0,3})?(?:[a-z]{3}/)?"
    r"(?P<number>[0-9]{1,3}\.[0-9]{3}|[0-9]{1,6})(?:(?: ?/ ?|-| de (?=[0-9]{4}))(?P<year>[0-9]{1,4}))?(?![0-9])"
    r"(?:/(?:ue|eu|ce|ec|cee|eec)\b)?"
    r"(?:,? del parlamento europeo y del consejo| of the european parliament and of the council)?"
    rf"(?:,?\s{{1,3}}de (?P<day>[0-9]{{1,2}} de {MONTH})(?: de [0-9]{{4}})?)?"
)


@dataclass(frozen=True)
class Official:
    rank: str
    number: int
    year: str
    day: str
    end: int

    def names(self, other: "Official") -> bool:
        """Whether this number, as someone cites it, can be the `other` of a title."""
        ranks = ("legislative", "decree_law") if self.rank == "either" else ()
        return (other.rank == self.rank or other.rank in ranks) and self.same_date(other)

    def same_date(self, other: "Official") -> bool:
        days_agree = not self.day or not other.day or self.day == other.day
        return days_agree and self.year in (other.year, other.year[2:], "")


def read_official(text: str, position: int = 0) -> Official | None:
    match = _OFFICIAL.match(text, position)
    if not match:
        return None
    rank = next(rank for rank in _RANKS if match[rank])
    number = int(match["number"].replace(".", ""))
    return Official(rank, number, match["year"] or "", (match["day"] or "").lstrip("0"), match.end())
