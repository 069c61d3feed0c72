"""Backups and exports: the two forms in which a workspace is written out, and the manifest that they share."""

import codecs
import hashlib
import io
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import IO, Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, create_model
from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ColumnDefault,
    ColumnElement,
    Connection,
    Integer,
    Table,
    and_,
    false,
    inspect,
    or_,
    select,
    true,
)

from legajo.config import DATABASE_FILE, NOTES_FOLDER, SETTINGS_FILE
from legajo.core.access import Scope
from legajo.core.dates import parse_time
from legajo.core.files import sync_name
from legajo.core.records import name_in
from legajo.core.text import storable
from legajo.documents.catalogue import in_scope
from legajo.errors import InvalidInput, LimitExceeded
from legajo.memory import playbooks
from legajo.memory.history import SOMEONE, entry_for
from legajo.memory.kinds import KINDS
from legajo.memory.notes import is_withheld
from legajo.storage import migrations
from legajo.storage.database import DamagedDatabase, Database, SqliteDatabase
from legajo.storage.migrations import FORMAT_VERSION
from legajo.storage.tables import Moment, agents, attempts, bases, documents, history, lesson_evidence, notes, tasks
from legajo.storage.transaction import within
from legajo.tasks.store import Reader
from legajo.upkeep import place, texts, upgrades
from legajo.upkeep.place import (
    Place,
    copy,
    damage,
    inside,
    missing_parts,
    note_texts,
    portable,
    refuse_to_overwrite,
    scratch_in,
    writing_to,
)

MANIFEST_FILE = "manifest.json"
MAX_MANIFEST_BYTES = 100_000_000
Kind = Literal["backup", "export"]
Entry = Path | zipfile.Path
_COMMANDS = {"backup": "restore", "export": "import"}

_CHUNK_BYTES = 1 << 20

RECORDS_FOLDER = "records"
EXPORTED = [table for table in place.CARRIED if table.name != "keys"]
HISTORY_KINDS: dict[str, Table] = {**texts.INDEXED, "base": bases, "agent": agents}
# The order of history's lines is enough, and a signature describes a file on one disk.
_LEFT_OUT = {("history", "id"), ("notes", "signature")}
_CONFIG = ConfigDict(extra="forbid", val_json_bytes="base64", allow_inf_nan=False)

# They speak of the whole workspace, or of the server's disk.
_ONLY_WHEN_WHOLE = {"agents", "answered", "credit", "facts", "origins", "unanswered"}
_MAX_TITLE_CHARS = 50


class Manifest(BaseModel):
    legajo: Kind
    format: str
    created_at: datetime
    counts: dict[str, int]
    last_ids: dict[str, Annotated[int, Field(ge=0, lt=2**31)]] = {}
    sha256: dict[str, str] = {}


def read_manifest(top: Entry, source: Path, kind: Kind) -> Manifest:
    try:
        with (top / MANIFEST_FILE).open("rb") as file:
            manifest = Manifest.model_validate_json(file.read(MAX_MANIFEST_BYTES).removeprefix(codecs.BOM_UTF8))
    except (FileNotFoundError, ValidationError) as error:
        raise InvalidInput(
            f"{source} is not a Legajo {kind}: it has no readable {MANIFEST_FILE}. Name what `legajo {kind}` wrote."
        ) from error
    if manifest.legajo != kind:
        raise InvalidInput(
            f"{source} was made by `legajo {manifest.legajo}`. Use `legajo {_COMMANDS[manifest.legajo]}`."
        )
    if manifest.format > FORMAT_VERSION:
        raise InvalidInput(
            f"{source} has format {manifest.format}, from a newer Legajo; this one reads up to {FORMAT_VERSION}. "
            "Nothing was changed. Upgrade Legajo to read it."
        )
    return manifest


@contextmanager
def opened_zip(source: Path, kind: Kind) -> Iterator[zipfile.ZipFile]:
    try:
        archive = zipfile.ZipFile(source)
    except OSError as error:
        raise InvalidInput(f"Cannot read {source}: {error.strerror}. Name what `legajo {kind}` wrote.") from error
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise damaged(source, kind, "it is cut short, or is no zip file") from error
    with archive:
        if any(entry.flag_bits & 1 for entry in archive.infolist()):
            raise InvalidInput(f"{source} is encrypted. Pack it again without a password.")
        try:
            yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise damaged(source, kind, str(error)) from error


def damaged(source: Path, kind: Kind, cause: str) -> InvalidInput:
    return InvalidInput(f"{source} is not a whole Legajo {kind}: {cause}. Nothing was changed. Use another {kind}.")


@dataclass(frozen=True)
class Unpacked:
    """A backup that has passed every check."""

    place: Place
    settings: str | None


