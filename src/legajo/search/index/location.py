"""Where a workspace keeps its index: beside a folder's records, or with them in PostgreSQL."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol, TypeVar

from legajo.search.analysis import Analyser
from legajo.search.feed import Source
from legajo.search.index.in_folder import FolderIndex
from legajo.search.index.in_postgres import PostgresIndex
from legajo.search.index.index import Index
from legajo.storage.database import Database, PostgresDatabase

T = TypeVar("T")


class IndexLocation(Protocol):
    def use(self, work: Callable[[Index], T]) -> T:
        """Run `work`, and run it again if the index turns out to need repair."""

    def delete(self) -> None:
        """The next use builds it again."""

    def purge(self) -> None:
        """Catch up, and then leave nothing of the passages that are gone."""

    def close(self) -> None: ...


def locate_index(root: Path, records: Database, analyser: Analyser, sources: Mapping[str, Source]) -> IndexLocation:
    if isinstance(records, PostgresDatabase):
        return PostgresIndex(records, analyser, sources)
    return FolderIndex(root, records, analyser, sources)
