"""The sums, products and percentages that an output states, in signs or in words.

The sums, products and percentages that an output states are right. It needs no source and no model.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, pairwise, product

from legajo import lang
from legajo.core.text import Folded, one_line, shorten
from legajo.gate import totals
from legajo.gate.prose import Prose, Sentence
from legajo.gate.verdict import Checked, Finding
from legajo.gate.working import (
    Value,
    comes_to,
    derivations,
    figures_in,
    hedge,
    implied,
    is_operand,
    periods,
    readings,
    total,
    written_like,
)
from legajo.lang.quantities import CURRENCIES, DATE, Quantity

_SAID = lang.patterns("results")

MAX_TERMS = 40
MAX_GAP_CHARS = 20
MAX_GIVEN = 20
_SOME = rf"(?:{_SAID.article} )?"
PERCENT_OF = re.compile(rf" *{_SAID.of} +{_SOME}")
_TIMES = re.compile(rf"[a-z -]{{0,40}},? (?:{_SAID.at}|[x×@]) +")
_LEADS_TO_RESULT = re.compile(
    rf"(?:\b{_SAID.result}\b[a-z ,]{{0,32}}|\b{_SAID.total}(?:,? {_SAID.of_the_same})*|[=→])[ :*]*$"
)
_OPENS_WITH_TOTAL = re.compile(rf"\b(?:{_SAID.total}|{_SAID.result})\b")
_IS_RESULT = re.compile(rf"[a-z /]{{0,30}}(?:\b{_SAID.verb_to_be}(?: de)? +|[(:] *)")
_IN_ALL_AFTER = re.compile(rf" *{_SAID.in_all}\b")
_EACH_AFTER = re.compile(rf" *{_SAID.each}\b")
_ADDS_UNTOLD = re.compile(rf"[a-z ,]{{0,20}} {_SAID.and_more} (?!{_SOME}(?:{_SAID.total}|{_SAID.result})\b)[a-z]")
_WITH_MORE = re.compile(rf" {_SAID.along_with} [a-z]")
_HAS_OPERATION = re.compile(rf"\b{_SAID.operation}\b")
_ENDS_IN_PAYMENT = re.compile(rf"(?:\b{_SAID.payment}(?: de)?|^[a-z ]{{0,20}}:) $")
_IS_CONDITIONAL = re.compile(rf"\b{_SAID.condition}\b")
_IS_PARTIAL = re.compile(rf"\b{_SAID.partial}")
_CHANGE_BEFORE = re.compile(rf"(?:\b{_SAID.change}\w* (?:(?:{_SAID.of}|by|en) )?{_SOME}|\([+−-]?)$")
_CHANGE_AFTER = re.compile(rf" (?:de )?{_SAID.change}")
_PLAN_AFTER = re.compile(rf"[a-z ]{{0,25}}\b{_SAID.against_a_plan}")
_IS_BASE = re.compile(rf"\b{_SAID.since} {_SOME}$")
_OPENS_RANGE = re.compile(rf"\b{_SAID.range_from} {_SOME}$")
_CLOSES_RANGE = re.compile(rf"[^,;]{{0,40}} {_SAID.range_to} {_SOME}")
_PART_OF = re.compile(rf"(?: [a-z]+)? {_SAID.out_of} {_SOME}")
_GIVES_SHARE = re.compile(rf"[a-z ]{{0,40}}(?:\(|[,:] {_SOME}(?:(?:[a-z]+ )?{_SAID.rate}[a-z ,]{{0,22}})?)")
_ON_SALES = re.compile(rf"[a-z ]{{0,20}} {_SAID.on_sales} {_SOME}")
_GIVES_MARGIN = re.compile(rf"[a-z ,:]{{0,30}}\b{_SAID.margin}(?: {_SAID.verb_to_be})?(?: {_SAID.of})? {_SOME}")
_PAID_IN = re.compile(rf"[a-z ]{{0,40}} {_SAID.paid_in} ")
_INSTALMENTS_OF = re.compile(rf"(?: [a-z]+){{0,2}} {_SAID.instalments}(?: [a-z]+){{0,2}} {_SAID.of} ")
_COSTS_MORE = re.compile(rf"\b{_SAID.otherwise}\b")
_ENDS_IN_TOTAL = re.compile(rf"\b(?:{_SAID.result}|{_SAID.article}) {_SOME}{_SAID.total} {_SAID.of} $")
_TAXED = re.compile(rf"\b{_SAID.tax}\b")
_TAX_IS = re.compile(rf" *(?:de )?(?:{_SAID.tax} *)(?:\(|{_SAID.of} )")

Results = Iterator[tuple[Quantity, Value]]

MAX_SENTENCES = 2000

MAX_DOUBTS = 50
NEARBY_CHARS = 600
_SIGNS = {"+": "+", "-": "-", "−": "-", "×": "*", "x": "*", "*": "*", "·": "*", "/": "/", "÷": "/", "=": "=", "≈": "="}
# The slash of "€/día" and the hyphen of "part-time" are no operators.
_SYMBOL = re.compile(
    r"[+−×÷=≈()·]|(?<![a-z])x(?![a-z])|(?<!\*)(?<!\s(?=\*\S))\*(?!\*)|/(?! ?[a-z])|(?<![a-z])-(?![a-z])"
)
_POWER = re.compile(r"[×x] ?10[−^⁻-]\d|\d ?\^")
_LABEL = re.compile(r"(?:[ /.*_'-]{0,6}[a-zñ²]{1,20}){0,6}[ *_.]{0,6}")


def stated(plain: str, figures: Sequence[Quantity], before: Sequence[Quantity]) -> Results:
    """Each figure that a folded sentence gives as a result, with what a reader would expect in its place."""
    figures = list(filter(is_operand, figures))
    if "|" in plain or ("=" in plain and re.search(r"[+−×÷*]| [x/-] ", plain)) or len(figures) > MAX_TERMS:
        return
    yield from (*_changes(plain, figures), *_shares(plain, figures))
    if not _IS_PARTIAL.search(plain):
        yield from (*_totals(plain, figures, before), *_breakdown(plain, figures), *_yearly(plain, figures))
        yield from _instalments(plain, figures)


def is_explained(
    plain: str,
    figure: Quantity,
    expected: Value,
    own: Sequence[Quantity],
    before: Sequence[Quantity],
    given: Sequence[Quantity],
) -> bool:
    """The figure was given to the writer, or follows in some other way from the figures around it."""
    if any(figure.unit == each.unit and figure.is_stated_by(each) for each in given):
        return True
    if figure.unit == "%":
        return False
    # The writer need not repeat what the task or a source gave, such as the price that a share is taken of.
    told = [each for each in given if is_operand(each) and each.unit in (figure.unit, "%")][:MAX_GIVEN]
    if any(comes_to(result, figure) for each in told for result in _with(expected, each, own)):
        return True
    others = [each for each in own if each is not figure and is_operand(each)]
    # "The three invoices" counts the amounts, and multiplies none.
    amounts = sum(each.unit == figure.unit for each in others)
    others = [each for each in others if each.unit or amounts < 3 or amounts not in each.values]
    nearby = [each for each in before if is_operand(each)][-4:]
    unstated = list(dict.fromkeys([*periods(figure, others), *implied(plain, figure, others)]))
    hedged = hedge(plain, figure)
    tries = [(others, 4), ([*others, *unstated], 4 if unstated else 0), ([*others, *nearby], 3 if nearby else 0)]
    return any(any(derivations(figure, operands, hedged, most)) for operands, most in tries)


def _with(expected: Value, told: Quantity, own: Sequence[Quantity]) -> list[Value]:
    """What the sentence comes to if it also uses one figure that it does not show."""
    if any(told.unit == each.unit and told.values & each.values for each in own):
        return []
    value = readings(told)[0]
    if told.unit == "%":
        return [expected.plus(expected.percent(value), sign) for sign in (1, -1)]
    shares = [value.percent(readings(each)[0]) for each in own if each.unit == "%"]
    rests = [value.plus(each, -1) for each in (expected, *shares)]
    return [expected.plus(value), *shares, *rests]


def _totals(plain: str, figures: Sequence[Quantity], before: Sequence[Quantity]) -> Results:
    """Amounts that the sentence gives as the result of the figures before them."""
    for position, figure in enumerate(figures[1:], 1):
        earlier = list(figures[:position])
        gap = plain[earlier[-1].end : figure.start]
        in_all = _IN_ALL_AFTER.match(plain, figure.end)
        is_net = _ENDS_IN_PAYMENT.search(gap) and _HAS_OPERATION.search(plain, 0, earlier[-1].end + 15)
        announced = in_all or is_net or _LEADS_TO_RESULT.search(gap)
        if figure.unit not in CURRENCIES:
            is_total = in_all or _ENDS_IN_TOTAL.search(gap)
            if is_total and position > 1 and all(each.unit == figure.unit for each in earlier):
                yield from _if_near(figure, [total(readings(each)[0] for each in earlier)])
            continue
        # "The price is 2,000. With 21 % VAT, the total is 2,420."
        if position == 1 and earlier[0].unit == "%":
            earlier[:0] = amounts if len(amounts := [each for each in before if each.unit == figure.unit]) == 1 else []
        # Interest compounds, and what is added with no amount cannot be added up.
        has_interest = {"%"} < {each.unit for each in earlier if each.unit in ("%", "months", "years")}
        untold = _ADDS_UNTOLD.match(gap) or _WITH_MORE.match(plain, figure.end)
        if len(earlier) < 2 or has_interest or (untold and not _TAXED.search(plain, earlier[-1].end, figure.end + 20)):
            continue
        direct = _pair(plain, *earlier[-2:])
        if announced:
            expected = _expected(plain, earlier, figure)
        elif earlier[-2].unit == figure.unit and earlier[-1].unit == "%" and _TAX_IS.fullmatch(gap):
            expected = [readings(earlier[-2])[0].percent(readings(earlier[-1])[0])]
        else:
            expected = [*direct, *_each(plain, earlier, figure)] if _IS_RESULT.fullmatch(gap) else []
        # A tax whose rate is not given cannot be worked out.
        if _TAXED.search(plain, 0, figure.end + 20) and all(each.unit != "%" for each in figures):
            expected = [each for each in expected if not 1.03 * each.amount < _amount(figure) < 1.28 * each.amount]
        elif (
            announced and direct and position == 2 and len(gap) < MAX_GAP_CHARS and not any(_if_near(figure, expected))
        ):
            yield figure, direct[0]
        yield from _if_near(figure, expected)


def _if_near(figure: Quantity, expected: Sequence[Value]) -> Results:
    """A figure far from the result is about something else, unless it is off by a zero."""
    amount = _amount(figure)
    near = [
        value
        for value in expected
        if value.amount / 2 < amount < value.amount * 2 or round(amount, 2) in (value.amount * 10, value.amount / 10)
    ]
    if near:
        yield figure, min(near, key=lambda value: abs(value.amount - amount))


def _amount(figure: Quantity) -> float:
    return readings(figure)[0].amount


def _pair(plain: str, one: Quantity, other: Quantity) -> list[Value]:
    """The result of "3 días a 1.100 €" or "15 % de 2.000 €"."""
    if other.unit not in CURRENCIES or one.unit in CURRENCIES:
        return []
    first, price = readings(one)[0], readings(other)[0]
    if one.unit == "%":
        return [price.percent(first)] if PERCENT_OF.fullmatch(plain, one.end, other.start) else []
    return [price.times(first, price.unit)] if _TIMES.fullmatch(plain, one.end, other.start) else []


def _each(plain: str, earlier: Sequence[Quantity], figure: Quantity) -> list[Value]:
    """The result of "2.000 € entre cuatro son 500 € cada uno"."""
    amounts, counts = ([each for each in earlier if each.unit == unit] for unit in (figure.unit, ""))
    if len(amounts) == len(counts) == 1 and _EACH_AFTER.match(plain, figure.end):
        return [readings(amounts[0])[0].over(readings(counts[0])[0], figure.unit)]
    return []


def _expected(plain: str, earlier: Sequence[Quantity], figure: Quantity) -> list[Value]:
    """What a reader would take the earlier figures to come to."""
    amounts, rates, worked = [], [], False
    for previous, each in zip([None, *earlier], earlier, strict=False):
        if each.unit == "%":
            rates.append(readings(each)[0])
        elif each.unit == figure.unit:
            multiplied = _pair(plain, previous, each) if previous and previous.unit != "%" else []
            amounts.append(multiplied[0] if multiplied else readings(each)[0])
            worked = worked or bool(multiplied)
    values = [total(amounts)]
    if len(amounts) == 1 and not worked and not rates:
        rate = next(each for each in earlier if each.unit == figure.unit)
        is_price = bool(_EACH_AFTER.match(plain, rate.end))
        counts = [each for each in earlier if (each.unit == rate.per if each.unit else is_price)]
        return [*(values[0].times(readings(count)[0], figure.unit) for count in counts), *_each(plain, earlier, figure)]
    if len(amounts) == 2:
        values.append(Value(abs(amounts[0].amount - amounts[1].amount), unit=figure.unit))
    for share in rates[:3]:
        values = [new for v in values for new in (v.percent(share), *(v.plus(v.percent(share), s) for s in (1, -1)))]
    return values


def _breakdown(plain: str, figures: Sequence[Quantity]) -> Results:
    """A total, and then its parts after a colon or in brackets."""
    if len(figures) < 3 or any(each.unit != figures[0].unit or each.per != figures[0].per for each in figures):
        return
    whole, *parts = figures
    opens = re.fullmatch(r"[a-z ]{0,20}[:(][a-z ]{0,30}", plain[whole.end : parts[0].start])
    # The list may end with something that has no amount.
    goes_on = re.search(rf"\b{_SAID.and_more}\b", plain[parts[-1].end :])
    if whole.unit in CURRENCIES and opens and _OPENS_WITH_TOTAL.search(plain, 0, whole.start) and not goes_on:
        yield from _if_near(whole, [total(readings(part)[0] for part in parts)])


def _yearly(plain: str, figures: Sequence[Quantity]) -> Results:
    """A monthly amount, restated for a year. Paying by the year may be cheaper, and a salary may have 14 payments."""
    if len(figures) == 2 and [each.per for each in figures] == ["months", "years"]:
        monthly, yearly = figures
        is_restated = _LEADS_TO_RESULT.search(plain, monthly.end, yearly.start) and yearly.start - monthly.end < 35
        if (
            monthly.unit == yearly.unit
            and is_restated
            and not _IS_CONDITIONAL.search(plain)
            and _amount(yearly) != 14 * _amount(monthly)
        ):
            yield from _if_near(yearly, [readings(monthly)[0].times(Value(12), yearly.unit)])


def _instalments(plain: str, figures: Sequence[Quantity]) -> Results:
    """An amount that is paid "in four instalments of" another. Those offered in its place may carry a charge."""
    if len(figures) != 3 or _COSTS_MORE.search(plain) or _TAXED.search(plain):
        return
    whole, count, part = figures
    is_split = _PAID_IN.fullmatch(plain, whole.end, count.start) and _INSTALMENTS_OF.fullmatch(
        plain, count.end, part.start
    )
    if is_split and whole.unit == part.unit and not count.unit and _amount(count):
        yield from _if_near(part, [readings(whole)[0].over(readings(count)[0], part.unit)])


def _changes(plain: str, figures: Sequence[Quantity]) -> Results:
    """A percentage given as the change between the sentence's two other figures."""
    rates = [each for each in figures if each.unit == "%"]
    amounts = [each for each in figures if each.unit in CURRENCIES] or [each for each in figures if not each.unit]
    if len(rates) != 1 or len(amounts) != 2 or _PLAN_AFTER.match(plain, rates[0].end):
        return
    (rate,), (first, second) = rates, amounts
    change = _CHANGE_BEFORE.search(plain, 0, rate.start) or _CHANGE_AFTER.match(plain, rate.end)
    if not change or (change[0] == "(" and rate.start < second.end):
        return
    # In "sales went from 5 to 6, and costs rose 3 %" the change is of something else.
    if re.search(rf"\b{_SAID.and_more} |;|while|mientras", plain[second.end : rate.start]):
        return
    is_range = _OPENS_RANGE.search(plain, 0, first.start) and _CLOSES_RANGE.fullmatch(plain, first.end, second.start)
    old, new = (readings(each)[0] for each in ((first, second) if is_range else (second, first)))
    if (is_range or _IS_BASE.search(plain, 0, second.start)) and old.unit == new.unit and old.amount:
        yield rate, new.plus(old, -1).as_share_of(old)


