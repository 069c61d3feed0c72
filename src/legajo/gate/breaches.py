"""Where an output breaks a house rule. It needs no database and no model."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from itertools import pairwise

from legajo import lang
from legajo.core.text import Folded, fold, one_line
from legajo.errors import InvalidInput
from legajo.lang.quantities import CURRENCIES, DATE, Quantity, quantities
from legajo.memory.instructions import count_words
from legajo.memory.lessons import HouseRule, quoted

Span = tuple[int, int]
MOST_WORDS_APART = 7
"""Between a figure and its name."""
_A_COMMA_COUNTS = 2
_A_CONJUNCTION_COUNTS = 3
_MOST_CHARS_TO_AN_AMENDMENT = 60
_OPENING_WORDS = 3
_LEAST_WORDS_OF_A_LANGUAGE = 12


_CLAUSE_END = re.compile(r"[;!?\n]|\.(?=\s|$)")
_PAUSE = re.compile(r"[,(](?!\d)")
_WORD = re.compile(r"[^\W_]+")
_TABLE = re.compile(
    r"^(?=[^\n]*\|)[ \t|:]*-[- \t|:]*\r?$|^(?:[ \t]*\|[^\n]*\|[ \t]*(?:\r?\n|$)){2}|<table\b", re.M | re.I
)
_EMOJI = re.compile("[\U0001f000-\U0001faff\u2600-\u2712\u2714-\u27bf\u2b50\u2b55]+")
# Each unit as a number of the smallest that it is compared with.
_MEASURES = {"weeks": ("days", 7), "months": ("days", 30), "years": ("days", 360), "hours": ("minutes", 60)}


@dataclass(frozen=True)
class Breach:
    advice: str
    span: Span | None = None
    figure: Quantity | None = None


class Draft:
    """A text as house rules read it. Places are those of `text`."""

    def __init__(self, original: str) -> None:
        self.original = original
        self._folded = Folded(original)
        self.text = self._folded.text

    @cached_property
    def figures(self) -> list[Quantity]:
        """A spelled number with no unit is as often an article."""
        found = [
            each for each in quantities(self._folded.cased) if each.unit != DATE and (each.unit or not each.spelled)
        ]
        spans = (match.span() for match in lang.pattern("fortnight").finditer(self.text))
        found += [Quantity(*span, "days", frozenset([Decimal(14)]), spelled=True) for span in spans]
        return self._with_hours_joined(sorted(found, key=lambda each: each.start))

    @cached_property
    def asserted(self) -> list[Quantity]:
        """Its figures, but for those that it turns down, as in "we cannot offer 15%"."""
        amended = {one for one, following in pairwise(self.figures) if self._is_amended(one, following)}
        return [each for each in self.figures if each not in amended and not self._is_turned_down(each)]

    @cached_property
    def opening(self) -> "Draft":
        """Its first words, where a document says what it is."""
        return Draft(" ".join(self.original.split(maxsplit=_OPENING_WORDS)[:_OPENING_WORDS]))

    @cached_property
    def language(self) -> str | None:
        """None if it is too short to tell."""
        is_long = len(_WORD.findall(self.text)) >= _LEAST_WORDS_OF_A_LANGUAGE
        return lang.language_of(self.original, []) if is_long else None

    def place(self, span: Span) -> Span:
        """Return the same span in the original."""
        return self._folded.offset(span[0]), self._folded.offset(span[1])

    def written(self, span: Span) -> str:
        return one_line(self._folded.written(*span))

    def clause(self, position: int) -> Span:
        """Return the sentence, or its part between semicolons, that a place is in."""
        after = bisect_right(self._clause_ends, position)
        return self._clause_ends[after - 1], self._clause_ends[min(after, len(self._clause_ends) - 1)]

    def lead_up(self, position: int) -> str:
        """Return the words before a place, since the last stop or comma."""
        return _PAUSE.split(self.text[max(self.clause(position)[0], position - 200) : position])[-1]

    def find(self, phrase: str) -> list[Span]:
        """Return where the text has the phrase, or any of its wordings. A currency's name finds its amounts too."""
        found: list[Span] = []
        for option in filter(None, map(str.strip, phrase.split("|"))):
            if figure := as_figure(option):
                found += [(each.start, each.end) for each in self.figures if same_figure(each, figure)]
                continue
            found += [match.span() for match in _pattern(option).finditer(self.text)]
            if currency := currency_named(option):
                found += [(each.start, each.end) for each in self.figures if each.unit == currency]
        return sorted(set(found))

    def named(self, names: Iterable[str], like: Quantity) -> list[Quantity]:
        """Return the figures of this unit that go by these names: for each mention, the nearest in its clause."""
        alike = [each for each in self.asserted if measure(each)[0] == measure(like)[0]]
        starts = [each.start for each in alike]
        mentions = [span for name in names for span in self.find(name)] if alike else []
        found = set()
        for mention in mentions:
            after = bisect_left(starts, mention[0])
            nearest = min(alike[max(after - 1, 0) : after + 1], key=lambda each: self.apart(mention, each))
            apart = self.apart(mention, nearest)
            if apart <= MOST_WORDS_APART and not self._has_another_name(nearest, apart, mentions):
                found.add(nearest)
        return sorted(found, key=lambda each: each.start)

    def apart(self, words: Span, figure: Quantity) -> int:
        """Count the words between the two. Those of different clauses are out of reach."""
        start, end = min(words[1], figure.end), max(words[0], figure.start)
        if self.clause(words[0]) != self.clause(figure.start) or end - start > 200:
            return MOST_WORDS_APART + 1
        between = self.text[start:end]
        pauses, conjunctions = len(_PAUSE.findall(between)), len(lang.pattern("conjunction").findall(between))
        return len(_WORD.findall(between)) + _A_COMMA_COUNTS * pauses + _A_CONJUNCTION_COUNTS * conjunctions

    def _has_another_name(self, figure: Quantity, apart: int, own: list[Span]) -> bool:
        """In "with the discount, plus VAT at 21%", the figure is the tax's."""
        start = max(0, figure.start - 80)
        for kind in kinds_of_figure(figure):
            for match in lang.pattern(kind).finditer(self.text, start, figure.end + 80):
                is_own = any(match.start() < end and begin < match.end() for begin, end in own)
                if not is_own and self.apart(match.span(), figure) < apart:
                    return not any(lang.pattern(kind).search(self.text, *span) for span in own)
        return False

    def _with_hours_joined(self, figures: list[Quantity]) -> list[Quantity]:
        """Make one figure of "1 hour 50" and of "2 horas y 10 minutos"."""
        joined: list[Quantity] = []
        for each in figures:
            hours = joined[-1] if joined and joined[-1].unit == "hours" and each.unit in ("", "minutes") else None
            if hours and self.text[hours.end : each.start].strip() in ("", *lang.words("conjunction")):
                minutes = measure(hours)[1] + measure(each)[1]
                joined[-1] = Quantity(hours.start, each.end, "minutes", frozenset([minutes]))
            else:
                joined.append(each)
        return joined

    def _is_amended(self, figure: Quantity, following: Quantity) -> bool:
        """In "the 5% retention should come down to 3%", the first figure is someone else's."""
        if figure.unit != following.unit or following.start - figure.end > _MOST_CHARS_TO_AN_AMENDMENT:
            return False
        return lang.has("amendment", self.text[figure.end : following.start])

    def _is_turned_down(self, figure: Quantity) -> bool:
        before = self.lead_up(figure.start)
        return lang.has("refusal", before) and not (lang.has("more", before) or lang.has("less", before))

    @cached_property
    def _clause_ends(self) -> list[int]:
        return [0, *(match.end() for match in _CLAUSE_END.finditer(self.text)), len(self.text) + 1]


