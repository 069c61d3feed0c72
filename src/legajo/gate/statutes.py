"""The laws that a check may consult, each read once, with their provisions."""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Text, cast, or_, select

from legajo.config import Settings
from legajo.core.access import Scope
from legajo.core.records import document_ref
from legajo.core.text import boundary, fold, one_line, shorten
from legajo.documents import catalogue
from legajo.documents.catalogue import Content
from legajo.legal.laws import Laws
from legajo.models.local import Embedder
from legajo.search.analysis import Analyser
from legajo.search.index.postings import Floats
from legajo.search.markdown import Heading
from legajo.search.retriever import saturated
from legajo.storage.database import Database
from legajo.storage.tables import bases as bases_table
from legajo.storage.tables import document_contents
from legajo.storage.tables import documents as table

if TYPE_CHECKING:
    from legajo.search.feed import Hit
    from legajo.search.model_loader import SearchModels
    from legajo.search.searcher import Searcher


WINDOW_CHARS = 700
_K1, _B = 0.9, 0.6
_REPEALED = re.compile(
    r"\W*(?:(?:articulo|disposicion) )?(?:(?:derogad|suprimid|anulad)[oa]s?|sin contenido|repealed|revoked|omitted)"
    r"(?:\W*$|\)|\]| (?:por|by)\b)"
)
_NUMBER_OF_HEADING = re.compile(r".{0,60}?\w\w?(?<![Aa]rt)(?<![Aa]rts)(?:[.:]-?|\s[-–—])\s+(?=\D)")
_NUMBERED = re.compile(r"^[ *(]{0,4}(\d{1,2})(?:\.|\)|º|ª)|(?<=[.:;] )(\d{1,2})\. ", re.MULTILINE)


@dataclass(frozen=True)
class Provision:
    key: str
    title: str
    """What its heading says after the number."""
    chapter: str
    text: str
    start: int

    @property
    def repealed(self) -> bool:
        return len(self.text) < 400 and bool(_REPEALED.match(fold(self.text or self.title)))

    @property
    def numbered_paragraphs(self) -> int:
        return max((int(match[1] or match[2]) for match in _NUMBERED.finditer(self.text)), default=0)

    @property
    def paragraphs(self) -> int:
        return sum(bool(line.strip()) for line in self.text.split("\n"))


@dataclass(frozen=True)
class Window:
    """A piece of a provision that is short enough for one claim to be a good part of it."""

    key: str
    text: str
    start: int
    end: int


