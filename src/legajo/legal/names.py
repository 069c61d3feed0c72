"""Which law a name means, and which country's it is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import PurePosixPath

from legajo.core.text import Folded, fold, one_line, shorten
from legajo.errors import InvalidInput
from legajo.legal.provisions import (
    COUNTRY,
    IDIOMS,
    IN_SPANISH,
    KINDS,
    MONTH,
    OPENERS,
    OPTIONAL,
    PARTICLES,
    ends_name,
    is_place,
    qualifies,
)

# By code: its name in English, its other names, and its adjectives, folded.
_COUNTRIES = {
    "ad": ("Andorra", "", "andorran[oa]?"),
    "ar": ("Argentina", "", "argentin(?:[oae]|ian)"),
    "be": ("Belgium", "belgica", "belga|belgian"),
    "bo": ("Bolivia", "", "bolivian[oa]?"),
    "br": ("Brazil", "brasil", "brasilen[oa]|brazilian"),
    "ca": ("Canada", "", "canadiense|canadian"),
    "ch": ("Switzerland", "suiza", "suiz[oa]|swiss"),
    "cl": ("Chile", "", "chilen[oa]|chilean"),
    "co": ("Colombia", "", "colombian[oa]?"),
    "cr": ("Costa Rica", "", "costarricense|costa rican"),
    "cu": ("Cuba", "", "cuban[oa]?"),
    "de": ("Germany", "alemania", "aleman[ae]?|german"),
    "do": ("the Dominican Republic", "republica dominicana", "dominican[oa]?"),
    "ec": ("Ecuador", "", "ecuatorian[oa]|ecuador[ie]an"),
    "es": ("Spain", "espana", "espanol[ae]?|spanish"),
    "fr": ("France", "francia", "frances[ae]?|french"),
    "gb": ("the United Kingdom", "reino unido|uk|england|inglaterra", "britanic[oa]|british"),
    "gt": ("Guatemala", "", "guatemaltec[oa]|guatemalan"),
    "hn": ("Honduras", "", "honduren[oa]|honduran"),
    "ie": ("Ireland", "irlanda", "irlandes[ae]?|irish"),
    "it": ("Italy", "italia", "italian[oa]?"),
    "mx": ("Mexico", "mejico|estados unidos mexicanos", "me[xj]ican[oa]?"),
    "ni": ("Nicaragua", "", "nicaraguense|nicaraguan"),
    "pa": ("Panama", "", "panamen[oa]|panamanian"),
    "pe": ("Peru", "", "peruan[oa]|peruvian"),
    "pr": ("Puerto Rico", "", "puertorriquen[oa]|puerto rican"),
    "pt": ("Portugal", "", "portugues[ae]?"),
    "py": ("Paraguay", "", "paraguay(?:[oa]|an)"),
    "sv": ("El Salvador", "", "salvadoren[oa]|salvadoran"),
    "us": ("the United States", "estados unidos|eeuu", "estadounidense"),
    "uy": ("Uruguay", "", "uruguay(?:[oa]|an)"),
    "ve": ("Venezuela", "", "venezolan[oa]|venezuelan"),
}
_NAMED = re.compile(
    r"\b(?:"
    + "|".join(
        rf"(?P<{code}>{'|'.join(filter(None, (fold(name).removeprefix('the '), others)))}|(?:{adjective})s?)"
        for code, (name, others, adjective) in _COUNTRIES.items()
    )
    + r")\b"
)

_FIELDS = ("country", "pais", "país")
_SPANISH_TITLE = re.compile(r"real decreto|ley (?:organica )?[0-9]+/[0-9]{4}, de ")
_OWN_COUNTRY = re.compile(r"(?:\b(?:del?|of|of the)|^constitucion|^codigo \w+|^the|^|[(,-]) ?$")
# "In Ecuador" and "Ecuadorian law" say whose law applies. "A Spanish client" and "written in Spanish" do not.
_BEFORE = re.compile(
    r"\b(?:(?:en|in|para|for)(?: el| the)?|(?:derecho|ley|leyes|legislacion|normativa|ordenamiento|tribunales"
    r"|laws?|courts)(?: (?:civil|penal|laboral|mercantil))?(?: del?| of)?) $"
)
_AFTER = re.compile(r"(?:'s)? (?:\w+ )?(?:laws?|legislation|courts?)\b")
_A_LANGUAGE = re.compile(r"(?:en|in) (?:espanol|spanish|frances|french|aleman|german|italiano?|portuguese?)")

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

WORD = re.compile(r"[^\W_]+")
_MAX_WORDS = 12
_MAX_TITLE = 200
_OPENING_LINES = 5
_DATED = re.compile(rf"(?:real decreto|decreto|ley|orden) de [0-9]{{1,2}} de {MONTH} de [0-9]{{4}}")
_ENACTS = re.compile(r"por (?:el|la) (?:que|cual) se (?:aprueba|publica|expide|promulga)n? (?:el|la|los) ")
_ASIDE = re.compile(r", [a-z]+ndo\b| y otras? |\(|\.\s| - |: ")
_BRACKETS = re.compile(r"\(([^()]{2,120})\)")
_OWN_INITIALS = re.compile(r", ?([cl][a-z]{1,7})$")
_CLAUSES = re.compile(r",| y | e ")
_SYNONYMS = {"cod": "codigo"}

_MAX_NAME = 600
_LEAD = re.compile(r"\W*(?:(?:del?|la|el|los|of|the|en|citad[ao]|vigente|actual) )*")
_DOTTED = re.compile(r"(?i)(?<![\w.])(?:[a-z]\.){1,7}[a-z]\b\.?|\bc\. ?(?:de )?(?:com|civil|civ|penal|co|c)\b\.?")
_BARE_NUMBER = re.compile(r"[0-9]{1,4}/[0-9]{2,4}\b")
_YEAR = re.compile(r"\b(?:1[6-9]|20)[0-9]{2}\b")
_DAY_AND_YEAR = re.compile(r",? (?:de |of )?(?:[0-9]{1,2} de [a-z]+ de )?((?:1[6-9]|20)[0-9]{2})\b(?!/)")
_OWN_NUMBER = re.compile(r"[ ,(]{1,3}(?:aprobad[ao] por (?:el |la )?)?")
_REPUBLIC = re.compile(r"^republica del? ")
_INITIALS_AFTER = re.compile(r" \(([a-z]{2,10})\)$")


def country_code(stated: str) -> str:
    """The code of a country that is given by its code or its name. Empty if it is neither."""
    plain = " ".join(fold(stated).split()).removeprefix("the ")
    if found := _NAMED.fullmatch(plain):
        return found.lastgroup or ""
    return plain if re.fullmatch("[a-z]{2}", plain) else ""


def checked_country(stated: str) -> str | None:
    """The code to store. An empty name takes a base's country away."""
    if stated.strip() and not country_code(stated):
        raise InvalidInput(f'No country "{shorten(stated, 60)}". Give its two-letter code, such as ES or EC.')
    return country_code(stated) or None


