"""How a page writes words, numbers, dates, links and stored text.

The words of each language are in `legajo.lang`. In a link, names go in the query, where no slash or dot of theirs can
change the path. A form carries the state of its record as the visitor saw it, so that a change made meanwhile is
noticed. That state is the same in every language, or switching language would look like a change.
"""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import urlencode

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape
from pydantic import TypeAdapter, ValidationError

from legajo import lang
from legajo.agent.profiles import AgentProfile
from legajo.core.records import Ref
from legajo.core.text import Folded, digest, fold, one_line
from legajo.documents.catalogue import Base
from legajo.errors import Conflict
from legajo.learning import rules
from legajo.memory.decisions import Decision
from legajo.memory.events import Event
from legajo.memory.lessons import Lesson
from legajo.memory.playbooks import Playbook
from legajo.search.analysis import Analyser
from legajo.tasks.store import TaskRecord
from legajo.upkeep import Mention

if TYPE_CHECKING:
    from legajo.agent.chats import Source


NO_VALUE = "–"
LANGUAGES = {
    code: each.labels["language name"] for code, each in lang.languages().items() if "language name" in each.labels
}
"""The languages that pages are offered in, each with its own name for itself."""

CHECKED_CHARS = 4000
_NUMBERED = ("event", "lesson", "instruction", "decision", "task")
_NAMED = ("note", "playbook", "document")

_STATE = TypeAdapter(list[tuple[str, str]])

OPENING_CHARS = 400
_MARKER = re.compile(r"([\[【]\^?[0-9][0-9 ,;–-]{0,200}[\]】])")
_COMMAND = re.compile(r"`([^`]+)`")
_NUMBER = re.compile(r"([0-9]+)")
_WORD = re.compile(r"[\w\u0300-\u036f]+")
_TIMES = re.compile(r"(?<=[\w)%])\*(?=[\d(])|(?<=\d)\*(?=\w)")
_BLOCKS = ("paragraph_open", "heading_open", "tr_open", "list_item_open", "fence")


def later(english: str) -> str:
    """Mark a label that is translated where it is shown."""
    return english


EVENT_TYPES = {
    "task_completed": later("task completed"),
    "task_failed": later("task failed"),
    "gate_rejection": later("rejected by the gate"),
}


@dataclass(frozen=True)
class Language:
    code: str

    def text(self, english: str, /, **values: object) -> str:
        return lang.label(self.code, english, **values)

    def label(self, english: str) -> str:
        """Translate a text that has nothing to fill in."""
        return lang.wording(self.code, english)

    def retold(self, message: str) -> str:
        """Translate an error, a notice or a finding of the library's."""
        return lang.retell(self.code, message)

    def counted(self, one: str, many: str, count: int) -> str:
        return self.text(one if count == 1 else many, n=self.number(count))

    def number(self, value: float | None, decimals: int = 0, sign: str = "-") -> str:
        if value is None:
            return NO_VALUE
        written = f"{value:{sign},.{decimals}f}"
        return written.translate(str.maketrans(",.", lang.label(self.code, "thousands and decimal marks")))

    def percent(self, share: float | None) -> str:
        return NO_VALUE if share is None else lang.label(self.code, "percent", self.number(100 * share))

    def money(self, amount: float | None) -> str:
        return self.number(amount, money_decimals(amount or 0))

    def duration(self, seconds: float | None) -> str:
        if seconds is None:
            return NO_VALUE
        size, unit = time_unit(seconds)
        amount = round(seconds / size, 1)
        return f"{self.number(amount, 0 if amount >= 100 or amount % 1 == 0 else 1)}\N{NBSP}{unit}"

    def month(self, month: str) -> str:
        """From `2026-06`."""
        year, number = month.split("-")
        return f"{lang.label(self.code, 'short months').split()[int(number) - 1]} {year}"

    def day(self, day: date | None) -> str:
        return NO_VALUE if day is None else f"{day.day} {self.month(f'{day.year}-{day.month}')}"

    def moment(self, moment: datetime | None) -> str:
        return NO_VALUE if moment is None else f"{self.day(moment)}, {moment:%H:%M} UTC"


def money_decimals(amount: float) -> int:
    """Return how many decimals to show. A task often costs less than a cent."""
    return 2 if not amount or amount >= 1 else 3 if amount >= 0.01 else 4


