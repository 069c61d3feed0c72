"""How one figure follows from others, and what each is a figure of."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cache, cached_property
from itertools import combinations, pairwise, product

from legajo import lang
from legajo.core.text import fold, one_line
from legajo.lang import is_abbreviation
from legajo.lang.quantities import CURRENCIES, DATE, Day, Quantity, blank, quantities
from legajo.search.analysis import Analyser

_SAID = lang.patterns("working")


MAX_OPERANDS = 24
MAX_ROUNDING = 0.05
MAX_CARRIED_ERROR = 0.03
MAX_HEDGED_ROUNDING = 0.12
TIME = ("minutes", "hours", "days", "weeks", "months", "years")
SIZES = ("megabytes", "gigabytes", "terabytes")
# How many of the second make one of the first. No unit stands for one that is not read, such as miles.
_CONVERSIONS = {
    ("days", "hours"): (24,),
    ("weeks", "days"): (5,),  # working days
    ("weeks", "hours"): (168,),
    ("months", "days"): (30,),
    ("months", "weeks"): (4, 52 / 12),
    ("years", "days"): (365,),
    ("years", "weeks"): (52,),
    ("gigabytes", "megabytes"): (1000, 1024),
    ("terabytes", "gigabytes"): (1000, 1024),
    ("kilograms", "pounds"): (2.20462,),
    ("kilograms", ""): (2.20462, 1000),
    ("kilometres", ""): (0.621371, 1000),
}
_DAYS_IN = {"days": 1, "weeks": 7}
_MONTHS_IN = {"months": 1, "years": 12}
_IMPLIED = [
    (re.compile(rf"\b{words}\b"), count)
    for words, count in ((_SAID.half, 2), (_SAID.quarter, 3), (_SAID.quarter, 4), (_SAID.yearly, 12))
]
_HEDGE = re.compile(
    rf"(?:[~≈]|(?<!no )(?<!not )\b(?:{_SAID.about}|(?P<over>{_SAID.over})|(?P<under>{_SAID.under})))"
    rf" *(?:{_SAID.article} )?(?:us)?[ *]*$"
)
# Numbers that name something and count nothing: 39/2015, página 12, ISO-9001, #4471, a telephone, the zeros of 9:00.
_NAMES = re.compile(
    r"\b\d{1,5}/\d{2,4}(?![/\d])(?:, de \d\d? de [a-z]+)?|\b(?!EUR|USD|GBP|x\d)[A-Za-z]{1,12}-?\d[\w-]*|(?<=\d):00\b"
    r"|#\d+"
    r"|(?<![\d.,:/-])(?:0\d{2,4}|\+\d{1,3})(?:[ -]\d{2,6}){2,4}|(?i:\b(?:no\.|n\.?º|ref\.?) ?\d[\d/-]*)|(?<=m)[²³]"
    r"|\b24[/x]7\b"
    r"|(?m:^[ *]{0,4}\d{1,2}[.)](?=[ *]))"
    rf"|(?i:\b(?:p[aá]g(?:ina)?s?|párrafo|{_SAID.numbered_thing})\.? \d+\b(?![.,]\d| ?[€$£%]))"
)

_ITEMS_SAID = lang.patterns("items")

MAX_CLAUSE_CHARS = 250
# A sentence may open with a figure, which `lang.sentence_ends` does not allow.
_CLAUSE_END = re.compile(r"\n|;|[.!?]\s")
# Best first.
_CUTS = [
    re.compile(pattern)
    for pattern in (rf"(?i),? {_ITEMS_SAID.next_item} ", r"(?<=\))|, |\((?!$)", rf" {_ITEMS_SAID.up_to} ")
]
_IS_ASIDE = re.compile(rf"\b{_ITEMS_SAID.aside}\b[^,:;|¤]*")
_TURNS = re.compile(rf"(?i)\b{_ITEMS_SAID.turn}\b|, {_ITEMS_SAID.next_item} ")
_IS_IN_PASSING = re.compile(rf"\b{_ITEMS_SAID.in_passing}\b[^,:;|¤]*")
_OWN_LABEL = re.compile(rf"¤ {_ITEMS_SAID.of} ([a-z]+)")
_IS_IN_ORDER = re.compile(rf"(?i)\b{_ITEMS_SAID.in_order}\b")
_IS_GENERIC = re.compile(rf"\b{_ITEMS_SAID.said_of_any_figure}\b")
_NAME = re.compile(r"(?<=[\w,|] )[A-ZÁÉÍÓÚÑ][^\W_]+")


@dataclass(frozen=True)
class Value:
    """An amount, and how far from it the truth may be if it was rounded when it was written."""

    amount: float
    error: float = 0.0
    unit: str = ""

    def plus(self, other: "Value", sign: int = 1) -> "Value":
        return Value(self.amount + sign * other.amount, self.error + other.error, self.unit or other.unit)

    def times(self, other: "Value", unit: str = "") -> "Value":
        error = abs(self.amount) * other.error + abs(other.amount) * self.error
        return Value(self.amount * other.amount, error, unit)

    def over(self, other: "Value", unit: str = "") -> "Value":
        """Nothing divides by zero, so that gives a value which matches no figure."""
        if not other.amount:
            return Value(float("nan"))
        return self.times(Value(1 / other.amount, other.error / other.amount**2), unit)

    def percent(self, rate: "Value") -> "Value":
        return self.times(Value(rate.amount / 100), self.unit)

    def as_share_of(self, whole: "Value") -> "Value":
        return self.over(whole).times(Value(100), "%")


def figures_in(text: str) -> list[Quantity]:
    """The quantities and dates of a text, without the numbers that only name something."""
    return quantities(blank(text, (match.span() for match in _NAMES.finditer(text))))


def is_year(figure: Quantity) -> bool:
    digits = figure.end - figure.start
    return not figure.unit and digits == 4 and all(1500 <= value <= 2100 for value in figure.values)


def is_operand(figure: Quantity) -> bool:
    """The article in "un descuento" is read as a number, and is none."""
    return (
        figure.unit != DATE and not is_year(figure) and not (figure.spelled and not figure.unit and 1 in figure.values)
    )


def readings(figure: Quantity) -> list[Value]:
    """Its values, likeliest first. A whole number is taken as exact."""
    return [
        Value(float(value), 0 if _place(value) == 1 else _place(value) / 2, figure.unit)
        for value in sorted(figure.values, reverse=True)
    ]


def hedge(text: str, figure: Quantity) -> str:
    """`about`, `over` or `under` if the words before the figure say so."""
    found = _HEDGE.search(fold(text[max(0, figure.start - 30) : figure.start]))
    return (found.lastgroup or "about") if found else ""


def comes_to(result: Value, figure: Quantity, hedged: str = "") -> bool:
    """Whether the figure is a right way to write the result."""
    amount = abs(result.amount)
    for written in figure.values:
        value, place = float(written), _place(written)
        gap = abs(value - amount) - min(result.error, MAX_CARRIED_ERROR * amount)
        # Decimals are as often cut off as rounded.
        if gap <= place * (0.999 if place < 1 and value < amount else 0.5001):
            return True
        if hedged == "about" and gap <= min(_place(written.normalize()), MAX_HEDGED_ROUNDING * amount):
            return True
        within = gap <= min(_place(written.normalize()), 2 * MAX_HEDGED_ROUNDING * amount)
        if within and hedged == ("over" if amount > value else "under"):
            return True
    return False


def repeats(figure: Quantity, given: Quantity, hedged: str) -> bool:
    """Whether the figure is the given one: as it is, rounded, or in another measure."""
    return figure.is_stated_by(given) or _rounds(figure, given, hedged) or _converts(figure, given, hedged)


def _rounds(figure: Quantity, given: Quantity, hedged: str) -> bool:
    """Whether the figure is the given one, rounded. A deadline, a year or 99.9 % is never rounded in silence."""
    if not (figure.values and given.values) or (figure.unit and given.unit and figure.unit != given.unit):
        return False
    exact = float(max(given.values))
    gap = abs(float(max(figure.values)) - exact)
    if gap > (2 * MAX_HEDGED_ROUNDING if hedged else MAX_ROUNDING) * exact:
        return False
    if (figure.unit in TIME and hedged != "about") or (figure.unit == "%") != (given.unit == "%"):
        return False
    if figure.unit == "%" and 100 in figure.values and not hedged:
        return False
    return is_operand(figure) and is_operand(given) and comes_to(Value(exact), figure, hedged)


def _converts(figure: Quantity, given: Quantity, hedged: str) -> bool:
    """Whether the figure is the given one in another measure: two days for 48 hours."""
    if figure.unit == given.unit or (
        "calendar" in (figure.calendar, given.calendar) and "weeks" in (figure.unit, given.unit)
    ):
        return False
    factors = [*_CONVERSIONS.get((given.unit, figure.unit), ())]
    factors += [1 / factor for factor in _CONVERSIONS.get((figure.unit, given.unit), ())]
    results = [Value(float(value) * factor) for value in given.values for factor in factors]
    if figure.unit in TIME and not hedged:
        return any(abs(result.amount - float(value)) < 1e-6 for result in results for value in figure.values)
    return any(comes_to(result, figure, hedged) for result in results)


def falls_due(figure: Quantity, given: Sequence[Quantity]) -> bool:
    """Whether a date is a given term away from a given date, or a term is the time between two given dates."""
    if is_year(figure):
        years = {day[0] for each in given for day in each.days} | {max(each.values) for each in given if is_year(each)}
        terms = [max(each.values) for each in given if each.unit == "years"]
        return any(max(figure.values) - term in years for term in terms)
    dates = [day for each in given for day in each.days if day[2]][:MAX_OPERANDS]
    if figure.unit in TIME:
        return any(_is_apart(one, other, figure) for one, other in combinations(dates, 2))
    return any(_is_apart(own, day, term) for own in figure.days if own[2] for day in dates for term in given)


def is_round(figure: Quantity) -> bool:
    return all(
        (value < 100 and value == int(value)) or len(value.normalize().as_tuple().digits) == 1
        for value in figure.values
    )


def implied(words: str, figure: Quantity, operands: Sequence[Quantity]) -> list[Quantity]:
    """The numbers that words stand for: the 2 of "half", the 12 of "a year"."""
    plain = fold(words)
    found = [Quantity(0, 0, "", frozenset([Decimal(count)])) for pattern, count in _IMPLIED if pattern.search(plain)]
    return list(dict.fromkeys([*found, *(periods(figure, operands) if figure.per else ())]))


def derivations(
    figure: Quantity, operands: Sequence[Quantity], hedged: str = "", most: int = 4
) -> Iterator[tuple[int, ...]]:
    """The positions of each set of operands that gives the figure, smallest sets first.

    Enough steps over enough numbers give anything, so the more operands there are the fewer are combined.
    """
    operands = operands[:MAX_OPERANDS]
    most = min(most, 4 if len(operands) <= 6 else 3 if len(operands) <= 12 else 2)
    if all(value < 100 and _place(value) == 1 for value in figure.values):
        most = min(most, 3 if len(operands) <= 7 else 2)
    likely = {each.amount for each in _likely(figure)}
    figure = replace(figure, values=frozenset(value for value in figure.values if float(value) in likely))
    results: dict[tuple[int, ...], set[Value]] = {(n,): set(_likely(each)) for n, each in enumerate(operands)}
    for size in range(2, most + 1):
        for chosen in combinations(range(len(operands)), size):
            pairs = [pair for left, right in _splits(chosen) for pair in product(results[left], results[right])]
            results[chosen] = {result for pair in pairs for result in _steps(*pair)}
            # A ratio ends a working: as a step on the way, it would lead to any figure at all.
            ratios = [result for pair in pairs for result in _ratios(*pair)] if size <= 3 else []
            # Cash over a monthly cost is a number of months, and an amount may be written without its currency.
            units = {figure.unit, ""} if any(operands[n].per == figure.unit for n in chosen) else {figure.unit}
            units |= set(CURRENCIES) if not figure.unit and max(figure.values) >= 100 else set()
            if any(each.unit in units and comes_to(each, figure, hedged) for each in (*results[chosen], *ratios)):
                yield chosen
    alike = [n for n, each in enumerate(operands) if each.unit == figure.unit]
    for first, last in combinations(range(len(alike)), 2):
        run = tuple(alike[first : last + 1])
        if len(run) > most and comes_to(total(readings(operands[n])[0] for n in run), figure, hedged):
            yield run


def total(values: Iterable[Value]) -> Value:
    result = Value(0)
    for value in values:
        result = result.plus(value)
    return result


def periods(figure: Quantity, operands: Iterable[Quantity]) -> list[Quantity]:
    """The numbers that nobody states when turning a rate into another: the months, weeks and days of a year."""
    rates = {figure.per, *(operand.per for operand in operands)}
    counts = [12] if rates & {"months", "years"} else []
    counts += [count for unit, count in (("days", 365), ("weeks", 52)) if rates >= {"years", unit}]
    return [Quantity(0, 0, "", frozenset([Decimal(count)])) for count in counts]


def written_like(amount: float, example: str) -> str:
    """The amount with the separators that the example uses."""
    text = f"{amount:,.2f}".removesuffix(".00")
    if re.search(r"\d\.\d{3}(?!\d)|,\d\d?(?!\d)", example):
        return text.translate(str.maketrans(",.", ".,"))
    return text if re.search(r"\d,\d{3}", example) else text.replace(",", "")


def _is_apart(one: Day, other: Day, term: Quantity) -> bool:
    """People differ on whether the first day counts, so a day more or less is let be."""
    year = one[0] or other[0] or 2001
    try:
        first, last = sorted(date(day[0] or year, day[1] or 1, day[2] or 1) for day in (one, other))
    except ValueError:
        return False
    if term.unit in _MONTHS_IN:
        ends = (last + timedelta(days) for days in (-1, 0, 1))
        months = {(end.year - first.year) * 12 + end.month - first.month for end in ends if end.day == first.day}
        return any(value * _MONTHS_IN[term.unit] in months for value in term.values)
    days = (last - first).days
    if term.calendar == "working":
        days = sum((first + timedelta(n + 1)).weekday() < 5 for n in range(min(days, 1000)))
    return term.unit in _DAYS_IN and any(abs(value * _DAYS_IN[term.unit] - days) <= 1 for value in term.values)


def _place(value: Decimal) -> float:
    """What its last written digit is worth."""
    return 10.0 ** int(value.as_tuple().exponent)


def _likely(figure: Quantity) -> list[Value]:
    """Only a price or a rate is ever written with three decimals, and then seldom with a zero at the end."""
    first, *others = readings(figure)
    return [first, *(other for other in others if round(other.amount * 1000) % 10)]


def _splits(chosen: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    for size in range(1, len(chosen)):
        for left in combinations(chosen, size):
            yield left, tuple(n for n in chosen if n not in left)


def _steps(one: Value, other: Value) -> Iterator[Value]:
    """What one step makes of two values, in this order."""
    if one.unit == other.unit and one.amount >= other.amount:
        yield one.plus(other)
        yield one.plus(other, -1)
    if other.unit == "%":
        if one.unit != "%":
            part = one.percent(other)
            yield from (part, one.plus(part), one.plus(part, -1))
    elif other.unit not in CURRENCIES and (not other.unit or one.unit not in ("", other.unit)):
        yield one.times(other, one.unit)
        yield one.over(other, one.unit)
        if other.unit == "months":
            yield one.times(other.over(Value(12)), one.unit)
        elif other.unit == "years" and one.unit in CURRENCIES:
            yield one.times(other.times(Value(12)), one.unit)


def _ratios(one: Value, other: Value) -> Iterator[Value]:
    """A share, a change, a multiple, or an amount without the tax that it includes."""
    if one.unit == other.unit != "%":
        yield one.as_share_of(other)
        yield Value(abs(one.amount - other.amount), one.error + other.error).as_share_of(other)
        yield one.over(other)
    elif one.unit != other.unit == "%":
        yield one.over(Value(1 + other.amount / 100), one.unit)


@dataclass(frozen=True)
class Item:
    """A figure, with the words that say what it counts."""

    figure: Quantity
    written: str
    clause: str
    """With `¤` in the figure's place. Empty where the words cannot be shared out among the figures."""
    sentence: str

    @cached_property
    def terms(self) -> list[str]:
        return terms_of(self.clause)

    @cached_property
    def names(self) -> set[str]:
        return set(terms_of(" ".join(_NAME.findall(self.clause))))


