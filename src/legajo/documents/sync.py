"""Reading files into a base: those that it follows on disk, which it never changes, and those that are uploaded."""

import os
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any, TypeGuard

from sqlalchemy import exists, select

from legajo.core.dates import Clock
from legajo.core.files import FoundFile, is_skipped, portable_name, signature, walk
from legajo.core.records import document_ref
from legajo.documents import catalogue
from legajo.documents.catalogue import contents, erase, was_forgotten
from legajo.documents.convert import (
    MAX_FILE_BYTES,
    PICTURES,
    SUFFIXES,
    Converted,
    can_read,
    convert,
    documents_among,
    edition,
    suffix_of,
)
from legajo.documents.convert.converted import INSTALL_OCR, has_ocr, reporting
from legajo.documents.library import Extension, FailedDocument, SyncReport
from legajo.errors import Conflict, InvalidInput
from legajo.search.feed import Progress
from legajo.storage.database import Database
from legajo.storage.tables import document_contents, documents, origins
from legajo.storage.tables import documents as table
from legajo.storage.transaction import AnyRow, Transaction, batches

SYNC_AUTHOR = "sync"
_MAY_NEED_OCR = (".pdf", ".zip", ".eml", ".msg", ".mbox", *PICTURES)
_WITHOUT_OCR = " without OCR"

FILES_TO_A_COMMIT = 32
# Notes have departments of their own, which a base that took them in would override.
_WORKSPACE_FILES = ("notes/", "legajo.db", "legajo.toml")

MAX_ID_CHARS = 500


def checked_path(path: str | Path) -> Path:
    try:
        resolved = Path(path).expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError) as error:
        raise InvalidInput(f'There is no file or folder "{path}". Check the path.') from error
    if not str(path).strip() or not (resolved.is_dir() or resolved.is_file()):
        raise InvalidInput(f'"{path}" is not a file or a folder. Check the path.')
    return resolved


def register(tx: Transaction, root: Path, base_id: int, path: Path) -> None:
    """Follow `path`, unless a folder that holds it is followed already. It takes over from those that it holds."""
    for row in tx.connection.execute(select(origins).where(origins.c.base_id == base_id)).all():
        if _reaches(root / row.path, path):
            return
        if _reaches(path, root / row.path):
            remove(tx, row.id)
    taken = set(tx.connection.scalars(select(documents.c.path).where(documents.c.base_id == base_id)))
    unread = select(origins).where(origins.c.base_id == base_id, ~exists().where(documents.c.origin_id == origins.c.id))
    for row in tx.connection.execute(unread):
        taken.update(row.prefix + file.name for file in files_of(root / row.path, SUFFIXES))
    names = [file.name for file in files_of(path, SUFFIXES)]
    # Kept relative when it is inside the workspace, so that the two can move together.
    stored = path.relative_to(root) if path.is_relative_to(root) else path
    values = {"path": str(stored), "prefix": free_prefix(path, names, taken), "is_folder": path.is_dir()}
    tx.connection.execute(origins.insert().values(base_id=base_id, **values))


def _reaches(outer: Path, inner: Path) -> bool:
    return inner.is_relative_to(outer) and not any(map(is_skipped, inner.relative_to(outer).parts))


def remove(tx: Transaction, origin_id: int) -> None:
    erase(tx, tx.connection.scalars(select(documents.c.id).filter_by(origin_id=origin_id)).all())
    tx.connection.execute(origins.delete().where(origins.c.id == origin_id))


def free_prefix(path: Path, names: list[str], taken: Container[str]) -> str:
    """Return a prefix under which none of `names` collides: nothing, or the folder's name, numbered if need be."""
    folder = portable_name((path if path.is_dir() else path.parent).name) or "folder"
    prefixes = ("" if n == 0 else f"{folder}/" if n == 1 else f"{folder}-{n}/" for n in count())
    return next(prefix for prefix in prefixes if not any(prefix + name in taken for name in names))


