"""Making a base agree with the files of one origin. The files are only ever read."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sqlalchemy import select

from legajo.dates import Clock
from legajo.files import FoundFile
from legajo.knowledge import documents, origins, storing
from legajo.knowledge.converters import MAX_FILE_BYTES, SUFFIXES, Converted, convert
from legajo.knowledge.handed import converted_or_error
from legajo.knowledge.report import FailedDocument, SyncReport
from legajo.search.feed import Progress
from legajo.storage.database import Database
from legajo.storage.queries import AnyRow, batches
from legajo.storage.tables.knowledge import documents as table
from legajo.storage.transaction import Transaction

FILES_TO_A_COMMIT = 32
SYNC_AUTHOR = "sync"
# Notes have departments of their own, which a base that took them in would override.
_WORKSPACE_FILES = ("notes/", "legajo.db", "legajo.toml")


@dataclass(frozen=True)
class _Read:
    file: FoundFile
    digest: str
    outcome: Converted | str | None
    """The text, the error, or None for content that is stored already."""
    renamed_from: str | None = None


class OriginSync:
    def __init__(self, database: Database, clock: Clock, root: Path, origin: AnyRow, report: SyncReport) -> None:
        self._database, self._clock, self._origin, self._report = database, clock, origin, report
        self._path = root / origin.path
        holds_workspace = root.is_relative_to(self._path)
        self._own_files = tuple(f"{root}/{name}".replace("/", os.sep) for name in _WORKSPACE_FILES if holds_workspace)
        with database.read() as connection:
            columns = select(table.c.id, table.c.file, table.c.path, table.c.signature, table.c.digest, table.c.error)
            self._known = {row.file: row for row in connection.execute(columns.where(table.c.origin_id == origin.id))}
            self._forgotten = documents.forgotten(connection, origin.base_id)

    def run(self, progress: Progress | None = None) -> None:
        files, closed = self._list()
        present = {file.name for file in files}
        gone = {name: row for name, row in self._known.items() if name not in present and not name.startswith(closed)}
        moved = {(row.digest, PurePosixPath(name).suffix): name for name, row in gone.items()}
        changed = []
        for file in files:
            if (row := self._known.get(file.name)) and row.signature == file.signature:
                self._note(self._report.unchanged, row.path, row.error)
            elif not (self._forgotten and self._is_forgotten(self._origin.prefix + file.name)):
                changed.append(file)
        for done, batch in enumerate(batches(changed, FILES_TO_A_COMMIT)):
            reads = []
            for file in batch:
                if read := self._read(file, moved):
                    reads.append(read)
                elif file.name in self._known:  # it now holds what was forgotten
                    gone[file.name] = self._known[file.name]
            with self._database.write() as connection:
                for read in reads:
                    self._store(Transaction(connection, SYNC_AUTHOR, self._clock()), read)
                    gone.pop(read.renamed_from, None)
            if progress:
                progress("Reading", done * FILES_TO_A_COMMIT + len(batch), len(changed))
        if gone:
            self._remove(list(gone))

    def _list(self) -> tuple[list[FoundFile], tuple[str, ...]]:
        """The files to follow, and the folders that could not be listed."""
        closed: list[str] = []
        if not (self._path if self._origin.is_folder else self._path.parent).is_dir():
            closed.append("")
        files = []
        for file in [] if closed else origins.files_of(self._path, None, closed):
            if file.path.startswith(self._own_files):
                continue
            if not self._origin.is_folder or file.name[file.name.rfind(".") :].lower() in SUFFIXES:
                files.append(file)
            else:
                self._report.skipped.append(file.name)
        # Not the whole path, since a server sends the report to its clients.
        self._report.warnings.extend(
            f'"{PurePosixPath(self._path.name, name)}", of the base {self._origin.base}, cannot be reached. '
            "Its index is kept."
            for name in closed
        )
        return files, tuple(closed)

    def _read(self, file: FoundFile, moved: dict[tuple[str, str], str]) -> _Read | None:
        try:
            with Path(file.path).open("rb") as opened:
                content = opened.read(min(MAX_FILE_BYTES + 1, Path(file.path).stat().st_size + 1))
        except OSError as error:
            return _Read(file, "", f"{error.strerror}. Check that the file can be opened.")
        digest = documents.content_digest(content)
        if digest in self._forgotten:
            return None
        if (row := self._known.get(file.name)) and row.digest == digest:
            return _Read(file, digest, None)
        if row is None and (former := moved.pop((digest, PurePosixPath(file.name).suffix), None)):
            return _Read(file, digest, None, former)
        return _Read(file, digest, converted_or_error(lambda: convert(file.name, content)))

    def _store(self, tx: Transaction, read: _Read) -> None:
        own = select(table).where(table.c.origin_id == self._origin.id)
        row = tx.connection.execute(own.where(table.c.file == (read.renamed_from or read.file.name))).first()
        path = row.path if row and not read.renamed_from else self._free_path(tx, read.file.name)
        identity = {"file": read.file.name, "path": path, "signature": read.file.signature, "digest": read.digest}
        if row is None and self._is_forgotten(path):
            return
        if read.outcome is not None:
            place = {"base_id": self._origin.base_id, "origin_id": self._origin.id}
            storing.store(tx, [storing.Draft(row, read.outcome, place | identity)])
            error = read.outcome if isinstance(read.outcome, str) else None
            self._note(self._report.updated if row else self._report.added, path, error)
        elif row and read.renamed_from:
            tx.update("document", table, row, "renamed", **identity)
            self._note(self._report.renamed, path, row.error)
        elif row:
            tx.connection.execute(table.update().where(table.c.id == row.id).values(signature=read.file.signature))
            self._note(self._report.unchanged, path, row.error)

    def _remove(self, names: list[str]) -> None:
        with self._database.write() as connection:
            for batch in batches(names):
                # By name, since another process may have seen one of them renamed.
                still = select(table.c.id).where(table.c.origin_id == self._origin.id, table.c.file.in_(batch))
                Transaction(connection, SYNC_AUTHOR, self._clock()).erase(
                    "document", table, connection.scalars(still).all()
                )
        for name in names:
            self._note(self._report.removed, self._known[name].path, None)

    def _free_path(self, tx: Transaction, name: str) -> str:
        path: str = self._origin.prefix + name
        if documents.row_at(tx.connection, self._origin.base_id, path) is None:
            return path
        taken = set(tx.connection.scalars(select(table.c.path).where(table.c.base_id == self._origin.base_id)))
        return origins.free_prefix(self._path, [path], taken) + path

    def _is_forgotten(self, path: str) -> bool:
        return documents.content_digest(path.encode()) in self._forgotten

    def _note(self, refs: list[str], path: str, error: str | None) -> None:
        if error:
            self._report.failed.append(FailedDocument(base=self._origin.base, document=path, cause=error))
        else:
            refs.append(f"document:{self._origin.base}/{path}")