def breaches(rule: HouseRule, draft: Draft, task: Draft) -> Iterator[Breach]:
    """Yield each place where the draft breaks the rule, with what to do about it."""
    if rule.when and not any(text.find(words) for words in rule.when for text in (task, draft)):
        return
    if rule.asked_for and not _is_asked_for(rule.asked_for, draft, task):
        return
    if rule.language and draft.language not in (None, rule.language) and not _asks_for_its_language(task, draft):
        yield Breach(f'The output must be in the language "{rule.language}". Translate it.')
    for phrase in rule.must_contain:
        if not _contains(draft, phrase):
            yield Breach(f"The output must contain {quoted(phrase.split('|'))}. Add it.")
    for phrase in rule.must_not_contain:
        for span in draft.find(phrase)[:1]:
            yield Breach(f'The output must not contain "{draft.written(span)}". Change it.', span, as_figure(phrase))
    yield from _out_of_bounds(rule, draft)
    yield from _of_form(rule, draft)


def _contains(draft: Draft, phrase: str) -> bool:
    """The usual ways to say that a price is before tax stand for each other."""
    wordings = lang.words("before tax")
    is_on_tax = any(fold(option.strip()) in wordings for option in phrase.split("|"))
    return bool(draft.find(phrase)) or (is_on_tax and any(map(draft.find, wordings)))