def kind(figure: Quantity) -> str:
    """Figures of one kind can be mistaken for each other."""
    for name, units in (("money", CURRENCIES), ("time", TIME), ("size", SIZES)):
        if figure.unit in units:
            return name
    return "year" if is_year(figure) else figure.unit


def terms_of(text: str, *, generic: bool = False) -> list[str]:
    """Its stems. Words such as "costs" fit any item, and are left out unless `generic`."""
    return _analyser().terms(text if generic else _IS_GENERIC.sub(" ", fold(text)))


def items_in(text: str) -> list[Item]:
    """Every figure of the text, in order."""
    figures, found = figures_in(text), list[Item]()
    inside = {place for figure in figures for place in range(figure.start, figure.end - 1)}
    ends = [
        match.end()
        for match in _CLAUSE_END.finditer(text)
        if match.start() not in inside and not (match[0] == ". " and is_abbreviation(text, match.start()))
    ]
    # Another figure says nothing of what this one is, unless it is part of a name: "Priority 1".
    words = blank(text, ((f.start, f.end) for f in figures if f.unit or text[f.start - 2 : f.start] == "| "))
    position = 0
    for start, end in pairwise([0, *ends, len(text)]):
        by_kind: dict[str, list[Quantity]] = {}
        while position < len(figures) and figures[position].start < end:
            by_kind.setdefault(kind(figures[position]), []).append(figures[position])
            position += 1
        for alike in by_kind.values():
            found += _items(text, words, start, end, alike)
    return sorted(found, key=lambda item: item.figure.start)


