"""Arithmetic that local and remote embedders share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12), np.float32)


def windows(length: int, limit: int) -> list[slice]:
    """The fewest equal parts of at most `limit`, so that a text's end weighs as much as its start."""
    count = max(-(-length // limit), 1)
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]


def average_windows(vectors: NDArray[np.float32], counts: Sequence[int]) -> NDArray[np.float32]:
    """One unit row for each text, from the `counts` consecutive rows of its windows."""
    return unit(np.add.reduceat(unit(vectors), np.cumsum([0, *counts[:-1]]), axis=0))
