"""A write on someone's behalf, the files that must change with it, and the pieces of SQL that every area uses.

Such files, as in a restore, are written to a hidden folder inside the transaction, and put in place after it. The
folder names the identity that the transaction gives the records, so whoever finds it after a crash can tell whether to
finish or to discard it.
"""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from pydantic_core import to_jsonable_python
from sqlalchemy import ColumnElement, Connection, Insert, Row, Table, bindparam, select, true

from legajo.config import SETTINGS_FILE
from legajo.core.access import Scope
from legajo.core.files import on_disk, replace_file, sync_name, walk
from legajo.storage.database import Database
from legajo.storage.tables import changes, facts, history

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]

# Building a statement costs more than running it, so those of every write are built once.
_RECORD, _TOUCH = history.insert(), changes.insert()
_UNTOUCH = changes.delete().where(
    changes.c.kind == bindparam("kind"), changes.c.item_id.in_(bindparam("ids", expanding=True))
)

STAGING_FOLDER = ".staged"
_PLAN = "plan.json"


def within(scope: Scope, department: ColumnElement[str]) -> ColumnElement[bool]:
    return true() if scope.departments is None else department.in_(sorted(scope.departments))


def batches(items: Sequence[T], size: int = 5000) -> Iterator[Sequence[T]]:
    """By default, slices small enough to bind in one `IN (…)`."""
    return (items[start : start + size] for start in range(0, len(items), size))


def get_fact(connection: Connection, name: str) -> Any:
    return connection.scalar(select(facts.c.value).where(facts.c.name == name))


def set_fact(connection: Connection, name: str, value: object) -> None:
    connection.execute(facts.delete().where(facts.c.name == name))
    connection.execute(facts.insert().values(name=name, value=value))


Values = Mapping[str, Any]


class StoredRow(Protocol):
    """A row as it was read: one of the database's, or a typed record with the same fields."""

    def _asdict(self) -> dict[str, Any]: ...


@cache
def _insertion(table: Table) -> Insert:
    return table.insert().returning(table.c.id)


@dataclass(frozen=True)
class Transaction:
    connection: Connection
    author: str
    now: datetime
    before_numbering: Callable[[Connection], None] | None = None

    def insert(self, table: Table, **values: Any) -> int:
        """Add a row to a record table, and return its id."""
        row = {"author": self.author, "created_at": self.now, **values}
        return int(self.connection.execute(_insertion(table), row).scalar_one())

    def create(self, kind: str, table: Table, **values: Any) -> int:
        """`insert`, with its history row."""
        item_id = self.insert(table, **values)
        self.record(kind, item_id, "created", None, values)
        return item_id

    def create_many(self, kind: str, table: Table, rows: Sequence[Values]) -> list[int]:
        """`create` in a few statements, for rows that have the same keys. The ids are in the rows' order."""
        if not rows:
            return []
        stamp = {"author": self.author, "created_at": self.now}
        stamped = [{"uuid": str(uuid4()), **stamp, **row} for row in rows]
        inserted = self.connection.execute(table.insert().returning(table.c.uuid, table.c.id), stamped)
        by_uuid = {row.uuid: row.id for row in inserted}
        ids = [by_uuid[row["uuid"]] for row in stamped]
        entries = [self._entry(kind, item_id, "created", None, row) for item_id, row in zip(ids, rows, strict=True)]
        self.connection.execute(_RECORD, entries)
        self.touch(kind, ids)
        return ids

    def update(self, kind: str, table: Table, row: StoredRow, action: str, **values: Any) -> None:
        """Change `row` and record what differs. If nothing does, nothing is written."""
        stored = row._asdict()
        after = {name: value for name, value in values.items() if stored[name] != value}
        if after:
            self.connection.execute(table.update().where(table.c.id == stored["id"]).values(after))
            self.record(kind, stored["id"], action, {name: stored[name] for name in after}, after)

    def record(self, kind: str, item_id: int, action: str, before: Values | None, after: Values | None) -> None:
        self.connection.execute(_RECORD, self._entry(kind, item_id, action, before, after))
        self.touch(kind, [item_id])

    def touch(self, kind: str, item_ids: Sequence[int]) -> None:
        """Give the items new change numbers, so that the index reads them again."""
        for batch in batches(item_ids):
            self.connection.execute(_UNTOUCH, {"kind": kind, "ids": batch})
            if self.before_numbering:
                self.before_numbering(self.connection)
            self.connection.execute(_TOUCH, [{"kind": kind, "item_id": item_id} for item_id in batch])

    def erase(self, kind: str, table: Table, item_ids: Sequence[int]) -> None:
        """Delete records along with their history."""
        for batch in batches(item_ids):
            self.connection.execute(table.delete().where(table.c.id.in_(batch)))
            self.connection.execute(history.delete().where(history.c.kind == kind, history.c.item_id.in_(batch)))
        self.touch(kind, item_ids)

    def _entry(self, kind: str, item_id: int, action: str, before: Values | None, after: Values | None) -> Values:
        entry = {"kind": kind, "item_id": item_id, "action": action, "author": self.author, "at": self.now}
        return {**entry, **to_jsonable_python({"before": before, "after": after})}