def _shares(plain: str, figures: Sequence[Quantity]) -> Results:
    """ "45 of the 60 tickets (75 %)". The percentage may be of the rest."""
    for part, whole, rate in zip(figures, figures[1:], figures[2:], strict=False):
        if rate.unit != "%" or part.unit != whole.unit or part.unit == "%" or not 0 < _amount(part) < _amount(whole):
            continue
        links = [(_PART_OF, _GIVES_SHARE), (_ON_SALES, _GIVES_MARGIN)]
        before, after = plain[part.end : whole.start], plain[whole.end : rate.start]
        if any(of.fullmatch(before) and gives.fullmatch(after) for of, gives in links):
            share = readings(part)[0].as_share_of(readings(whole)[0])
            if not (_CHANGE_AFTER.match(plain, rate.end) or comes_to(Value(100 - share.amount), rate)):
                yield rate, share


Token = Quantity | str


@dataclass(frozen=True)
class _Result:
    figure: Quantity
    right: Value
    """What it should be, which it may well be."""
    start: int
    """Where its working begins."""


def check(prose: Prose, task: str, sources: Mapping[int, str] | None) -> Iterator[Finding | Checked]:
    """An equation or a table stands alone. A total in prose may also rest on the task and the sources."""
    in_tables = list(totals.check(prose))
    yield from in_tables
    reported = {each.end for each in in_tables if isinstance(each, Finding)}
    given = cache(lambda: [each for text in (task, *(sources or {}).values()) for each in figures_in(text)])
    doubts = 0
    pairs = pairwise([None, *prose.sentences])
    numeric = ((last, each) for last, each in pairs if each and re.search(r"\d", prose.text[each.start : each.end]))
    for previous, sentence in islice(numeric, MAX_SENTENCES):
        words = prose.own_words(sentence)
        figures = figures_in(words)
        if not figures or _POWER.search(words):
            continue
        plain = _same_length_fold(words)
        before = figures_in(prose.text[max(0, sentence.start - NEARBY_CHARS) : sentence.start])
        in_words = [_Result(figure, right, 0) for figure, right in stated(plain, figures, before)]
        equations = list(_equations(plain, figures))
        if not (in_words or equations):
            in_words = list(_slips(prose, previous, plain, figures))
        for result in (*equations, *in_words):
            figure = result.figure
            start, end = sentence.start + figure.start, sentence.start + figure.end
            if comes_to(result.right, figure, hedge(plain, figure)):
                yield Checked(start, end)
                continue
            if result in in_words:
                doubts += 1
                if doubts > MAX_DOUBTS or is_explained(plain, figure, result.right, figures, before, given()):
                    continue
            if end not in reported:
                reported.add(end)
                working = shorten(one_line(words[result.start :].replace("**", "")), 160).rstrip(".")
                right = written_like(abs(result.right.amount), words) + " %" * (figure.unit == "%")
                message = f'"{prose.output[start:end]}" is wrong in "{working}": the figures give {right}.'
                yield Checked(start, end)
                yield prose.finding((start, end), "error", f"{message} Correct it, or show what else it includes.")