def _is_asked_for(kinds: list[str], draft: Draft, task: Draft) -> bool:
    """An update that mentions an estimate is no estimate. With no task, the whole output is all there is to go by."""
    texts = (task, draft.opening) if task.text.strip() else (draft,)
    return any(text.find(words) for words in kinds for text in texts)


def _asks_for_its_language(task: Draft, draft: Draft) -> bool:
    name = f"written in {draft.language}"
    return bool(lang.words(name)) and lang.has(name, task.text)


def bears_out(rule: HouseRule, draft: Draft) -> bool:
    """Return whether the draft has the figure that the rule names, or the words that it requires."""
    if limit := rule.at_most or rule.at_least:
        named = draft.named(_with_synonyms(tuple(rule.figure), _limit(limit)), _limit(limit))
        return any(same_figure(figure, _limit(limit)) for figure in named)
    return all(map(draft.find, rule.must_contain))


def validate(rule: HouseRule) -> None:
    """Raise `InvalidInput` if the rule could never reject an output, or never pass one."""
    limits = [limit for limit in (rule.at_least, rule.at_most) if limit]
    if bool(rule.figure) != bool(limits):
        raise InvalidInput('A limit needs the name of its figure, and the reverse: figure "discount", at most "5 %".')
    if not rule.conditions:
        raise InvalidInput("The house rule requires nothing. Give it words, a figure with a limit, or a length.")
    for limit in limits:
        if not as_figure(limit, bare=True):
            raise InvalidInput(f'"{limit}" is not one figure. Write it like "5 %", "£1,500", "30 días" or "12".')
    if len(limits) == 2:
        (low_unit, low), (high_unit, high) = (measure(_limit(limit)) for limit in limits)
        if low_unit != high_unit or low > high:
            raise InvalidInput(f"No figure is {rule.bounds}. Give both limits in one unit, the lower as the least.")
    if rule.min_words and rule.max_words and rule.min_words > rule.max_words:
        raise InvalidInput("min_words is over max_words, so no output could pass. Swap them.")
    _validate_words(rule)


def _validate_words(rule: HouseRule) -> None:
    if rule.language and rule.language not in lang.languages():
        raise InvalidInput(f'The gate cannot tell the language "{rule.language}". Use {quoted([*lang.languages()])}.')
    for phrase in (*rule.must_contain, *rule.must_not_contain, *rule.figure, *rule.when, *rule.asked_for):
        if not Folded(phrase).text.strip("| "):
            raise InvalidInput(f'"{phrase}" has nothing to look for: spaces, "|" and markdown emphasis are ignored.')
    for phrase in rule.must_contain:
        if all(any(map(Draft(wording).find, rule.must_not_contain)) for wording in phrase.split("|")):
            raise InvalidInput(f'"{phrase}" is both required and forbidden, so no output could pass. Drop one.')


def measure(figure: Quantity) -> tuple[str, Decimal]:
    """Return the unit and the value to compare by. "1.500" is a thousand and a half, unless it is a share."""
    unit, factor = _MEASURES.get(figure.unit, (figure.unit, 1))
    return unit, factor * (min(figure.values) if unit == "%" else max(figure.values))


def same_figure(one: Quantity, other: Quantity) -> bool:
    return measure(one) == measure(other)