def belongs_to(own: Item, holders: Sequence[Item], stated: Sequence[Item]) -> Item | None:
    """The stated item that `own` speaks of, if that is plainly none of the `holders`, which have its figure."""
    clause = _IS_ASIDE.sub(" ", fold(own.clause))
    # "Give notice to the landlord" is not about the landlord's notice, but "with Plus you pay" is about Plus.
    nearest = clause[clause.rfind(",", 0, max(0, clause.find("¤"))) + 1 :]
    nearest = nearest if terms_of(nearest.partition("¤")[0]) else clause
    said = set(terms_of(_IS_IN_PASSING.sub(" ", nearest))) | own.names.intersection(terms_of(clause))
    anywhere = set(own.terms)
    label = set(terms_of(found[1])) if (found := _OWN_LABEL.search(fold(own.clause))) else set()
    for rival in stated:
        # "152 € de cotización" says what it is in words of its own, whatever else the clause names.
        if not label.issubset(term for each in (rival, *holders) for term in each.terms):
            continue
        # What is an aside in both is part of the item: "90 days after termination".
        both = anywhere.intersection(terms_of(" ".join(_IS_ASIDE.findall(fold(rival.clause)))))
        if kind(rival.figure) != kind(own.figure) or rival in holders:
            continue
        # Bare numbers count all sorts of things, so they are compared only within a sentence.
        if not own.figure.unit and all(rival.sentence != holder.sentence for holder in holders):
            continue
        # In "14 clinics with 6 chairs each", each number names what it counts.
        if counted(rival) and all(counted(own) == counted(each) not in ([], counted(rival)) for each in holders):
            continue
        if all(_names_rather(own, said | both if said else said, rival, holder) for holder in holders):
            return rival
    return None


