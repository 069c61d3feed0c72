"""Drafting house rules from the words of a rule, and from the outputs that it corrected. It needs no database."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from legajo import lang
from legajo.core.text import fold
from legajo.gate.breaches import (
    MOST_WORDS_APART,
    Draft,
    Span,
    currency_named,
    kinds_of_figure,
    lists_called,
    measure,
    same_figure,
)
from legajo.lang.quantities import CURRENCIES, Quantity, quantities
from legajo.learning.wording import wording
from legajo.memory.lessons import HouseRule

WORDS_OF_A_PAGE = 500
_MOST_WORDS_OF_A_TERM = 4
_MOST_NAMES = 4
_WORD = re.compile(r"[^\W\d_]{3,}")
_QUOTED = re.compile(r"""["“«]([^"”»]{1,200})["”»]|(?<!\w)['‘]([^'’]{1,200})['’](?!\w)""")
_NAME = re.compile(r"(?<![\w'’])[A-ZÀ-Þ][\w-]+(?: [A-ZÀ-Þ][\w-]+)*")
_BREAK = re.compile(r"[.,;:()]")
Bound = Literal["at most", "at least", "exactly"]


@dataclass(frozen=True)
class Corrected:
    """A rule, with what it was said about."""

    text: str
    outputs: Sequence[Draft] = ()
    """Those that it corrected."""
    replaced: Sequence[str] = ()
    """The words of the rules that it seems to replace."""
    client_words: frozenset[str] = frozenset()
    """The folded words of the clients' own names."""
    is_a_clients: bool = False
    is_a_change: bool = False
    """It says that something has changed, or surely replaces a rule."""


@dataclass(frozen=True)
class Candidate:
    rule: HouseRule
    stands_alone: bool = False
    """The rule's words say it outright, so it is worth proposing even if no past output breaks it."""
    outdated: Quantity | None = None
    """The figure that was right before."""
    one_kind_of_work: bool = False
    """It would be wrong for a whole department, as requiring "plus VAT" of every email would."""
    needs_an_example: bool = False
    """It is only a guess, until an approved output shows that this is how right work is written."""
    topic: Sequence[str] = ()
    """Words that may say which cases it is for, as in "display stock has six months' warranty"."""
    needs_its_topic: bool = False
    """It is not proposed unless the corrected work has one of those words."""


def candidates(said: Corrected) -> Iterator[Candidate]:
    """Yield the house rules that the words may mean, likeliest first. Past outputs decide between them."""
    rule = Draft(said.text)
    if form := _form(rule):
        yield Candidate(
            HouseRule(**form), stands_alone=True, one_kind_of_work=not form.keys() & {"no_emoji", "must_not_contain"}
        )
    elif limit := _limit(rule, said.outputs):
        yield from _on_a_figure(said, rule, *limit)
    yield from _on_wording(said, rule)
    yield from _forbidding(said, rule)
    yield from _requiring(said, rule)


def _content_words(draft: Draft, span: Span | None = None) -> list[Span]:
    """Return the words that carry meaning, without those that only make a rule of it."""
    taken = [(each.start, each.end) for each in draft.figures]
    for name in (
        "standing",
        "change",
        "universal",
        "negation",
        "ceiling",
        "floor",
        "more",
        "less",
        "stop",
        "include",
        "condition",
    ):
        taken += [match.span() for match in lang.pattern(name).finditer(draft.text, *(span or (0,)))]
    words = (match.span() for match in _WORD.finditer(draft.text, *(span or (0,))))
    return [word for word in words if not any(start <= word[0] < end for start, end in taken)]


def _topic(said: Corrected, rule: Draft, span: Span) -> list[str]:
    """Return the words of a part of the rule, without the names of figures, of kinds of work and of clients."""
    lists = [*lists_called("share of "), *lists_called("period of "), *lists_called("work of "), "say"]
    named = [span for name in lists for words in lang.words(name) for span in rule.find(words)]
    words = [word for word in _content_words(rule, span) if not any(start <= word[0] < end for start, end in named)]
    idle = said.client_words | lang.stop_words(lang.language_of(rule.original, []))
    return [rule.written(word) for word in words if rule.text[slice(*word)] not in idle]


def kind_of_work(rule: Draft, tasks: Sequence[Draft]) -> list[str]:
    """Return the names of the kind of work, such as invoices, that a rule names or that its tasks all asked for."""
    kinds = [lang.words(name) for name in lists_called("work of ")]
    for texts in ([rule], tasks):
        if named := [words for words in kinds if texts and all(any(map(text.find, words)) for text in texts)]:
            return sorted(frozenset[str]().union(*named))
    return []


