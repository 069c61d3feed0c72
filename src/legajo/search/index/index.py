"""The index as a whole: it replays the workspace's changes, and is repaired when it must be."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from itertools import groupby, product
from typing import TypeVar
from uuid import uuid4

from sqlalchemy import Connection, func, inspect, select

from legajo.search.analysis import Analyser
from legajo.search.feed import Progress, Source, gist_of
from legajo.search.index import catalog as tables
from legajo.search.index.catalog import Catalog, DamagedIndex, IndexFault, IndexReplaced, LostVectors
from legajo.search.index.postings import VectorStore, replace_items
from legajo.storage.database import Database
from legajo.storage.tables import changes, facts
from legajo.storage.transaction import AnyRow, batches

CHANGES_TO_A_COMMIT = 2000
ITEMS_TO_A_WRITE = 1000
Claim = Callable[[int, bool], AbstractContextManager[bool]]
"""Holds a numbered share of the backlog until the holder leaves or dies. Unless told to wait, it may yield False."""
_HEAD = select(facts.c.value, select(func.coalesce(func.max(changes.c.number), 0)).scalar_subquery()).where(
    facts.c.name == "identity"
)
_STATE = select(tables.state)
_BUMP = tables.state.update().values(version=tables.state.c.version + 1).returning(tables.state.c.version)


class Index:
    """The stored recipe ends in a mark that is new at each rebuild, so that nothing cached outlives one."""

    def __init__(
        self,
        records: Database,
        database: Database,
        vectors: VectorStore,
        analyser: Analyser,
        sources: Mapping[str, Source],
        claim: Claim,
    ) -> None:
        self.database = database
        self.vectors = vectors
        self.analyser = analyser
        self.claim = claim
        self._records = records
        self._sources = sources
        self._has_tables = False
        self._caught_up: str | None = None
        self._catalog = "", Catalog()
        self._refreshing = threading.Lock()

    def catch_up(self, progress: Progress | None = None) -> None:
        """Make every change committed so far findable by keyword. An interrupted run keeps what it had done."""
        recipe, newest = self._head()
        with self.database.read() as connection:
            state = self._state(connection)
        if state is None or not _follows(state, recipe, newest):
            state, newest = self._restart_if_foreign()
        first = reached = state.last_change
        while reached < newest:
            reached = self._replay(state.recipe, newest)
            if progress:
                progress("Indexing", min(reached, newest) - first, newest - first)
        self._caught_up = state.recipe

    def catalog(self, connection: Connection) -> Catalog:
        """Call it first in a read, whose snapshot is then no older than the cached catalog."""
        with self._refreshing:
            state = connection.execute(_STATE).first()
            if state is None or self._caught_up not in (None, state.recipe):
                raise IndexReplaced
            recipe, catalog = self._catalog
            if recipe != state.recipe or catalog.version > state.version:
                catalog = Catalog()
            if catalog.version != state.version:
                catalog = catalog.refreshed(connection, state.version)
            self._catalog = state.recipe, catalog
            return catalog

    @contextmanager
    def writing(self) -> Iterator[tuple[Connection, int]]:
        """A transaction, and the version to stamp on the slots that it changes."""
        with self.database.write() as connection:
            if (version := connection.scalar(_BUMP)) is None:
                raise IndexReplaced
            yield connection, version

    def requeue_lost_vectors(self) -> None:
        with self.writing() as (connection, version):
            for batch in batches(self.vectors.lost(connection)):
                lost = tables.slots.update().where(tables.slots.c.id.in_(batch))
                connection.execute(lost.values(embedder="", version=version))

    def drop_unused_vectors(self) -> None:
        with self.database.write() as connection:
            self.vectors.keep_only(connection, set(connection.scalars(select(tables.slots.c.embedder).distinct())))

    def _replay(self, recipe: str, newest: int) -> int:
        with self.writing() as (connection, version):
            state = connection.execute(_STATE).one()
            if state.recipe != recipe:
                raise IndexReplaced
            if state.last_change >= newest:
                return int(state.last_change)
            unseen = select(changes).where(changes.c.number > state.last_change).order_by(changes.c.number)
            # The reads are kept apart from the writes, so that an error is blamed on the right database.
            with self._records.read() as records:
                rows = records.execute(unseen.limit(CHANGES_TO_A_COMMIT)).all()
            if not rows:
                raise IndexReplaced  # the records were restored meanwhile
            for kind, of_kind in groupby(sorted(rows, key=lambda row: row.kind), key=lambda row: row.kind):
                fed = [name for name in (kind, gist_of(kind)) if name in self._sources]
                for ids, name in product(batches([row.item_id for row in of_kind], ITEMS_TO_A_WRITE), fed):
                    with self._records.snapshot() as records:
                        items = list(self._sources[name](records, ids))
                    void = replace_items(connection, self.analyser, version, name, ids, items)
                    self.vectors.discard(connection, void)
            connection.execute(tables.state.update().values(last_change=rows[-1].number))
            return int(rows[-1].number)

    def _restart_if_foreign(self) -> tuple[AnyRow, int]:
        """Start again if the index was built otherwise, or has seen changes that the records do not have."""
        with self.database.write() as connection:
            recipe, newest = self._head()
            state = self._state(connection)
            if state is None or not _follows(state, recipe, newest):
                # Readers lock this table first. Taking another before it could deadlock with them.
                tables.state.drop(connection, checkfirst=True)
                tables.metadata.drop_all(connection)
                tables.metadata.create_all(connection)
                self.vectors.clear(connection)
                connection.execute(tables.state.insert().values(recipe=f"{recipe}#{uuid4()}", last_change=0, version=0))
            return connection.execute(_STATE).one(), newest

    def _head(self) -> tuple[str, int]:
        with self._records.read() as connection:
            identity, newest = connection.execute(_HEAD).one()
        return f"{identity}:{tables.LAYOUT}:{self.analyser.fingerprint}", newest

    def _state(self, connection: Connection) -> AnyRow | None:
        self._has_tables = self._has_tables or inspect(connection).has_table(tables.state.name)
        return connection.execute(_STATE).first() if self._has_tables else None


def _follows(state: AnyRow, recipe: str, newest: int) -> bool:
    return bool(state.recipe.partition("#")[0] == recipe and state.last_change <= newest)


T = TypeVar("T")
MAX_REPAIRS = 4


def with_repairs(work: Callable[[Index], T], opened: Callable[[], Index], delete: Callable[[Index], None]) -> T:
    faults: list[IndexFault] = []
    while True:
        index = opened()
        try:
            if faults:
                index.catch_up()
                if isinstance(faults[-1], LostVectors):
                    index.requeue_lost_vectors()
            return work(index)
        except IndexFault as fault:
            if len(faults) == MAX_REPAIRS:
                raise
            faults.append(fault)
            if isinstance(fault, DamagedIndex):
                delete(index)
