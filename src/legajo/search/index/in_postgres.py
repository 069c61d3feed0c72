"""The index of a PostgreSQL workspace: more tables beside the records, shared by every server."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from sqlalchemy import Connection, text

from legajo.errors import LegajoError
from legajo.search.analysis import Analyser
from legajo.search.feed import Source
from legajo.search.index import pgvector, tables
from legajo.search.index.faults import DamagedIndex, IndexReplaced
from legajo.search.index.index import Index
from legajo.search.index.repair import with_repairs
from legajo.storage.database import PostgresDatabase

T = TypeVar("T")
INDEX_LOCK = 2
# A row for each share of the backlog, only ever locked. Locking the slots themselves would hold up every search
# that has to catch up with a change to one of them.
_SHARES = "index_shares"
_HAS_SHARES = text(f"SELECT to_regclass('{_SHARES}') IS NOT NULL")
_OFFER = text(f"INSERT INTO {_SHARES} VALUES (:share) ON CONFLICT DO NOTHING")
_TAKE = f"SELECT id FROM {_SHARES} WHERE id = :share FOR UPDATE"
_WHILE_EMBEDDING = text(
    "SELECT set_config('tcp_keepalives_idle', '20', true), set_config('tcp_keepalives_interval', '5', true), "
    "set_config('idle_in_transaction_session_timeout', '0', true)"
)


class _IndexTables(PostgresDatabase):
    def read(self) -> AbstractContextManager[Connection]:  # type: ignore[override]
        return self.snapshot()

    def scrub(self) -> None:
        self.vacuum([*tables.metadata.tables, pgvector.TABLE])

    def _explain(self, cause: BaseException) -> LegajoError:
        state = getattr(cause, "sqlstate", None)
        if state in ("42P01", "42703"):  # a table or a column is missing
            return DamagedIndex(f"The index in {self.label} is not whole ({str(cause).splitlines()[0]}).")
        if state == "40P01":  # a read met a rebuild
            return IndexReplaced()
        return super()._explain(cause)


class PostgresIndex:
    def __init__(self, records: PostgresDatabase, analyser: Analyser, sources: Mapping[str, Source]) -> None:
        # With a lock of its own, indexing never keeps a memory from being written.
        self._database = _IndexTables(records.engine.url, lock=INDEX_LOCK)
        self._index = Index(records, self._database, pgvector.PostgresVectors(), analyser, sources, self._claim)

    def use(self, work: Callable[[Index], T]) -> T:
        return with_repairs(work, lambda: self._index, lambda _: self.delete())

    def delete(self) -> None:
        """An empty state is what makes any server start again, and dropping it would look like damage to them."""
        with self._database.write() as connection:
            tables.state.drop(connection, checkfirst=True)
            tables.state.create(connection)

    def purge(self) -> None:
        self.use(Index.catch_up)
        self._database.scrub()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _claim(self, share: int, wait: bool) -> Iterator[bool]:
        with self._database.write() as connection:
            if not connection.scalar(_HAS_SHARES):
                connection.exec_driver_sql(f"CREATE TABLE {_SHARES} (id integer PRIMARY KEY)")
            connection.execute(_OFFER, {"share": share})
        # The row stays locked until this read ends, or its connection does.
        with PostgresDatabase.read(self._database) as connection:
            connection.execute(_WHILE_EMBEDDING)
            taken = connection.execute(text(_TAKE if wait else f"{_TAKE} SKIP LOCKED"), {"share": share})
            yield taken.first() is not None
