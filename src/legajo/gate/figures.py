"""Each figure of a cited sentence is in what it cites, for the same item and in the same unit, or follows from it.

There are more ways to work a figure out than can be tried. So one that is merely not found draws a warning. An error
needs the source's own figure for the same thing, or both operands of a working that gives another result.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from heapq import nlargest

from legajo import lang
from legajo.core.text import fold, shorten
from legajo.gate import bearing
from legajo.gate.case_law import find_citations
from legajo.gate.cited import Attribution, listed
from legajo.gate.prose import Prose, Sentence
from legajo.gate.verdict import Checked, Finding, Severity
from legajo.gate.worded_results import is_misspelt, is_slip
from legajo.gate.working import (
    Item,
    belongs_to,
    comes_to,
    counted,
    derivations,
    falls_due,
    figures_in,
    hedge,
    implied,
    is_operand,
    is_round,
    items_in,
    kind,
    readings,
    repeats,
    share_named,
    terms_of,
    written_like,
)
from legajo.lang.quantities import DATE, ORDINALS, Quantity

_SAID = lang.patterns("figures")

CONTEXT_CHARS = 70
SHARED_TERMS = 2
TELLING_DIGITS = 4
MAX_RIVALS = 100
MAX_SENTENCES = 300
MAX_FIGURES_OF_A_SENTENCE = 30
NEARBY_CHARS = 400
SILENT_ROUNDING = 0.005
_IS_WORKED_OUT = re.compile(rf"\b{_SAID.worked_out}\b")
_IS_OF_A_CASE = re.compile(rf"(?<!\w){_SAID.of_a_case}(?!\w)")
_IS_A_PREMISE = re.compile(rf"(?<!\w){_SAID.as_a_premise}")
_BRINGS_MORE = re.compile(rf"\b{lang.patterns('slips').brings_more}\b")
_COMPARES = re.compile(rf"\b{_SAID.compares}\b")
_IS_A_LEVEL = re.compile(rf"\b{_SAID.a_level}")
_IS_A_DEADLINE = re.compile(rf"\b{_SAID.deadline}\b")
_IS_JUDGED = re.compile(rf"\b{_SAID.falls_foul}\b")
_COUNTS_THINGS = re.compile(r"¤ [a-z]{4}")
_ORDINALS = ORDINALS | lang.numbers("ordinals")
_HAS_PASSED = re.compile(_SAID.elapsed)
_DATES_A_NAME = re.compile(rf"\b{_SAID.year_of_a_name}")
_IS_TAXED = re.compile(rf"\b{_SAID.tax}\b")
_TAX_RATE = re.compile(rf"{_IS_TAXED.pattern}[^.]{{0,20}}%|%[^.]{{0,10}}{_IS_TAXED.pattern}")
_IS_ROW = re.compile(r"\s*(?:[-*+•|]|\d{1,3}[.)] )")


@dataclass(frozen=True)
class _Fault:
    item: Item
    severity: Severity
    message: str


def check(prose: Prose, attributed: Iterable[tuple[Sentence, Attribution]], task: str) -> Iterator[Finding | Checked]:
    """Report the figures that what they cite does not give. One that the task gave needs no source."""
    read, facts = lru_cache(None)(items_in), figures_in(task)
    lead_in: Attribution | None = None
    compared = 0
    for sentence, cited in attributed:
        written = prose.text[sentence.start : sentence.end]
        # The rows under "Prices are as follows [1]:" are held to that source, but may add figures of their own.
        inherited = lead_in if not cited.texts and _IS_ROW.match(written) else None
        lead_in = inherited or (cited if cited.marked and written.rstrip().endswith(":") else None)
        attribution, words = inherited or cited, prose.own_words(sentence)
        if not (attribution.texts and attribution.complete and figures_in(words)):
            continue
        if (compared := compared + 1) > MAX_SENTENCES:
            message = f"The figures of the first {MAX_SENTENCES} cited sentences were checked. Check the rest apart."
            yield prose.finding((sentence.start, sentence.end), "not checked", message)
            return
        # The figure may be the judgment's, or part of its citation.
        if not attribution.marked and find_citations(written):
            continue
        stated = [item for text in attribution.texts.values() for item in read(text)]
        earlier = figures_in(prose.text[max(0, sentence.start - NEARBY_CHARS) : sentence.start])
        comparison = _Comparison(words, attribution, stated, facts, earlier)
        if comparison.claimed and not inherited:
            yield Checked(sentence.start, sentence.end)
        for fault in comparison.faults(only_rivals=bool(inherited)):
            span = (sentence.start + fault.item.figure.start, sentence.start + fault.item.figure.end)
            yield prose.finding(span, fault.severity, f'"{fault.item.written}" {fault.message}')


class _Comparison:
    """One sentence's figures against those of the texts that it cites."""

    def __init__(
        self,
        words: str,
        attribution: Attribution,
        stated: Sequence[Item],
        facts: Sequence[Quantity],
        earlier: Sequence[Quantity],
    ) -> None:
        self._words, self._attribution, self._facts = words, attribution, facts
        self._earlier = [figure for figure in earlier if is_operand(figure)][-3:]
        self._items = items_in(words)[:MAX_FIGURES_OF_A_SENTENCE]
        self.claimed = [item for item in self._items if _is_figure(item)]
        self._holders = {own: self._repeated(own.figure, stated) for own in self.claimed}
        # Of a long source, only the figures whose clauses are most like the sentence are weighed any further.
        terms = set(terms_of(words))
        self._ranked = nlargest(MAX_RIVALS, stated, key=lambda given: len(terms.intersection(given.terms)))
        used = {id(given) for holders in self._holders.values() for given in holders}
        self._unused = [given for given in self._ranked if id(given) not in used]

    def faults(self, *, only_rivals: bool) -> Iterator[_Fault]:
        unknown = []
        for own in self.claimed:
            if any(repeats(own.figure, fact, hedge(self._words, own.figure)) for fact in self._facts):
                continue
            if holders := self._holders[own]:
                if (fault := self._misplaced(own, holders)) and not self._follows_from_the_case(own):
                    yield fault
            elif not self._is_restated(own):
                unknown.append(own)
        # One result may be an operand of the next, in either order.
        for own in [*unknown, *reversed(unknown[:-1])]:
            if own in unknown and (used := self._working(own, unknown)) is not None:
                unknown = [item for item in unknown if item != own and item.figure not in used]
        if only_rivals:
            unknown = [own for own in unknown if self._rival(own, 1) and len(self._items) == 1]
        miscalculated = next(filter(None, map(self._miscalculated, unknown)), None)
        yield from [miscalculated] if miscalculated else (self._missing(own, unknown) for own in unknown)

    def _repeated(self, own: Quantity, stated: Sequence[Item]) -> list[Item]:
        """Where the source gives this figure, exactly, unrounded or in another measure."""
        hedged = hedge(self._words, own)
        found = [given for given in stated if repeats(own, given.figure, hedged)]
        # Where a source writes its signs, "10 people" is not 10 %.
        if kind(own) in ("money", "%") and any(given.figure.unit == own.unit for given in stated):
            return [given for given in found if given.figure.unit or not _COUNTS_THINGS.search(given.clause)]
        return found

    def _is_restated(self, own: Item) -> bool:
        """It is the rest of a given percentage, or a date that a given term leads to."""
        figure = own.figure
        given = [*self._facts, *(item.figure for item in self._ranked)]
        if figure.unit == "%":
            rests = {100 - value for each in given if each.unit == "%" for value in each.values}
            return bool(rests & figure.values) and not self._rival(own, 1)
        if figure.unit == DATE and self._rival(own, 0.3) and not _IS_A_DEADLINE.search(fold(self._words)):
            given = [*self._facts, *(item.figure for item in self._items if item != own)]
            return any(each.unit == DATE for each in given) and self._falls_due(own)
        return self._falls_due(own)

    def _falls_due(self, own: Item) -> bool:
        nearest = (item.figure for item in (*self._items, *self._nearest(12)) if item != own)
        return falls_due(own.figure, [*self._facts, *nearest])

    def _misplaced(self, own: Item, holders: Sequence[Item]) -> _Fault | None:
        source = listed(self._attribution)
        if all(own.figure.counts_otherwise(holder.figure) for holder in holders):
            given = holders[0].figure
            in_days = given.calendar and own.figure.calendar not in ("", given.calendar)
            counted = f"in {given.calendar} days" if in_days else f"per {given.per.removesuffix('s')}"
            return _Fault(own, "error", f'is counted {counted} in {source}: "{_quoted(holders[0])}". Correct it.')
        if rival := belongs_to(own, holders, self._ranked):
            message = f'is the figure for something else in {source}. For this it gives "{rival.written}": '
            # A statute words its cases too much alike for this to be sure.
            is_sure = self._attribution.marked and not (
                self._dates_a_name(own) or _IS_A_PREMISE.search(self._around(own))
            )
            return _Fault(own, "error" if is_sure else "warning", f'{message}"{_quoted(rival)}".')
        return None

    def _follows_from_the_case(self, own: Item) -> bool:
        """Two nights at 55 are 110, though the source has a 110 of its own."""
        case = [figure for figure in (*self._facts, *(item.figure for item in self._items)) if is_operand(figure)]
        case = [figure for figure in case if kind(figure) != kind(own.figure)]
        given = [item.figure for item in self._nearest(6) if not own.figure.is_stated_by(item.figure)]
        found = derivations(own.figure, [*case, *given], most=2) if case and is_operand(own.figure) else ()
        return any(chosen[0] < len(case) <= chosen[1] for chosen in found)

    def _working(self, own: Item, unknown: Sequence[Item]) -> list[Quantity] | None:
        """The figures that this one follows from, if there are any."""
        figure = own.figure
        if not is_operand(figure) or self._in_another_unit(own):
            return None
        others = [item.figure for item in self._items if item != own and is_operand(item.figure)]
        # The sentence may bring a fact of the case, such as the years served. A rate is no such fact, and one that
        # differs from the source's counts only where it is set against it: 26 kg, over a limit of 23.
        doubtful = {item.figure: self._rival(item, 0.5) for item in unknown if item != own}
        others = [each for each in others if each not in doubtful or "%" not in (each.unit, figure.unit)]
        case = _distinct([*others, *filter(is_operand, self._facts)])[:8]
        # The more of the source's figures are tried, the fewer are combined.
        for size, most, extra in ((12, 2, self._earlier), (10, 3, []), (5, 3, self._earlier), (3, 4, [])):
            given = self._operands(own, size)
            operands = _distinct([*case, *given, *extra])
            operands += implied(self._words, figure, operands)
            for chosen in derivations(figure, operands, hedge(self._words, figure), most):
                used = [operands[n] for n in chosen]
                brought = [each for each in used if each not in given or each in case]
                needs = [
                    [rival.figure] if (rival := doubtful[each]) else list(given) for each in used if each in doubtful
                ]
                is_anchored = all(any(one.is_stated_by(each) for one in need for each in used) for need in needs)
                if is_anchored and self._is_meant(own, [given[each] for each in used if each not in brought], brought):
                    return used
        return None

    def _operands(self, own: Item, count: int) -> dict[Quantity, Item]:
        """A small bare number in a source is mostly a name. In "debtor days fell to 47" the unit is among the words."""
        found, unit = {}, own.figure.unit
        for item in self._nearest(count):
            figure = item.figure
            if is_operand(figure) and (figure.unit or max(figure.values) > 10 or not unit):
                found[replace(figure, unit=unit) if not figure.unit and _has_unit_of(item, own) else figure] = item
        return found

    def _is_meant(self, own: Item, taken: Sequence[Item], brought: Sequence[Quantity]) -> bool:
        """Whether a working is likelier meant than met by chance. `taken` are its operands from the source alone.

        A small or round number comes out of almost any others, so the sentence has to show that it is worked out.
        """
        figure, terms = own.figure, set(terms_of(self._words))
        unnamed = sum(terms.isdisjoint(item.terms) for item in taken)
        announced = bool(_IS_WORKED_OUT.search(fold(self._words)))
        together = len({(item.sentence, item.figure.unit) for item in taken}) == 1
        if len(max(figure.values).normalize().as_tuple().digits) >= TELLING_DIGITS:
            return True
        if len(taken) + len(brought) > 2:
            if is_round(figure) and (not announced or (figure.unit == "%" and unnamed)):
                return len(taken) < 2 and not self._rival(own, 0.3)
            return len(taken) < 2 or (announced and together) or (unnamed < 2 and (announced or bool(brought)))
        if brought:
            return True
        if not figure.unit and is_round(figure) and not (announced or together):
            return False
        if all(kind(item.figure) == kind(figure) for item in taken):
            return announced or not (unnamed or is_round(figure))
        if is_round(figure) and figure.unit == "%" and announced:
            return together or not unnamed
        return announced or not (is_round(figure) and self._rival(own, 0.3))

    def _miscalculated(self, own: Item) -> _Fault | None:
        """The source gives a rate, and the sentence the time to apply it to: 33 days a year, for eight years."""
        figure, case = own.figure, [*(item.figure for item in self._items if item != own), *self._facts]
        times = {each.unit for each in case} - {""}
        rate = next(
            (each for each in self._ranked if each.figure.unit == figure.unit and each.figure.per in times), None
        )
        counts = _distinct(each for each in case if rate and each.unit == rate.figure.per)
        if not rate or len(counts) > 1 or figure.per:
            return None
        right = readings(rate.figure)[0].times(readings(counts[0])[0])
        is_near = right.amount / 2 < readings(figure)[0].amount < right.amount * 2
        if not is_near or any(comes_to(right, each) for each in case) or self._is_the_writers(own):
            return None
        working = f"{max(counts[0].values):f} {counts[0].unit} come to {written_like(right.amount, self._words)}"
        message = f'does not follow from {listed(self._attribution)}: at "{rate.written}" each, {working}.'
        return _Fault(own, "error", f"{message} Correct it, or show how it is worked out.")

    def _nearest(self, count: int) -> list[Item]:
        """The stated figures whose clauses are most like the sentence, in their own order."""
        figures = [item for item in self._ranked if item.figure.unit or not item.figure.spelled]
        return sorted(figures[:count], key=lambda item: item.figure.start)

    def _in_another_unit(self, own: Item) -> Item | None:
        alike = (given for given in self._unused if own.figure.unit and kind(given.figure) == kind(own.figure))
        return next((given for given in alike if given.figure.values & own.figure.values), None)

    def _alike(self, own: Item) -> list[Item]:
        """The stated figures that this one may have been written for."""
        return [
            given
            for given in self._unused
            if own.figure.unit
            and (kind(given.figure) == kind(own.figure) or (_is_count(given) and _has_unit_of(given, own)))
        ]

    def _rival(self, own: Item, share: float) -> Item | None:
        """The figure of the same kind that the source gives for the same item."""
        best = max(self._alike(own), key=lambda given: share_named(own, given), default=None)
        return best if best and share_named(own, best) >= share else None

    def _missing(self, own: Item, unknown: Sequence[Item]) -> _Fault:
        figure, around = own.figure, _context(own)
        shared = {given: len(around & _context(given)) for given in self._alike(own)}
        if not self._attribution.marked:
            shared = {given: count for given, count in shared.items() if given.figure.unit in ("", figure.unit)}
        best = max(shared, key=lambda given: (shared[given], given.figure.unit == figure.unit), default=None)
        rival = best if best and shared[best] >= SHARED_TERMS else None
        if self._attribution.marked:
            rival = self._in_another_unit(own) or self._displaced(own, unknown)
            is_sure = bool(rival or self._misses_a_working(own)) and not self._is_the_writers(own)
        else:
            # A sentence that applies an article often has figures of its own: only a contradiction is sure.
            is_alone = sum(kind(item.figure) == kind(figure) for item in self.claimed) == 1
            is_sure = bool(rival or (best and is_alone and kind(figure) in ("time", "%")))
            is_sure = is_sure and figure.unit != DATE and not any(self._is_of_a_case(each, unknown) for each in unknown)
        message = f"is not in {listed(self._attribution)}"
        message += f', which says "{rival.written}".' if rival and is_sure else ", and does not follow from it."
        advice = "Correct it, show how it is worked out, or state it apart from the citation."
        return _Fault(own, "error" if is_sure else "warning", f"{message} {advice}")

    def _displaced(self, own: Item, unknown: Sequence[Item]) -> Item | None:
        """The source's figure for the same thing, where the sentence gives its own as a plain fact."""
        figure, words = own.figure, self._around(own)
        if self._is_said_before(own) or self._dates_a_name(own) or _IS_A_PREMISE.search(words):
            return None
        # "Eight panels give 3.6 kW" works something out from a figure of the case.
        brought = [item for item in self._items if item != own and not (self._holders.get(item) or _is_ordinal(item))]
        if any(item in unknown or (is_operand(item.figure) and kind(item.figure) != kind(figure)) for item in brought):
            return None
        terms = set(terms_of(self._words, generic=True)) - set(terms_of(own.written))
        alike = [given for given in self._unused if _is_comparable(own, given)]
        shared = {given: len(terms.intersection(terms_of(given.clause, generic=True))) for given in alike}
        rival = max(alike, key=lambda given: (share_named(own, given), shared[given]), default=None)
        if not rival or self._is_set_against(own, rival) or self._may_come_of(own, rival):
            return None
        if share_named(own, rival) >= 0.5 or shared[rival] >= SHARED_TERMS:
            return rival
        # With less in common, or in another language, it must be the only one that could be meant.
        if _is_worked_out(words, rival):
            return None
        if share_named(own, rival) and sum(map(bool, shared.values())) == 1:
            return rival
        # A source often gives a term with no figure, as in "quarterly".
        may_be_worded = kind(figure) == "time" and implied(" ".join(self._attribution.texts.values()), figure, [])
        if len(alike) == 1 and figure.unit == rival.figure.unit != "" and not may_be_worded:
            return rival
        amounts = [given for given in alike if is_operand(given.figure)]
        return next((given for given in amounts if is_misspelt(figure, readings(given.figure)[0])), None)

    def _is_set_against(self, own: Item, rival: Item) -> bool:
        """The sentence compares its figure with something, or finds it wanting, where the source only states one."""
        rest, theirs = self._around(own).partition("¤")[2], fold(rival.sentence)
        return any(sign.search(rest) and not sign.search(theirs) for sign in (_COMPARES, _IS_JUDGED))

    def _may_come_of(self, own: Item, rival: Item) -> bool:
        """Whether it may be worked out from its rival: an end from a start, a multiple, or a sum with another."""
        if _is_worked_out(fold(own.clause), rival):
            return True
        if own.figure.unit == DATE:
            has_term = any(kind(given.figure) == "time" and given.sentence == rival.sentence for given in self._ranked)
            return has_term and bool(_IS_A_DEADLINE.search(fold(own.clause)))
        if own.figure.unit == "%":
            return any(100 - value in rival.figure.values for value in own.figure.values)
        if kind(own.figure) not in ("money", ""):
            return False
        amount, given = readings(own.figure)[0].amount, readings(rival.figure)[0].amount
        times = round(max(amount, given) / min(amount, given), 6) if amount and given else 0.5
        if own.figure.unit and times.is_integer() and not _is_off_by_zeros(own.figure, rival.figure):
            return True
        others = [each.figure for each in self._nearest(12) if each != rival and each.figure.unit == own.figure.unit]
        results = [abs(given + sign * readings(each)[0].amount) for each in others for sign in (1, -1)]
        return any(abs(result - amount) <= SILENT_ROUNDING * amount for result in results)

    def _misses_a_working(self, own: Item) -> bool:
        """The sentence names both operands, as a count and a priced item or as a thing that changed, and errs."""
        figure = own.figure
        named = [given for given in self._nearest(6) if not set(given.terms).isdisjoint(terms_of(self._words))]
        if figure.unit == "%":
            amounts = [given for given in named if kind(given.figure) == "money"]
            is_one_change = len(amounts) == 2 and amounts[0].sentence == amounts[1].sentence
            return is_one_change and len(self._items) == 1 and bool(bearing.direction(own.clause))
        items = [item for item in self._items if item != own and is_operand(item.figure)]
        others = [item.figure for item in items if item.figure.unit != figure.unit]
        if kind(figure) != "money" or len(others) != 1 or kind(others[0]) in ("money", "%"):
            return False
        prices = [item for item in items if item.figure.unit == figure.unit]
        prices = prices or [given for given in named if given.figure.unit == figure.unit]
        if len(prices) != 1 or _BRINGS_MORE.search(fold(self._words).partition(own.written.lower())[2]):
            return False
        return is_slip(figure, readings(prices[0].figure)[0].times(readings(others[0])[0]))

    def _is_the_writers(self, own: Item) -> bool:
        """It is the time that has passed in the case, or adds a tax whose rate everyone but the source knows."""
        figure, words = own.figure, self._around(own)
        if kind(figure) == "time":
            return bool(_HAS_PASSED.search(words))
        if (
            kind(figure) != "money"
            or not _IS_TAXED.search(words)
            or _TAX_RATE.search(fold(" ".join(self._attribution.texts.values())))
        ):
            return False
        nets = [item.figure for item in (*self._items, *self._nearest(3)) if item.figure.unit == figure.unit]
        rates = [100 * readings(figure)[0].amount / readings(net)[0].amount - 100 for net in nets if max(net.values)]
        return any(3 < rate < 28 and abs(rate - round(rate)) < 0.02 for rate in rates)

    def _is_said_before(self, own: Item) -> bool:
        return any(own.figure.unit == each.unit and own.figure.is_stated_by(each) for each in self._earlier)

    def _dates_a_name(self, own: Item) -> bool:
        """In "the 2019 trade fair" the year tells which fair is meant, and is not what the sentence claims."""
        return kind(own.figure) == "year" and bool(_DATES_A_NAME.search(self._around(own)))

    def _around(self, own: Item) -> str:
        """The sentence, folded, with `¤` in the figure's place."""
        return fold(f"{self._words[: own.figure.start]}¤{self._words[own.figure.end :]}")

    def _is_of_a_case(self, own: Item, unknown: Sequence[Item]) -> bool:
        """The sentence tells what happened, or measures it against the article, and does not state the rule."""
        words = self._around(own)
        has_amounts = any(kind(item.figure) == "money" for item in unknown if item != own)
        return has_amounts or bool(_IS_OF_A_CASE.search(words) or _IS_JUDGED.search(words))


