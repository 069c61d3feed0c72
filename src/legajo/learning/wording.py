"""What can be told of two rules from their words alone: their figures, their names, and whether they deny."""

import re
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from legajo import lang
from legajo.core.text import fold
from legajo.lang import sentences
from legajo.lang.quantities import CURRENCIES, DATE, Quantity, blank, quantities

_STEM_CHARS = 5
_WORD = re.compile(r"[^\W\d_]+")
_NAME = re.compile(r"(?<![\w'’])[A-ZÀ-Þ][^\W\d_]+")
# What must match to the letter: quoted text, identifiers, numbers and comparisons.
_LITERAL = re.compile(
    r"""(?<!\w)'[^']+'(?!\w)|"[^"]+"|`[^`]+`|«[^»]+»|“[^”]+”|\w+ ?[<>=!]+(?: ?\w+)?|\w*[_@\d][\w@]*"""
)

_MINUTES = {"minutes": 1, "hours": 60, "days": 1440, "weeks": 7 * 1440, "months": 30 * 1440, "years": 360 * 1440}
_GREATEST_CHANGE = 4
"""A figure that is more times another than this is a figure for something else."""
_LEAST_SPELLED = 3
"""With no unit, "one" and "two" are seldom figures."""


class Size(NamedTuple):
    """A number as it compares with others: every period is in minutes."""

    unit: str
    value: float

    @classmethod
    def of(cls, number: Quantity) -> "Size":
        value = float(max(number.values))
        return cls("minutes", value * _MINUTES[number.unit]) if number.unit in _MINUTES else cls(number.unit, value)

    def rivals(self, other: "Size", within: float = _GREATEST_CHANGE) -> bool:
        """Return whether one could have been changed into the other."""
        less, more = sorted((self.value, other.value))
        return self.unit == other.unit and less < more <= less * within

    def beside(self, other: "Size") -> "Size":
        """Return it in the other's unit, if either has none: "make it 45" may speak of 30 euros."""
        return self if self.unit and other.unit else self._replace(unit=other.unit)


@dataclass(frozen=True)
class Wording:
    text: str

    @cached_property
    def stems(self) -> frozenset[str]:
        """The openings of the words that carry its meaning."""
        return frozenset(word.removesuffix("s")[:_STEM_CHARS] for word in self.in_order)

    @cached_property
    def in_order(self) -> tuple[str, ...]:
        """The words that carry its meaning, without its figures and its "always", "now" or "never"."""
        plain = fold(blank(self.text, [(each.start, each.end) for each in self.numbers]))
        for name in ("standing", "change", "universal", "negation"):
            plain = lang.pattern(name).sub(" ", plain)
        return tuple(word for word in _WORD.findall(plain) if word not in _idle_words())

    @cached_property
    def numbers(self) -> list[Quantity]:
        """Every quantity. A spelled number with no unit is as often an article."""
        return [each for each in quantities(self.text) if each.unit or not each.spelled]

    @cached_property
    def figures(self) -> list[Quantity]:
        """The amounts, shares and periods."""
        return [each for each in self.numbers if each.unit not in ("", DATE)]

    @cached_property
    def sizes(self) -> frozenset[Size]:
        """Its numbers but for dates, and the "half" that stands for 50%."""
        found = {Size.of(number) for number in self.numbers if number.values}
        for number in self.numbers:
            in_cents = (
                not number.unit and max(number.values) < 1 and self.text[number.start : number.end][-1:].isalpha()
            )
            if in_cents:  # which name no currency
                found.update(Size.of(number)._replace(unit=unit) for unit in CURRENCIES)
        if lang.has("half", blank(self.text, [(each.start, each.end) for each in self.numbers])):
            found.add(Size("%", 50))
        return frozenset(found)

    @cached_property
    def loose_sizes(self) -> frozenset[Size]:
        """Its sizes, with those that people say in passing: "under five hundred", "a fortnight"."""
        spelled = (each for each in quantities(self.text) if each.values and each.spelled and not each.unit)
        found = {size for size in map(Size.of, spelled) if size.value >= _LEAST_SPELLED}
        for name, days in (("fortnight", 14), ("half_a_month", 15)):
            if lang.has(name, self.text):
                found.add(Size("minutes", days * _MINUTES["days"]))
        return self.sizes | found

    @cached_property
    def names(self) -> frozenset[str]:
        """The words with a capital that no sentence's opening explains, folded."""
        found = set()
        for sentence in sentences(self.text):
            for word in _NAME.finditer(sentence):
                opens = not any(map(str.isalnum, sentence[: word.start()]))
                if not opens or sentence[word.end() :].startswith(("'s", "’s")):
                    found.add(fold(word[0]))
        return frozenset(found - lang.words("stop"))

    @cached_property
    def initials(self) -> frozenset[str]:
        """Its words in capitals, such as VAT, which change with the language as names do not."""
        return frozenset(fold(word) for word in _WORD.findall(self.text) if word.isupper())

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(fold(self.text)))

    @cached_property
    def literals(self) -> frozenset[str]:
        """Its quoted text, identifiers and signs. Plain numbers are among `numbers`."""
        found = (fold(each).strip("'\"`«»“”").replace(" ", "") for each in _LITERAL.findall(self.text))
        return frozenset(each for each in found if not each[:1].isdecimal())

    @cached_property
    def denies(self) -> bool:
        return lang.has("negation", self.text)

    @cached_property
    def is_universal(self) -> bool:
        return lang.has("universal", self.text)

    def states(self, figure: Quantity) -> bool:
        """Return whether it has the same figure, in the same unit."""
        return any(figure.is_stated_by(own) for own in self.numbers if bool(own.unit) == bool(figure.unit))

    def figures_against(self, other: "Wording") -> list[Quantity]:
        """Return those of its figures for which the other text has different ones, of the same unit."""
        units = {figure.unit for figure in other.figures if not self.states(figure)}
        return [figure for figure in self.figures if figure.unit in units and not other.states(figure)]

    def sizes_against(self, other: "Wording") -> frozenset[Size]:
        """Return its sizes that the other text may have changed, even to another unit: 21 days to a month.

        The other may name the old one beside the new: "30%, not 20%".
        """
        new = other.sizes - self.sizes
        return frozenset(size for size in self.sizes if any(map(size.rivals, new)))

    def has_details_of(self, other: "Wording") -> bool:
        """Return whether it has every number and every literal of the other text."""
        return other.literals <= self.literals and all(map(self.states, other.numbers))

    def names_lacking_in(self, other: "Wording") -> frozenset[str]:
        return self.names - other.words


@cache
def _idle_words() -> frozenset[str]:
    """Too common to search by, but "before" is not "after" in a rule."""
    return lang.words("stop") - lang.words("order")


@lru_cache(4096)
def wording(text: str) -> Wording:
    """Return the wording of a text. Briefs ask about the same rules again and again."""
    return Wording(text)