def files_of(path: Path, suffixes: frozenset[str] | None, closed: list[str] | None = None) -> list[FoundFile]:
    if path.is_dir():
        return sorted(walk(path, suffixes, closed), key=lambda file: file.name)
    return [FoundFile(portable_name(path.name), str(path), signature(path.stat()))] if path.is_file() else []


@dataclass(frozen=True)
class Draft:
    row: AnyRow | None
    """The document that it replaces."""
    outcome: Converted | str
    """Its text, or the error that reading it gave."""
    identity: dict[str, Any]
    upload: bytes | None = None


class Reader:
    """Converts files. One that OCR has read is not read again, under any name or in any base."""

    def __init__(self, database: Database, progress: Progress | None = None) -> None:
        self._database, self._progress = database, progress
        self._just_recognised: dict[str, Converted] = {}

    def read(self, name: str, content: bytes, digest: str) -> Converted | str:
        if suffix_of(name) in _MAY_NEED_OCR and (known := self._recognised(digest)):
            return known
        with reporting(self._progress, name):
            outcome = converted_or_error(lambda: convert(name, content))
        if used_ocr(outcome):
            self._just_recognised[digest] = outcome
        return outcome

    def _recognised(self, digest: str) -> Converted | None:
        if (row := self._stored.get(digest)) is None:
            return self._just_recognised.get(digest)
        with self._database.read() as connection:
            # It may have been replaced since it was listed.
            same = select(documents.c.id).where(documents.c.id == row.id, documents.c.digest == digest)
            content = contents(connection, connection.scalars(same).all()).get(row.id)
        if content is None:
            return None
        return Converted(content.text, row.title, content.headings, content.pages, row.metadata)

    @cached_property
    def _stored(self) -> dict[str, AnyRow]:
        by_ocr = select(documents).where(documents.c.metadata["ocr"].as_string().is_not(None))
        with self._database.read() as connection:
            rows = connection.execute(by_ocr)
            return {row.digest: row for row in rows if suffix_of(row.path) in _MAY_NEED_OCR}


def text_of(outcome: Converted | str | None) -> str | None:
    """Return the text that reading gave, if it gave any."""
    return outcome.text if isinstance(outcome, Converted) else None


def used_ocr(outcome: Converted | str | None) -> TypeGuard[Converted]:
    return isinstance(outcome, Converted) and "ocr" in outcome.metadata


def warnings_of(ref: str, outcome: Converted | str) -> list[str]:
    """Return a warning for each scanned page, attachment or archived file that could not be read."""
    # Markdown, which has a first line, may have a field of any name.
    if isinstance(outcome, str) or outcome.first_line is not None:
        return []
    causes = [outcome.metadata.get("unread")]
    if scanned := outcome.metadata.get("scanned_pages"):
        causes.append(f"Scanned pages: {scanned}. {INSTALL_OCR}")
    return [f"Not all of {ref} was read. {cause}" for cause in causes if cause]


def converted_or_error(read: Callable[[], Converted]) -> Converted | str:
    try:
        return read()
    except InvalidInput as error:
        return str(error)


# A document's `signature` is its file's, which is empty for an upload, then a bar and what read it.


def file_signature(row: AnyRow) -> str:
    return str(row.signature).partition("|")[0]


def resigned(row: AnyRow, signature: str) -> str:
    """The signature of a document whose file was touched or moved, and not read."""
    return signature + str(row.signature).removeprefix(file_signature(row))


def is_outdated(row: AnyRow, *, is_text: bool = False) -> bool:
    """Whether what is installed now may read the document better than what did. An added text may have any name."""
    read_by, current = row.signature.partition("|")[2], edition(row.path)
    if read_by == current or not (is_text or can_read(row.path)):
        return False
    return read_by != current + _WITHOUT_OCR or has_ocr()


