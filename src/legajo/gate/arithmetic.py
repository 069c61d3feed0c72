"""The check that the sums, products and percentages of an output are right. It needs no source and no model.

Equations are read here. `totals` reads lists and tables, and `worded_results` reads prose.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, pairwise, product

from legajo.core.text import Folded, one_line, shorten
from legajo.gate import totals
from legajo.gate.prose import Prose, Sentence
from legajo.gate.verdict import Checked, Finding
from legajo.gate.worded_results import MAX_TERMS, PERCENT_OF, announced, is_explained, stated
from legajo.gate.working import (
    Value,
    comes_to,
    figures_in,
    hedge,
    is_operand,
    readings,
    written_like,
)
from legajo.lang.quantities import DATE, Quantity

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


Token = Quantity | str


@dataclass(frozen=True)
class _Result:
    figure: Quantity
    right: Value
    """What it should be, which it may well be."""
    start: int
    """Where its working begins."""


def check(prose: Prose, task: str, sources: Mapping[int, str] | None) -> Iterator[Finding | Checked]:
    """Report each wrong result.

    An equation or a table stands alone. A total in prose may also rest on the task and the sources.
    """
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
    for figure, right in announced(_same_length_fold(lead) + plain, [*figures_in(lead), *moved], len(lead)):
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