def _slips(prose: Prose, previous: Sentence | None, plain: str, figures: Sequence[Quantity]) -> Iterator[_Result]:
    """The operands may be in the sentence before, unless it ends its line or there are more of them further back."""
    if "|" in plain or "=" in plain or len(figures) > MAX_TERMS:
        return
    lead = ""
    if previous and previous.end - previous.start < NEARBY_CHARS:
        further = figures_in(prose.text[max(0, previous.start - NEARBY_CHARS) : previous.start])
        has_more = any(each.unit == figures[-1].unit and is_operand(each) for each in further)
        lead = "" if has_more or "\n" in prose.own_words(previous) else prose.own_words(previous)
    moved = {replace(each, start=len(lead) + each.start, end=len(lead) + each.end): each for each in figures}
    for figure, right in totals.announced(_same_length_fold(lead) + plain, [*figures_in(lead), *moved], len(lead)):
        yield _Result(moved[figure], right, 0)


def _same_length_fold(words: str) -> str:
    """Folded, but with its asterisks, which may multiply, and with every character in its place."""
    folded = Folded(re.sub("[\u0300-\u036f\u00ad\u200b]", " ", words)).text
    return "".join("*" if written == "*" else plain for written, plain in zip(words, folded, strict=True))


def _equations(plain: str, figures: Sequence[Quantity]) -> Iterator[_Result]:
    """`a + b = c`, `c = a * b` and `c (a * b)`."""
    for run in _runs(plain, figures):
        sides: list[list[Token]] = [[]]
        for token in run:
            if token == "=":
                sides.append([])
            else:
                sides[-1].append(token)
        pairs = list(pairwise(map(_balanced, sides)))
        if len(sides) == 1 and run[1:2] == ["("] and "*" in run and ")" in run:
            pairs = [(run[:1], run[2 : run.index(")")])]
        for number, (left, right) in enumerate(pairs):
            # In a running calculation, "2 x 3 = 6 + 1 = 7", a result goes on as the next operand.
            if len(left) > 1 and right:
                working, result = left, right[0]
                if len(right) > 1 and right[1] != "(" and _agree(left, right):
                    continue
            elif len(left) == 1 and number == len(pairs) - 1 == 0:
                working, result = right, left[0]
            else:
                continue
            if isinstance(result, Quantity) and (worked := _worked_out(plain, working, result)):
                yield worked


