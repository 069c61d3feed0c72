"""Opening the index where the workspace keeps it, and starting again if it is missing or damaged."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from legajo.errors import StorageError
from legajo.search.analysis import Analyser
from legajo.search.feed import Source
from legajo.search.index.index import Index
from legajo.search.index.vectors import VectorFiles
from legajo.storage.database import DamagedDatabase, Database, SqliteDatabase

T = TypeVar("T")
INDEX_FOLDER = ".index"


class FolderIndex:
    """The index of a folder workspace."""

    def __init__(self, root: Path, records: Database, analyser: Analyser, sources: Mapping[str, Source]) -> None:
        self._folder = root / INDEX_FOLDER
        self._file = self._folder / "index.db"
        self._records, self._analyser, self._sources = records, analyser, sources
        self._opened: tuple[Index, int | None] | None = None
        self._opening = threading.RLock()

    def use(self, work: Callable[[Index], T]) -> T:
        """Run `work`, and once more on a new index if this one turns out to be damaged."""
        try:
            return work(self._open())
        except DamagedDatabase:
            self.delete()
            return work(self._open())

    def delete(self) -> None:
        with self._opening:
            self.close()
            for file in self._folder.glob("[!.]*"):
                file.unlink(missing_ok=True)

    def close(self) -> None:
        with self._opening:
            if self._opened:
                self._opened[0].database.close()
            self._opened = None

    def _open(self) -> Index:
        with self._opening:
            if self._opened is None or self._opened[1] != self._inode():
                self.close()
                try:
                    self._folder.mkdir(exist_ok=True)
                    self._file.touch()
                except OSError as error:
                    raise StorageError(
                        f"Cannot write to {self._folder}: {error.strerror}. Make it writable."
                    ) from error
                database = SqliteDatabase(self._file, synchronous="NORMAL")
                index = Index(self._records, database, VectorFiles(self._folder), self._analyser, self._sources)
                self._opened = index, self._inode()
            return self._opened[0]

    def _inode(self) -> int | None:
        return self._file.stat().st_ino if self._file.exists() else None


def locate_index(root: Path, records: Database, analyser: Analyser, sources: Mapping[str, Source]) -> FolderIndex:
    return FolderIndex(root, records, analyser, sources)