def country_name(code: str) -> str:
    return _COUNTRIES[code][0] if code in _COUNTRIES else code.upper()


def country_mentions(folded: str) -> list[re.Match[str]]:
    """Where a folded text names a country. Each match's `lastgroup` is the code."""
    return list(_NAMED.finditer(folded))


def countries_in(text: str) -> set[str]:
    return {found.lastgroup or "" for found in country_mentions(fold(text).replace("_", " "))}


def country_of_law(title: str, metadata: Mapping[str, str], of_base: str | None, place: str) -> str:
    """The document's own word, else its base's, else what its title shows, or `place`: its base's name and its path."""
    stated = next((country_code(metadata[field]) for field in _FIELDS if field in metadata), "")
    if stated == "eu":
        return ""
    plain = fold(title)
    # A treaty with France is no French law.
    named = {found.lastgroup or "" for found in country_mentions(plain) if _OWN_COUNTRY.search(plain, 0, found.start())}
    shown = {"es"} if _SPANISH_TITLE.match(plain) else named or countries_in(place)
    return stated or of_base or (shown.pop() if len(shown) == 1 else "")


def countries_applied(text: str) -> set[str]:
    """The countries whose law the text says that it is about."""
    plain, found = fold(text), set()
    for mention in country_mentions(plain):
        before = _BEFORE.search(plain, max(0, mention.start() - 40), mention.start())
        if _AFTER.match(plain, mention.end()) or (before and not _A_LANGUAGE.fullmatch(before[0] + mention[0])):
            found.add(mention.lastgroup or "")
    return found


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