def stage_files(
    connection: Connection, root: Path, notes: Path | None, files: Iterable[tuple[str, bytes]], settings: str | None
) -> None:
    """Prepare for `notes` to hold these files and no others. Call it last in a write that renewed the identity."""
    folder = _folder(root, notes)
    old = {file.name: _sha256(Path(file.path)) for file in walk(notes, None)} if notes else {}
    new = {}
    for number, (name, content) in enumerate(files):
        if old.get(name) == hashlib.sha256(content).hexdigest():
            del old[name]
        else:
            replace_file(folder / str(number), content)
            new[name] = str(number)
    if settings is not None:
        folder.mkdir(exist_ok=True)
        (folder / SETTINGS_FILE).touch(0o600)  # it may hold the database's password
        replace_file(folder / SETTINGS_FILE, settings.encode())
    if old or new or settings is not None:
        plan = {"identity": get_fact(connection, "identity"), "old": old, "new": new}
        replace_file(folder / _PLAN, json.dumps(plan).encode())
        sync_name(folder)


def settle_staged(database: Database, root: Path, notes: Path | None) -> bool:
    """Finish or discard what is staged, in a write of its own. Returns whether there was anything."""
    if not _folder(root, notes).exists():
        return False
    with database.write() as connection:
        finish_staged(connection, root, notes)
    return True


def finish_staged(connection: Connection, root: Path, notes: Path | None) -> None:
    """`settle_staged`, inside a write. It can be cut short and run again, and spares a file that was edited since."""
    folder = _folder(root, notes)
    if not folder.exists():
        return
    plan = json.loads((folder / _PLAN).read_bytes()) if (folder / _PLAN).exists() else None
    if plan and plan["identity"] == get_fact(connection, "identity"):
        if notes:
            _swap_notes(folder, notes, plan["old"], plan["new"])
        if (folder / SETTINGS_FILE).exists():
            replace_file(root / SETTINGS_FILE, (folder / SETTINGS_FILE).read_bytes())
    (folder / _PLAN).unlink(missing_ok=True)
    shutil.rmtree(folder)


def _swap_notes(folder: Path, notes: Path, old: dict[str, str], new: dict[str, str]) -> None:
    touched = {}
    # All the old files go before any new one is placed, so if one has been, this was done before a crash.
    for name, digest in old.items() if all((folder / staged).exists() for staged in new.values()) else ():
        if (path := on_disk(notes, name)).is_file() and _sha256(path) == digest:
            path.unlink()
            touched[path.parent] = path
    for name, staged in new.items():
        if (folder / staged).exists() and not (path := on_disk(notes, name)).is_file():
            if path.is_dir():  # its files were among the old ones
                shutil.rmtree(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            (folder / staged).replace(path)
            touched[path.parent] = path
    for path in touched.values():
        sync_name(path)


def _folder(root: Path, notes: Path | None) -> Path:
    """Among the notes if there are any, since they may be on another disk."""
    return (notes or root) / STAGING_FOLDER


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