class Statute:
    def __init__(self, content: Content, analyser: Analyser) -> None:
        self._analyser = analyser
        self._vectors: dict[str, dict[int, Floats]] = {}
        ends, chapters = _extents(content)
        self.provisions: dict[str, list[Provision]] = {
            key: [
                Provision(key, _title(h), chapters[h.start], content.text[h.end : ends[h.start]].strip(), h.end)
                for h in headings
            ]
            for key, headings in content.provisions.items()
        }
        """A key can stand twice: in a code, and in the decree that enacts it."""

    def vectors(self, numbers: Sequence[int], embedder: Embedder) -> Floats:
        """Those of these windows. Each is worked out once: a law's claims keep coming back to the same provisions."""
        known = self._vectors.setdefault(embedder.fingerprint, {})
        new = [number for number in numbers if number not in known]
        known.update(zip(new, embedder.embed_passages([self.windows[number].text for number in new]), strict=True))
        return np.stack([known[number] for number in numbers])

    def text(self, key: str) -> str:
        return "\n\n".join(f"{provision.title}\n\n{provision.text}" for provision in self.provisions[key])

    def subject(self, key: str) -> str:
        """A few words that tell what a provision is about."""
        provision = self.provisions[key][-1]
        return shorten(one_line(provision.title or provision.text), 120).rstrip(".")

    def repealed(self, key: str) -> bool:
        return all(provision.repealed for provision in self.provisions[key])

    @cached_property
    def windows(self) -> list[Window]:
        """In the law's order."""
        live = (provision for same in self.provisions.values() for provision in same if not provision.repealed)
        return sorted((window for provision in live for window in _windows(provision)), key=lambda w: w.start)

    @cached_property
    def windows_of(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, window in enumerate(self.windows):
            numbers[window.key].append(number)
        return dict(numbers)

    def windows_in(self, start: int, end: int) -> range:
        """The windows that hold a passage of the law's text."""
        first = bisect_right(self.windows, start, key=lambda window: window.end)
        return range(first, bisect_right(self.windows, end - 1, key=lambda window: window.start))

    def overlap(self, claim: str) -> dict[int, float]:
        """Each window's BM25 score, with the law's own provisions deciding which words are rare."""
        scores: dict[int, float] = defaultdict(float)
        for term in set(self._analyser.terms(claim)):
            if postings := self._postings.get(term):
                holders = len({self.windows[number].key for number, _ in postings})
                # Scaled to at most 1, so that a word weighs alike in a short law and a long one.
                rarity = math.log((len(self.windows_of) + 1) / (holders + 0.5)) / math.log(len(self.windows_of) + 2)
                for number, weight in postings:
                    scores[number] += rarity * weight
        return dict(scores)

    @cached_property
    def _postings(self) -> dict[str, list[tuple[int, float]]]:
        counts = [Counter(self._analyser.terms(window.text)) for window in self.windows]
        average = max(1.0, sum(count.total() for count in counts) / max(1, len(counts)))
        postings = defaultdict(list)
        for number, count in enumerate(counts):
            length = count.total()
            for term, times in count.items():
                postings[term].append((number, saturated(times, length, average, _K1, _B)))
        return dict(postings)


def read_statute(content: Content, languages: Sequence[str]) -> Statute:
    """Return a law's provisions, which are kept between checks for as long as its text is the same."""
    return _statute(_SameText(content), tuple(languages))


class _SameText:
    def __init__(self, content: Content) -> None:
        self.content = content

    def __hash__(self) -> int:
        return hash(self.content.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _SameText) and self.content == other.content


analyser_for = lru_cache(4)(Analyser)


@lru_cache(32)
def _statute(law: _SameText, languages: tuple[str, ...]) -> Statute:
    return Statute(law.content, analyser_for(languages))


def _extents(content: Content) -> tuple[dict[int, int], dict[int, str]]:
    """By each heading's start: where its section ends, and the title of the heading above it."""
    ends, parents = content.section_tree()
    starts = [heading.start for heading in content.headings]
    chapters = [_title(content.headings[parent]) if parent >= 0 else "" for parent in parents]
    return dict(zip(starts, ends, strict=True)), dict(zip(starts, chapters, strict=True))


def _title(heading: Heading) -> str:
    number = _NUMBER_OF_HEADING.match(heading.title)
    return heading.title[number.end() :] if number else ""


def _windows(provision: Provision) -> Iterator[Window]:
    text, start = provision.text, 0
    title = shorten(provision.title or provision.chapter, 200).rstrip(".")
    while True:
        pieces_left = math.ceil((len(text) - start) / WINDOW_CHARS)
        size = min(WINDOW_CHARS, (len(text) - start) * 5 // (4 * max(1, pieces_left)))
        end = len(text) if pieces_left <= 1 else boundary(text, start, start + size)
        shown = one_line(f"{title}. {text[start:end]}".lstrip(". "))
        yield Window(provision.key, shown, provision.start + start, provision.start + end)
        if (start := end) >= len(text):
            return


@dataclass(frozen=True)
class OpenLaw:
    id: int
    title: str
    statute: Statute
    country: str = ""


@dataclass
class LawLibrary:
    """The laws that one check may consult, each read once and only if it is cited."""

    database: Database
    scope: Scope
    settings: Settings
    now: datetime
    scan: Callable[[], object]
    searcher: Callable[[], "Searcher"]
    departments: Collection[str] = ()
    """Those that the output is for."""

    def __post_init__(self) -> None:
        self._laws = Laws(self.database, self.scope, self.settings.bases, self.departments)
        self._open: dict[int, OpenLaw] = {}

    @property
    def models(self) -> "SearchModels":
        return self.searcher().models

    @property
    def home(self) -> set[str]:
        """The country whose law the department works with, if that is known."""
        return self._laws.home

    def documents_with(self, pieces: Collection[str]) -> Iterator[tuple[str, str]]:
        """The name, title and metadata of each document that has any of these exact pieces, and its text."""
        self.scan()
        columns = (table.c.path, table.c.title, cast(table.c.metadata, Text), document_contents.c.text)
        has_one = or_(*(column.contains(piece, autoescape=True) for piece in pieces for column in columns))
        query = select(*columns).select_from(table.join(bases_table).join(document_contents))
        with self.database.read() as connection:
            found = query.where(catalogue.in_scope(self.scope), has_one).execution_options(yield_per=10)
            for *names, text in connection.execute(found):
                yield " ".join(names), text

    def resolve(self, name: str) -> list[OpenLaw]:
        known = self._known
        return self._read([law_id for law_id in self._laws.resolve(name) if law_id in known])

    def nearest(self, claim: str, law: OpenLaw | None = None, country: str = "") -> list[tuple[OpenLaw, int]]:
        """The windows of the passages that are nearest in meaning, best first: in one law, or in a country's."""
        found = []
        by_ref = {ref: law_id for law_id, (ref, _) in self._known.items()}
        among = (
            [law.id] if law else [n for n in self._known if not country or self._laws.countries.get(n) in ("", country)]
        )
        for hit in self._search(claim, frozenset(among), 8 if law else 3):
            for holder in self._read([by_ref[hit.ref]] if hit.ref in by_ref else []):
                found += [(holder, n) for n in holder.statute.windows_in(hit.start, hit.start + len(hit.text))]
        return found

    def _search(self, claim: str, law_ids: frozenset[int], limit: int) -> list["Hit"]:
        from legajo.search.index.catalog import Filter
        from legajo.search.pool import Query

        among = Filter({"document": None}, self.now, item_ids=law_ids)
        return self.searcher().search(Query(claim, among, limit, mode="semantic", rerank=False)).hits

    @cached_property
    def _known(self) -> dict[int, tuple[str, str]]:
        """The ref and the title of each law in scope, after noticing the files that changed."""
        self.scan()
        columns = select(table.c.id, table.c.title, table.c.path, bases_table.c.name).join(bases_table)
        with self.database.read() as connection:
            rows = connection.execute(columns.where(table.c.has_provisions, catalogue.in_scope(self.scope)))
            return {row.id: (document_ref(row.name, row.path), shorten(row.title or row.path, 160)) for row in rows}

    def _read(self, law_ids: Sequence[int]) -> list[OpenLaw]:
        if unread := [law_id for law_id in law_ids if law_id not in self._open]:
            with self.database.read() as connection:
                contents = catalogue.contents(connection, unread)
            for law_id, content in contents.items():
                statute = read_statute(content, self.settings.languages)
                self._open[law_id] = OpenLaw(
                    law_id, self._known[law_id][1], statute, self._laws.countries.get(law_id, "")
                )
        return [self._open[law_id] for law_id in law_ids if law_id in self._open]