Form = tuple[str, ...]


class Fit(IntEnum):
    """How closely a form names a law; the closest wins."""

    ALIAS = 0
    EXACT = 1
    SHORT = 2
    FRAGMENT = 3  # counts only where the name plainly ends


def stem(word: str) -> str:
    """Enough to make singular and plural equal."""
    word = _SYNONYMS.get(word, word)
    return word.removesuffix("s").removesuffix("e") if len(word) > 4 else word


def is_filler(word: str) -> bool:
    return word in PARTICLES or word in OPTIONAL


def content(text: str) -> list[str]:
    words = [word for word in WORD.findall(text) if not is_filler(word)]
    return words[1:] if wraps_kind(words) else words


def wraps_kind(words: list[str]) -> bool:
    """Whether the first word can go, as "Ley" does in "Ley del Estatuto de los Trabajadores"."""
    return len(words) > 1 and words[0] == "ley" and words[1] in ("estatuto", "codigo")


def form(text: str) -> Form:
    return tuple(map(stem, content(text)))


def opening_title(opening: str) -> str:
    """The title of a law that states none, from the text before its first heading.

    It is the first line, unless one just below names a kind of law: a gazette prints the country first.
    """
    lines = [one_line(line).strip("*_ ") for line in opening[:2000].splitlines() if WORD.search(line)][:_OPENING_LINES]
    short = [line for line in lines if len(line) <= _MAX_TITLE]
    named = (line for line in short if OPENERS.intersection(WORD.findall(fold(line))[:1]))
    return next(named, lines[0] if lines[:1] == short[:1] != [] and not lines[0].endswith((":", ",")) else "")


def title_forms(title: str, file_name: str) -> Iterator[tuple[Form, Fit]]:
    """Return the names that people derive from a law's title.

    Both arguments are folded; the file's name has no extension.
    """
    yield form(title), Fit.EXACT
    yield form(file_name), Fit.SHORT
    for name in _names(title):
        words = form(name)
        yield words, Fit.EXACT
        if words and (len(words) == 1 or not words[-1].isdigit()):
            yield from _short_forms(name, words, form(file_name))
        elif len(words) > 2:
            yield words[:-1], Fit.SHORT  # "Companies Act 2006"
        yield from (((initials,), fit) for initials, fit in _initials(name, title))


def _names(title: str) -> Iterator[str]:
    """The title without its number and date, then any name that it gives in brackets."""
    official = read_official(title)
    dated = _DATED.match(title)
    name = title[official.end if official else dated.end() if dated else 0 :].lstrip(" ,.:-")
    if enacts := _ENACTS.match(name):
        name = name[enacts.end() :]
    elif (official or dated) and not name.startswith(("ley ", "codigo ", "reglamento ")):
        name = f"{title.removeprefix('real ').split()[0]} {name}"
    name = _ASIDE.split(name, maxsplit=1)[0]
    if initials := _OWN_INITIALS.search(name):
        name = name[: initials.start()]
        yield initials[1]
    # A law that amends another must not take its name.
    if len(content(name)) > (1 if official else 0) and not re.search(r"\b(?:modifica|reforma|deroga|amend)", name):
        yield name
    yield from (inner for inner in _BRACKETS.findall(title) if inner not in ("ue", "eu", "ce", "ec", "cee", "eec"))