def store(tx: Transaction, drafts: Sequence[Draft], extension: Extension) -> None:
    new, held, to_note = [], [], []
    for draft in drafts:
        values, content = _columns(draft, extension)
        if (row := draft.row) is None:
            new.append((values | {"updated_at": tx.now}, content))
            continue
        if row.digest == values["digest"]:
            tx.update("document", documents, row, "renamed" if row.path != values["path"] else "reread", **values)
        else:
            tx.update("document", documents, row, "changed", updated_at=tx.now, **values)
        tx.connection.execute(document_contents.delete().where(document_contents.c.document_id == row.id))
        held.append(content | {"document_id": row.id})
        if row.error or values["error"]:
            to_note.append((row.id, bool(row.error)))
    ids = tx.create_many("document", documents, [values for values, _ in new])
    for document_id, (values, content) in zip(ids, new, strict=True):
        held.append(content | {"document_id": document_id})
        if values["error"]:
            to_note.append((document_id, False))
    if held:
        tx.connection.execute(document_contents.insert(), held)
    for document_id, failed_before in to_note:
        catalogue.note(tx, document_id, failed_before=failed_before)


def _columns(draft: Draft, extension: Extension) -> tuple[dict[str, Any], dict[str, Any]]:
    error, converted = (draft.outcome, Converted("")) if isinstance(draft.outcome, str) else (None, draft.outcome)
    headings = converted.headings
    keys = extension.provisions(heading.title for heading in headings)
    outline = [[h.level, h.title, h.start, h.end, own] for h, own in zip(headings, keys, strict=True)]
    path = draft.identity["path"]
    is_partial = error or converted.metadata.keys() & {"scanned_pages", "unread"}
    lacks_ocr = is_partial and suffix_of(path) in _MAY_NEED_OCR and not has_ocr()
    values = draft.identity | {
        "signature": f"{draft.identity['signature']}|{edition(path)}{_WITHOUT_OCR if lacks_ocr else ''}",
        "title": converted.title or (extension.title(converted.text[: headings[0].start]) if any(keys) else ""),
        "metadata": converted.metadata,
        "has_provisions": any(keys),
        "characters": len(converted.text),
        "error": error,
    }
    layout = {"headings": outline, "pages": converted.pages, "first_line": converted.first_line}
    return values, {"text": converted.text, "upload": draft.upload, **layout}


@dataclass(frozen=True)
class _Read:
    file: FoundFile
    digest: str
    outcome: Converted | str | None
    """The text, the error, or None for content that is stored already."""
    renamed_from: str | None = None


def _is_current(row: AnyRow, file: FoundFile) -> bool:
    return file_signature(row) == file.signature and not is_outdated(row)