def _form(rule: Draft) -> dict[str, Any]:
    """Return the conditions on length and layout that the rule states."""
    form: dict[str, Any] = {}
    for name, condition in (("table", {"no_tables": True}), ("emoji", {"no_emoji": True})):
        form |= condition if _is_denied_in(rule, name) else {}
    if _is_denied_in(rule, "exclamation"):
        form["must_not_contain"] = ["!"]
    for name, field, size in (
        ("words", "words", 1),
        ("characters", "characters", 1),
        ("pages", "words", WORDS_OF_A_PAGE),
    ):
        for unit in lang.pattern(name).finditer(rule.text):
            counts = [each for each in quantities(rule.original) if each.values and 0 <= unit.start() - each.end <= 1]
            bound = _bound(rule, counts[0]) if counts else None
            if bound in ("at most", "exactly"):
                form[f"max_{field}"] = max(int(measure(counts[0])[1] * size), 1)
            elif bound and name == "words":
                form["min_words"] = max(int(measure(counts[0])[1]), 1)
    return form


def _is_denied_in(rule: Draft, name: str) -> bool:
    return any(_is_denied(rule, match.start()) for match in lang.pattern(name).finditer(rule.text))


def _is_denied(rule: Draft, position: int) -> bool:
    """In "don't forget X" and "never without X", X is wanted."""
    before = rule.lead_up(position)
    denials = len(lang.pattern("negation").findall(before))
    if lang.has("omission", before) or (denials > 1 and lang.has("without", before)):
        return False
    return bool(denials) or lang.has("removal", before)


def _bound(rule: Draft, figure: Quantity) -> Bound | None:
    """Return how the rule limits a figure. None if the figure is turned down, or is only a condition."""
    before, clause = rule.lead_up(figure.start), rule.text[slice(*rule.clause(figure.start))]
    before, clause = (lang.pattern("change").sub(" ", text) for text in (before, clause))  # "no longer" is no limit
    refused, near = lang.has("refusal", before), " ".join(before.split()[-4:])
    if lang.has("condition", before):
        return None
    if lang.has("more", near) or (refused and lang.has("more", clause)):
        return "at most" if refused else None
    if lang.has("less", near):
        return "at least" if refused else "at most"
    if lang.has("floor", clause):
        return "at least"
    if lang.has("ceiling", clause):
        return "at most"
    return None if refused else "exactly"


def _limit(rule: Draft, outputs: Sequence[Draft]) -> tuple[Quantity, Bound] | None:
    """Return the figure that the rule sets. One that the corrected output had is more likely the wrong one."""
    limits = [(each, bound) for each in rule.figures if (bound := _bound(rule, each))]
    written = [figure for output in outputs for figure in output.figures]
    new = [each for each in limits if not any(same_figure(each[0], figure) for figure in written)]
    return next(iter(sorted(new or limits, key=lambda each: not each[0].unit)), None)