def time_unit(seconds: float) -> tuple[int, str]:
    return next((unit for unit in ((86_400, "d"), (3600, "h"), (60, "min")) if seconds >= 2 * unit[0]), (1, "s"))


def preferred(chosen: str | None, accept_language: str) -> Language:
    """The visitor's choice, or else the first that their browser lists, which it does by preference."""
    listed = (item.partition(";")[0].partition("-")[0].strip().lower() for item in accept_language.split(","))
    return Language(next((code for code in (chosen, *listed) if code and code in LANGUAGES), "en"))


_department: ContextVar[str | None] = ContextVar("department", default=None)


class Passage(Protocol):
    @property
    def ref(self) -> str: ...
    @property
    def start(self) -> int: ...
    @property
    def text(self) -> str: ...


@contextmanager
def within(department: str | None) -> Iterator[None]:
    """Have every address that is made meanwhile carry the department that the visitor chose."""
    token = _department.set(department)
    try:
        yield
    finally:
        _department.reset(token)


def url(path: str, /, **query: object) -> str:
    query.setdefault("department", _department.get())
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}?{given}" if given else path


def to_ref(ref: str) -> str | None:
    """Return the address of a record's page, or None for a text that is no ref."""
    parsed = Ref.parse(ref)
    if parsed.kind in _NUMBERED and parsed.id is not None:
        return url(f"/{parsed.kind}s/{parsed.id}")
    return url(f"/{parsed.kind}s/show", ref=ref) if parsed.kind in _NAMED and str(parsed.name)[:1].strip() else None


def to_passage(passage: Passage) -> str | None:
    if Ref.parse(passage.ref).kind != "document":
        return to_ref(passage.ref)
    place = {"start": passage.start, "end": passage.start + len(passage.text), "check": check_of(passage.text)}
    return url("/documents/show", ref=passage.ref, **place) + "#passage"


def check_of(passage: str) -> str:
    """Return what tells whether a link's place in its document still has the same words."""
    return digest(passage[:CHECKED_CHARS])[:8]


Fact = tuple[str, object]
"""A label and its value. True stands for the label alone, and an empty value for no fact."""


AGENT_SETTINGS = {
    "persona": later("Persona"),
    "model": later("Model"),
    "base_url": later("Address of a local model"),
    "api_key_env": later("Variable with its API key"),
    "department": later("Department"),
    "memory": later("Memory"),
    "max_turns": later("Most turns per question"),
    "bases": later("Bases"),
    "show_sources": later("Show sources"),
    "source_style": later("Style of sources"),
    "retrieval": later("Retrieval"),
    "search.mode": later("Mode"),
    "search.rerank": later("Rerank"),
    "search.graph": later("Follow links"),
    "search.count.default": later("Usual count"),
    "search.count.max": later("Highest count"),
    "search.max_passages": later("Most passages in all"),
    "search.threshold.default": later("Usual threshold"),
    "search.threshold.min": later("Lowest threshold"),
}


class Stale(Conflict):
    """A form was sent about something that has changed since it was shown."""

    def __init__(self, speech: Language, differences: Sequence[str]) -> None:
        super().__init__(
            speech.label(
                later("This changed while you had it open, so nothing was saved. Check the change, and try again.")
            )
        )
        self.differences = differences


def state_of(record: object) -> str:
    """Return what a form carries of the record that it is about."""
    facts = [(label, "" if value is True else str(value)) for label, value in _facts(record) if value]
    return json.dumps(facts, ensure_ascii=False)


def require_unchanged(speech: Language, seen: str, record: object) -> None:
    """Refuse a form that was shown with another state of the record."""
    if seen and seen != (now := state_of(record)):
        raise Stale(speech, differences(_lines(speech, seen), _lines(speech, now)))


def differences(old: Sequence[str], new: Sequence[str]) -> list[str]:
    return list(difflib.unified_diff(old, new, lineterm=""))[2:]