def _runs(plain: str, figures: Sequence[Quantity]) -> Iterator[list[Token]]:
    """Figures that signs join. A few words may label each one: "3 días x 1.100 € al día"."""
    run: list[Token] = []
    position = 0
    for figure in filter(lambda each: each.unit != DATE and (each.unit or not each.spelled), figures):
        gap, after_percent = plain[position : figure.start], bool(run) and _unit(run[-1]) == "%"
        # A remark in brackets labels a figure: "4.800 € (diseño) + 2.200 €".
        gap = re.sub(r"\([a-z ]{2,30}\)", " ", gap)
        signs = [_SIGNS.get(sign, sign) for sign in _SYMBOL.findall(gap)]
        if after_percent and not signs and PERCENT_OF.fullmatch(gap):
            signs = ["*"]
        if run and signs and all(_LABEL.fullmatch(label) for label in _SYMBOL.split(gap)):
            run += signs
        else:
            yield [*run, *[")"] * (")" in signs)]
            # After a sign that joins it to something unread, the run is only part of a working.
            hanging = re.search(r"(?:[+−×÷/]|\w +[x*-]|(?<!\S)[−-]) *\(?$", gap) or "^" in gap
            run = [*["?"] * bool(hanging), *["("] * gap.rstrip().endswith("(")]
        run.append(figure)
        position = figure.end
    rest = plain[position : position + 40]
    goes_on = re.match(r"[a-z ]{0,15}(?:[+×÷^]|[x*/-] )", rest) and "=" not in run[-2:]
    yield [*run, *["?"] * bool(goes_on), *[")"] * (")" in rest)]


