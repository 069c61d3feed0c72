"""Exports: what they hold, and writing what a scope sees as JSON Lines and markdown."""

import re
import shutil
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model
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
    or_,
    select,
    true,
)

from legajo.core.access import Scope
from legajo.core.dates import parse_time
from legajo.core.text import storable
from legajo.documents.catalogue import in_scope
from legajo.memory import playbooks
from legajo.memory.history import SOMEONE, entry_for
from legajo.memory.kinds import KINDS
from legajo.memory.notes import is_withheld
from legajo.storage.schema import FORMAT_VERSION
from legajo.storage.tables import Moment, agents, attempts, bases, documents, history, lesson_evidence, notes, tasks
from legajo.storage.transaction import within
from legajo.tasks.store import Reader
from legajo.upkeep import backup, place, texts
from legajo.upkeep.place import inside, refuse_to_overwrite, scratch_in, writing_to

RECORDS_FOLDER = "records"
EXPORTED = [table for table in place.CARRIED if table.name != "keys"]
HISTORY_KINDS: dict[str, Table] = {**texts.INDEXED, "base": bases, "agent": agents}
# The order of history's lines is enough, and a signature describes a file on one disk.
_LEFT_OUT = {("history", "id"), ("notes", "signature")}
_CONFIG = ConfigDict(extra="forbid", val_json_bytes="base64", allow_inf_nan=False)

# They speak of the whole workspace, or of the server's disk.
_ONLY_WHEN_WHOLE = {"agents", "answered", "credit", "facts", "origins", "unanswered"}
_MAX_TITLE_CHARS = 50


def file_name(table: Table) -> str:
    return f"{RECORDS_FOLDER}/{table.name}.jsonl"


def line_of(table: Table, row: place.Values) -> bytes:
    return place.as_json({name: value for name, value in row.items() if (table.name, name) not in _LEFT_OUT}) + b"\n"


def row_of(table: Table, line: bytes) -> place.Values:
    """Raises `ValidationError`."""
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


def write(connection: Connection, scope: Scope, path: Path, now: datetime) -> dict[str, int]:
    """A folder, or one file if `path` ends in `.zip`. It appears only once it is whole."""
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
            listed = backup.Manifest(
                legajo="export",
                format=FORMAT_VERSION,
                created_at=now,
                counts=counts,
                last_ids={name: last for name, last in last_ids.items() if name in counts},
            )
            (draft / backup.NAME).write_text(listed.model_dump_json(indent=2, exclude_defaults=True), "utf-8")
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
        title = re.sub(r"\W+", "-", playbook.ref.removeprefix("playbook:"))[:_MAX_TITLE_CHARS]
        _put(folder / "playbooks" / f"{playbook.id}-{title}.md", playbook.to_markdown())


def _put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
