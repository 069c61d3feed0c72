"""The words of each language, as data (one TOML file a language, in this folder), and cutting prose into sentences."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

from legajo.core.text import fold, one_line

FALLBACK = "en"
_MAX_RETOLD_CHARS = 2000
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SENTENCE_END = r"(?:$| (?![a-z0-9]))"

_LONGEST_ABBREVIATION = 8
# A stop before a small letter or a figure ends no sentence.
_BETWEEN = re.compile(
    r"(?P<stop>(?<=\.)[^\S\n]++(?![a-záéíóúñ\d\n]))|(?<=[?!])\s+|(?<=[.?!][\"”»)])\s+(?=[A-ZÁÉÍÓÚ¿¡])"
    r"|(?<=[。！？])|\n"
)
_BULLET = re.compile(r"^(?:[-*•–]|\d{1,2}[.)])\s+")


@dataclass(frozen=True)
class Language:
    code: str
    spelling: str
    """A pattern that tells the language's words from those of the others."""
    letters: str
    """Those that English lacks."""
    words: dict[str, list[str]]
    """Lists of words and phrases, by what they signal."""
    labels: dict[str, str]
    """What Legajo itself says, by name."""
    patterns: dict[str, dict[str, list[str]]]
    """Alternatives of regular expressions, by section and name."""
    messages: dict[str, str]
    """Errors, notices and findings as a person reads them, by their English with `{names}` for what varies."""
    numbers: dict[str, dict[int, list[str]]]
    """The spellings of each number, the usual one first, by sort: `cardinals`, `ordinals`, `scales`."""
    margin: int
    """How many more of its common words a text needs than of another's, unless the language is configured."""


@cache
def languages() -> dict[str, Language]:
    """Return every language that has a file, by code."""
    found = {}
    for file in sorted(Path(__file__).parent.glob("*.toml")):
        data = tomllib.loads(file.read_text(encoding="utf-8"))
        words = {name: [one_line(fold(word)) for word in text.split(",")] for name, text in data["words"].items()}
        spelled = {
            sort: {int(number): spellings for number, *spellings in map(str.split, text.split(","))}
            for sort, text in data.get("numbers", {}).items()
        }
        found[file.stem] = Language(
            file.stem,
            data["spelling"],
            data["letters"],
            words,
            data["labels"],
            data.get("patterns", {}),
            data.get("messages", {}),
            spelled,
            data.get("margin", 0),
        )
    return found


@cache
def words(name: str) -> frozenset[str]:
    """Return one list's words, folded, in all languages: a text may mix them."""
    return frozenset(word for language in languages().values() for word in language.words.get(name, ()))


@cache
def stop_words(code: str) -> frozenset[str]:
    """Return the words of one language that are too common to search by, folded. None if it has no file."""
    lists = languages()[code].words if code in languages() else {}
    return frozenset((*lists.get("stop", ()), *lists.get("own stop", ())))


@cache
def pattern(name: str) -> re.Pattern[str]:
    """Return a pattern that finds any of a list's words or phrases, whole, in folded text."""
    longest_first = sorted(words(name), key=lambda word: (-len(word), word))
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")


def numbers(sort: str, code: str | None = None) -> dict[str, int]:
    """Return the value of each number word of a sort, folded, in one language or in all."""
    return {
        fold(spelling): number
        for language in languages().values()
        if code in (None, language.code)
        for number, spellings in language.numbers.get(sort, {}).items()
        for spelling in spellings
    }


def patterns(section: str) -> SimpleNamespace:
    """Return a section's regular expressions by name, each as one group with the alternatives of all languages."""
    found: dict[str, list[str]] = {}
    for language in languages().values():
        for name, alternatives in language.patterns.get(section, {}).items():
            found.setdefault(name, []).extend(alternatives)
    return SimpleNamespace(**{name: f"(?:{'|'.join(alternatives)})" for name, alternatives in found.items()})


def has(name: str, text: str) -> bool:
    """Return whether the text has any of a list's words or phrases."""
    return bool(pattern(name).search(fold(text).replace("’", "'")))


def without(name: str, text: str) -> str:
    """Return the text without a list's words and phrases, where they are written with no accent."""
    return one_line(re.sub(pattern(name).pattern + ",?", " ", text, flags=re.IGNORECASE))