def write_backup(source: Connection, place: Place, path: Path, now: datetime) -> dict[str, int]:
    """Write a backup, and return its rows by table.

    `source` must see one moment. The notes are taken from it, so they agree with their records.
    """
    refuse_to_overwrite(path)
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_in(path.parent) as scratch:
            with closing(SqliteDatabase(scratch / DATABASE_FILE)) as database:
                migrations.prepare(database)
                with database.write() as target:
                    counts = copy(source, target)
            draft = scratch / "backup.zip"
            draft.touch(0o600)
            with draft.open("wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    sums = {
                        name: _pack(archive, name, opened) for name, opened in _entries(source, place, database.path)
                    }
                    listed = Manifest(
                        legajo="backup", format=migrations.FORMAT_VERSION, created_at=now, counts=counts, sha256=sums
                    )
                    archive.writestr(MANIFEST_FILE, listed.model_dump_json(indent=2, exclude_defaults=True))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
            sync_name(path)
    return counts


@contextmanager
def unpacked(path: Path, root: Path) -> Iterator[Unpacked]:
    """Checks the backup in a scratch folder on the disk of `root`, and brings it to this release's format."""
    nearest = next(folder for folder in (root, *root.parents) if folder.exists())
    with writing_to(root), scratch_in(nearest) as scratch:
        _extract(path, scratch)
        with closing(SqliteDatabase(scratch / DATABASE_FILE)) as database:
            _check(database, path)
            yield Unpacked(Place(scratch, database, scratch / NOTES_FOLDER), portable(scratch))


