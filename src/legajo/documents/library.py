"""Keeping every base in step with the disk and with the index, and what a field of work, such as law, adds to that.

Documents know a field of work only as an `Extension`. `operations.services` chooses what implements it.
"""

import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from sqlalchemy import Connection, select

from legajo.config import BaseSettings
from legajo.core.access import Scope
from legajo.core.dates import Clock, parse_time
from legajo.core.records import Record
from legajo.core.text import first_few
from legajo.documents import catalogue
from legajo.documents.catalogue import Content, Document
from legajo.errors import InvalidInput
from legajo.search import markdown
from legajo.search.feed import Item, Passage, Progress, Source
from legajo.search.passages import passages_of, with_page_breaks
from legajo.storage.database import Database
from legajo.storage.tables import bases, origins
from legajo.storage.tables import documents as table

if TYPE_CHECKING:
    from legajo.search.pool import Query


_DATE_FIELDS = ("date", "fecha", "last_updated", "updated", "publication_date", "created")
_WORD = re.compile(r"[^\W\d_]{3,}")
_TITLE_LINE = re.compile(r"\s*(.{2,150}?)\s*(?:\n|[.:] )")

QUICK_SCAN_SECONDS = 0.02
REST_PER_SCAN_SECOND = 200
MAX_REST_SECONDS = 300
_ORIGINS = select(origins, bases.c.name.label("base")).join(bases).order_by(origins.c.id)


class InScope(Protocol):
    """What an extension knows of the documents that one caller sees."""

    def resolve(self, name: str) -> list[int]:
        """Return the ids of the documents that go by this name in the field."""

    def inform(self, query: "Query") -> "Query":
        """Return the query with the passages that it names, and the field's terms for its words."""


class Extension(Protocol):
    """A provision is a numbered part of a document, which others cite. Its key is the same however it is spelled."""

    def provisions(self, headings: Iterable[str]) -> Sequence[Sequence[str]]:
        """Storing: return the keys of the provisions that each heading defines."""

    def title(self, opening: str) -> str:
        """Storing: return the title in the text before the first heading of a document with provisions."""

    def country(self, stated: str) -> str | None:
        """Storing: return the code of a base's country, or None for an empty name. Raises `InvalidInput`."""

    def is_cited_by_number(self, document: Document, content: Content) -> bool:
        """Indexing: return whether the numbers of a document's headings are part of what is searched."""

    def linked(
        self, document: Document, content: Content, passages: Iterable[tuple[int, Passage]]
    ) -> Iterator[Passage]:
        """Indexing: add anchors and links to a document's passages, which come in order, each after its offset."""

    def provisions_named(self, name: str, defined: Collection[str]) -> list[str]:
        """Reading: return those of a document's keys that a name such as "art. 9" means."""

    def names_a_document(self, words: str) -> bool:
        """Reading: return whether the words say which document their provision is in."""

    def in_scope(
        self, database: Database, scope: Scope, settings: Mapping[str, BaseSettings], departments: Collection[str] = ()
    ) -> InScope:
        """Searching and reading: return what is known of the bases in `scope`. `departments` are the asker's."""


def sources(extension: Extension) -> dict[str, Source]:
    """Return what feeds the index with documents."""
    return {"document": partial(_documents, extension)}


