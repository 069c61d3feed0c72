"""A workspace's database and files: checking them, carrying their rows, and putting them in place.

The tables to carry come from the metadata, so a new one is carried too.
"""

import hashlib
import os
import re
import shutil
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, LargeBinary, Table, func, inspect, literal, select, text

from legajo.config import SETTINGS_FILE
from legajo.core.files import FoundFile, is_skipped, on_disk, walk
from legajo.core.text import decode
from legajo.errors import ConfigError, InvalidInput, StorageError, UnreadableDocument, notify
from legajo.memory.notes import MAX_NOTE_CHARS, NOTE_SUFFIXES
from legajo.storage import transaction
from legajo.storage.database import Database, SqliteDatabase
from legajo.storage.migrations import renew_identity
from legajo.storage.tables import changes, documents, facts, metadata, notes, origins
from legajo.upkeep.texts import INDEXED

Values = dict[str, Any]
TRANSIENT = frozenset({"changes", "logins", "replies"})
CARRIED = [table for table in metadata.sorted_tables if table.name not in TRANSIENT]
"""Each after those that it points to."""
_ROWS_TO_A_BATCH = 1000
_UPLOADS_TO_A_BATCH = 20

REPLACED_FOLDER = ".replaced"
SCRATCH_PREFIX = ".legajo-"
_SCRATCH_LOCK, _SCRATCH_LOCKED = ".lock", ".locked"

_DATABASE_LINE = re.compile(r"""^[ \t]*["']?database["']?[ \t]*=.*\n?""", re.MULTILINE)


def stream(connection: Connection, table: Table, *conditions: ColumnElement[bool]) -> Iterator[Values]:
    query = select(table).where(*conditions).order_by(*table.primary_key)
    if table is facts:
        query = query.where(facts.c.name != "identity")
    with connection.execute(query.execution_options(yield_per=_batch_size(table))) as found:
        for row in found:
            yield row._asdict()


def insert(connection: Connection, table: Table, rows: Iterable[Values]) -> int:
    count, pending = 0, iter(rows)
    while batch := list(islice(pending, _batch_size(table))):
        connection.execute(table.insert(), batch)
        count += len(batch)
    return count


def as_json(row: Values) -> bytes:
    return to_json(row, bytes_mode="base64")


def copy(source: Connection, target: Connection) -> dict[str, int]:
    """Replace every record of `target`, and read them back to check their count and content."""
    for table in reversed(CARRIED):
        target.execute(table.delete())
    counts = {}
    for table in CARRIED:
        sent, received = _Tally(), _Tally()
        insert(target, table, map(sent.add, stream(source, table)))
        for row in stream(target, table):
            received.add(row)
        if (sent.count, sent.digest) != (received.count, received.digest):
            raise StorageError(
                f"The copy of the table {table.name} differs from the original ({received.count} rows of "
                f"{sent.count}), so it was undone. Run `legajo doctor` on the original."
            )
        counts[table.name] = sent.count
    settle(target, last_ids(source))
    return counts


def last_ids(connection: Connection) -> dict[str, int]:
    """The highest id that each table has ever given, even to a row that is gone."""
    if connection.dialect.name == "sqlite":
        given = {row.name: row.seq for row in connection.execute(text("SELECT name, seq FROM sqlite_sequence"))}
    else:
        given = {
            table.name: connection.scalar(select(func.pg_sequence_last_value(_sequence(table)))) or 0
            for table in _numbered()
        }
    return {
        table.name: max(given.get(table.name, 0), connection.scalar(select(func.max(table.c.id))) or 0)
        for table in _numbered()
    }


def settle(connection: Connection, used_ids: Mapping[str, int]) -> None:
    """Finish putting rows in by their ids, so that no id is given twice and every index starts again."""
    for name, own in last_ids(connection).items():
        if last := max(own, used_ids.get(name, 0)):
            _set_last_id(connection, metadata.tables[name], last)
    connection.execute(changes.delete())
    for kind, table in INDEXED.items():
        every = select(literal(kind), table.c.id).order_by(table.c.id)
        connection.execute(changes.insert().from_select(["kind", "item_id"], every))
    renew_identity(connection)


