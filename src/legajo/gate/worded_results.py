"""The results that prose works out in words: "three days at £400 come to £1,200", "from 80 to 100, up 25 %"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from legajo import lang
from legajo.gate.working import (
    Value,
    comes_to,
    derivations,
    hedge,
    implied,
    is_operand,
    periods,
    readings,
    total,
)
from legajo.lang.quantities import CURRENCIES, Quantity

_SAID = lang.patterns("results")


MAX_TERMS = 40
MAX_CHARS_TO_A_RESULT = 20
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

_ANNOUNCED = lang.patterns("slips")

MAX_OPERANDS = 5
MAX_GAP_CHARS = 160
MAX_MISS = 0.2
_FILLER = rf"(?:{_ANNOUNCED.filler}|{_SAID.of_the_same}|{_SAID.article})"
_CUE = (
    rf"(?:(?P<difference>{_ANNOUNCED.difference})|(?P<total>{_ANNOUNCED.total})"
    rf"|{_ANNOUNCED.outcome}|{_SAID.result})"
)
_ENDS_IN_CUE = re.compile(rf"\b{_CUE}(?:[ ,]+{_FILLER})*[ ,:*]*$")
_OPENS_WITH_CUE = re.compile(rf"(?: [a-z]+)?? {_ANNOUNCED.after_a_result}\b")
_SAYS_NOTHING_ELSE = re.compile(rf"(?:\W*(?:{_FILLER}|{_CUE})\b)*\W*")
_BRINGS_MORE = re.compile(rf"\b(?:{_ANNOUNCED.brings_more}|{_SAID.tax}|{_SAID.condition})\b")
_IS_PRICE_OF_ONE = re.compile(rf" *{_SAID.each}\b")
_POINTS_BACK = re.compile(rf"\W*{_ANNOUNCED.points_back}\b")
_NEXT_CLAUSE = re.compile(rf"[;.]|, {_ANNOUNCED.next_clause} ")
_ENDS_IN_AT = re.compile(rf"\b{_ANNOUNCED.at} $")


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
    """Return whether the figure was given to the writer, or follows in some other way from those around it."""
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
            announced
            and direct
            and position == 2
            and len(gap) < MAX_CHARS_TO_A_RESULT
            and not any(_if_near(figure, expected))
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


def announced(plain: str, figures: Sequence[Quantity], start: int) -> Iterator[tuple[Quantity, Value]]:
    """Each figure from `start` on that narrowly misses what the figures before it come to, with what they come to.

    `plain` is the folded sentence, after the one before it. A clause that says anything more than "that makes" may
    speak of something else, or add what has no amount, and is let be.
    """
    figures = list(filter(is_operand, figures))
    for position, figure in enumerate(figures):
        if figure.start < start or position < 2 or figure.unit == "%":
            continue
        earlier = figures[:position]
        own = [each for each in earlier if each.start >= start]
        operands = own if len(own) > 1 else earlier
        gap = plain[earlier[-1].end : figure.start]
        cue = _ENDS_IN_CUE.search(gap[-MAX_GAP_CHARS:]) or _OPENS_WITH_CUE.match(plain, figure.end)
        if not cue or len(operands) > MAX_OPERANDS or any(each.values & figure.values for each in earlier):
            continue
        if _adds_untold(plain, operands, figure) or _IS_PARTIAL.search(plain, operands[0].end, figure.end):
            continue
        missed = [each for each in _workings(plain, operands, figure, cue.lastgroup) if is_slip(figure, each)]
        # Two amounts in one sentence and a third in the next may have nothing to do with each other.
        if not (own or cue.lastgroup == "total" or _POINTS_BACK.match(plain, start)):
            missed = [each for each in missed if is_misspelt(figure, each)]
        if missed:
            yield figure, min(missed, key=lambda value: abs(value.amount - readings(figure)[0].amount))


def is_slip(figure: Quantity, right: Value) -> bool:
    """Whether it misses as a miscalculation does: by little, in one digit, or with two digits changed about."""
    amount = readings(figure)[0].amount
    if comes_to(right, figure) or not right.amount / 2 < amount < right.amount * 2:
        return False
    return is_misspelt(figure, right, least_digits=1) or abs(amount - right.amount) <= MAX_MISS * right.amount


def is_misspelt(figure: Quantity, right: Value, least_digits: int = 3) -> bool:
    """Whether it has one wrong digit, or the right ones in another order. Short numbers are so alike by chance."""
    written, expected = f"{readings(figure)[0].amount:.2f}", f"{right.amount:.2f}"
    if len(written) != len(expected) or len(expected.replace(".", "").strip("0")) < least_digits:
        return False
    differing = sum(one != other for one, other in zip(written, expected, strict=True))
    return differing == 1 or (differing > 1 and sorted(written) == sorted(expected))


def _adds_untold(plain: str, operands: Sequence[Quantity], figure: Quantity) -> bool:
    """Whether words between the last operand and the result, or after it, may bring in something with no amount."""
    gap = plain[operands[-1].end : figure.start]
    label, *clauses = re.split(r"[,;:.]", gap)
    after = _NEXT_CLAUSE.split(plain[figure.end : figure.end + MAX_GAP_CHARS])[0]
    if len(gap) > MAX_GAP_CHARS or _BRINGS_MORE.search(after):
        return True
    if operands[-1].unit != "%" and _BRINGS_MORE.search(label):
        return True
    return not all(_SAYS_NOTHING_ELSE.fullmatch(clause) for clause in clauses)


def _workings(plain: str, operands: Sequence[Quantity], figure: Quantity, cue: str | None) -> list[Value]:
    """What a reader would take the operands to come to. Nothing, if one of them has no plain part in it."""
    amounts = [each for each in operands if each.unit == figure.unit]
    rates = [readings(each)[0] for each in operands if each.unit == "%"]
    counts = [each for each in operands if each.unit not in (figure.unit, "%", *CURRENCIES)]
    if not amounts or len(rates) > 1 or any(each.spelled for each in amounts):
        return []
    values = [readings(each)[0] for each in amounts]
    prices = [each for each in amounts if counts and cue != "difference" and _is_price(plain, each, counts[-1])]
    if prices:
        if len(counts) > 1 or len(prices) > 1:
            return []
        values[amounts.index(prices[0])] = readings(prices[0])[0].times(readings(counts[0])[0], figure.unit)
    elif len({each.per for each in (*amounts, figure)}) > 1 or any(each.unit for each in counts):
        return []
    whole = total(values)
    if rates:
        part = whole.percent(rates[0])
        return [part, whole.plus(part, -1), *([] if cue == "difference" else [whole.plus(part)])]
    if cue == "difference" and any(_IS_PRICE_OF_ONE.match(plain, each.end) for each in amounts):
        return []
    if len(values) == 1:
        return [whole] if prices else []
    rest = replace(whole, amount=abs(2 * max(value.amount for value in values) - whole.amount))
    return [rest] if cue == "difference" else [whole] if cue == "total" else [whole, rest]


def _is_price(plain: str, amount: Quantity, count: Quantity) -> bool:
    if count.unit and amount.per:
        return count.unit == amount.per
    return bool(_IS_PRICE_OF_ONE.match(plain, amount.end)) or (
        0 < amount.start - count.end < 30 and bool(_ENDS_IN_AT.search(plain, count.end, amount.start))
    )