def _on_a_figure(said: Corrected, rule: Draft, limit: Quantity, bound: Bound) -> Iterator[Candidate]:
    written = rule.written((limit.start, limit.end))
    bounds: dict[str, Any] = {
        "at_most": None if bound == "at least" else written,
        "at_least": None if bound == "at most" else written,
    }
    usual = _usual_name(rule, limit) or _implied_name(said, rule, limit)
    # One value for everyone is seldom meant: other goods have other warranties, and other debtors other terms.
    is_for_some = bound == "exactly" and not said.is_a_clients and not said.is_a_change
    topic = _topic(said, rule, rule.clause(limit.start)) if is_for_some else []
    own = [
        rule.written(word)
        for word in sorted(_content_words(rule), key=lambda word: rule.apart(word, limit))
        if rule.text[slice(*word)] not in said.client_words
    ]
    wrong = _wrong_figure(said, limit, bound, [*usual, *own])
    outdated = wrong[1] if wrong else None
    if bound == "exactly" and limit.unit in CURRENCIES and not wrong and lang.has("omission", rule.text):
        charged = HouseRule(must_contain=[written])
        yield Candidate(charged, topic=_topic(said, rule, rule.clause(limit.start)), needs_its_topic=True)
    # A price is multiplied and added up, so its name is often beside other amounts. The old price is a surer sign.
    if limit.unit not in CURRENCIES or bound != "exactly" or usual:
        if names := usual or (_usual_name(*wrong) if wrong else []):
            # "Seven days after the due date" has a payment's name beside it, and is no term of payment.
            guessed = bound == "exactly" and not wrong
            yield Candidate(
                HouseRule(figure=names, **bounds),
                stands_alone=bool(usual),
                outdated=outdated,
                needs_an_example=guessed and (not said.outputs or bool(topic)),
                topic=topic if said.outputs else (),
                needs_its_topic=bool(topic) and not usual,
            )
        if wrong and (bound != "exactly" or measure(limit)[0] in ("%", "days")):
            output, figure = wrong
            beside = [name for name in own if figure in output.named([name], limit)]
            nearest = sorted(_content_words(output, output.clause(figure.start)), key=lambda w: output.apart(w, figure))
            # A word that only happened to be beside the figure is too weak a name for all of a department's work.
            borrowed = [output.written(word) for word in nearest[:1] if said.is_a_clients and not _usual_name(*wrong)]
            if names := beside[:_MOST_NAMES] or borrowed:
                yield Candidate(
                    HouseRule(figure=names, **bounds),
                    outdated=outdated,
                    one_kind_of_work=not beside,
                    needs_an_example=is_for_some,
                )
        elif bound != "exactly" and own and measure(limit)[0] in ("%", "minutes", *CURRENCIES):
            # "Under £450 we charge for freight" is a threshold, and "£450 at most" a limit.
            is_a_limit = lang.has("ceiling", rule.text) or lang.has("floor", rule.text)
            yield Candidate(HouseRule(figure=own[:1], **bounds), stands_alone=is_a_limit or not said.outputs)
    if wrong and bound == "exactly" and measure(limit)[0] in ("%", "days", *CURRENCIES):
        is_a_price = limit.unit in CURRENCIES
        is_common = not is_a_price or len(measure(wrong[1])[1].normalize().as_tuple().digits) == 1
        old = wrong[0].written((wrong[1].start, wrong[1].end))
        yield Candidate(
            HouseRule(must_not_contain=[old]),
            outdated=outdated,
            one_kind_of_work=is_common,
            topic=() if is_a_price else _topic(said, rule, rule.clause(limit.start)),
            needs_its_topic=not (is_a_price or said.is_a_clients or (said.is_a_change and limit.unit == "%")),
        )
    elif bound == "exactly" and limit.unit in CURRENCIES:
        yield from _on_an_old_price(said, rule, limit)


def _on_an_old_price(said: Corrected, rule: Draft, price: Quantity) -> Iterator[Candidate]:
    """A price that the corrected output did not state wrongly was worked into a total."""
    topic = _topic(said, rule, rule.clause(price.start))
    for older in map(Draft, said.replaced if said.is_a_change else ()):
        for figure in older.asserted:
            if _may_be_the_old_price(figure, price) and not any(same_figure(figure, each) for each in rule.asserted):
                old = HouseRule(must_not_contain=[older.written((figure.start, figure.end))])
                yield Candidate(old, stands_alone=True, outdated=figure, topic=topic, needs_its_topic=True)


def _may_be_the_old_price(figure: Quantity, price: Quantity) -> bool:
    value = measure(price)[1]
    return figure.unit == price.unit and value / 2 <= measure(figure)[1] <= value * 2


def _implied_name(said: Corrected, rule: Draft, limit: Quantity) -> list[str]:
    """Return the name that the figure had in the rule that this one changes. How long a quote lasts is its validity."""
    for older in map(Draft, said.replaced if said.is_a_change and limit.unit not in CURRENCIES else ()):
        for figure in older.asserted:
            if measure(figure)[0] == measure(limit)[0] and (name := _usual_name(older, figure)):
                return name
    is_of_a_quote = lang.has("price", rule.text) or any(map(rule.find, lang.words("work of quoting")))
    if measure(limit)[0] == "days" and lang.has("duration", rule.text) and is_of_a_quote:
        return lang.languages()[lang.language_of(rule.original, [])].words.get("period of validity", [])[:1]
    return []