def holds_records(connection: Connection, tables: Iterable[Table] = CARRIED) -> bool:
    return any(connection.scalar(select(select(table).exists())) for table in tables if table is not facts)


class _Tally:
    """A sum of digests, since the two databases do not sort text alike."""

    def __init__(self) -> None:
        self.count = self.digest = 0

    def add(self, row: Values) -> Values:
        self.count += 1
        self.digest += int.from_bytes(hashlib.sha256(as_json(row)).digest())
        return row


def _numbered() -> list[Table]:
    return [table for table in CARRIED if table.autoincrement_column is not None]


def _sequence(table: Table) -> ColumnElement[str]:
    return func.pg_get_serial_sequence(table.name, "id")


def _set_last_id(connection: Connection, table: Table, last: int) -> None:
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.setval(_sequence(table), last)))
    elif table.dialect_options["sqlite"]["autoincrement"]:
        values = {"name": table.name, "last": last}
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        connection.execute(text("INSERT INTO sqlite_sequence (name, seq) VALUES (:name, :last)"), values)


def _batch_size(table: Table) -> int:
    return _UPLOADS_TO_A_BATCH if any(isinstance(column.type, LargeBinary) for column in table.c) else _ROWS_TO_A_BATCH


@dataclass(frozen=True)
class Place:
    root: Path
    database: Database
    notes_folder: Path | None
    """None when the notes live only in the database."""
    is_live: bool = True
    """False while its database is being built apart, to take the place of a damaged one."""

    @property
    def label(self) -> str:
        return str(self.root) if self.notes_folder else self.database.label

    def note_files(self) -> list[FoundFile]:
        """Whatever is in `notes/`, images and unreadable files included."""
        return list(walk(self.notes_folder, None)) if self.notes_folder else []

    def refuse_among_notes(self, path: Path) -> None:
        if self.notes_folder and path.is_relative_to(self.notes_folder.resolve()):
            raise InvalidInput(f"A copy in {self.notes_folder} would be taken for more notes. Put it somewhere else.")

    def attachments(self, connection: Connection) -> Iterator[FoundFile]:
        """The files in `notes/` that are no note's: images, say, or text that could not be read."""
        known = set(connection.scalars(select(notes.c.name).where(notes.c.content.is_not(None))))
        for file in self.note_files():
            if file.name not in known and not _is_readable_note(file):
                yield file


def _is_readable_note(file: FoundFile) -> bool:
    """With no record, it is newer than the moment that is being copied."""
    try:
        path = Path(file.path)
        if not file.name.lower().endswith(NOTE_SUFFIXES) or path.stat().st_size > 4 * MAX_NOTE_CHARS:
            return False
        return len(decode(path.read_bytes())) <= MAX_NOTE_CHARS
    except FileNotFoundError:
        return True
    except UnreadableDocument:
        return False


def inside(folder: Path, name: str) -> Path:
    """Where a file of this name goes. The name may come from an archive or a server."""
    path = on_disk(folder, name)
    hidden = any(not part or is_skipped(part) for part in name.split("/"))
    if hidden or "\0" in name or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise InvalidInput(f'"{name[:200]}" is not a visible file inside {folder}. Rename it.')
    return path


def note_texts(connection: Connection) -> Iterator[tuple[str, str]]:
    for note in stream(connection, notes, notes.c.content.is_not(None)):
        yield note["name"], note["content"]


@contextmanager
def replacing_records(place: Place) -> Iterator[Connection]:
    """A write that may call `stage_files`. The files change if it is committed, and stay as they were if it is not."""
    with writing_to(place.root):
        try:
            with place.database.write() as connection:
                transaction.finish_staged(connection, place.root, place.notes_folder)
                yield connection
        finally:
            if place.is_live:
                transaction.settle_staged(place.database, place.root, place.notes_folder)