def _short_forms(name: str, words: Form, file_words: Form) -> Iterator[tuple[Form, Fit]]:
    kind, subject = words[:1], words[1 : _MAX_WORDS + 1]
    if kind == ("constitucion",):
        yield kind, Fit.SHORT
    country = next((n for n, word in enumerate(content(name)) if n > 1 and COUNTRY.fullmatch(word)), 0)
    if country:
        yield words[:country], Fit.SHORT
    for size in range(2, len(subject)):
        yield kind + subject[:size], Fit.FRAGMENT
    if kind == ("estatuto",) and len(subject) > 2:
        yield kind + subject[1:], Fit.FRAGMENT
    if kind == ("ley",):
        yield from _short_forms_of_ley(name, subject, file_words)


def _short_forms_of_ley(name: str, subject: Form, file_words: Form) -> Iterator[tuple[Form, Fit]]:
    """A long subject is cited by one of its clauses, or by a few of its words."""
    kind = ("ley",)
    if len(subject) > 3:
        for clause in _CLAUSES.split(name.removeprefix("ley "))[:6]:
            part = form(clause)
            if len(part) > 1 or part == subject[:1]:
                yield kind + part, Fit.SHORT
        if len(file_words) > 1 and file_words[1] in subject[:3]:
            yield kind + file_words[1:2], Fit.FRAGMENT
    for start in range(1, min(len(subject) - 1, 4)):
        for end in range(start + 2, min(start + 5, len(subject) + 1)):
            yield kind + subject[start:end], Fit.FRAGMENT
            if subject[0] == "general":
                yield (*kind, "general", *subject[start:end]), Fit.FRAGMENT


def _initials(name: str, title: str) -> Iterator[tuple[str, Fit]]:
    words = [word for word in content(name) if not word.isdigit()]
    if not 2 <= len(words) <= _MAX_WORDS or not KINDS.intersection((words[0], words[-1])):
        return
    rest = "".join(word[0] for word in words[1:])
    if words[0] == "codigo" and len(words) == 2:
        yield from ((f"c{words[1][:size]}", Fit.SHORT) for size in (2, 3, len(words[1])))
        if " de " in name:
            yield f"cd{rest}", Fit.SHORT
            if rest == "c":
                return  # CC is a civil code wherever Spanish is written
    for head in _heads(words[0], name, title):
        letters = head + rest
        yield letters, Fit.EXACT
        # Cutting one letter alone too often gives another law's initials.
        yield from ((letters[:size], Fit.SHORT) for size in range(max(4, len(head) + 2), len(letters) - 1))
        # To make them a word, one of the title's gives two letters: Código Orgánico GEneral de Procesos.
        for n, word in enumerate(words[1:] if len(letters) >= 4 else ()):
            if word[1:2] in tuple("aeiou"):
                yield head + rest[: n + 1] + word[1] + rest[n + 1 :], Fit.SHORT
        if len(rest) > 5:
            yield from ((head + rest[:n] + rest[n + 1 :], Fit.SHORT) for n in range(1, len(rest)))


def _heads(first: str, name: str, title: str) -> list[str]:
    heads = [first[0]]
    if first == "ley":
        heads += ["lo"] * title.startswith("ley organica") + ["lr"] * ("reguladora" in name)
        if " organica " in name:
            heads.append("lo")
    elif first == "estatuto" and "ley" in name:
        heads.append("le")
    return heads + ["tr" + head for head in heads if may_be_consolidated(title)]


def may_be_consolidated(title: str) -> bool:
    """Whether "texto refundido" can be said of the law: its title says so, or is not the official one."""
    return "refundido" in title or not re.match(r"ley (?:organica )?[0-9]|real decreto", title)


