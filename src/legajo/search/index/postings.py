"""Which passages have each term, and how often. The same in both databases, so that both rank alike.

A row holds one term's entries for one block of slots, as pairs of 16-bit numbers. A write touches only its own
block, whatever the size of the index, and a search reads a term's entries straight into an array.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, select

from legajo.search.index.tables import postings
from legajo.storage.queries import batches

BLOCK = 8192
Slots = NDArray[np.intp]
_ENTRY = np.dtype("<u2")
_READ = select(postings.c.term, postings.c.block, postings.c.entries).where(
    postings.c.block.in_(bindparam("blocks", expanding=True)), postings.c.term.in_(bindparam("terms", expanding=True))
)


def read(connection: Connection, terms: Collection[str], size: int) -> dict[str, tuple[Slots, NDArray[np.uint16]]]:
    """For each term that occurs: the slots under `size` that have it, and its count in each."""
    rows = defaultdict(list)
    for batch in batches(list(terms)):
        for term, block, entries in connection.execute(_READ, {"blocks": range(size // BLOCK + 1), "terms": batch}):
            rows[term].append((block * BLOCK, entries))
    found = {}
    for term, blocks in rows.items():
        pairs = _pairs(b"".join(entries for _, entries in blocks))
        slots = pairs[:, 0] + np.repeat([first for first, _ in blocks], [len(entries) // 4 for _, entries in blocks])
        known = slots < size
        found[term] = slots[known], pairs[known, 1]
    return found


def update(connection: Connection, removed: Mapping[int, Iterable[str]], added: Mapping[int, Counter[str]]) -> None:
    """Take out the entries of the `removed` slots, given with their terms, and then put in the `added` ones."""
    gone: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    new: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for slot, terms in removed.items():
        for term in terms:
            gone[slot // BLOCK][term].append(slot % BLOCK)
    for slot, counts in added.items():
        in_block, offset = new[slot // BLOCK], slot % BLOCK
        for term, count in counts.items():
            in_block[term] += offset, count
    for block in gone.keys() | new.keys():
        _rewrite(connection, block, gone[block], new[block])


def _rewrite(connection: Connection, block: int, gone: dict[str, list[int]], new: dict[str, list[int]]) -> None:
    for terms in batches(sorted(gone.keys() | new.keys())):
        taken = postings.delete().where(postings.c.block == block, postings.c.term.in_(terms))
        old = {
            term: entries for term, entries in connection.execute(taken.returning(postings.c.term, postings.c.entries))
        }
        rows = []
        for term in terms:
            entries = old.get(term, b"")
            if term in gone:
                pairs = _pairs(entries)
                entries = pairs[~np.isin(pairs[:, 0], gone[term])].tobytes()
            if entries := entries + np.array(new.get(term, ()), _ENTRY).tobytes():
                rows.append({"block": block, "term": term, "entries": entries})
        if rows:
            connection.execute(postings.insert(), rows)


def _pairs(entries: bytes) -> NDArray[np.uint16]:
    return np.frombuffer(entries, _ENTRY).reshape(-1, 2)