def share_named(own: Item, given: Item) -> float:
    """How much of what is said of the given figure is said of this one too."""
    terms = set(given.terms)
    return len(terms.intersection(own.terms)) / len(terms) if terms else 0.0


def counted(item: Item) -> list[str]:
    """The stem of the word after a bare number."""
    following = re.search(r"¤ (\w+)", item.clause)
    return terms_of(following[1]) if following and not item.figure.unit else []


def _names_rather(own: Item, said: set[str], rival: Item, holder: Item) -> bool:
    """Only the words that tell the two items apart count."""
    of_rival = set(rival.terms) - set(holder.terms)
    of_holder = [term for term in holder.terms if term not in rival.terms]
    anywhere = set(own.terms)
    if not (of_rival and of_holder):
        # Of "the fee is 40" nothing more is said, so only a sentence that opens with the rival is about it.
        return bool(of_rival) and not holder.terms and of_rival <= said and own.terms[0] in of_rival
    rival_names, holder_names = rival.names & of_rival, holder.names.intersection(of_holder)
    if holder_names & anywhere or (rival_names and not rival_names & said):
        return False
    share = len(of_rival & said) / len(of_rival)
    if anywhere.isdisjoint(of_holder):
        return (
            share > 0.5
            or (share >= 0.4 and len(of_rival & said) > 1)
            or bool(rival_names and holder_names and share >= 0.3)
        )
    # In "Vigo billed 5 and Burela 3", the verb is said of both.
    return share == 1 and bool(holder_names or of_holder[0] not in anywhere)


