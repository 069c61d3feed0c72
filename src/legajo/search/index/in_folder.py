"""The index of a folder workspace: a SQLite file and a file of vectors, which anyone may delete at any time."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from filelock import FileLock, Timeout
from sqlalchemy import Connection, Select, select

from legajo.config import INDEX_FOLDER
from legajo.errors import LegajoError, StorageError
from legajo.models.encoder import on_every_core
from legajo.search.analysis import Analyser
from legajo.search.feed import Source
from legajo.search.index import catalog
from legajo.search.index.catalog import DamagedIndex, Filter, IndexReplaced, LostVectors, Mask
from legajo.search.index.index import Index, with_repairs
from legajo.search.index.postings import Floats, Slots, are_unit, largest
from legajo.storage.database import WRITE_WAIT_SECONDS, DamagedDatabase, Database, SqliteDatabase

_SCAN_ROWS = 8192
_ZEROS_CHECKED = 100
_GROWTH_ROWS = 256


class VectorFiles:
    """A matrix with a row for each slot, mapped into memory and scanned exactly. Opening it reads nothing.

    `replaced` tells whether the folder now holds another index, whose slots are not this one's.
    """

    def __init__(self, folder: Path, replaced: Callable[[], bool]) -> None:
        self._folder = folder
        self._replaced = replaced
        self._mapped: tuple[tuple[Path, int, int], Floats] | None = None

    def put(self, connection: Connection, embedder: str, slots: Sequence[int], vectors: Floats) -> None:
        width = vectors.shape[1]
        path = self._path(embedder, width)
        path.touch()
        # Writing past the end of a file that was cut short would hide the loss.
        rows = path.stat().st_size // (width * 4)
        if connection.scalar(_embedded(embedder).where(catalog.slots.c.id >= rows).limit(1)) is not None:
            raise LostVectors(f"{path} has lost vectors.")
        self._write(path, slots, vectors.astype(np.float32, copy=False))
        if max(slots, default=-1) >= rows:
            # Room for the next writes: a file that grew is mapped anew, and its first scan faults in every page.
            self.unmap()
            os.truncate(path, (max(slots) + _GROWTH_ROWS) * width * 4)

    def discard(self, connection: Connection, slots: Sequence[int]) -> None:
        """The rows stay until they are used again or scrubbed, since the transaction may yet be rolled back."""

    def unmap(self) -> None:
        """Let go of the mapped file, which Windows could neither resize nor delete."""
        self._mapped = None

    def clear(self, connection: Connection) -> None:
        self.keep_only(connection, ())

    def keep_only(self, connection: Connection, embedders: Collection[str]) -> None:
        if self._replaced():
            raise IndexReplaced
        self._mapped = None
        for path, embedder, _ in self._files():
            if embedder not in embedders:
                path.unlink(missing_ok=True)

    def scrub(self, connection: Connection) -> None:
        """Zero the rows of passages that are gone: a vector gives away much of its text."""
        for path, embedder, width in self._files():
            matrix = self._matrix(path, width)
            void = np.setdiff1d(np.arange(len(matrix)), connection.scalars(_embedded(embedder)).all())
            for part in _parts(void):
                written = part[matrix[part].any(axis=1)]
                self._write(path, written.tolist(), np.zeros((len(written), width), np.float32))

    def lost(self, connection: Connection) -> list[int]:
        lost = set(connection.scalars(select(catalog.slots.c.id).where(catalog.slots.c.embedder != "")))
        for path, embedder, width in self._files():
            matrix = self._matrix(path, width)
            held = connection.scalars(_embedded(embedder).where(catalog.slots.c.id < len(matrix))).all()
            for part in _parts(np.array(held, np.intp)):
                lost.difference_update(part[are_unit(matrix[part])].tolist())
        return sorted(lost)

    def nearest(
        self, connection: Connection, embedder: str, query: Floats, wanted: Filter, mask: Mask, count: int
    ) -> Slots:
        return self.nearest_to_each(connection, embedder, query[None], wanted, mask, [count])

    def nearest_to_each(
        self, connection: Connection, embedder: str, queries: Floats, wanted: Filter, mask: Mask, counts: Sequence[int]
    ) -> Slots:
        slots, width = np.flatnonzero(mask), queries.shape[1]
        if len(slots) <= max(counts):
            return slots
        matrix = self._covering(embedder, width, slots)
        parts = np.split(slots, np.searchsorted(slots, range(_SCAN_ROWS, slots[-1] + 1, _SCAN_ROWS)))
        scores = np.concatenate(on_every_core(partial(_scan, matrix, queries), [part for part in parts if len(part)]))
        # A wiped row would never rank, and so never be fetched and found out.
        self.fetch(connection, embedder, slots[scores[:, 0] == 0][:_ZEROS_CHECKED], width)
        best = [largest(scores[:, n], count) for n, count in enumerate(counts)]
        return slots.take(np.unique(np.concatenate(best)))

    def fetch(self, connection: Connection, embedder: str, slots: Slots, width: int) -> Floats:
        if not len(slots):
            return np.zeros((0, width), np.float32)
        vectors = self._covering(embedder, width, slots)[slots]
        if not are_unit(vectors).all():
            raise LostVectors(f"{self._path(embedder, width)} has damaged vectors.")
        return vectors

    def _path(self, embedder: str, width: int) -> Path:
        return self._folder / f"{embedder}-{width}.vectors"

    def _files(self) -> Iterator[tuple[Path, str, int]]:
        for path in self._folder.glob("*.vectors"):
            embedder, _, width = path.stem.rpartition("-")
            if width.isdecimal():
                yield path, embedder, int(width)

    def _covering(self, embedder: str, width: int, needed: Slots) -> Floats:
        path = self._path(embedder, width)
        if not path.exists() or len(matrix := self._matrix(path, width)) <= needed.max():
            raise LostVectors(f"{path} has lost vectors.")
        return matrix

    def _matrix(self, path: Path, width: int) -> Floats:
        status = path.stat()
        mapped, key = self._mapped, (path, status.st_ino, status.st_size)
        if mapped is None or mapped[0] != key:
            shape = (status.st_size // (width * 4), width)
            matrix = np.memmap(path, np.float32, "r", shape=shape) if shape[0] else np.zeros(shape, np.float32)
            if self._replaced():
                raise IndexReplaced
            mapped = self._mapped = key, np.asarray(matrix)
        return mapped[1]

    def _write(self, path: Path, slots: Sequence[int], vectors: Floats) -> None:
        with path.open("r+b") as file:
            if self._replaced():
                raise IndexReplaced
            for slot, vector in zip(slots, vectors, strict=True):
                file.seek(slot * vector.nbytes)
                file.write(vector.tobytes())
            file.flush()
            os.fsync(file.fileno())


def _scan(matrix: Floats, queries: Floats, slots: Slots) -> Floats:
    """Not with `@`, whose threads spin while they wait: on a busy machine that is many times slower."""
    with np.errstate(all="ignore"):
        # Scanning a stretch costs less than copying most of its rows out.
        if 4 * len(slots) > slots[-1] - slots[0]:
            return np.asarray(np.vecdot(matrix[slots[0] : slots[-1] + 1, None], queries)[slots - slots[0]])
        return np.asarray(np.vecdot(matrix[slots, None], queries))


def _embedded(embedder: str) -> Select[int]:
    return select(catalog.slots.c.id).where(catalog.slots.c.embedder == embedder)


def _parts(slots: Slots) -> list[Slots]:
    return np.split(slots, range(_SCAN_ROWS, len(slots), _SCAN_ROWS))


T = TypeVar("T")
_SIGNS_OF_DAMAGE = ("no such table", "no such column", "Could not decode", "unsupported file format")


class _IndexFile(SqliteDatabase):
    def __init__(self, path: Path) -> None:
        super().__init__(path, synchronous="NORMAL")
        self._inode = path.stat().st_ino

    def read(self) -> AbstractContextManager[Connection]:  # type: ignore[override]
        return self.snapshot()

    def replaced(self) -> bool:
        try:
            return self.path.stat().st_ino != self._inode
        except (FileNotFoundError, NotADirectoryError):
            return True

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            with super()._translating_errors():
                yield
        except json.JSONDecodeError as error:
            raise DamagedIndex(f"{self.label} has a damaged row.") from error

    def _explain(self, cause: BaseException) -> LegajoError:
        if self.replaced():
            return IndexReplaced()
        error = super()._explain(cause)
        if (
            isinstance(error, DamagedDatabase)
            or isinstance(cause, sqlite3.IntegrityError)
            or str(cause).startswith(_SIGNS_OF_DAMAGE)
        ):
            return DamagedIndex(f"{self.label} is damaged ({cause}).")
        return error


class FolderIndex:
    def __init__(self, root: Path, records: Database, analyser: Analyser, sources: Mapping[str, Source]) -> None:
        self._folder = root / INDEX_FOLDER
        self._path = self._folder / "index.db"
        self._records, self._analyser, self._sources = records, analyser, sources
        self._opened: tuple[Index, _IndexFile] | None = None
        self._opening = threading.RLock()

    def use(self, work: Callable[[Index], T]) -> T:
        return with_repairs(work, self._open, self._delete_damaged)

    def delete(self) -> None:
        with self._changing_files():
            self._remove_files()

    def purge(self) -> None:
        def scrub(index: Index) -> None:
            index.catch_up()
            assert isinstance(index.vectors, VectorFiles)
            with index.database.write() as connection:
                index.vectors.scrub(connection)
            index.database.scrub()

        if self._folder.exists():
            self.use(scrub)

    def close(self) -> None:
        with self._opening:
            if self._opened:
                self._opened[1].close()
                assert isinstance(self._opened[0].vectors, VectorFiles)
                self._opened[0].vectors.unmap()
            self._opened = None

    def _open(self) -> Index:
        with self._opening:
            if self._opened is None or self._opened[1].replaced():
                self.close()
                with self._changing_files():
                    if not self._path.exists():
                        self._remove_files()  # a journal left behind would be taken for the new file's
                        self._path.touch()
                    file = _IndexFile(self._path)
                vectors = VectorFiles(self._folder, file.replaced)
                self._opened = Index(self._records, file, vectors, self._analyser, self._sources, self._claim), file
            return self._opened[0]

    def _delete_damaged(self, index: Index) -> None:
        """Unless another thread or process has met the same damage, and is already rebuilding."""
        with self._changing_files():
            if self._opened and self._opened[0] is index and not self._opened[1].replaced():
                self._remove_files()

    def _remove_files(self) -> None:
        self.close()  # Windows deletes no file that is open or mapped
        for file in sorted(self._folder.glob("[!.]*"), key=lambda file: file != self._path):
            if not file.is_dir():
                file.unlink(missing_ok=True)

    @contextmanager
    def _changing_files(self) -> Iterator[None]:
        with self._opening:
            try:
                self._folder.mkdir(exist_ok=True)
                with FileLock(self._folder / ".files.lock", timeout=WRITE_WAIT_SECONDS):
                    yield
            except OSError as error:
                raise self._unwritable(error) from error

    @contextmanager
    def _claim(self, share: int, wait: bool) -> Iterator[bool]:
        """One lock for every share: workers on one machine would only compete for its cores."""
        lock = FileLock(self._folder / ".embedding.lock")
        try:
            lock.acquire(blocking=wait, poll_interval=0.01)
        except Timeout:
            pass
        except OSError as error:
            raise self._unwritable(error) from error
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def _unwritable(self, error: OSError) -> StorageError:
        return StorageError(
            f"Cannot write to {self._folder}: {error.strerror or error}. What was stored is whole. "
            "Check that the disk has room and that the folder can be written to. "
            "On Windows, stop the other programs that have this workspace open."
        )
