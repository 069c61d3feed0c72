"""The totals, taxes and products in the lists and tables of an output."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from legajo import lang
from legajo.core.text import fold, one_line
from legajo.gate.prose import Prose
from legajo.gate.verdict import Checked, Finding
from legajo.gate.working import (
    Value,
    comes_to,
    derivations,
    figures_in,
    hedge,
    is_operand,
    periods,
    readings,
    total,
    written_like,
)
from legajo.lang.quantities import CURRENCIES, Quantity

_SAID = lang.patterns("totals")

MAX_ROWS = 500
MAX_TOTALS = 12
MAX_SIGNED_ROWS = 2000
_IS_TOTAL = re.compile(rf"\W*{_SAID.total}\b")
_IS_DEDUCTED = re.compile(rf"\b{_SAID.deducted}")
_IS_APART = re.compile(rf"\b{_SAID.apart}")
_IS_TAX, _IS_COUNT, _IS_PRICE, _IS_AMOUNT, _IS_NOT_SUMMED = (
    re.compile(rf"\b{words}\b") for words in (_SAID.tax, _SAID.count, _SAID.price, _SAID.amount, _SAID.not_summed)
)
_IS_WIDER, _IS_UP_TO = (re.compile(rf"\b{words}\b") for words in (_SAID.wider, _SAID.up_to))
_RULE = re.compile(r"[ \t|:=_-]*")
_PART_OF_A_LINE = re.compile(r"(?:[^.;]|\.(?=\d))+")
_LABELLED = re.compile(r"[^:]{1,40}: \W{0,3}\d")
_MINUS = re.compile(r"[-−–(][€$£]?$|^\s*[-−–] $")


@dataclass(frozen=True)
class _Cell:
    text: str
    start: int
    figures: list[Quantity]
    """With their places in the output."""

    @property
    def figure(self) -> Quantity | None:
        return self.figures[0] if len(self.figures) == 1 else None


@dataclass(frozen=True)
class _Entry:
    """One row of one column."""

    label: str
    figure: Quantity
    negative: bool
    others: list[Quantity]
    """The figures in its label."""

    @property
    def is_total(self) -> bool:
        return bool(_IS_TOTAL.match(self.label))

    @property
    def value(self) -> Value:
        return readings(self.figure)[0]


def check(prose: Prose) -> Iterator[Finding | Checked]:
    for is_table, lines in _blocks(prose.text):
        if 2 < len(lines) <= MAX_ROWS:
            for figure, right, what in _table(prose.text, lines) if is_table else _list(prose.text, lines):
                yield Checked(lines[0].start(), figure.end)
                if comes_to(right, figure, hedge(prose.text, figure)):
                    continue
                written = prose.output[figure.start : figure.end]
                amount = written_like(abs(right.amount), prose.text[lines[0].start() : lines[-1].end()])
                message = f'"{written}" is wrong: {what} {amount}. Correct it, or show what else it includes.'
                yield prose.finding((figure.start, figure.end), "error", message)


_Results = Iterator[tuple[Quantity, Value, str]]


def _blocks(text: str) -> Iterator[tuple[bool, list[re.Match[str]]]]:
    """Each table, and each run of short lines that have a digit."""
    kind, lines = "", list[re.Match[str]]()
    for line in _lines(text):
        if _RULE.fullmatch(line[0].rstrip()):
            continue
        own = "table" if "|" in line[0] else "list" if len(line[0]) < 160 and re.search(r"\d", line[0]) else ""
        if own != kind or (own == "table" and text.count("\n\n", lines[-1].end(), line.start())):
            yield kind == "table", lines
            kind, lines = own, []
        if own:
            lines.append(line)
    yield kind == "table", lines


def _lines(text: str) -> Iterator[re.Match[str]]:
    """A list may be written along one line: "Base: 100 €. IVA: 21 €. Total: 121 €"."""
    for line in re.finditer(r"[^\n]+", text):
        parts = [] if "|" in line[0] else list(_PART_OF_A_LINE.finditer(text, *line.span()))
        yield from parts if sum(bool(_LABELLED.match(part[0])) for part in parts) > 2 else [line]


def _cell(text: str, start: int) -> _Cell:
    found = [each for each in figures_in(text) if is_operand(each) and (each.unit or not each.spelled)]
    return _Cell(text, start, [replace(each, start=start + each.start, end=start + each.end) for each in found])


def _table(text: str, lines: Sequence[re.Match[str]]) -> _Results:
    rows = [_cells(line) for line in lines]
    header, body = [fold(cell.text) for cell in rows[0]], [row for row in rows[1:] if len(row) == len(rows[0])]
    yield from _products(header, body)
    if len(body) < len(rows) - 1:
        return
    for column, name in enumerate(header[1:], 1):
        if _IS_NOT_SUMMED.search(name) or "%" in name:
            continue
        entries = []
        for row in body:
            cell, labels = row[column], [each for each in row[:column] if re.search(r"[^\W\d]{3}|%", each.text)]
            if figure := cell.figure:
                label = one_line(fold(" ".join(each.text for each in labels)))
                negative = bool(_MINUS.search(cell.text[: figure.start - cell.start].replace("*", "")))
                entries.append(_Entry(label, figure, negative, [f for each in labels for f in each.figures]))
            elif cell.figures:
                break  # A range or a working: what follows cannot be added up.
        if entries and any(entry.figure.unit != "%" for entry in entries):
            yield from _column(text, entries, is_table=True)


def _cells(line: re.Match[str]) -> list[_Cell]:
    start = line.start() + (opening.end() if (opening := re.match(r"\s*\|", line[0])) else 0)
    cells = []
    for text in line[0][start - line.start() :].rstrip().removesuffix("|").split("|"):
        cells.append(_cell(text, start))
        start += len(text) + 1
    return cells


def _products(header: Sequence[str], body: Sequence[Sequence[_Cell]]) -> _Results:
    """In a table with a quantity, a price and an amount, each row multiplies."""
    amounts = [n for n, name in enumerate(header) if _IS_AMOUNT.search(name)]
    prices = [n for n, name in enumerate(header) if _IS_PRICE.search(name) and n not in amounts[-1:]]
    counts = [n for n, name in enumerate(header) if _IS_COUNT.search(name) and n not in amounts + prices]
    if not (amounts and len(prices) == 1 and counts) or _IS_TAX.search(header[amounts[-1]]):
        return
    for row in body:
        count, price, amount = (row[n].figure for n in (counts[0], prices[0], amounts[-1]))
        if not (count and price and amount) or price.unit == "%" or _IS_TOTAL.match(fold(row[0].text)):
            continue
        if _IS_UP_TO.search(fold(row[counts[0]].text)):
            continue
        results = [one.times(other) for one, other in product(readings(count), readings(price))]
        operands = [each for cell in row for each in cell.figures if each is not amount]
        operands += [each for name in header for each in figures_in(name) if is_operand(each)]
        results += [result.times(Value(12)) for result in results]  # a monthly price and a yearly amount
        plain = [replace(each, unit="") if each.unit != "%" else each for each in operands]
        explained = any(len(used) > 2 for used in derivations(replace(amount, unit=""), plain))
        if 0 not in amount.values and not explained and not any(comes_to(result, amount) for result in results):
            working = " × ".join(one_line(row[n].text) for n in (counts[0], prices[0]))
            yield amount, results[0], f"{working} is"


def _list(text: str, lines: Sequence[re.Match[str]]) -> _Results:
    """Lines such as "- Diseño: 4.800 €". The amount of each is its last, outside brackets."""
    entries: list[_Entry] = []
    for line in lines:
        cell = _cell(re.sub(r"^\s*(?:[-*+•]|\d+[.)]) ", lambda bullet: " " * len(bullet[0]), line[0]), line.start())
        money = [each for each in cell.figures if each.unit in CURRENCIES]
        outside = [m for m in money if text.count("(", line.start(), m.start) == text.count(")", line.start(), m.start)]
        if len(outside) > 1 and not re.search(r"[=:→]", text[outside[-2].end : outside[-1].start]):
            return
        if outside or money:
            figure = (outside or money)[-1]
            before = cell.text[: figure.start - cell.start].replace("*", "")
            label = one_line(fold(f"{before} {text[figure.end : line.end()]}"))
            entries.append(_Entry(label, figure, bool(_MINUS.search(before)), [f for f in cell.figures if f != figure]))
    operands = [each for line in lines for each in _cell(line[0], line.start()).figures]
    for figure, right, what in _column(text, entries, is_table=False):
        others = [each for each in operands if each.start < figure.start][-MAX_TOTALS:]
        # "Precio: 40 €", "Unidades: 3" and "Total: 120 €" are no sum.
        multiplies = any(each.unit not in CURRENCIES or each.per for each in others)
        if comes_to(right, figure) or not (
            multiplies and any(derivations(figure, [*others, *periods(figure, others)]))
        ):
            yield figure, right, what


def _column(text: str, entries: Sequence[_Entry], *, is_table: bool) -> _Results:
    worked = (n for n, entry in enumerate(entries) if entry.is_total or any(f.unit == "%" for f in entry.others))
    for position in islice(worked, MAX_TOTALS):
        entry = entries[position]
        above, figure = entries[:position], entry.figure
        units = {each.figure.unit for each in (*above, entry)} - {"", "%"}
        if not above or len(units) > 1 or figure.unit == "%":
            continue
        rates = [readings(each)[0] for each in entry.others if each.unit == "%"]
        if entry.is_total:
            if len(above) > 1 and (right := _right_total(entry, above, rates, hedge(text, figure), is_table=is_table)):
                yield figure, right, "the amounts above it come to"
        elif len(rates) == 1 and (
            _IS_TAX.match(entry.label.lstrip("* ")) or _IS_DEDUCTED.match(entry.label.lstrip("* "))
        ):
            bases = [*_sums(above, anywhere=False), *_sums(above, anywhere=True), *(each.value for each in above)]
            parts = [base.percent(rates[0]) for base in bases]
            results = [*parts, *(base.plus(base.percent(rates[0]), sign) for base in bases for sign in (1, -1))]
            results += [base.plus(base.over(Value(1 + rates[0].amount / 100)), -1) for base in bases]
            if len(entry.others) == 1 and not any(comes_to(result, figure) for result in results):
                yield figure, parts[0], f"{rates[0].amount:g} % of the amount above it is"


def _right_total(
    entry: _Entry, above: Sequence[_Entry], rates: Sequence[Value], hedged: str, *, is_table: bool
) -> Value | None:
    """What the rows above come to, read so as to give the total if they can be. None if that cannot be told."""
    sums = _sums(above, anywhere=not is_table)
    results = [*sums, *(each.plus(each.percent(rate), sign) for each in sums for rate in rates for sign in (1, -1))]
    results += [each.times(Value(12)) for each in sums]  # monthly amounts, and the total of a year
    if above[-1].is_total:  # Another way to total the same rows may leave some out.
        results += [above[-1].value.plus(each.value, -1) for each in above[:-1]]
    results.append(total(readings(each.figure)[-1] for each in above))
    if right := next((result for result in results if comes_to(result, entry.figure, hedged)), None):
        return right
    amount, expected = entry.value.amount, abs(sums[0].amount)
    untold_tax = _IS_TAX.search(entry.label) and not rates and not any(_IS_TAX.search(each.label) for each in above)
    if untold_tax and 1.03 * expected < amount < 1.28 * expected:
        return None
    # Rounded rows may miss their total by one. A total far from the sum is of something else.
    is_near = expected / 2 < amount < expected * 2 or amount == expected * 10
    if abs(amount - expected) <= 1 < expected / 500 or not is_near or _IS_WIDER.search(entry.label):
        return None
    is_average = amount <= max(each.value.amount for each in above) < expected
    return None if is_average else min(results[: len(sums) * 3 if rates else 1], key=lambda v: abs(v.amount - amount))


def _sums(above: Sequence[_Entry], *, anywhere: bool) -> list[Value]:
    """What the rows may come to, likeliest first: since the last subtotal with it or without, or all of them."""
    marks = [n for n, entry in enumerate(above) if entry.is_total]
    runs = [above]
    if marks:
        rest = above[marks[-1] + 1 :]
        subtotals = [above[n] for n in marks]
        runs = [above[marks[-1] :], rest, [*subtotals, *rest], [entry for entry in above if not entry.is_total]]
        runs += [[entry for entry in above[n + 1 :] if not entry.is_total] + [above[n]] for n in marks[-6:-1]]
        if rest and not any(_IS_TAX.search(e.label) or _IS_DEDUCTED.search(e.label) or e.negative for e in rest):
            runs[:2] = runs[1::-1] if len(rest) > 1 else runs[:2]
    if anywhere:
        runs += [above[n:] for n in range(1, min(len(above) - 1, 4))]
    tries = min(64, 1 + MAX_SIGNED_ROWS // (len(above) * len(runs)))
    return [_run(run, signs) for run in runs if run for signs in islice(product(*map(_signs, run)), tries)]


def _signs(entry: _Entry) -> tuple[int, ...]:
    if entry.is_total:
        return (-1,) if entry.negative else (1,)
    if entry.negative or _IS_DEDUCTED.search(entry.label):
        return (-1, 1, 0)
    return (1, 0) if _IS_APART.search(entry.label) or entry.figure.unit == "%" else (1,)


def _run(entries: Sequence[_Entry], signs: Sequence[int]) -> Value:
    result = Value(0)
    for entry, sign in zip(entries, signs, strict=True):
        result = result.plus(result.percent(entry.value) if entry.figure.unit == "%" else entry.value, sign)
    return result