def label(code: str, name: str, /, *values: object, **named: object) -> str:
    """Return one of Legajo's own phrases, filled in. One that a language lacks is given in English."""
    return wording(code, name).format(*values, **named)


def wording(code: str, name: str) -> str:
    """Return one of Legajo's own phrases, with its `{}` unfilled. A name that English lacks is its own English."""
    known = languages()
    return known.get(code, known[FALLBACK]).labels.get(name) or known[FALLBACK].labels.get(name, name)


def retell(code: str, message: str) -> str:
    """Return an error, a notice or a finding in a language. A sentence that its file lacks stays as it is.

    These are raised, stored and given to models in English, so each is recognised by its wording.
    """
    told, rest = [], message
    while rest and len(rest) <= _MAX_RETOLD_CHARS:
        matches = [(match, text) for form, text in _forms(code, whole=False) if (match := form.match(rest))]
        if matches:
            # The shortest, and of those the one that leaves least to its values.
            match, text = min(matches, key=lambda found: (found[0].end(), len("".join(found[0].groups()))))
            told.append(_filled(code, text, match))
        elif match := re.match(rf".+?\.{_SENTENCE_END}", rest, re.DOTALL):
            told.append(match[0].rstrip())
        else:
            break
        rest = rest[match.end() :]
    return " ".join(filter(None, [*told, rest]))


def _filled(code: str, text: str, match: re.Match[str]) -> str:
    """A value whose name ends in an underscore is Legajo's own words, such as "article 9". Any other is the user's."""
    values = match.groupdict()
    for name, value in values.items():
        if name.endswith("_"):
            parts = ((part, own) for form, own in _forms(code, whole=True) if (part := form.fullmatch(value)))
            values[name] = next((_filled(code, own, part) for part, own in parts), value)
    return text.format(**values)


@cache
def _forms(code: str, *, whole: bool) -> list[tuple[re.Pattern[str], str]]:
    """Return the patterns of a language's sentences or, with `whole`, of the phrases that go inside them."""
    known, forms = languages(), []
    for english, text in (known[FALLBACK].messages | known.get(code, known[FALLBACK]).messages).items():
        if english.endswith(".") != whole:
            pieces = enumerate(_PLACEHOLDER.split(english))
            form = "".join(f"(?P<{piece}>.{{1,400}}?)" if n % 2 else re.escape(piece) for n, piece in pieces)
            # A value that opens the sentence must not take in the sentences before it.
            form = form.replace(">.{", r">(?:(?!\. [A-Z]).){", 1) if english.startswith("{") else form
            forms.append((re.compile(form + _SENTENCE_END, re.DOTALL), text))
    return forms


def language_of(text: str, configured: Sequence[str]) -> str:
    """Return the language whose common words the text uses most, then by its spelling, then the first configured."""
    found = re.findall(r"\w+", fold(text))
    preferred = [code.lower().partition("-")[0] for code in configured]

    def evidence(language: Language) -> tuple[int, int, int, bool]:
        common = set(language.words["stop"])
        rank = preferred.index(language.code) if language.code in preferred else len(preferred)
        spelled = len(re.findall(language.spelling, text.lower())) + 2 * sum(map(text.lower().count, language.letters))
        margin = 0 if language.code in preferred else language.margin
        return sum(word in common for word in found) - margin, spelled, -rank, language.code == FALLBACK

    return max(languages().values(), key=evidence).code


_ABBREVIATION = re.compile(rf"\b(?:[A-Z]|{patterns('sentences').abbreviation})$")


def sentences(text: str) -> list[str]:
    """Return the sentences of a text. Each line, and so each item of a list, ends one."""
    lines = (_BULLET.sub("", line.strip()) for line in text.splitlines())
    pieces = (
        line[start:end].strip() for line in lines for start, end in pairwise([0, *sentence_ends(line), len(line)])
    )
    return [piece for piece in pieces if piece]


def sentence_ends(text: str) -> Iterator[int]:
    """Yield the offsets where one sentence or line gives way to the next."""
    for match in _BETWEEN.finditer(text):
        if not (match["stop"] and is_abbreviation(text, match.start() - 1)):
            yield match.end()


def is_abbreviation(text: str, stop: int) -> bool:
    """Return whether the full stop at this offset follows an initial or an abbreviation."""
    return bool(_ABBREVIATION.search(text, max(0, stop - _LONGEST_ABBREVIATION), stop))