@dataclass(frozen=True)
class Law:
    """A document that has provisions."""

    id: int
    title: str
    path: str
    aliases: tuple[str, ...] = ()
    country: str = ""


@dataclass(frozen=True)
class _Known:
    id: int
    official: Official | None
    words: str  # all that is known of it, folded
    country: str


class LawNames:
    """An index of laws by every name that their titles, files and aliases give them."""

    def __init__(self, laws: Iterable[Law]) -> None:
        self._literal: dict[str, list[int]] = defaultdict(list)
        self._numbers: dict[int, list[tuple[Official, _Known]]] = defaultdict(list)
        self._forms: dict[Form, list[tuple[Fit, _Known]]] = defaultdict(list)
        for law in laws:
            self._add(law)

    def resolve(self, name: str) -> list[int]:
        """The ids of the laws that fit the name best; none if it names a law that is not known.

        Each country has its own best fit: one's Código Civil does not hide another's.
        """
        folded = _prepare(name)
        if literal := self._literal.get(folded.text):
            return sorted(set(literal))
        start = lead.end() if (lead := _LEAD.match(folded.text)) else 0
        official = read_official(folded.text, start)
        found = self._by_number(folded, official) if official else self._by_bare_number(folded.text, start)
        found = found or self._by_words(folded, start) or self._by_english_name(folded.text[start:])
        consolidated = folded.text.startswith("texto refundido de", start)
        return sorted({known.id for known in found if not consolidated or may_be_consolidated(known.words)})

    def _add(self, law: Law) -> None:
        title, path = _prepare(law.title).text, PurePosixPath(law.path.replace("\\", "/"))
        file_name = _prepare(path.stem).text
        aliases = [_prepare(alias).text for alias in law.aliases]
        words = " ".join([title, file_name, *aliases])
        known = _Known(law.id, read_official(title), words, law.country or country_of_law(law.title, {}, None, ""))
        for literal in {_prepare(law.path).text, _prepare(path.name).text, *aliases} - {""}:
            self._literal[literal].append(law.id)
        for official in (known.official or read_official(file_name.replace("-", " ", 1)), *map(read_official, aliases)):
            if official:
                self._numbers[official.number].append((official, known))
        forms = [*title_forms(title, file_name), *((form(alias), Fit.ALIAS) for alias in aliases)]
        for words_of_name, fit in set(forms):
            generic = len(words_of_name) == 1 and words_of_name[0] in ("ley", "codigo")
            if words_of_name and (fit is Fit.ALIAS or not generic):
                self._forms[words_of_name].append((fit, known))

    def _by_number(self, folded: Folded, cited: Official) -> list[_Known]:
        candidates = self._numbers.get(cited.number, [])
        rest = folded.text[cited.end :]
        found = [known for official, known in candidates if cited.names(official)]
        if not found and cited.year and (subject := form(rest)[:2]):
            # A rank cited loosely ("Ley 3/2018" for an organic law) counts when the subject bears it out.
            found = [k for o, k in candidates if cited.same_date(o) and all(word in k.words for word in subject)]
            found = found if len(subject) == 2 else []
        place = " ".join(_content(rest)[:3])
        return [known for known in found if not is_place(place.partition(" ")[0]) or _is_from(known, place)]

    def _by_bare_number(self, text: str, start: int) -> list[_Known]:
        cited = read_official("ley " + text[start:]) if _BARE_NUMBER.match(text, start) else None
        return [k for o, k in self._numbers.get(cited.number, []) if cited.same_date(o)] if cited else []

    def _by_words(self, folded: Folded, start: int) -> list[_Known]:
        """The longest run of words that is a known name decides: a shorter one would be a look-alike."""
        words = [word for word in WORD.finditer(folded.text, start) if not is_filler(word[0])]
        if wraps_kind([word[0] for word in words[:2]]):
            del words[0]
        stems = tuple(stem(word[0]) for word in words)
        for size in range(len(words), 0, -1):
            if candidates := self._forms.get(stems[:size]):
                initials = size == 1 and words[0][0] not in KINDS
                end = words[size - 1].end()
                fitting = [(f, k) for f, k in candidates if _name_ends(folded, end, k, f, initials=initials)]
                return _best(fitting)
        return []

    def _by_english_name(self, name: str) -> list[_Known]:
        """ "Spanish Workers' Statute (ET)": by its initials, or else word for word."""
        initials = _INITIALS_AFTER.search(name)
        name = name[: initials.start()] if initials else name
        country = next(iter(country_mentions(name)), None)
        words = _content(re.sub(r"'s?\b", "", name.replace(country[0], " ") if country else name))
        if not words or words[-1] not in KINDS:
            return []
        found = self._by_words(Folded(initials[1]), 0) if initials else []
        found = [known for known in found if not country or known.country in ("", country.lastgroup)]
        if found or not all(word in IN_SPANISH for word in words):
            return found
        candidates = self._forms.get(form(" ".join(IN_SPANISH[word] for word in reversed(words))), [])
        return _best([(fit, known) for fit, known in candidates if not country or known.country == country.lastgroup])


