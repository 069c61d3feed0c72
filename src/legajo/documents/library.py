"""Keeping every base in step with the disk, and what syncing and reading give back."""

import time
from collections.abc import Collection
from pathlib import Path

from pydantic import computed_field
from sqlalchemy import select

from legajo.core.dates import Clock
from legajo.core.records import Record
from legajo.core.text import shorten
from legajo.documents.indexing import Extension
from legajo.search.feed import Progress
from legajo.storage.database import Database
from legajo.storage.tables import bases, origins

QUICK_SCAN_SECONDS = 0.02
REST_PER_SCAN_SECOND = 200
MAX_REST_SECONDS = 300
_ORIGINS = select(origins, bases.c.name.label("base")).join(bases).order_by(origins.c.id)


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
            more = f" and {len(self.forgotten) - 5} more" if len(self.forgotten) > 5 else ""
            listed = ", ".join(self.forgotten[:5]) + more
            lines.append(f"Forgotten, and left out until what had to be forgotten is taken out of them: {listed}")
        if self.skipped:
            from legajo.documents.convert import PICTURES, can_read
            from legajo.documents.convert.converted import INSTALL_OCR

            more = f" and {len(self.skipped) - 5} more" if len(self.skipped) > 5 else ""
            lines.append(f"Skipped, being of an unknown kind or a program's own: {', '.join(self.skipped[:5])}{more}")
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


class Excerpt(Record):
    """An unbroken piece of the document."""

    text: str
    start: int
    heading: str
    page: int | None = None
    line: int | None = None


class OutlineEntry(Record):
    level: int
    title: str
    offset: int


class Reading(Record):
    ref: str
    base: str
    document: str
    title: str
    metadata: dict[str, str]
    characters: int
    """In the whole document."""
    excerpts: list[Excerpt]
    outline: list[OutlineEntry] = []
    """The document's, or the section's. A very long one keeps its upper levels."""
    next_offset: int | None = None
    """Where to go on, with the same keyword, section or rows. None at the end."""
    matches: int | None = None
    """How often the keyword occurs, or how many rows match. It counts all pages."""
    rows: int | None = None
    """When rows were asked for, how many the tables have in all."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        return ("\n\n[…]\n\n" if self.rows is None else "\n").join(excerpt.text for excerpt in self.excerpts)

    def __str__(self) -> str:
        return self.text


def outline_text(outline: list[OutlineEntry], limit: int) -> str:
    """As many levels as fit in `limit` characters, each heading with its offset."""
    levels = sorted({entry.level for entry in outline})
    lines = [
        (entry.level, f"{'  ' * levels.index(entry.level)}{shorten(entry.title, 80)} (offset {entry.offset})")
        for entry in outline
    ]
    # A lone title at the top is no outline, so the level under it is kept even when it has to be cut.
    kept = levels[: 2 if sum(entry.level == levels[0] for entry in outline) == 1 else 1]
    for deepest in levels[len(kept) :]:
        if sum(len(line) + 1 for level, line in lines if level <= deepest) <= limit:
            kept.append(deepest)
    return shorten("\n".join(line for level, line in lines if level in kept), limit)
