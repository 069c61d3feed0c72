"""The index as a whole: it replays the workspace's changes, and hands out consistent views of itself."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby

from sqlalchemy import Connection, func, inspect, select

from legajo.search.analysis import Analyser
from legajo.search.feed import Progress, Source
from legajo.search.index import tables
from legajo.search.index.catalog import Catalog
from legajo.search.index.vectors import VectorStore
from legajo.search.index.writer import replace_items
from legajo.storage.database import Database
from legajo.storage.queries import AnyRow, batches
from legajo.storage.tables.core import changes, facts

CHANGES_TO_A_COMMIT = 2000
ITEMS_TO_A_WRITE = 1000
_HEAD = select(facts.c.value, select(func.coalesce(func.max(changes.c.number), 0)).scalar_subquery()).where(
    facts.c.name == "identity"
)
_STATE = select(tables.state)


class Index:
    def __init__(
        self,
        records: Database,
        database: Database,
        vectors: VectorStore,
        analyser: Analyser,
        sources: Mapping[str, Source],
    ) -> None:
        self.database = database
        self.vectors = vectors
        self.analyser = analyser
        self._records = records
        self._sources = sources
        self._has_tables = False
        self._catalog = "", Catalog()
        self._refreshing = threading.Lock()

    def catch_up(self, progress: Progress | None = None) -> None:
        """Make every change committed so far findable by keyword. An interrupted run keeps what it had done."""
        with self._records.read() as connection:
            identity, newest = connection.execute(_HEAD).one()
        recipe = f"{identity}:{tables.LAYOUT}:{self.analyser.fingerprint}"
        with self.database.read() as connection:
            state = self._state(connection)
        if state is None or state.recipe != recipe or state.last_change > newest:
            state = self._restart_if_foreign(recipe)
        first = reached = state.last_change
        while reached < newest:
            reached = self._replay()
            if progress:
                progress("Indexing", min(reached, newest) - first, newest - first)

    def catalog(self, connection: Connection) -> Catalog:
        with self._refreshing:
            state = connection.execute(_STATE).one()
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
            bump = tables.state.update().values(version=tables.state.c.version + 1).returning(tables.state.c.version)
            yield connection, connection.execute(bump).scalar_one()

    def _replay(self) -> int:
        with self.writing() as (connection, version), self._records.read() as records:
            reached: int = connection.execute(_STATE).one().last_change
            unseen = select(changes).where(changes.c.number > reached).order_by(changes.c.number)
            rows = records.execute(unseen.limit(CHANGES_TO_A_COMMIT)).all()
            for kind, of_kind in groupby(sorted(rows, key=lambda row: row.kind), key=lambda row: row.kind):
                for ids in batches([row.item_id for row in of_kind], ITEMS_TO_A_WRITE) if kind in self._sources else ():
                    items = self._sources[kind](records, ids)
                    self.vectors.discard(
                        connection, replace_items(connection, self.analyser, version, kind, ids, items)
                    )
            if rows:
                reached = rows[-1].number
                connection.execute(tables.state.update().values(last_change=reached))
            return reached

    def _restart_if_foreign(self, recipe: str) -> AnyRow:
        """Start again if the index was built otherwise, or has seen changes that the records do not have."""
        with self.database.write() as connection, self._records.read() as records:
            state = self._state(connection)
            if state is not None and state.recipe == recipe and state.last_change <= records.execute(_HEAD).one()[1]:
                return state
            self.vectors.clear(connection)
            tables.metadata.drop_all(connection)
            tables.metadata.create_all(connection)
            connection.execute(tables.state.insert().values(recipe=recipe, last_change=0, version=0))
            return connection.execute(_STATE).one()

    def _state(self, connection: Connection) -> AnyRow | None:
        self._has_tables = self._has_tables or inspect(connection).has_table(tables.state.name)
        return connection.execute(_STATE).first() if self._has_tables else None