class OriginSync:
    def __init__(
        self, database: Database, clock: Clock, root: Path, origin: AnyRow, report: SyncReport, extension: Extension
    ) -> None:
        self._extension = extension
        self._database, self._clock, self._origin, self._report = database, clock, origin, report
        self._path = root / origin.path
        holds_workspace = root.is_relative_to(self._path)
        self._own_files = tuple(f"{root}/{name}".replace("/", os.sep) for name in _WORKSPACE_FILES if holds_workspace)
        with database.read() as connection:
            columns = select(table.c.id, table.c.file, table.c.path, table.c.signature, table.c.digest, table.c.error)
            self._known = {row.file: row for row in connection.execute(columns.where(table.c.origin_id == origin.id))}
            self._forgotten = catalogue.forgotten(connection, origin.base_id)

    def run(self, progress: Progress | None = None) -> None:
        files, closed = self._list()
        present = {file.name for file in files}
        gone = {name: row for name, row in self._known.items() if name not in present and not name.startswith(closed)}
        moved = {(row.digest, PurePosixPath(name).suffix): name for name, row in gone.items()}
        changed = []
        for file in files:
            if (row := self._known.get(file.name)) and _is_current(row, file):
                self._note(self._report.unchanged, row.path, row.error)
            elif row is None and catalogue.sighting(file.name, file.signature) in self._forgotten:
                self._note(self._report.forgotten, self._origin.prefix + file.name, None)
            else:
                changed.append(file)
        reader, reads = Reader(self._database, progress), []
        for done, file in enumerate(changed, 1):
            read = self._read(reader, file, moved)
            reads.append(read)
            gone.pop(read.renamed_from, None)
            # OCR is too slow to lose to an interruption.
            if done % FILES_TO_A_COMMIT == 0 or done == len(changed) or used_ocr(read.outcome):
                self._commit(reads)
                reads = []
                if progress:
                    progress("Reading", done, len(changed))
        if gone:
            self._remove(list(gone))

    def _commit(self, reads: list[_Read]) -> None:
        with self._database.write() as connection:
            for read in reads:
                self._store(Transaction(connection, SYNC_AUTHOR, self._clock()), read)

    def _list(self) -> tuple[list[FoundFile], tuple[str, ...]]:
        """The files to follow, and the folders that could not be listed."""
        closed: list[str] = []
        if not (self._path if self._origin.is_folder else self._path.parent).is_dir():
            closed.append("")
        files = []
        found = [] if closed else files_of(self._path, None, closed)
        wanted = documents_among([file.name for file in found])
        for file in found:
            if file.path.startswith(self._own_files):
                continue
            # A document is kept while its file is there, even by a process that lacks its converter.
            if not self._origin.is_folder or file.name in wanted or file.name in self._known:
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

    def _read(self, reader: Reader, file: FoundFile, moved: dict[tuple[str, str], str]) -> _Read:
        try:
            with Path(file.path).open("rb") as opened:
                content = opened.read(min(MAX_FILE_BYTES + 1, Path(file.path).stat().st_size + 1))
        except OSError as error:
            return _Read(file, "", f"{error.strerror}. Check that the file can be opened.")
        digest = catalogue.content_digest(content)
        former = None if file.name in self._known else moved.pop((digest, PurePosixPath(file.name).suffix), None)
        row = self._known.get(former or file.name)
        if row and row.digest == digest and not is_outdated(row):
            return _Read(file, digest, None, former)
        return _Read(file, digest, reader.read(file.name, content, digest), former)

    def _store(self, tx: Transaction, read: _Read) -> None:
        own = select(table).where(table.c.origin_id == self._origin.id)
        row = tx.connection.execute(own.where(table.c.file == (read.renamed_from or read.file.name))).first()
        path = row.path if row and not read.renamed_from else self._free_path(tx, read.file.name)
        identity = {"file": read.file.name, "path": path, "signature": read.file.signature, "digest": read.digest}
        if read.outcome is not None and self._keep_out(tx, read, path, row):
            return
        if read.outcome is not None:
            place = {"base_id": self._origin.base_id, "origin_id": self._origin.id}
            store(tx, [Draft(row, read.outcome, place | identity)], self._extension)
            error = read.outcome if isinstance(read.outcome, str) else None
            self._note(self._report.updated if row else self._report.added, path, error)
            self._report.warnings.extend(warnings_of(document_ref(self._origin.base, path), read.outcome))
        elif row and read.renamed_from:
            identity["signature"] = resigned(row, read.file.signature)
            tx.update("document", table, row, "renamed", **identity)
            if row.error:
                catalogue.note(tx, row.id, failed_before=True)
            self._note(self._report.renamed, path, row.error)
        elif row:
            signature = resigned(row, read.file.signature)
            tx.connection.execute(table.update().where(table.c.id == row.id).values(signature=signature))
            self._note(self._report.unchanged, path, row.error)

    def _remove(self, names: list[str]) -> None:
        with self._database.write() as connection:
            for batch in batches(names):
                # By name, since another process may have seen one of them renamed.
                still = select(table.c.id).where(table.c.origin_id == self._origin.id, table.c.file.in_(batch))
                catalogue.erase(Transaction(connection, SYNC_AUTHOR, self._clock()), connection.scalars(still).all())
        for name in names:
            self._note(self._report.removed, self._known[name].path, None)

    def _free_path(self, tx: Transaction, name: str) -> str:
        path: str = self._origin.prefix + name
        if catalogue.row_at(tx.connection, self._origin.base_id, path) is None:
            return path
        taken = set(tx.connection.scalars(select(table.c.path).where(table.c.base_id == self._origin.base_id)))
        return free_prefix(self._path, [path], taken) + path

    def _keep_out(self, tx: Transaction, read: _Read, path: str, row: AnyRow | None) -> bool:
        """Leave out a file that holds what was forgotten, and drop the document that it was until now."""
        file = path, read.digest, text_of(read.outcome)
        if not catalogue.was_forgotten(tx.connection, self._origin.base, [file])[0]:
            return False
        catalogue.pass_over(tx.connection, self._origin.base_id, read.file.name, read.file.signature)
        if row:
            catalogue.erase(tx, [row.id])
        self._note(self._report.forgotten, path, None)
        return True

    def _note(self, refs: list[str], path: str, error: str | None) -> None:
        if error:
            self._report.failed.append(FailedDocument(base=self._origin.base, document=path, cause=error))
        else:
            refs.append(document_ref(self._origin.base, path))