def _best(fitting: list[tuple[Fit, _Known]]) -> list[_Known]:
    """The closest fits. Those of another country need only be whole names."""
    best = min((fit for fit, _ in fitting), default=None)
    countries = {known.country for fit, known in fitting if fit == best}
    abroad = [known for fit, known in fitting if fit is Fit.SHORT and known.country not in countries]
    return [known for fit, known in fitting if fit == best] + (abroad if best is Fit.EXACT else [])


def _prepare(name: str) -> Folded:
    undotted = _DOTTED.sub(lambda match: re.sub(r"[. ]", "", match[0].replace(" de ", "d")), name[:_MAX_NAME])
    return Folded(one_line(undotted.replace("*", " ").replace("_", " ")))


def _content(text: str) -> list[str]:
    return [word for word in WORD.findall(text) if word not in PARTICLES]


def _is_from(known: _Known, place: str) -> bool:
    """`place` begins with the name of a place, and may go on."""
    if known.country and (named := country_mentions(place)) and named[0].start() == 0:
        return named[0].lastgroup == known.country
    return re.search(rf"\b{re.escape(place.partition(' ')[0][:5])}", known.words) is not None


def _name_ends(folded: Folded, end: int, known: _Known, fit: Fit, *, initials: bool) -> bool:
    """Whether what follows a known name is the rest of the sentence, and not more of another law's name."""
    text = folded.text
    if year := _DAY_AND_YEAR.match(text, end):
        years = _YEAR.findall(known.words)
        # "LAU de 1964" is an older law; "lau 2024" asks for today's text.
        return not years or year[1] in years or (year[0] == f" {year[1]}" and initials and year[1] > max(years))
    if (link := _OWN_NUMBER.match(text, end)) and (cited := read_official(text, link.end())) and known.official:
        return cited.number == known.official.number and cited.same_date(known.official)
    following = next((word for word in WORD.finditer(text, end) if word[0] not in PARTICLES), None)
    if not following:
        return True
    word, between = following[0], text[end : following.start()]
    particles = between.split()
    if is_place(word) and between.strip(" (") in ("", "de", "del", "de la", "of", "para el"):
        return _is_from(known, _REPUBLIC.sub("", text[following.start() :]))
    if initials or re.search(r"[^\w -]", between) or ends_name(word) or is_filler(word):
        return True
    if particles[:1] in (["de"], ["del"], ["of"]):
        return word in IDIOMS or word.isdigit()
    capital = folded.cased[following.start()].isupper() and not folded.cased[following.start() :].isupper()
    if particles:
        return not (particles == ["y"] and (qualifies(word) or (capital and word not in KINDS)))
    return fit is not Fit.FRAGMENT and not capital and not qualifies(word)