def _items(text: str, words: str, start: int, end: int, alike: Sequence[Quantity]) -> Iterator[Item]:
    """Share a sentence out among its figures of one kind."""
    start, end = max(start, alike[0].start - MAX_CLAUSE_CHARS), min(end, alike[-1].end + MAX_CLAUSE_CHARS)
    sentence = one_line(text[start:end][: 4 * MAX_CLAUSE_CHARS])
    cuts = [_cut(text, one.end, following.start) for one, following in pairwise(alike)]
    lead, opening = "", start
    for figure, (cut, following) in zip(alike, [*cuts, (end, end)], strict=True):
        # A figure with no words before it, as in "from 5 to 7" or "5 in May and 7 in June", shares the last one's.
        if terms_of(before := _TURNS.split(words[opening : figure.start])[-1]):
            # What a colon introduces is said of all the items after it.
            lead = after_colon if terms_of(after_colon := before.partition(":")[2]) else before
        rest = _TURNS.split(words[figure.end : cut])[0]
        clause = "" if _IS_IN_ORDER.search(sentence) else one_line(f"{lead} ¤ {rest}")
        yield Item(figure, one_line(text[figure.start : figure.end]), clause, sentence)
        opening = following


def _cut(text: str, start: int, end: int) -> tuple[int, int]:
    """Where one figure's words end and the next one's begin. With nothing to part them, they are of both."""
    for pattern in _CUTS:
        if found := pattern.search(text, start, end):
            return found.start(), found.start()
    return end, start


@cache
def _analyser() -> Analyser:
    return Analyser(("es", "en"))