@dataclass(frozen=True)
class UploadedDocument:
    path: str
    digest: str
    outcome: Converted | str
    upload: bytes | None = None


def document_id(name: str) -> str:
    if not name.strip() or len(name) > MAX_ID_CHARS:
        raise InvalidInput(f'A document\'s id needs 1 to {MAX_ID_CHARS} characters; "{name[:50]}" has {len(name)}.')
    return portable_name(name)


def put(
    tx: Transaction, base: AnyRow, given: Sequence[UploadedDocument], report: SyncReport, extension: Extension
) -> None:
    """Store documents with distinct paths. One that cannot be read never replaces one that could."""
    same_path = select(documents).where(
        documents.c.base_id == base.id, documents.c.path.in_([each.path for each in given])
    )
    rows = {row.path: row for row in tx.connection.execute(same_path)}
    drafts = []
    files = [(each.path, each.digest, text_of(each.outcome)) for each in given]
    for each, forgotten in zip(given, was_forgotten(tx.connection, base.name, files), strict=True):
        row = rows.get(each.path)
        if forgotten and row is None:
            report.forgotten.append(document_ref(base.name, each.path))
            continue
        if row is not None and row.origin_id is not None:
            raise Conflict(
                f'"{each.path}" is a file that the base {base.name} follows. Edit that file, or use another id.'
            )
        is_same = row is not None and row.digest == each.digest
        unchanged = is_same and row is not None and not is_outdated(row, is_text=each.upload is None)
        if isinstance(each.outcome, str):
            report.failed.append(FailedDocument(base=base.name, document=each.path, cause=each.outcome))
            unchanged = unchanged or (row is not None and row.error is None and not is_same)
        else:
            refs = report.unchanged if unchanged else report.added if row is None else report.updated
            refs.append(document_ref(base.name, each.path))
            report.warnings.extend(warnings_of(refs[-1], each.outcome))
        if not unchanged:
            identity = {"base_id": base.id, "path": each.path, "digest": each.digest, "signature": ""}
            drafts.append(Draft(row, each.outcome, identity, each.upload))
    store(tx, drafts, extension)


def read_again(
    database: Database, clock: Clock, base: AnyRow, report: SyncReport, progress: Progress | None, extension: Extension
) -> None:
    """Read the uploads that another converter read. An added text is stored only as it was read, so it stays."""
    uploads = select(documents).join(document_contents).where(document_contents.c.upload.is_not(None))
    with database.read() as connection:
        rows = connection.execute(uploads.where(documents.c.base_id == base.id))
        outdated = [row for row in rows if is_outdated(row)]
    reader = Reader(database, progress)
    for done, row in enumerate(outdated, 1):
        # Another process may replace or delete it meanwhile.
        same = uploads.where(documents.c.id == row.id, documents.c.digest == row.digest)
        with database.read() as connection:
            content = connection.scalar(same.with_only_columns(document_contents.c.upload))
        if content is not None:
            given = UploadedDocument(row.path, row.digest, reader.read(row.path, content, row.digest), content)
            with database.write() as connection:
                if connection.execute(same).first():
                    put(Transaction(connection, SYNC_AUTHOR, clock()), base, [given], report, extension)
        if progress:
            progress("Reading uploads", done, len(outdated))