def _unit(token: Token) -> str:
    return token.unit if isinstance(token, Quantity) else ""


def _balanced(side: list[Token]) -> list[Token]:
    """One side of an equation, without the brackets of the sentence around it."""
    opened: list[int] = []
    for position, token in enumerate(side):
        if token == "(":
            opened.append(position)
        elif token == ")":
            if not opened:
                return side[:position]
            opened.pop()
    return side[opened[-1] + 1 :] if opened else side


def _agree(left: list[Token], right: list[Token]) -> bool:
    pairs = product(_results(left), _results(right))
    return any(abs(a.amount - b.amount) <= a.error + b.error + 1e-3 * abs(a.amount) for a, b in pairs)


def _worked_out(plain: str, working: list[Token], result: Quantity) -> _Result | None:
    terms = [token for token in working if isinstance(token, Quantity)]
    values = _results(working) if len(terms) > 1 else []
    measures = {each.unit for each in (*terms, result)} - {"", "%"}
    signs = {token for token in working if isinstance(token, str)} - {"(", ")"}
    # Sums of hours and minutes need a conversion, and a bare "10-12", "24/7" or "2x1" is no working.
    converts = len(measures) > 1 and (signs <= {"+", "-"} or result.unit not in {each.unit for each in terms})
    is_tight = len(terms) == 2 and terms[1].start - terms[0].end == 1 and (signs <= {"-", "/"} or result.unit == "%")
    if (
        not values
        or converts
        or is_tight
        or (signs == {"-"} and values[0].amount < 0 and "-" not in _before(plain, result))
    ):
        return None
    hedged = hedge(plain, result)
    candidates = [*values, *(value.times(Value(100)) for value in values if result.unit == "%")]
    if any(each.unit in ("months", "minutes") for each in terms):
        candidates += [value.over(Value(parts)) for value in values for parts in (12, 60) if _is_prorated(terms, parts)]
    likeliest = candidates[len(values) if result.unit == "%" else 0]
    right = next((value for value in candidates if comes_to(value, result, hedged)), likeliest)
    return _Result(result, right, min(terms[0].start, result.start))