def _usual_name(draft: Draft, figure: Quantity) -> list[str]:
    """Return the nearest of the names, such as "discount", whose synonyms are known."""
    found = [match for kind in kinds_of_figure(figure) for match in lang.pattern(kind).finditer(draft.text)]
    near = [match.span() for match in found if draft.apart(match.span(), figure) <= MOST_WORDS_APART]
    # In "the price holds for a month, with a year's warranty", the warranty is the year's.
    rivals = [each for each in draft.asserted if measure(each)[0] == measure(figure)[0]]
    near = [span for span in near if all(draft.apart(span, figure) <= draft.apart(span, each) for each in rivals)]
    return [draft.written(min(near, key=lambda span: draft.apart(span, figure)))] if near else []


def _wrong_figure(said: Corrected, limit: Quantity, bound: Bound, names: list[str]) -> tuple[Draft, Quantity] | None:
    """Return the figure that was corrected: one that an older rule gave, or that goes by the rule's words."""
    unit, value = measure(limit)
    older = [figure for text in said.replaced for figure in Draft(text).figures]
    for output in reversed(said.outputs):
        alike = [(each, measure(each)[1]) for each in output.asserted if measure(each)[0] == unit]
        off = [
            each for each, own in alike if (own > value and bound != "at least") or (own < value and bound != "at most")
        ]
        replaced = [each for each in off if any(same_figure(each, figure) for figure in older)]
        named = [each for name in names for each in output.named([name], limit) if each in off]
        if unit in CURRENCIES and bound == "exactly":
            named = [each for each in named if _may_be_the_old_price(each, limit)]
            replaced = [each for each in replaced if _may_be_the_old_price(each, limit)]
        alone = [each for each in off if len(alike) == 1 and each.unit == limit.unit and unit not in ("", *CURRENCIES)]
        if found := replaced or named or ([] if _usual_name(Draft(said.text), limit) else alone):
            return output, found[0]
    return None


def _on_wording(said: Corrected, rule: Draft) -> Iterator[Candidate]:
    """A client's language, and saying that prices are before tax, which has a few usual wordings."""
    spoken = [
        (match.span(), name.removeprefix("written in "))
        for name in lists_called("written in ")
        for match in lang.pattern(name).finditer(rule.text)
    ]
    kind = kind_of_work(rule, [])
    for (start, end), code in sorted(spoken)[:1] if said.is_a_clients else ():
        # "In English law" names no language, and "in English and Welsh" names two.
        following = _BREAK.split(rule.text[end:])[0].split()[:1]
        stands_apart = all(lang.has("where", word) or lang.has("standing", word) for word in following)
        if stands_apart and not _is_denied(rule, start) and not lang.has("condition", rule.text[:start]):
            yield Candidate(HouseRule(language=code, asked_for=kind), stands_alone=True)
    if (net := lang.pattern("before tax").search(rule.text)) and not _QUOTED.search(rule.original):
        before = rule.lead_up(net.start())
        is_asked = lang.has("include", before) or lang.has("price", rule.text)
        if is_asked and not _is_denied(rule, net.start()):
            priced = kind or sorted(lang.words("work of quoting") | lang.words("price"))
            stated = HouseRule(must_contain=[rule.written(net.span())], when=list(CURRENCIES), asked_for=priced)
            yield Candidate(stated, stands_alone=True)


def _forbidding(said: Corrected, rule: Draft) -> Iterator[Candidate]:
    """What the rule says not to write, and the names that it has done away with."""

    def was_written(phrase: str) -> bool:
        return any(output.find(phrase) for output in said.outputs)

    quoted = [(phrase, _is_denied(rule, start)) for phrase, start in _quotations(rule)]
    if banned := [phrase for phrase, denied in quoted if denied or was_written(phrase)]:
        yield Candidate(HouseRule(must_not_contain=banned), stands_alone=True)
    for verb in lang.pattern("say").finditer(rule.text) if not quoted else ():
        if _is_denied(rule, verb.start()) and (listed := _listed(rule, verb.end())):
            # "A first reminder never mentions interest" leaves the second one free to.
            topic = _topic(said, rule, (rule.clause(verb.start())[0], verb.start()))
            yield Candidate(
                HouseRule(must_not_contain=listed),
                stands_alone=not said.outputs and len(listed) > 1,
                topic=topic,
                needs_its_topic=bool(topic) and not said.is_a_clients,
            )
    for denial in (*lang.pattern("negation").finditer(rule.text), *lang.pattern("removal").finditer(rule.text)):
        # "No jargon" and "without jargon" forbid it, but "that is not jargon" does not.
        bans = not rule.lead_up(denial.start()).strip() or lang.has("without", denial[0])
        listed = (
            _listed(rule, denial.end())
            if bans and denial[0] not in lang.words("listing") and _is_denied(rule, denial.end())
            else []
        )
        # Right work that is "without VAT" says so.
        is_a_figure = any(lang.has(kind, term) for kind in lists_called("share of ") for term in listed)
        if any(map(was_written, listed)) and not quoted and not is_a_figure:
            yield Candidate(HouseRule(must_not_contain=listed), one_kind_of_work=True)
    for text in said.replaced:
        gone = [name for name, _ in _names(Draft(text), said) if not rule.find(name) and was_written(name)]
        if gone and _names(rule, said) and lang.has("change", said.text):
            yield Candidate(HouseRule(must_not_contain=gone))


