"""The index of a PostgreSQL workspace: more tables beside the records, shared by every server.

The vectors are in one table of pgvector, with an HNSW index for each embedder.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

import numpy as np
from pydantic_core import to_json
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from legajo.core.text import digest
from legajo.errors import ConfigError, LegajoError, ModelError
from legajo.search.analysis import Analyser
from legajo.search.feed import Source
from legajo.search.index import catalog
from legajo.search.index.catalog import DamagedIndex, Filter, IndexReplaced, LostVectors, Mask
from legajo.search.index.catalog import slots as slots_table
from legajo.search.index.index import Index, with_repairs
from legajo.search.index.postings import Floats, Slots, largest
from legajo.storage.database import PostgresDatabase
from legajo.storage.transaction import batches

TABLE = "index_vectors"
EXACT_UP_TO = 3000
"""A scope of no more passages than this is scanned whole."""
MAX_WIDTH, MAX_HNSW_WIDTH = 16_000, 4000
OLDEST_VERSION = (0, 8)
_ROWS_TO_A_STATEMENT = 1000
_GRAPH_PREFIX = f"{TABLE}_hnsw_"
_CANNOT_INSTALL = ("0A000", "58P01", "42501")  # not available, no control file, no privilege
_EXTENSION = text("SELECT extnamespace::regnamespace::text, extversion FROM pg_extension WHERE extname = 'vector'")
_GRAPHS = text(
    "SELECT relname FROM pg_class JOIN pg_index ON oid = indexrelid "
    f"WHERE indrelid = '{TABLE}'::regclass AND starts_with(relname, '{_GRAPH_PREFIX}')"
)
# The planner cannot tell how much the bitmap lets through, and has to be kept to the graph.
_WALK_SETTINGS = text(
    "SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true), set_config('hnsw.ef_search', :beam, true), "
    "set_config('hnsw.scan_mem_multiplier', '4', true), set_config('enable_sort', 'off', true)"
)


class PostgresVectors:
    def __init__(self) -> None:
        self._schema = ""

    def put(self, connection: Connection, embedder: str, slots: Sequence[int], vectors: Floats) -> None:
        width = vectors.shape[1]
        if width > MAX_WIDTH:
            raise ModelError(f"pgvector holds {MAX_WIDTH:,} dimensions, not {width:,}. Use a narrower embedder.")
        schema = self._extension(connection)
        for batch in batches(range(len(slots)), _ROWS_TO_A_STATEMENT):
            connection.exec_driver_sql(
                f"INSERT INTO {TABLE} SELECT id, '{_tag(embedder)}', vector::{schema}.vector "
                "FROM unnest(%b::integer[], %b::text[]) AS new (id, vector) "
                "ON CONFLICT (id) DO UPDATE SET embedder = excluded.embedder, vector = excluded.vector",
                ([slots[row] for row in batch], [_literal(vectors[row]) for row in batch]),
            )
        # IF NOT EXISTS would lock the table, and interrupt its vacuuming, at every call.
        if _GRAPH_PREFIX + _tag(embedder) not in connection.scalars(_GRAPHS).all():
            connection.exec_driver_sql(
                f"CREATE INDEX {_GRAPH_PREFIX}{_tag(embedder)} ON {TABLE} USING hnsw "
                f"(({self._compact(connection, 'vector', width)}) {schema}.halfvec_ip_ops) "
                f"WHERE embedder = '{_tag(embedder)}'"
            )

    def discard(self, connection: Connection, slots: Sequence[int]) -> None:
        for batch in batches(slots):
            connection.exec_driver_sql(f"DELETE FROM {TABLE} WHERE id = ANY(%b::integer[])", (list(batch),))

    def clear(self, connection: Connection) -> None:
        self._schema = ""
        _install_extension(connection)
        connection.exec_driver_sql(f"DROP TABLE IF EXISTS {TABLE}")
        connection.exec_driver_sql(
            f"CREATE TABLE {TABLE} (id integer PRIMARY KEY, embedder text NOT NULL, "
            f"vector {self._extension(connection)}.vector NOT NULL)"
        )

    def keep_only(self, connection: Connection, embedders: Collection[str]) -> None:
        for graph in set(connection.scalars(_GRAPHS)) - {_GRAPH_PREFIX + _tag(embedder) for embedder in embedders}:
            connection.exec_driver_sql(f"DROP INDEX {connection.dialect.identifier_preparer.quote(graph)}")

    def lost(self, connection: Connection) -> list[int]:
        missing = f"SELECT id FROM {slots_table.name} WHERE embedder != '' EXCEPT SELECT id FROM {TABLE}"
        return list(connection.scalars(text(missing)))

    def nearest(
        self, connection: Connection, embedder: str, query: Floats, wanted: Filter, mask: Mask, count: int
    ) -> Slots:
        slots = np.flatnonzero(mask)
        if len(slots) <= count:
            return slots
        if len(slots) > EXACT_UP_TO and len(found := self._walk(connection, embedder, query, mask, count)) == count:
            return found
        # The walk gives up on a scope that lies far from the query, and such a scope must still fill its top-k.
        schema = self._extension(connection)
        exact = connection.exec_driver_sql(
            f"SELECT id FROM {TABLE} WHERE id = ANY(%s::integer[]) AND embedder = '{_tag(embedder)}' "
            f"ORDER BY {schema}.inner_product(vector, %s::{schema}.vector) DESC LIMIT {count}",
            (_array(slots), _literal(query)),
        )
        if len(found := np.array(exact.scalars().all(), np.intp)) < count:
            raise LostVectors(f"{TABLE} has lost vectors.")
        return found

    def nearest_to_each(
        self, connection: Connection, embedder: str, queries: Floats, wanted: Filter, mask: Mask, counts: Sequence[int]
    ) -> Slots:
        each = zip(queries, counts, strict=True)
        return np.unique(
            np.concatenate([self.nearest(connection, embedder, query, wanted, mask, n) for query, n in each])
        )

    def fetch(self, connection: Connection, embedder: str, slots: Slots, width: int) -> Floats:
        rows = connection.exec_driver_sql(
            f"SELECT id, {self._extension(connection)}.vector_send(vector) AS sent FROM {TABLE} "
            f"WHERE id = ANY(%s::integer[]) AND embedder = '{_tag(embedder)}'",
            (_array(slots),),
        )
        sent = {row.id: row.sent for row in rows}
        if sent.keys() != set(slots.tolist()):
            raise LostVectors(f"{TABLE} has lost vectors.")
        # Each is four bytes of header, and then its numbers.
        numbers = np.frombuffer(b"".join(sent[slot] for slot in slots.tolist()), ">f4")
        return numbers.reshape(len(slots), width + 1)[:, 1:].astype(np.float32)

    def _walk(self, connection: Connection, embedder: str, query: Floats, mask: Mask, count: int) -> Slots:
        """Through the graph, until there is enough in scope. Its rounded distances choose, and exact ones rank."""
        schema, width = self._extension(connection), len(query)
        asked = f"%(query)s::{schema}.vector"
        connection.execute(_WALK_SETTINGS, {"beam": str(min(max(4 * count, 200), 1000))})
        rows = connection.exec_driver_sql(
            f"SELECT id, {schema}.inner_product(vector, {asked}) FROM {TABLE} WHERE embedder = '{_tag(embedder)}' "
            f"AND CASE WHEN id < {len(mask)} THEN get_bit(%(scope)b, id) = 1 END "
            f"ORDER BY {self._compact(connection, 'vector', width)} OPERATOR({schema}.<#>) "
            f"{self._compact(connection, asked, width)} LIMIT {2 * count}",
            {"query": _literal(query), "scope": np.packbits(mask, bitorder="little").tobytes()},
        ).all()
        connection.exec_driver_sql("SET LOCAL enable_sort = DEFAULT")
        return np.array([slot for slot, _ in rows], np.intp)[largest(np.array([score for _, score in rows]), count)]

    def _compact(self, connection: Connection, vector: str, width: int) -> str:
        """What the graph holds: half precision, and no more dimensions than it can take."""
        schema, kept = self._extension(connection), min(width, MAX_HNSW_WIDTH)
        cut = vector if kept == width else f"{schema}.subvector({vector}, 1, {kept})"
        return f"{cut}::{schema}.halfvec({kept})"

    def _extension(self, connection: Connection) -> str:
        """The schema that pgvector is in, which need not be on the search path."""
        if not self._schema:
            schema, version = connection.execute(_EXTENSION).one()
            if tuple(map(int, version.split(".")[:2])) < OLDEST_VERSION:
                raise ConfigError(
                    f"Legajo needs pgvector 0.8 or later, and the database has {version}. "
                    "Install a newer one, and run ALTER EXTENSION vector UPDATE."
                )
            self._schema = schema
        return self._schema


def _install_extension(connection: Connection) -> None:
    if connection.execute(_EXTENSION).first():
        return
    # It belongs to the whole database, where another workspace may be installing it too.
    connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('legajo'), 0)")
    try:
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
    except DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) not in _CANNOT_INSTALL:
            raise
        raise ConfigError(
            f"Searching needs the pgvector extension: {str(error.orig).splitlines()[0]}. "
            "Install pgvector on the server, and have a superuser run CREATE EXTENSION vector in this database."
        ) from error


def _tag(embedder: str) -> str:
    """Safe in a name and in a literal, which is how a partial index has to be given it."""
    return digest(embedder)[:16]


def _literal(vector: Floats) -> str:
    return to_json(vector.tolist()).decode()


def _array(slots: Slots) -> str:
    """As text, which is several times quicker than the driver's handling of a long list."""
    return "{" + ",".join(map(str, slots.tolist())) + "}"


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
        self.vacuum([*catalog.metadata.tables, TABLE])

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
        self._index = Index(records, self._database, PostgresVectors(), analyser, sources, self._claim)

    def use(self, work: Callable[[Index], T]) -> T:
        return with_repairs(work, lambda: self._index, lambda _: self.delete())

    def delete(self) -> None:
        """An empty state is what makes any server start again, and dropping it would look like damage to them."""
        with self._database.write() as connection:
            catalog.state.drop(connection, checkfirst=True)
            catalog.state.create(connection)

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
