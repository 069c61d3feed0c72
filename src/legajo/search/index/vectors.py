"""Where passages' vectors are kept: the protocol, and the files of a folder workspace."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from legajo.search.index.catalog import Filter, Mask
from legajo.search.index.postings import Slots
from legajo.storage.database import DamagedDatabase

Floats = NDArray[np.float32]
_SCAN_ROWS = 8192


class VectorStore(Protocol):
    """One vector a slot, apart for each embedder's fingerprint, so that two models' vectors never meet."""

    def put(self, connection: Connection, embedder: str, slots: Sequence[int], vectors: Floats) -> None: ...

    def discard(self, connection: Connection, slots: Sequence[int]) -> None: ...

    def clear(self, connection: Connection) -> None: ...

    def nearest(
        self, connection: Connection, embedder: str, query: Floats, wanted: Filter, mask: Mask, count: int
    ) -> Slots:
        """The `count` slots in `mask` that are closest to `query`, in any order. `wanted` is what gave the mask."""

    def fetch(self, connection: Connection, embedder: str, slots: Slots, width: int) -> Floats: ...


def largest(scores: NDArray[np.floating], count: int) -> Slots:
    """The positions of the `count` largest scores, in any order."""
    return np.arange(len(scores)) if len(scores) <= count else np.argpartition(scores, -count)[-count:]


class VectorFiles:
    """A matrix with a row for each slot, mapped into memory and scanned exactly. Opening it reads nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mapped: tuple[tuple[Path, int, int], Floats] | None = None

    def put(self, connection: Connection, embedder: str, slots: Sequence[int], vectors: Floats) -> None:
        path = self._path(embedder, vectors.shape[1])
        path.touch()
        self._write(path, slots, vectors)

    def discard(self, connection: Connection, slots: Sequence[int]) -> None:
        for path in self._folder.glob("*.vectors") if slots else ():
            width = int(path.stem.rpartition("-")[2])
            held = [slot for slot in slots if slot * width * 4 < path.stat().st_size]
            self._write(path, held, np.zeros((len(held), width), np.float32))

    def clear(self, connection: Connection) -> None:
        for path in self._folder.glob("*.vectors"):
            path.unlink()

    def nearest(
        self, connection: Connection, embedder: str, query: Floats, wanted: Filter, mask: Mask, count: int
    ) -> Slots:
        slots = np.flatnonzero(mask)
        if len(slots) <= count:
            return slots
        matrix = self._matrix(embedder, len(query), slots)
        scores = []
        for part in np.split(slots, np.searchsorted(slots, range(_SCAN_ROWS, slots[-1] + 1, _SCAN_ROWS))):
            if len(part) and 4 * len(part) > part[-1] - part[0]:
                # Scanning a stretch costs less than copying most of its rows out.
                scores.append((matrix[part[0] : part[-1] + 1] @ query)[part - part[0]])
            else:
                scores.append(matrix[part] @ query)
        return slots[largest(np.concatenate(scores), count)]

    def fetch(self, connection: Connection, embedder: str, slots: Slots, width: int) -> Floats:
        return self._matrix(embedder, width, slots)[slots] if len(slots) else np.zeros((0, width), np.float32)

    def _path(self, embedder: str, width: int) -> Path:
        return self._folder / f"{embedder}-{width}.vectors"

    def _matrix(self, embedder: str, width: int, needed: Slots) -> Floats:
        path = self._path(embedder, width)
        if not path.exists() or (status := path.stat()).st_size < (needed.max() + 1) * width * 4:
            raise DamagedDatabase(f"{path} has lost vectors.")
        mapped, key = self._mapped, (path, status.st_ino, status.st_size)
        if mapped is None or mapped[0] != key:
            shape = (status.st_size // (width * 4), width)
            mapped = self._mapped = key, np.asarray(np.memmap(path, np.float32, "r", shape=shape))
        return mapped[1]

    @staticmethod
    def _write(path: Path, slots: Sequence[int], vectors: Floats) -> None:
        with path.open("r+b") as file:
            for slot, vector in zip(slots, vectors, strict=True):
                file.seek(slot * vector.nbytes)
                file.write(vector.tobytes())
            file.flush()
            os.fsync(file.fileno())
