"""Which passages have each term, where their vectors are kept, and replacing an item's passages.

The postings are the same in both databases, so that both rank alike. A row holds one term's entries for one block of
slots, as pairs of 16-bit numbers. A write touches only its own block, whatever the size of the index, and a search
reads a term's entries straight into an array.

When an item is replaced, a passage whose content is the same keeps its slot and its vector.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, func, select

from legajo.core.text import digest
from legajo.search.analysis import Analyser
from legajo.search.feed import Item, Passage
from legajo.search.index.catalog import FOREVER, UNDATED, DamagedIndex, Filter, Mask, passages, postings, slots
from legajo.search.passages import HEADING_SEPARATOR
from legajo.storage.transaction import AnyRow, batches

BLOCK = 8192
Slots = NDArray[np.intp]
Entries = dict[str, tuple[Slots, NDArray[np.uint16]]]
_ENTRY = np.dtype("<u2")
_MAX_COUNT = 2**16 - 1
_MAX_KEY_CHARS = 600
_READ = select(postings.c.term, postings.c.block, postings.c.entries).where(
    postings.c.block.in_(bindparam("blocks", expanding=True)), postings.c.term.in_(bindparam("terms", expanding=True))
)


def read(connection: Connection, terms: Collection[str], size: int) -> Entries:
    """For each term that occurs: the slots under `size` that have it, and its count in each."""
    rows = defaultdict(list)
    by_key = {_key(term): term for term in terms}
    for batch in batches(list(by_key)):
        for key, block, entries in connection.execute(_READ, {"blocks": range(size // BLOCK + 1), "terms": batch}):
            rows[by_key[key]].append((block * BLOCK, entries))
    found = {}
    for term, blocks in rows.items():
        pairs = _pairs(b"".join(entries for _, entries in blocks))
        slots = pairs[:, 0] + np.repeat([first for first, _ in blocks], [len(entries) // 4 for _, entries in blocks])
        known = slots < size
        found[term] = slots[known], pairs[known, 1]
    return found


def update(connection: Connection, removed: Mapping[int, Iterable[str]], added: Mapping[int, Counter[str]]) -> None:
    """Take out the entries of the `removed` slots, given with their terms, and then put in the `added` ones."""
    gone: dict[int, list[int]] = defaultdict(list)
    for slot in removed:
        gone[slot // BLOCK].append(slot)
    for block, of_block in gone.items():
        _remove(connection, block, of_block, {term for slot in of_block for term in removed[slot]})

    new: dict[int, dict[str, bytearray]] = defaultdict(lambda: defaultdict(bytearray))
    pack = struct.Struct("<HH").pack
    for slot, counts in added.items():
        in_block, offset = new[slot // BLOCK], slot % BLOCK
        for term, count in counts.items():
            in_block[term] += pack(offset, count if count < _MAX_COUNT else _MAX_COUNT)
    for block, entries in new.items():
        _append(connection, block, sorted((_key(term), bytes(pairs)) for term, pairs in entries.items()))


def _remove(connection: Connection, block: int, slots: list[int], terms: set[str]) -> None:
    stays = np.ones(BLOCK, bool)
    stays[np.array(slots) % BLOCK] = False
    for keys in batches(sorted(map(_key, terms))):
        taken = postings.delete().where(postings.c.block == block, postings.c.term.in_(keys))
        kept = []
        for key, entries in connection.execute(taken.returning(postings.c.term, postings.c.entries)).all():
            pairs = _pairs(entries)
            if rest := pairs[stays[pairs[:, 0]]].tobytes():
                kept.append((key, rest))
        _append(connection, block, kept)


def _append(connection: Connection, block: int, rows: list[tuple[str, bytes]]) -> None:
    """In each driver's quickest form, since there are some ten rows here for every passage."""
    if not rows:
        return
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(
            f"INSERT INTO {postings.name} (block, term, entries) VALUES ({block}, ?, ?) "
            "ON CONFLICT (block, term) DO UPDATE SET entries = CAST(entries || excluded.entries AS BLOB)",
            rows,
        )
    else:
        connection.exec_driver_sql(
            f"INSERT INTO {postings.name} AS old (block, term, entries) "
            f"SELECT {block}, * FROM unnest(%b::text[], %b::bytea[]) "
            "ON CONFLICT (block, term) DO UPDATE SET entries = old.entries || excluded.entries",
            ([key for key, _ in rows], [entries for _, entries in rows]),
        )


def _key(term: str) -> str:
    """PostgreSQL cannot index a very long one, such as a deep path."""
    return term if len(term) <= _MAX_KEY_CHARS else digest(term)


def _pairs(entries: bytes) -> NDArray[np.uint16]:
    if len(entries) % 4:
        raise DamagedIndex("The index has a damaged entry.")
    return np.frombuffer(entries, _ENTRY).reshape(-1, 2)


ANCHOR, LINK = "@", ">"
_FREE = {
    "kind": "",
    "item_id": 0,
    "owner": "",
    "type": "",
    "significance": 0,
    "length": 0,
    "aside": False,
    "copy": 0,
    "embedder": "",
}