def _documents(extension: Extension, connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    contents = catalogue.contents(connection, ids)
    for document in catalogue.listed(connection, Scope(), table.c.id.in_(ids)):
        if document.id in contents:
            passages = list(_passages(document, contents[document.id], extension))
            title = document.title or document.path
            yield Item(document.id, document.ref, document.base, passages, title, _date(document), may_be_copy=True)


def _passages(document: Document, content: Content, extension: Extension) -> Iterator[Passage]:
    from legajo.documents.convert import SUFFIXES, suffix_of

    is_file = suffix_of(document.path) in SUFFIXES
    name = markdown.file_title(document.path) if is_file else document.path
    # A text with no title of its own often opens with one.
    opening = None if document.title else _TITLE_LINE.match(content.text)
    names = [document.title, name, opening[1] if opening else "", *document.metadata.get("aliases", "").split(",")]
    found = passages_of(
        content.text,
        with_page_breaks(content.text, content.headings, content.pages),
        title=document.title or (" ".join(re.split(r"[-_\s]+", name)) if is_file and _WORD.search(name) else ""),
        anchors=(document.ref, *markdown.anchors_for(*names)),
        pages=content.pages,
        first_line=content.first_line,
        fields=document.metadata,
        keep_numbering=extension.is_cited_by_number(document, content),
    )
    return extension.linked(document, content, ((span.start, passage) for span, passage in found))


def _date(document: Document) -> datetime | None:
    for field in _DATE_FIELDS:
        with suppress(KeyError, InvalidInput):
            return parse_time(document.metadata[field])
    return None


class FailedDocument(Record):
    base: str
    document: str
    cause: str


class SyncReport(Record):
    """The lists hold refs. It is filled in as the work goes."""

    added: list[str] = []
    updated: list[str] = []
    renamed: list[str] = []
    removed: list[str] = []
    unchanged: list[str] = []
    skipped: list[str] = []
    """Files of a kind that Legajo does not read, and programs' own files."""
    forgotten: list[str] = []
    """Files that stay out because they still hold what was forgotten."""
    failed: list[FailedDocument] = []
    warnings: list[str] = []
    unfinished: bool = False
    """The embedder stopped answering, so some passages are found by keyword only until the next sync."""

    def __str__(self) -> str:
        counted = ("added", "updated", "renamed", "removed", "unchanged", "failed")
        lines = [", ".join(f"{len(self[name])} {name}" for name in counted if self[name]) or "No documents"]
        lines += [f"Could not read {failure.base}/{failure.document}: {failure.cause}" for failure in self.failed]
        if self.forgotten:
            listed = first_few(self.forgotten, 5)
            lines.append(f"Forgotten, and left out until what had to be forgotten is taken out of them: {listed}")
        if self.skipped:
            from legajo.documents.convert import PICTURES, can_read
            from legajo.documents.convert.converted import INSTALL_OCR

            lines.append(f"Skipped, being of an unknown kind or a program's own: {first_few(self.skipped, 5)}")
            if any(name.lower().endswith(PICTURES) and not can_read(name) for name in self.skipped):
                lines.append(INSTALL_OCR)
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])


class Library:
    def __init__(self, database: Database, root: Path, clock: Clock, extension: Extension) -> None:
        self._database, self._root, self._clock, self._extension = database, root, clock, extension
        self._next_scan = 0.0

    def sync(self, base_names: Collection[str] | None = None, progress: Progress | None = None) -> SyncReport:
        from legajo.documents.sync import OriginSync

        report = SyncReport()
        with self._database.read() as connection:
            rows = connection.execute(_ORIGINS).all()
        for origin in rows:
            if base_names is None or origin.base in base_names:
                OriginSync(self._database, self._clock, self._root, origin, report, self._extension).run(progress)
        return report

    def scan(self) -> None:
        """`sync` before a search: always if the folders are small, and otherwise seldom enough to cost nothing."""
        if time.monotonic() < self._next_scan:
            return
        started = time.thread_time()
        report = self.sync()
        spent = time.thread_time() - started
        if spent > QUICK_SCAN_SECONDS and len(report.unchanged) + len(report.skipped) > 1000:
            self._next_scan = time.monotonic() + min(spent * REST_PER_SCAN_SECOND, MAX_REST_SECONDS)

    def followed(self) -> list[Path]:
        with self._database.read() as connection:
            return [self._root / origin.path for origin in connection.execute(_ORIGINS)]


def add_to(total: SyncReport, one: SyncReport) -> SyncReport:
    """Add one upload's report to that of several. Only the last upload waits for the embedder."""
    for name, items in one:
        if name != "unfinished":
            total[name].extend(item for item in items if name != "warnings" or item not in total.warnings)
    return total.model_copy(update={"unfinished": one.unfinished})