def stage_files(
    connection: Connection, place: Place, attachments: Iterable[FoundFile] = (), settings: str | None = None
) -> None:
    """Prepare for `notes/` to hold the records' notes and these attachments, and nothing else."""

    def files(folder: Path) -> Iterator[tuple[str, bytes]]:
        texts = ((name, content.encode()) for name, content in note_texts(connection))
        for name, content in chain(texts, ((file.name, Path(file.path).read_bytes()) for file in attachments)):
            inside(folder, name)
            yield name, content

    folder = place.notes_folder
    transaction.stage_files(connection, place.root, folder, files(folder) if folder else (), settings)


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A hidden folder to work in. If the process is killed, `sweep_scratch` removes it."""
    with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=folder) as name, FileLock(Path(name, _SCRATCH_LOCK)):
        Path(name, _SCRATCH_LOCKED).touch()
        yield Path(name)


def sweep_scratch(folder: Path) -> None:
    """Remove the scratch folders whose process has died, since they hold copies of the records."""
    for mark in folder.glob(f"{SCRATCH_PREFIX}*/{_SCRATCH_LOCKED}"):
        with suppress(Timeout, OSError):
            with FileLock(mark.with_name(_SCRATCH_LOCK), blocking=False):
                pass
            shutil.rmtree(mark.parent)


def keep_unreachable(connection: Connection, root: Path) -> None:
    """Keep the documents whose followed files are not on this machine, which a sync would take for deleted."""
    for origin in connection.execute(select(origins)).all():
        path = root / origin.path
        if os.path.exists(path):  # noqa: PTH110 - unlike Path.exists, it is also False for a closed folder
            continue
        if origin.is_folder:
            notify(f"The followed folder {path} is not here. Its documents are kept, and will sync once it is.")
        else:
            own = documents.update().where(documents.c.origin_id == origin.id)
            connection.execute(own.values(origin_id=None, file=None))
            connection.execute(origins.delete().where(origins.c.id == origin.id))
            notify(f"The followed file {path} is not here. Its document is kept, and no longer follows it.")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Could not write {path}: {error.strerror or error}. "
            "Check that the disk has room and that the folder can be written to."
        ) from error


def refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise InvalidInput(f"{path} exists already. Give another name, or remove it first.")


def damage(database: Database) -> list[str]:
    """What SQLite finds wrong with its file. PostgreSQL looks after its own."""
    if not isinstance(database, SqliteDatabase):
        return []
    with database.read() as connection:
        faults = [line for line in connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars() if line != "ok"]
        orphans = [] if faults else connection.exec_driver_sql("PRAGMA foreign_key_check").all()
    return faults + sorted({f"{row.table} has rows whose {row.parent} are missing" for row in orphans})


def missing_parts(database: Database) -> list[str]:
    with database.read() as connection:
        reflected = inspect(connection).get_multi_columns(filter_names=list(metadata.tables))
        found = {table: columns for (_, table), columns in reflected.items()}
    faults = [f"the table {name} is missing" for name in metadata.tables if name not in found]
    for name in found.keys() & metadata.tables.keys():
        absent = set(metadata.tables[name].c.keys()) - {column["name"] for column in found[name]}
        faults += [f"the column {name}.{column} is missing" for column in sorted(absent)]
    return faults


def portable(root: Path) -> str | None:
    text = _read(root)
    return None if text is None else _split(text)[1]


def names_a_database(root: Path) -> bool:
    return bool(_split(_read(root) or "")[0])


def completed(root: Path, settings: str | None) -> str | None:
    """Return settings from elsewhere with this folder's own `database` line."""
    return None if settings is None else _split(_read(root) or "")[0] + settings


def _read(root: Path) -> str | None:
    file = root / SETTINGS_FILE
    return decode(file.read_bytes()) if file.exists() else None


def _split(text: str) -> tuple[str, str]:
    """The line that names the database, and the rest."""
    try:
        if "database" not in tomllib.loads(text):
            return "", text
        line = _DATABASE_LINE.search(text)
        if line and "database" not in tomllib.loads(rest := text[: line.start()] + text[line.end() :]):
            return line[0].rstrip() + "\n", rest
    except tomllib.TOMLDecodeError as error:
        raise _unclear() from error
    raise _unclear()


def _unclear() -> ConfigError:
    return ConfigError(f'{SETTINGS_FILE} must be valid TOML, with database = "…" on one line if it has one.')