def _requiring(said: Corrected, rule: Draft) -> Iterator[Candidate]:
    """Only what has one spelling can be required: a quotation, a currency, a name or a code."""

    def was_missing(phrase: str, start: int) -> bool:
        return not _is_denied(rule, start) and not any(output.find(phrase) for output in said.outputs)

    def is_asked_for(start: int) -> bool:
        """A quotation that opens a remark is what the remark is about: «"Soon" is no date»."""
        return bool(rule.text[rule.clause(start)[0] : start].strip()) or lang.has("include", rule.text)

    if quoted := [phrase for phrase, start in _quotations(rule) if was_missing(phrase, start) and is_asked_for(start)]:
        either = lang.has("either", _QUOTED.sub(" ", rule.original))
        required = [" | ".join(quoted)] if either else quoted
        yield Candidate(HouseRule(must_contain=required), stands_alone=True, one_kind_of_work=True)
    for word in () if rule.figures else _WORD.finditer(rule.text):
        if (currency := currency_named(word[0])) and was_missing(word[0], word.start()):
            others = [each for each in CURRENCIES if each != currency]
            yield Candidate(HouseRule(must_contain=[rule.written(word.span())], when=others), stands_alone=True)
    asked = [(name, start) for name, start in _names(rule, said) if lang.has("include", rule.lead_up(start))]
    if (names := [name for name, start in asked if was_missing(name, start)]) and not quoted:
        # "For payers abroad, give the SWIFT code" asks nothing of the others.
        topic = [] if said.is_a_clients else _topic(said, rule, (rule.clause(asked[0][1])[0], asked[0][1]))
        yield Candidate(
            HouseRule(must_contain=names),
            one_kind_of_work=True,
            needs_an_example=True,
            topic=topic,
            needs_its_topic=bool(topic),
        )


def _quotations(rule: Draft) -> list[tuple[str, int]]:
    found = ((match[1] or match[2], match.start()) for match in _QUOTED.finditer(rule.original))
    return [(phrase.strip(" .,"), start) for phrase, start in found if any(map(str.isalnum, phrase))]


def _names(draft: Draft, said: Corrected) -> list[tuple[str, int]]:
    """Return the names and codes in a text, but for those of clients."""
    known = wording(draft.original).names | wording(draft.original).initials
    found = []
    for run in _NAME.finditer(draft.original):
        words = [word for word in run[0].split() if fold(re.split(r"[\d-]", word)[0]) in known - said.client_words]
        found += [(" ".join(words), run.start())] if words else []
    return found


def _listed(rule: Draft, start: int) -> list[str]:
    """Return the short terms that follow a place: "synergy, disruptive or holistic"."""
    end = start + len(re.split(r"[.;:(]", rule.text[start:])[0])
    joints = [match.span() for match in lang.pattern("listing").finditer(rule.text, start, end)]
    end = (
        joints[-1][1] + len(_BREAK.split(rule.text[joints[-1][1] : end])[0])
        if joints
        else start + len(_BREAK.split(rule.text[start:end])[0])
    )
    cuts = sorted([*joints, *(match.span() for match in _BREAK.finditer(rule.text, start, end))])
    terms = []
    for begin, stop in zip([start, *(cut[1] for cut in cuts)], [*(cut[0] for cut in cuts), end], strict=True):
        where = lang.pattern("where").search(rule.text, begin, stop)
        words = _content_words(rule, (begin, where.start() if where else stop))
        words = [word for word in words if not lang.has("say", rule.text[slice(*word)])]
        if words and len(rule.text[words[0][0] : words[-1][1]].split()) <= _MOST_WORDS_OF_A_TERM:
            terms.append(rule.written((words[0][0], words[-1][1])))
        if where:
            break
    return terms