def _is_figure(item: Item) -> bool:
    """A count such as "dos requisitos" is the writer's own, and "un día" is seldom a count at all."""
    figure = item.figure
    if not figure.spelled:
        return True
    # With no unit after it, "once" is likely English.
    if item.written.lower() == "once" or _is_ordinal(item):
        return False
    return max(figure.values) > 10 or (bool(figure.unit) and (figure.unit != "days" or 1 not in figure.values))


def _is_ordinal(item: Item) -> bool:
    first = re.split(r"\W", fold(item.written))[0]
    return first in _ORDINALS or f"{first}o" in _ORDINALS  # "primer" is "primero"


def _is_worked_out(words: str, rival: Item) -> bool:
    """Whether the words speak of a working, and the source's do not. In "it fell to 2 %" the figure is only a level."""

    def is_working(text: str) -> bool:
        return bool(_IS_WORKED_OUT.search(text)) and not (bearing.direction(text) and _IS_A_LEVEL.search(text))

    return is_working(words) and not is_working(re.sub(r"[$€£]?\d", "¤", fold(rival.sentence)))


def _is_comparable(own: Item, given: Item) -> bool:
    """Whether one could be written for the other: they measure alike, and are not worlds apart."""
    ours, theirs = own.figure, given.figure
    if kind(ours) == "year" and theirs.unit == DATE:
        return any(day[0] for day in theirs.days)
    if kind(ours) != kind(theirs):
        return not theirs.unit and max(theirs.values) > 10 and _has_unit_of(given, own)
    if ours.unit == DATE or kind(ours) == "year":
        return True
    if not ours.unit:
        return counted(own) == counted(given) != [] or share_named(own, given) >= 0.5
    # An amount in another currency may have been changed, and a rate may be an average.
    if (kind(ours) == "money" and ours.unit != theirs.unit) or (ours.per and ours.per != theirs.per):
        return False
    is_near = max(theirs.values) / 10 <= max(ours.values) <= max(theirs.values) * 10
    return ours.unit != theirs.unit or is_near or _is_off_by_zeros(ours, theirs)


def _is_off_by_zeros(one: Quantity, other: Quantity) -> bool:
    return len({max(each.values).normalize().as_tuple().digits for each in (one, other)}) == 1


def _is_count(item: Item) -> bool:
    return not kind(item.figure) and item.figure.spelled and _is_figure(item)


def _has_unit_of(given: Item, own: Item) -> bool:
    """As in "horas extraordinarias… ochenta al año"."""
    return bool(own.figure.unit) and any(term in given.terms for term in terms_of(own.written)[-1:] if term.isalpha())


def _distinct(figures: Iterable[Quantity]) -> list[Quantity]:
    """The same figure in the task and in the sentence is one operand."""
    first: dict[object, Quantity] = {}
    for figure in figures:
        first.setdefault((figure.unit, figure.values), figure)
    return list(first.values())


def _context(item: Item) -> set[str]:
    before, _, after = item.sentence.partition(item.written)
    return set(terms_of(f"{before[-CONTEXT_CHARS:]} {after[:CONTEXT_CHARS]}", generic=True))


def _quoted(item: Item) -> str:
    start = max(0, item.sentence.find(item.written) - 120)
    return shorten(item.sentence[start:], 240).rstrip(".;")
