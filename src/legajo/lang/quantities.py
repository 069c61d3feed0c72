"""Numbers, figures and dates in a text, as values: "tres meses" is "3 months"."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from legajo import lang
from legajo.core.text import Folded

# Spanish ordinals without the vowel that gives their gender. In English, "the article first cited" is not article 1.
_STEMS = {word[:-1]: value for word, value in lang.numbers("ordinals", "es").items()}
_ORDINAL_STEMS = _STEMS | {
    ten + link + unit: tens + units
    for ten, tens in _STEMS.items()
    for unit, units in _STEMS.items()
    for link in ("o", "a", "")
    if tens % 10 == 0 and units < 10
}
FEMININE_ORDINALS = {stem + "a": value for stem, value in _ORDINAL_STEMS.items()}
ORDINALS = FEMININE_ORDINALS | {stem + "o": value for stem, value in _ORDINAL_STEMS.items()}
NUMBER_WORDS = ORDINALS | lang.numbers("cardinals")
_ROMAN = {
    tens + units: 10 * t + u
    for t, tens in enumerate(["", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX"])
    for u, units in enumerate(["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"])
}
_SUFFIX_SPELLINGS = {
    "novies": "nonies",
    "sedecies": "sexdecies",
    "sexiesdecies": "sexdecies",
    "quinquiesdecies": "quindecies",
    "septiesdecies": "septdecies",
    "septendecies": "septdecies",
    "octiesdecies": "octodecies",
    "duodevicies": "octodecies",
    "noniesdecies": "novodecies",
    "noviesdecies": "novodecies",
    "undevicies": "novodecies",
    "cuater": "quater",
    "quarter": "quater",
}
_SUFFIX = re.compile(
    r"[ .-]{0,3}(bis|ter|[qc]uater|quarter|(?:quinqu|sex|sept|oct|no[nv])ies"
    r"|(?:(?:un|duo|ter|qu|se|oct|no)[a-z]{0,8})?(?:dec|vic|tric|quadrag|quinquag)ies)\b"
)
# Three digits after a dot make a thousand (1.902); fewer make a paragraph (54.2).
_DIGITS = re.compile(r"([1-9]\.[0-9]{3}|[0-9]{1,5})(?![0-9])(?:\.?º|(?:o|ro|do|er|ra|da|to|ta)\b)?")
_WORD = re.compile(r"[a-z]{1,24}\b")
_NEXT_WORD = re.compile(r"(\s{1,3}y\s{1,3}|\s{1,3}|-)([a-z]{1,24})\b")

DATE = "date"

_SAID = lang.patterns("quantities")
_SCALES = lang.numbers("scales")
# All languages share these.
_UNIT_SIGNS = {
    "%": "%",
    "euros": "€|eur",
    "dollars": r"(?:us ?)?\$|usd",
    "pounds": "£|gbp",
    "pesos": "mxn|cop|clp|ars",
    "francs": "chf",
    "minutes": "min",
    "hours": "h",
    "kilograms": "kg|kilos?",
    "kilometres": "km",
    "megabytes": "mb",
    "gigabytes": "gb",
    "terabytes": "tb",
}

CURRENCIES = ("euros", "dollars", "pounds", "pesos", "francs")
_UNITS = {
    unit: "|".join(filter(None, (_UNIT_SIGNS.get(unit), words))) for unit, words in vars(lang.patterns("units")).items()
}
_MONTHS = {name[:3]: number for name, number in lang.numbers("months").items()}
_MONTH = "|".join(lang.numbers("months"))
_SHORT_MONTH = rf"(?:{_MONTH}|sept|{'|'.join(_MONTHS)})\b\.?"
_WORDS = NUMBER_WORDS | lang.numbers("ordinals") | lang.numbers("before a noun")
_OTHER_LINKS = [f" {word} " for word in lang.words("number link")]
_DAY_WORD = "|".join(["treinta y uno", *(word for word, value in _WORDS.items() if 0 < value <= 31)])
_YEAR = r"(?P<year>[12]\.?\d{3}(?!\d))"
_DATES = [
    re.compile(rf"(?<![\w/.-])(?:{pattern})")
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
        r"(?P<day>\d\d?)(?P<sign>[-/]|\.(?=\d\d?\.\d{4}))(?P<month>\d\d?)(?P=sign)(?P<year>\d{4}|\d\d)(?![\d/])",
        rf"(?P<day>\d\d?|{_DAY_WORD})(?:\.?º|st|nd|rd|th)?(?: de | of |[ /-])(?P<name>{_SHORT_MONTH})"
        rf"(?:(?:,? del?(?: ano)? |,? |[/-]){_YEAR})?",
        rf"(?P<name>{_SHORT_MONTH}) (?P<day>\d\d?)(?:st|nd|rd|th)?\b(?![.,]\d)(?:,? {_YEAR})?",
        rf"(?P<name>{_MONTH})(?: del?| of|,)? {_YEAR}",
    )
]
_TOKEN = re.compile(r"(?P<digits>(?<![\w/])\d{1,3}(?: \d{3}){1,5}(?:,\d+)?(?!\d)|\d+(?:[.,']\d+)*+)|[a-z]+")
_UNIT = re.compile(
    rf"(?: ?\(\d{{1,9}}\)|\))?[ \n-]{{0,3}}(?:{_SAID.before_unit}[ -])?"
    rf"(?:{'|'.join(f'({words})' for words in _UNITS.values())})(?![a-z0-9])"
)
_SIGN_BEFORE = re.compile(
    r"(?:(?P<euros>€|\beur)|(?P<pesos>\b(?:mxn|cop|clp|ars) ?\$?)|(?P<dollars>\$|\busd)|(?P<pounds>£|\bgbp)"
    r"|(?P<francs>\bchf)) ?$"
)

_CENTS = re.compile(rf"(?: {_SAID.cent}|(?<=\d)p)\b")
_AND_A_HALF = re.compile(rf" {_SAID.half}\b")
_HALVED = ("hours", "days", "weeks", "months", "years")
_SCALE = re.compile(rf" ({'|'.join(_SCALES)})\b")
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "bn": 10**9}
_SHORT_SCALE = re.compile(rf" ?({'|'.join(_SHORT_SCALES)})\b( ?[€$£])?")
_ON_TO_THE_NEXT = re.compile(r" ?- ?| (?:a|y|o|to|and|or) ")
_SAME_MEASURE = {"years": ("months", 12), "weeks": ("days", 7), "hours": ("minutes", 60), "tonnes": ("kilograms", 1000)}


def read_digits(text: str, position: int) -> tuple[int, int] | None:
    """The number at `position` and where it ends."""
    match = _DIGITS.match(text, position)
    return (int(match[1].replace(".", "")), match.end()) if match else None


def read_spelled(folded: Folded, position: int) -> tuple[int, int] | None:
    """The number in words or Roman capitals at `position` and where it ends."""
    word = _WORD.match(folded.text, position)
    if not word:
        return None
    end = word.end()
    if roman := _ROMAN.get(folded.cased[position:end]):
        return roman, end
    total = last = NUMBER_WORDS.get(word[0], 0)
    while total and (following := _NEXT_WORD.match(folded.text, end)):
        value = NUMBER_WORDS.get(following[2], 0)
        # "treinta y uno" is one number; "veinte y uno" is too, but "décimo y primero" and "diez y doce" are two.
        joined = "y" in following[1]
        if value == 1000 and total < 10 and not joined:
            total, last = total * 1000, 1000
        elif 0 < value < _room(last) and (not joined or (20 <= last < 100 and following[2] not in ORDINALS)):
            total, last = total + value, value
        else:
            break
        end = following.end()
    return (total, end) if total else None


def read_suffix(text: str, position: int) -> tuple[str, int]:
    """The "bis" or its like at `position`, in one spelling, and where it ends."""
    match = _SUFFIX.match(text, position)
    return (_SUFFIX_SPELLINGS.get(match[1], match[1]), match.end()) if match else ("", position)


def _room(value: int) -> int:
    return next((size for size in (1000, 100, 10) if value % size == 0), 0)


Day = tuple[int | None, int | None, int | None]


def _named_groups(section: str) -> str:
    return "|".join(f"(?P<{name}>{words})" for name, words in vars(lang.patterns(section)).items())


_CALENDAR = re.compile(rf"\b(?:{_named_groups('calendars')})\b")
_CALENDAR_LATER = re.compile(rf"\D{{0,120}}? {_SAID.days_are} {_CALENDAR.pattern}")
# Up to three words may come between: "33 días de salario por año", "$12 per user per month".
_PER = re.compile(
    rf"(?:(?:[ /](?!(?:y|o|and|or)\b)[a-z]+){{0,3}}?(?: ?/ ?| {_SAID.per} )"
    rf"| (?=[a-z]+(?:ly|les|al|ri[oa]s)\b))"
    rf"(?:{_named_groups('periods')})\b"
)
# "The monthly fee is 40", "la renta anual es de 9.000".
_PER_BEFORE = re.compile(
    rf"(?:\b(?=\w+ {_SAID.charge} )|\b{_SAID.charge} )(?:{_named_groups('periods')})"
    rf"(?: {_SAID.charge})?(?::| {_SAID.verb_to_be}) $"
)


@dataclass(frozen=True)
class Quantity:
    start: int
    end: int
    unit: str
    """`DATE`, a key of `_UNITS`, or nothing."""
    values: frozenset[Decimal] = frozenset()
    """More than one where the writing is ambiguous: 1.500 may be a thousand and a half, or one and a half.

    Each keeps the precision that it was written with: the exponent of "1.2 million" is 5.
    """
    days: frozenset[Day] = frozenset()
    spelled: bool = False
    calendar: str = ""
    """`working` or `calendar`, where a number of days says which."""
    per: str = ""
    """The unit of time of a rate: `months` for "40 € al mes"."""

    def is_stated_by(self, other: "Quantity") -> bool:
        if self.unit == DATE:
            return any(_same_day(own, given) for own in self.days for given in other.days)
        if other.unit == DATE:
            return not self.unit and any(part in self.values for day in other.days for part in day)
        if self.unit == other.unit or not (self.unit and other.unit):
            return bool(self.values & other.values)
        if {self.unit, other.unit} == {"dollars", "pesos"}:  # both are written "$"
            return bool(self.values & other.values)
        return bool(self._measures & other._measures)

    def counts_otherwise(self, other: "Quantity") -> bool:
        """One is in working days and the other in calendar days, or they are rates over different periods."""
        pairs = ((self.calendar, other.calendar), (self.per, other.per))
        return any(own and given and own != given for own, given in pairs)

    @cached_property
    def _measures(self) -> set[tuple[str, Decimal]]:
        unit, factor = _SAME_MEASURE.get(self.unit, (self.unit, 1))
        return {(unit, value * factor) for value in self.values}


def quantities(text: str) -> list[Quantity]:
    folded = Folded(text)
    plain, found = folded.text.replace("\n", " "), []
    for pattern in _DATES:
        dates = {match.span(): days for match in pattern.finditer(plain) if (days := _days(match))}
        found += [Quantity(*span, DATE, days=days) for span, days in dates.items()]
        plain = blank(plain, dates)
    following = None
    for number in reversed(list(_numbers(plain))):
        # In "de uno a cuatro años" both are years.
        if not number.unit and following and _ON_TO_THE_NEXT.fullmatch(plain, number.end, following.start):
            number = replace(number, unit=following.unit)
        found.append(following := number)
    found = [replace(one, start=folded.offset(one.start), end=folded.offset(one.end)) for one in found]
    return sorted(found, key=lambda one: one.start)


def blank(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The text with spaces over these spans, so that offsets still hold."""
    pieces, position = [], 0
    for start, end in sorted(spans):
        start, end = max(start, position), min(end, len(text))
        if end > start:
            pieces += [text[position:start], " " * (end - start)]
            position = end
    return "".join([*pieces, text[position:]])