def _before(plain: str, figure: Quantity) -> str:
    return plain[max(0, figure.start - 2) : figure.start].replace("−", "-")


def _is_prorated(terms: Sequence[Quantity], parts: int) -> bool:
    """A yearly rate over some months, or an hourly one over some minutes."""
    rate, unit = ("years", "months") if parts == 12 else ("hours", "minutes")
    return any(each.per == rate for each in terms) and any(each.unit == unit for each in terms)


def _results(working: list[Token]) -> list[Value]:
    """What the working comes to under each reading of its figures; nothing if it is not well formed."""
    if len(working) > 2 * MAX_TERMS:
        return []
    options: list[Sequence[Value | str]] = [readings(t) if isinstance(t, Quantity) else [t] for t in working]
    values = []
    for choice in (*islice(product(*options), 32), [each[-1] for each in options]):
        tokens = list(reversed(choice))
        try:
            value = _sum(tokens)
        except ValueError:
            return []
        if tokens or value.amount != value.amount:
            return []
        values.append(value)
    return values


def _sum(tokens: list[Value | str]) -> Value:
    """Consumes tokens from the end. "100 + 21 %" adds a share of the 100, as on a calculator."""
    value = _product(tokens)
    while tokens and tokens[-1] in ("+", "-"):
        sign = 1 if tokens.pop() == "+" else -1
        term = _product(tokens)
        if term.unit == "%" and value.unit != "%":
            term = term.times(value)
        value = Value(value.amount + sign * term.amount, value.error + term.error, value.unit)
    return value


def _product(tokens: list[Value | str]) -> Value:
    value = _factor(tokens)
    while tokens and tokens[-1] in ("*", "/"):
        value = value.times(_factor(tokens)) if tokens.pop() == "*" else value.over(_factor(tokens))
    return value


def _factor(tokens: list[Value | str]) -> Value:
    token = tokens.pop() if tokens else ""
    if isinstance(token, Value):
        return Value(token.amount / 100, 0, "%") if token.unit == "%" else token
    if token == "(":
        value = _sum(tokens)
        if tokens and tokens.pop() == ")":
            return value
    raise ValueError("not a working")