def flattened(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested settings under dotted keys, such as `search.count.max`."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _lines(speech: Language, state: str) -> list[str]:
    try:
        facts = _STATE.validate_json(state)
    except ValidationError:
        return []
    return [": ".join(filter(None, (speech.label(label), value))) for label, value in facts]


def _facts(record: object) -> Iterator[Fact]:
    match record:
        case Event():
            yield from [(later("Description"), record.description), (later("Resolution"), record.resolution)]
            yield later("Significance"), record.significance
        case Lesson():
            yield from [(later("Lesson"), record.lesson), (later("Gate check"), record.house_rule)]
        case Playbook():
            yield from [(later("Version"), record.version), (later("Description"), record.description)]
            yield from _each(later("Step"), record.steps)
            yield from [(later("Challenger"), record.challenger), (later("Pinned"), record.pinned)]
        case Decision():
            yield from [(later("Actual outcome"), record.actual_outcome), (later("As expected"), record.as_expected)]
            yield later("Not as expected"), record.as_expected is False
            yield from [*_each(later("Lesson"), record.lessons), *_each(later("Playbook"), record.playbooks)]
        case TaskRecord():
            yield from [(later("Succeeded"), record.success), (later("Failed"), record.success is False)]
            yield from [(later("Unreviewed"), not record.reviewed), (later("Correction"), record.resolution)]
            yield later("Attempts"), record.attempt_count
        case Base():
            yield from [(later("Description"), record.description), (later("Department"), record.department)]
        case AgentProfile():
            given = sorted(flattened(record.given).items())
            yield from ((AGENT_SETTINGS.get(key, key), json.dumps(value, ensure_ascii=False)) for key, value in given)
        case rules.Conflict():
            yield later("Both hold"), record.state == "both hold"
            yield later("The newer replaces the older"), record.state in ("replaces", "superseded")
        case list():
            yield from _each(later("Ref"), (mention.ref for mention in record if isinstance(mention, Mention)))


def _each(label: str, values: Iterable[object]) -> list[Fact]:
    return [(label, value) for value in values]


Finder = Callable[[str], list[int]]
"""Gives where each match in a text starts and ends, in order."""


@dataclass(frozen=True)
class Style:
    """How the text of one record is shown. Only a markdown file is read as markdown: any other is shown as it is."""

    ref: str
    headings: frozenset[str] = frozenset()

    @property
    def is_markdown(self) -> bool:
        return self.ref.lower().endswith((".md", ".markdown"))

    def shown(self, text: str, find: Finder = lambda _: []) -> Markup:
        """Return the text, with what `find` finds marked."""
        if not self.is_markdown:
            return self._lines(text, find)
        tokens = _parser().parse(text)
        for inline in _inlines(tokens):
            if inline.type == "text":
                inline.type, inline.content = "html_inline", _marked(inline.content, find)
        return _html(tokens)

    def highlighted(self, text: str, start: int, end: int) -> Markup:
        """Return the text, with `text[start:end]` set apart as the passage."""
        if self.is_markdown:
            return highlighted(text, start, end)
        before, passage, after = (self.shown(part) for part in (text[:start], text[start:end], text[end:]))
        return Markup('{}<div class="prose passage" id="passage">{}</div>{}').format(before, passage, after)

    def _lines(self, text: str, find: Finder) -> Markup:
        blocks = []
        for paragraph in re.split(r"\n\s*\n", text.strip("\n")):
            first, _, rest = paragraph.partition("\n")
            if one_line(first) in self.headings:
                blocks.append(Markup("<h3>{}</h3>").format(_marked(first, find)))
                paragraph = rest
            if paragraph.strip():
                blocks.append(Markup('<p class="text">{}</p>').format(_marked(paragraph, find)))
        return Markup("\n").join(blocks)


def phrase_finder(keyword: str) -> Finder:
    """Find a keyword, whatever its case and accents."""
    return lambda text: [edge for span in Folded(text).find(keyword) for edge in span]


def word_finder(query: str, languages: tuple[str, ...]) -> Finder:
    """Find the words that a keyword search takes for the query's: "holidays" for "holiday", and no stop word."""
    terms = _analyser(languages).terms
    wanted = set(terms(query))
    return lambda text: [edge for word in _WORD.finditer(text) if wanted & set(terms(word[0])) for edge in word.span()]


def message(text: str) -> Markup:
    """Write one of the library's messages as HTML, with what it has between backticks as code."""
    return _every_other_in("code", _COMMAND.split(text))


def opening(text: str) -> str:
    """The first words, without their markup."""
    blocks = (token.children for token in _parser().parse(text[:OPENING_CHARS]) if token.children)
    return " · ".join("".join(" " if part.type == "softbreak" else part.content for part in block) for block in blocks)


def highlighted(text: str, start: int, end: int) -> Markup:
    """Write markdown as HTML, with `text[start:end]` marked: apart from its paragraph, but rows stay in their table."""
    before, passage, after = text[:start], text[start:end], text[end:]
    if not passage.lstrip().startswith("|"):
        before, after = before + "\n\n", "\n\n" + after
    first = before.count("\n")
    last = first + passage.rstrip("\n").count("\n")
    tokens = _parser().parse(before + passage + after)
    blocks = (token for token in tokens if token.type in _BLOCKS and not token.hidden)
    marked = [token for token in blocks if token.map and token.map[0] <= last and token.map[1] > first]
    for token in marked:
        token.attrJoin("class", "passage")
    if marked:
        marked[0].attrSet("id", "passage")
    return _html(tokens)


def answer(text: str, sources: "Iterable[Source]") -> Markup:
    """Write an answer as HTML.

    Each marker links to its passage. The model's own links stay text, so that none can pass for a source.
    """
    by_number = {str(source.number): source for source in sources}
    tokens = _parser(links=False).parse(text)
    for block in tokens:
        claim = ""
        for inline in (child for child in block.children or () if child.type == "text"):
            html = []
            for n, piece in enumerate(_MARKER.split(inline.content)):
                html.append(_linked(piece, by_number, claim) if n % 2 else escape(piece))
                if not n % 2:
                    # A marker that follows another is about the same words.
                    claim = piece if n and _WORD.search(piece) else claim + piece
            inline.type, inline.content = "html_inline", "".join(html)
    return _html(tokens)


def _marked(text: str, find: Finder) -> Markup:
    return _every_other_in("mark", (text[start:end] for start, end in pairwise([0, *find(text), None])))


def _every_other_in(tag: str, pieces: Iterable[str]) -> Markup:
    element = Markup("<{0}>{1}</{0}>")
    return Markup().join(element.format(tag, piece) if n % 2 else piece for n, piece in enumerate(pieces))


def _linked(marker: str, sources: "dict[str, Source]", claim: str) -> str:
    link = Markup('<a class="marker" href="{}" title="{}" target="_blank">{}</a>')
    numbers = _NUMBER.findall(marker)
    pieces = [(marker, numbers[0])] if len(numbers) == 1 else [(piece, piece) for piece in _NUMBER.split(marker)]
    return "".join(
        link.format(to_passage(_cited(sources[n], claim)), sources[n], shown) if n in sources else escape(shown)
        for shown, n in pieces
    )


def _cited(source: "Source", claim: str) -> "Source":
    """Of a source's passages, return the one with the most words of the claim. In a tie, the last that was given."""
    words = set(_WORD.findall(fold(claim))) - lang.words("stop")
    return max(reversed(source.passages()), key=lambda passage: len(words & set(_WORD.findall(fold(passage.text)))))


@cache
def _analyser(languages: tuple[str, ...]) -> Analyser:
    return Analyser(languages)


@cache
def _parser(*, links: bool = True) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True}).disable("image")
    parser.inline.ruler.before("emphasis", "times", _times)
    return parser if links else parser.disable(["link", "autolink", "reference"])


def _times(state: StateInline, silent: bool) -> bool:
    """Keep the asterisks of `120*80*15`, which markdown would take for emphasis and hide."""
    if not _TIMES.match(state.src, state.pos):
        return False
    if not silent:
        state.pending += "*"
    state.pos += 1
    return True


def _inlines(tokens: Sequence[Token]) -> Iterator[Token]:
    return (child for token in tokens for child in token.children or ())


def _html(tokens: Sequence[Token]) -> Markup:
    for token in tokens:
        # A table's alignment comes as an inline style, which the content security policy forbids.
        token.attrs.pop("style", None)
        if token.type == "list_item_open" and token.info:
            # A browser would number clauses 3, 7 and 12 as 3, 4 and 5.
            token.attrSet("value", token.info)
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
    for inline in _inlines(tokens):
        if not str(inline.attrs.get("href", "")).lower().startswith(("https://", "http://", "mailto:")):
            inline.attrs.pop("href", None)
    parser = _parser()
    return Markup(parser.renderer.render(tokens, parser.options, {}))