def _same_day(own: Day, given: Day) -> bool:
    """What is said must be in the source, which may say more. A source that gives no year contradicts none."""
    return own[1] == given[1] and own[2] in (None, given[2]) and (None in (own[0], given[0]) or own[0] == given[0])


def _days(match: re.Match[str]) -> frozenset[Day]:
    parts = match.groupdict()
    written = (parts["year"] or "").replace(".", "")
    years = [int(written)] if len(written) == 4 else [1900 + int(written), 2000 + int(written)] if written else [None]
    day = parts.get("day") or ""
    number = int(day) if day.isdigit() else _WORDS.get(day, 31) if day else None
    month = _MONTHS[parts["name"][:3]] if "name" in parts else int(parts["month"])
    readings = [(month, number), (number or 0, month)] if "sign" in parts else [(month, number)]
    return frozenset((year, m, d) for year in years for m, d in readings if 1 <= m <= 12 and 1 <= (d or 1) <= 31)


def _numbers(text: str) -> Iterator[Quantity]:
    position = 0
    while token := _TOKEN.search(text, position):
        start, position = token.span()
        if not (token["digits"] or token[0] in _WORDS):
            continue
        sign = _SIGN_BEFORE.search(text, max(0, start - 5), start)
        if token["digits"]:
            factor, position = _read_scale(text, position, money=bool(sign))
            values = frozenset(value.scaleb(len(str(factor)) - 1) for value in _read_digits(token[0]))
        else:
            total, position = _read_words(text, token)
            values = frozenset([Decimal(total).normalize() if total >= 10**6 else Decimal(total)])
            if half := _AND_A_HALF.match(text, position):
                step = 10**6 if total >= 10**6 else 1
                factor, position = _read_scale(text, half.end(), money=False)
                values = frozenset([(total + step * Decimal("0.5")) * factor])
        unit = ""
        if after := _UNIT.match(text, position):
            unit, position = list(_UNITS)[(after.lastindex or 1) - 1], after.end()
        elif sign:
            unit, start = sign.lastgroup or "", sign.start()
        if not unit and (cents := _CENTS.match(text, position)):
            values, position = frozenset(value.scaleb(-2) for value in values), cents.end()
        elif unit in _HALVED and (half := _AND_A_HALF.match(text, position)):
            values, position = frozenset(value + Decimal("0.5") for value in values), half.end()
        if not values:
            continue
        calendar = _calendar(text, start, position) if unit == "days" else ""
        rate = _PER.match(text, position) if unit else None
        if not rate and unit in CURRENCIES:
            rate = _PER_BEFORE.search(text, max(0, start - 35), start)
        per = (rate.lastgroup or "") if rate else ""
        yield Quantity(start, position, unit, values, spelled=not token["digits"], calendar=calendar, per=per)