def replace_items(
    connection: Connection, analyser: Analyser, version: int, kind: str, ids: Sequence[int], items: Iterable[Item]
) -> list[int]:
    """Make `items` all that the index has for these `ids`. Returns the slots whose vectors are now void."""
    stored = defaultdict(list)
    of_items = (slots.c.kind == kind, slots.c.item_id.in_(ids))
    columns = (passages, slots.c.item_id, slots.c.length, slots.c.embedder)
    for row in connection.execute(select(*columns).join(slots, slots.c.id == passages.c.id).where(*of_items)):
        stored[row.item_id, row.digest].append(row)

    rows: dict[int, dict[str, Any]] = {}
    fresh = []
    for item in items:
        for passage in item.passages:
            values = _row(kind, item, passage)
            if same := stored.get((item.id, values["digest"])):
                kept = same.pop()
                rows[kept.id] = values | {"length": kept.length, "embedder": kept.embedder}
            else:
                fresh.append((values, passage))

    removed = {row.id: _term_counts(analyser, row)[0] for same in stored.values() for row in same}
    added = {}
    for slot, (values, passage) in zip(_open_slots(connection, list(removed), len(fresh)), fresh, strict=True):
        added[slot], length = _term_counts(analyser, passage)
        rows[slot] = values | {"length": length, "embedder": ""}
    freed = {
        slot: _FREE | {"at": UNDATED, "valid_from": UNDATED, "valid_until": UNDATED}
        for slot in removed.keys() - rows.keys()
    }

    for table, contents in ((slots, rows | freed), (passages, rows)):
        for batch in batches([*rows, *freed]):
            connection.execute(table.delete().where(table.c.id.in_(batch)))
        if contents:
            connection.execute(
                table.insert(), [{"id": slot, "version": version, **row} for slot, row in contents.items()]
            )
    update(connection, removed, added)
    return list(removed)


def searched_text(passage: Passage | AnyRow) -> str:
    return f"{passage.context}\n{passage.text}" if passage.context else passage.text


def _row(kind: str, item: Item, passage: Passage) -> dict[str, Any]:
    return vars(passage) | {
        "digest": digest("\0".join((passage.context, passage.text, *passage.anchors, "", *passage.links))),
        "copy": _copy_number(kind, passage) if item.may_be_copy else 0,
        "kind": kind,
        "item_id": item.id,
        "ref": item.ref,
        "title": item.title,
        "owner": item.owner,
        "type": item.type,
        "significance": item.significance,
        "at": item.at.timestamp() if item.at else UNDATED,
        "valid_from": item.valid_from.timestamp() if item.valid_from else UNDATED,
        "valid_until": item.valid_until.timestamp() if item.valid_until else FOREVER,
    }


def _copy_number(kind: str, passage: Passage) -> int:
    """The same words under another heading say something else, as a price does under another product."""
    words = f"{kind} {passage.heading.rpartition(HEADING_SEPARATOR)[2]} {passage.text}".casefold().split()
    return int(digest(" ".join(words))[:15], 16)


def _term_counts(analyser: Analyser, passage: Passage | AnyRow) -> tuple[Counter[str], int]:
    """The graph's edges are stored as terms too, under signs that no word starts with."""
    words = analyser.terms(searched_text(passage))
    edges = {*(ANCHOR + anchor for anchor in passage.anchors), *(LINK + link for link in passage.links)}
    return Counter([*words, *edges]), len(words)


def _open_slots(connection: Connection, just_freed: list[int], count: int) -> list[int]:
    if count <= len(just_freed):
        return just_freed[:count]
    free = [
        *just_freed,
        *connection.scalars(select(slots.c.id).where(slots.c.kind == "").limit(count - len(just_freed))),
    ]
    following = connection.execute(select(func.coalesce(func.max(slots.c.id) + 1, 0))).scalar_one()
    return [*free, *range(following, following + count - len(free))]


Floats = NDArray[np.float32]


class VectorStore(Protocol):
    """One vector a slot, apart for each embedder's fingerprint, so that two models' vectors never meet."""

    def put(self, connection: Connection, embedder: str, slots: Sequence[int], vectors: Floats) -> None: ...

    def discard(self, connection: Connection, slots: Sequence[int]) -> None: ...

    def clear(self, connection: Connection) -> None:
        """Make it ready, and empty."""

    def keep_only(self, connection: Connection, embedders: Collection[str]) -> None:
        """Free the room that other embedders take. No slot has a vector of theirs."""

    def lost(self, connection: Connection) -> list[int]:
        """The slots that should have a vector, and have none or a damaged one."""

    def nearest(
        self, connection: Connection, embedder: str, query: Floats, wanted: Filter, mask: Mask, count: int
    ) -> Slots:
        """The `count` slots in `mask` that are closest to `query`, in any order. `wanted` is what gave the mask."""

    def nearest_to_each(
        self, connection: Connection, embedder: str, queries: Floats, wanted: Filter, mask: Mask, counts: Sequence[int]
    ) -> Slots:
        """The slots that `nearest` gives for any row of `queries`, each with its own count."""

    def fetch(self, connection: Connection, embedder: str, slots: Slots, width: int) -> Floats: ...


def largest(scores: NDArray[np.floating], count: int) -> Slots:
    """The positions of the `count` largest scores, in any order."""
    return np.arange(len(scores)) if len(scores) <= count else np.argpartition(scores, -count)[-count:]


def are_unit(vectors: Floats) -> Mask:
    with np.errstate(all="ignore"):
        unit: Mask = np.abs(np.einsum("ij,ij->i", vectors, vectors) - 1) < 0.01
    return unit