def _entries(source: Connection, place: Place, database: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with database.open("rb") as opened:
        yield DATABASE_FILE, opened
    if (settings := portable(place.root)) is not None:
        yield SETTINGS_FILE, io.BytesIO(settings.encode())
    for name, content in note_texts(source):
        yield f"{NOTES_FOLDER}/{name}", io.BytesIO(content.encode())
    for file in place.attachments(source):
        with Path(file.path).open("rb") as opened:
            yield f"{NOTES_FOLDER}/{file.name}", opened


def _pack(archive: zipfile.ZipFile, name: str, content: IO[bytes]) -> str:
    with archive.open(name, "w", force_zip64=True) as entry:
        return _pour(content, entry)


def _pour(source: IO[bytes], target: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := source.read(_CHUNK_BYTES):
        digest.update(chunk)
        target.write(chunk)
    return digest.hexdigest()


def _extract(path: Path, scratch: Path) -> None:
    if path.is_dir():
        raise InvalidInput(f"{path} is a folder. Name a backup's .zip file or, for an export, use `legajo import`.")
    with opened_zip(path, "backup") as archive:
        sums = read_manifest(zipfile.Path(archive), path, "backup").sha256
        if missing := {DATABASE_FILE, *sums} - (sums.keys() & set(archive.namelist())):
            raise damaged(path, "backup", f"it lacks {min(missing)}")
        # It is unpacked, and then copied into place.
        needed = 2 * sum(archive.getinfo(name).file_size for name in sums)
        if needed > shutil.disk_usage(scratch).free:
            raise LimitExceeded(f"Restoring {path} needs {needed / 1e6:,.0f} MB free in {scratch.parent}. Make room.")
        for name, expected in sums.items():
            file = inside(scratch, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(name) as entry, file.open("wb") as extracted:
                if _pour(entry, extracted) != expected:
                    raise damaged(path, "backup", f"{name} does not match its checksum")


def _check(database: Database, path: Path) -> None:
    try:
        faults = damage(database)
        with database.read() as connection:
            if not inspect(connection).has_table(migrations.VERSION_TABLE):
                faults.append("it has no format version")
        if not faults:
            migrations.prepare(database)
            faults = missing_parts(database)
        if not faults:
            with database.write() as connection:
                upgrades.finish(connection)
    except DamagedDatabase as error:
        raise damaged(path, "backup", "its database cannot be opened") from error
    if faults:
        raise damaged(path, "backup", f"its database is damaged ({faults[0]})")


def file_name(table: Table) -> str:
    return f"{RECORDS_FOLDER}/{table.name}.jsonl"


def line_of(table: Table, row: place.Values) -> bytes:
    return place.as_json({name: value for name, value in row.items() if (table.name, name) not in _LEFT_OUT}) + b"\n"


def row_of(table: Table, line: bytes) -> place.Values:
    """Read one line of an export. Raises `ValidationError`."""
    parsed = _model(table).model_validate_json(line)
    return {name.removeprefix("column_"): value for name, value in parsed}


@cache
def _model(table: Table) -> type[BaseModel]:
    fields: dict[str, Any] = {
        f"column_{column.name}": _field(column) for column in table.c if (table.name, column.name) not in _LEFT_OUT
    }
    return create_model(table.name, __config__=_CONFIG, **fields)


def _field(column: Column[Any]) -> tuple[Any, Any]:
    if column.nullable:
        return _type_of(column) | None, Field(None, alias=column.name)
    # A column that the database has a default for is one that earlier formats lack.
    if column.server_default is not None and isinstance(column.default, ColumnDefault):
        return _type_of(column), Field(column.default.arg, alias=column.name)
    return _type_of(column), Field(alias=column.name)


def _type_of(column: Column[Any]) -> Any:
    if isinstance(column.type, Moment):
        return Annotated[column.type.impl_instance.python_type, AfterValidator(parse_time)]
    if isinstance(column.type, JSON):
        return Any
    if isinstance(column.type, Integer):
        return Annotated[int, Field(ge=-(2**31), lt=2**63 if isinstance(column.type, BigInteger) else 2**31)]
    return Annotated[str, AfterValidator(storable)] if column.type.python_type is str else column.type.python_type


def write_export(connection: Connection, scope: Scope, path: Path, now: datetime) -> dict[str, int]:
    """Write an export: a folder, or one file if `path` ends in `.zip`. It appears only once it is whole."""
    with writing_to(path):
        if path.is_dir() and path != Path.cwd() and not any(path.iterdir()):
            path.rmdir()
        refuse_to_overwrite(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_in(path.parent) as scratch:
            draft = scratch / "export"
            counts = _write_records(connection, scope, draft)
            _write_markdown(connection, scope, draft)
            last_ids = place.last_ids(connection) if scope == Scope() else {}
            listed = Manifest(
                legajo="export",
                format=FORMAT_VERSION,
                created_at=now,
                counts=counts,
                last_ids={name: last for name, last in last_ids.items() if name in counts},
            )
            (draft / MANIFEST_FILE).write_text(listed.model_dump_json(indent=2, exclude_defaults=True), "utf-8")
            if path.suffix.lower() == ".zip":
                draft = Path(shutil.make_archive(str(draft), "zip", draft))
            draft.replace(path)
    return counts


def _write_records(connection: Connection, scope: Scope, folder: Path) -> dict[str, int]:
    (folder / RECORDS_FOLDER).mkdir(parents=True)
    reader = Reader(connection, scope)
    counts = dict.fromkeys((table.name for table in EXPORTED), 0)
    for table in EXPORTED:
        with (folder / file_name(table)).open("wb") as file:
            for row in _rows(connection, scope, table):
                file.write(line_of(table, row if scope == Scope() else _narrowed(table, row, scope, reader)))
                counts[table.name] += 1
    return counts


def _rows(connection: Connection, scope: Scope, table: Table) -> Iterator[place.Values]:
    return place.stream(connection, table, true() if scope == Scope() else _seen(scope, table))


def _seen(scope: Scope, table: Table) -> ColumnElement[bool]:
    """A row is seen by its department, or with the row that it belongs to. Any other is not."""
    if table.name in _ONLY_WHEN_WHOLE:
        return false()
    if table is bases:
        return in_scope(scope)
    if table is history:
        own = (and_(history.c.kind == kind, _among(history.c.item_id, scope, of)) for kind, of in HISTORY_KINDS.items())
        return or_(*own) & ~is_withheld(scope)
    if kind := next((kind for kind in KINDS.values() if kind.table is table), None):
        return kind.seen_by(scope)
    if "department" in table.c:
        return within(scope, table.c.department)
    owners = [key for key in table.foreign_keys if not key.parent.nullable]
    return and_(*(_among(key.parent, scope, key.column.table) for key in owners)) if owners else false()


def _among(column: ColumnElement[int], scope: Scope, table: Table) -> ColumnElement[bool]:
    return column.in_(select(table.c.id).where(_seen(scope, table)))


def _narrowed(table: Table, row: place.Values, scope: Scope, reader: Reader) -> place.Values:
    """A row in scope may hold copies and names of what is not."""
    if table is documents:
        return row | {"origin_id": None, "file": None}
    if table is attempts:
        return reader.attempt(row)
    if table is history:
        return entry_for(scope, row)
    if table is lesson_evidence and scope.departments is not None:
        return row | {"author": SOMEONE}
    if table is not tasks:
        return row
    task = reader.task(row)
    return task | {"bases": None, "brief": task["brief"] and task["brief"] | {"notices": []}}


def _write_markdown(connection: Connection, scope: Scope, folder: Path) -> None:
    for note in place.stream(connection, notes, within(scope, notes.c.department), notes.c.content.is_not(None)):
        _put(inside(folder / "notes", note["name"]), note["content"])
    for playbook in playbooks.ranked(connection, scope):
        title = re.sub(r"\W+", "-", name_in("playbook", playbook.ref))[:_MAX_TITLE_CHARS]
        _put(folder / "playbooks" / f"{playbook.id}-{title}.md", playbook.to_markdown())


def _put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
