"""Keeping every base in step with the disk, and what syncing and reading give back."""

import time
from collections.abc import Collection
from pathlib import Path

from sqlalchemy import select

from legajo.core.dates import Clock
from legajo.core.records import Record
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


def add_to(total: SyncReport, one: SyncReport) -> SyncReport:
    """Several files are uploaded one by one, and reported together. The last one waits for the embedder."""
    for name, items in one:
        if name != "unfinished":
            total[name].extend(item for item in items if name != "warnings" or item not in total.warnings)
    return total.model_copy(update={"unfinished": one.unfinished})