@lru_cache(4096)
def as_figure(text: str, *, bare: bool = False) -> Quantity | None:
    """Return the figure that the whole text is. With `bare`, it may have no unit, or one that is not known."""
    found = [each for each in quantities(text) if each.unit != DATE]
    if len(found) != 1:
        return None
    is_all = found[0].unit and not (text[: found[0].start] + text[found[0].end :]).strip()
    return found[0] if bare or is_all else None


@lru_cache(4096)
def currency_named(word: str) -> str | None:
    """Return the currency that a word or a sign names."""
    figure = as_figure(f"1 {word}")
    return figure.unit if figure and figure.unit in CURRENCIES else None


def kinds_of_figure(like: Quantity) -> list[str]:
    """Return the names of the word lists that hold the usual names of figures of this unit."""
    unit = measure(like)[0]
    return lists_called("period of " if unit == "days" else "share of " if unit == "%" or unit in CURRENCIES else "-")


@cache
def lists_called(opening: str) -> list[str]:
    """Return the names of the word lists that start this way."""
    return sorted({name for each in lang.languages().values() for name in each.words if name.startswith(opening)})


def _limit(text: str) -> Quantity:
    figure = as_figure(text, bare=True)
    assert figure is not None
    return figure


def _out_of_bounds(rule: HouseRule, draft: Draft) -> Iterator[Breach]:
    low, high = (_limit(limit) if limit else None for limit in (rule.at_least, rule.at_most))
    if like := low or high:
        for figure in draft.named(_with_synonyms(tuple(rule.figure), like), like):
            value, span = measure(figure)[1], (figure.start, figure.end)
            if (low and value < measure(low)[1]) or (high and value > measure(high)[1]):
                advice = f'"{draft.written(span)}" is given for "{rule.figure[0]}", which must be {rule.bounds}.'
                yield Breach(advice, span, figure)


@lru_cache(4096)
def _with_synonyms(names: tuple[str, ...], like: Quantity) -> frozenset[str]:
    """A limit on the "discount" holds for a "rebaja" too."""
    known = (lang.words(kind) for kind in kinds_of_figure(like))
    return frozenset(names).union(*(words for words in known if not words.isdisjoint(map(fold, names))))


def _of_form(rule: HouseRule, draft: Draft) -> Iterator[Breach]:
    if rule.max_words or rule.min_words:
        # A bullet or a table's bar is no word.
        words = count_words(" ".join(piece for piece in draft.original.split() if _WORD.search(piece)))
        if rule.max_words and words > rule.max_words:
            yield Breach(f"The output has {words:,} words. Cut it to {rule.max_words:,}.")
        if rule.min_words and words < rule.min_words:
            yield Breach(f"The output has {words:,} words. It needs at least {rule.min_words:,}.")
    if rule.max_characters and (characters := len(draft.original.strip())) > rule.max_characters:
        yield Breach(f"The output has {characters:,} characters. Cut it to {rule.max_characters:,}.")
    if rule.no_tables and (table := _TABLE.search(draft.text)):
        yield Breach("The output must have no tables. Write this one as sentences or as a list.", table.span())
    if rule.no_emoji and (emoji := _EMOJI.search(draft.text)):
        yield Breach("The output must have no emoji. Take them out.", emoji.span())


@lru_cache(4096)
def _pattern(phrase: str) -> re.Pattern[str]:
    """Whole words, in the singular or the plural, with any space or hyphen between them."""
    words = re.split(r"(?<=\w)-(?=\w)|\s+", Folded(phrase).text.strip())
    inflected = [
        rf"{re.escape(word.removesuffix('s'))}(?:e?s)?" if _inflects(word) else re.escape(word) for word in words
    ]
    # Chinese and Japanese have no spaces to mark where a word ends.
    opening = r"(?<![^\W_])" if re.match("[a-z0-9]", words[0]) else ""
    ending = r"(?![^\W_])" if re.search("[a-z0-9]$", words[-1]) else ""
    return re.compile(opening + r"[\s-]+".join(inflected) + ending)


def _inflects(word: str) -> bool:
    return len(word) > 3 and word.isascii() and word.isalpha()
