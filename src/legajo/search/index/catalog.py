"""The index's tables and faults, and its catalogue: every slot's attributes as arrays.

The tables need no migrations: a change of `LAYOUT` rebuilds them. The index's location repairs each fault, and runs the
work again. The catalogue lets scope and filters apply before any top-k.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    select,
)

from legajo.errors import StorageError
from legajo.storage.tables import required

LAYOUT = 3
metadata = MetaData()

state = Table(
    "index_state",
    metadata,
    # The workspace, the layout and the analyser that the index was built with.
    required("recipe"),
    required("last_change", BigInteger),
    required("version", BigInteger),
)

# What a search filters by, for each passage. A free slot has no kind, and is used again.
slots = Table(
    "index_slots",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    required("version", BigInteger, index=True),
    required("kind"),
    required("item_id", Integer),
    required("owner"),
    required("type"),
    required("significance", Integer),
    required("at", Double),
    required("valid_from", Double),
    required("valid_until", Double),
    required("length", Integer),
    required("aside", Boolean, default=False),
    # The same number for passages that are copies of one another. 0 for those that never count as copies.
    required("copy", BigInteger),
    required("embedder"),
    Index("ix_index_slots_item", "kind", "item_id"),
)

passages = Table(
    "index_passages",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    required("digest"),
    required("ref"),
    required("title"),
    required("heading"),
    required("start", Integer),
    required("group", Integer),
    Column("page", Integer),
    Column("line", Integer),
    required("anchors", JSON),
    required("links", JSON),
    required("context"),
    required("text"),
)

postings = Table(
    "index_postings",
    metadata,
    Column("block", Integer, primary_key=True, autoincrement=False),
    Column("term", Text, primary_key=True),
    required("entries", LargeBinary),
    sqlite_with_rowid=False,
)


class IndexFault(StorageError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} The records are whole, and the index is rebuilt from them. Try again.")


class DamagedIndex(IndexFault):
    """It cannot be read, and has to be built again."""


class LostVectors(IndexFault):
    """Some passages have to be embedded again. The rest is sound."""


class IndexReplaced(IndexFault):
    """Another process has started it again."""

    def __init__(self) -> None:
        super().__init__('The index was replaced while in use, as it is when two servers differ in "languages".')


Mask = NDArray[np.bool_]
V = TypeVar("V", bound=Hashable)
UNDATED, FOREVER = -1e18, 1e18
_NUMBERS = {
    "item_id": np.int32,
    "significance": np.int8,
    "at": float,
    "valid_from": float,
    "valid_until": float,
    "length": np.float32,
    "aside": bool,
    "copy": np.int64,
}


@dataclass(frozen=True)
class Filter:
    """Which passages a search may return."""

    owners: dict[str, frozenset[str] | None]
    """For each kind that is searched, its departments or bases. None stands for all."""
    now: datetime
    since: datetime | None = None
    until: datetime | None = None
    types: frozenset[str] | None = None
    min_significance: int = 0
    item_ids: frozenset[int] | None = None
    as_of: bool = False
    """`now` is a date that was asked for, so a memory that states no first day must be no newer than that."""
    held: tuple[datetime, datetime] | None = None
    """A past time that the query asks about. What held at any moment of it is admitted, in place of what holds now."""

    def admits(self, kind: str, owner: str) -> bool:
        return kind in self.owners and ((owners := self.owners[kind]) is None or owner in owners)


@dataclass(frozen=True)
class Labels(Generic[V]):
    """A column with few distinct values, kept as small numbers."""

    numbers: dict[V, int] = field(default_factory=dict)
    codes: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))

    def where(self, wanted: Callable[[V], bool]) -> Mask:
        return np.array([wanted(value) for value in self.numbers], bool).take(self.codes)

    def updated(self, size: int, ids: NDArray[np.intp], values: list[V]) -> "Labels[V]":
        numbers = dict(self.numbers)
        codes = [numbers.setdefault(value, len(numbers)) for value in values]
        return Labels(numbers, _updated(self.codes, size, ids, codes))


@dataclass(frozen=True)
class Catalog:
    """A snapshot: refreshing makes a new one, so that searches under way are not disturbed."""

    version: int = 0
    size: int = 0
    shelves: Labels[tuple[str, str]] = field(default_factory=Labels)
    """The kind and the owner."""
    types: Labels[str] = field(default_factory=Labels)
    embedders: Labels[str] = field(default_factory=Labels)
    numbers: dict[str, NDArray[Any]] = field(
        default_factory=lambda: {name: np.zeros(0, kind) for name, kind in _NUMBERS.items()}
    )

    @cached_property
    def used(self) -> Mask:
        return self.shelves.where(lambda shelf: shelf[0] != "")

    def embedded_by(self, fingerprint: str) -> Mask:
        mask: Mask = self.embedders.codes == self.embedders.numbers.get(fingerprint, -1)
        return mask

    def refreshed(self, connection: Connection, version: int) -> "Catalog":
        columns = ("id", "kind", "owner", "type", "embedder", *_NUMBERS)
        changed = select(*(slots.c[name] for name in columns))
        if self.version:
            changed = changed.where(slots.c.version > self.version)
        catalog = replace(self, version=version)
        for rows in connection.execute(changed).partitions(50_000):
            slot_ids, kinds, owners, types, embedders, *numbers = map(list, zip(*rows, strict=True))
            ids = np.array(slot_ids)
            size = max(catalog.size, int(ids.max()) + 1)
            catalog = Catalog(
                version,
                size,
                catalog.shelves.updated(size, ids, list(zip(kinds, owners, strict=True))),
                catalog.types.updated(size, ids, types),
                catalog.embedders.updated(size, ids, embedders),
                {
                    n: _updated(catalog.numbers[n], size, ids, values)
                    for n, values in zip(_NUMBERS, numbers, strict=True)
                },
            )
        return catalog

    def select(self, wanted: Filter) -> Mask:
        mask = self.shelves.where(lambda shelf: wanted.admits(*shelf))
        mask &= self.holding(*(wanted.held or (wanted.now, wanted.now)))
        if wanted.as_of:
            documents = self.shelves.where(lambda shelf: shelf[0] == "document")
            mask &= documents | self.begun_by(wanted.now)
        if wanted.since or wanted.until:
            mask &= self.between(wanted.since, wanted.until)
        if wanted.types is not None:
            mask &= self.types.where(wanted.types.__contains__)
        if wanted.min_significance:
            mask &= self.numbers["significance"] >= wanted.min_significance
        if wanted.item_ids is not None:
            mask &= np.isin(self.numbers["item_id"], list(wanted.item_ids))
        return mask

    def holding(self, since: datetime, until: datetime) -> Mask:
        """Return the slots whose stated dates do not keep them out of this time."""
        return (self.numbers["valid_until"] >= since.timestamp()) & (self.numbers["valid_from"] <= until.timestamp())

    def begun_by(self, moment: datetime) -> Mask:
        """Return the slots whose first day, or else whose own date, is no later."""
        first_day = self.numbers["valid_from"]
        return np.where(first_day == UNDATED, self.numbers["at"], first_day) <= moment.timestamp()

    def between(self, since: datetime | None, until: datetime | None) -> Mask:
        at = self.numbers["at"]
        return (at >= (since.timestamp() if since else UNDATED / 2)) & (at <= (until.timestamp() if until else FOREVER))


def _updated(column: NDArray[Any], size: int, ids: NDArray[np.intp], values: list[Any]) -> NDArray[Any]:
    copy = np.pad(column, (0, size - len(column)))
    copy[ids] = values
    return copy
