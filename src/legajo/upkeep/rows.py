"""Carrying rows between databases. The tables come from the metadata, so a new one is carried too."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, LargeBinary, Table, func, literal, select, text

from legajo.errors import StorageError
from legajo.storage.schema import renew_identity
from legajo.storage.tables import metadata
from legajo.storage.tables.core import changes, facts
from legajo.upkeep import kinds

Values = dict[str, Any]
TRANSIENT = frozenset({"changes", "logins", "replies"})
CARRIED = [table for table in metadata.sorted_tables if table.name not in TRANSIENT]
"""Each after those that it points to."""
_ROWS_TO_A_BATCH = 1000
_UPLOADS_TO_A_BATCH = 20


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
    """After rows were put in by their ids: no id is given twice, and every index starts again."""
    for name, own in last_ids(connection).items():
        if last := max(own, used_ids.get(name, 0)):
            _set_last_id(connection, metadata.tables[name], last)
    connection.execute(changes.delete())
    for kind, table in kinds.INDEXED.items():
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