def _calendar(text: str, start: int, end: int) -> str:
    """English says which days before the unit, Spanish after it, and a statute in its next sentence."""
    found = _CALENDAR.search(text, start, end) or _CALENDAR.match(text, end + 1) or _CALENDAR_LATER.match(text, end)
    return (found.lastgroup or "") if found else ""


def _read_scale(text: str, position: int, *, money: bool) -> tuple[int, int]:
    """What multiplies the digits before `position`, and where it ends. "5m" is a length, unless it is money."""
    if (short := _SHORT_SCALE.match(text, position)) and (money or short[2]):
        return _SHORT_SCALES[short[1]], short.end(1)
    factor = 1
    while factor < 10**9 and (scale := _SCALE.match(text, position)):
        factor, position = factor * _SCALES[scale[1]], scale.end()
    return factor, position


def _read_digits(written: str) -> frozenset[Decimal]:
    """Both conventions are tried: a point for the thousands and a comma for the decimals, and the reverse."""
    values = set()
    for thousands, point in ((".", ","), (",", "."), (" ", ","), (".", "'")):
        whole, _, decimals = written.partition(point)
        grouped = re.fullmatch(rf"\d{{1,30}}|[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}}){{1,9}}", whole)
        if grouped and (not decimals or decimals.isdigit()):
            values.add(Decimal(f"{whole.replace(thousands, '')}.{decimals[:20]}"))
    # "3.000" is three thousand: nobody writes three that way.
    return frozenset([max(values)] if values and written.endswith("000") else values)


def _read_words(text: str, token: re.Match[str]) -> tuple[int, int]:
    total, group, room, end = 0, 0, 10**12, token.start()
    word: re.Match[str] | None = token
    for _ in range(20):
        if word is None:
            break
        if scale := _SCALES.get(word[0]):
            total, group = ((total + group) * scale, 0) if 0 < total < scale else (total + (group or 1) * scale, 0)
            room = 1000
        elif word[0] == "hundred":
            group, room = group * 100, 100
        elif word[0] in _WORDS and (value := _WORDS[word[0]]) < room:
            group += value
            room = 100 if value % 100 == 0 else 10 if value % 10 == 0 else 0
        else:
            break
        end = word.end()
        # "treinta y dos" is one number, and "tres y dos" two.
        link = " y " if room == 10 and group % 100 > 10 else " and " if room == 100 else " "
        if link != " ":
            link = next((own for own in _OTHER_LINKS if text.startswith(own, end)), link)
        gap = len(link) if text.startswith(link, end) else 1 if text.startswith((" ", "-"), end) else 0
        word = _TOKEN.match(text, end + gap) if gap else None
    return total + group, end
