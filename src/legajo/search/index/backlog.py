"""Giving vectors to the passages that have none from the present embedder."""

from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
from sqlalchemy import select

from legajo.errors import ModelError
from legajo.models.local import Embedder
from legajo.models.outage import Outage
from legajo.search.feed import Progress
from legajo.search.index.catalog import passages, slots
from legajo.search.index.index import Index
from legajo.search.index.postings import Floats, Slots, are_unit, searched_text
from legajo.storage.transaction import AnyRow, batches

PASSAGES_TO_A_COMMIT = 256
FAILURES_IN_A_ROW = 3
LATEST_CONSIDERED = 2000


@dataclass
class Backlog:
    pending: int = 0
    """Passages that are still found by keyword alone."""
    failures: dict[str, str] = field(default_factory=dict)
    """The embedder's error, by ref."""
    gave_up: bool = False
    """Several failed in a row, so those after them were not tried."""


def embed_pending(
    index: Index,
    embedder: Embedder,
    *,
    max_terms: int | None = None,
    kinds: Collection[str] | None = None,
    progress: Progress | None = None,
) -> Backlog:
    """Embed what is pending, sharing it with other workers.

    With `max_terms`, only about so many words of it are embedded, and with `kinds` only passages of those.
    """
    with index.database.read() as connection:
        catalog = index.catalog(connection)
    wanted = catalog.used if kinds is None else catalog.used & catalog.shelves.where(lambda shelf: shelf[0] in kinds)
    pending = np.flatnonzero(wanted & ~catalog.embedded_by(embedder.fingerprint))[::-1]
    backlog = Backlog(len(pending))
    turns: Generator[Sequence[int], None, None]
    if max_terms is None:
        turns = _claimed(index, pending.tolist())
    else:
        # A search waits for nobody: it embeds the latest writes itself, even if a worker has claimed them.
        costs = catalog.numbers["length"] + 1
        if costs[pending].sum() > max_terms:
            pending = _latest(index, embedder, catalog.size)
            pending = pending[wanted[pending]]
            pending = pending[np.cumsum(costs[pending]) <= max_terms]
        turns = (batch for batch in batches(pending.tolist(), PASSAGES_TO_A_COMMIT))
    done = 0
    with closing(turns):  # so that an error gives up the claim at once
        for batch in turns:
            rows = _unembedded(index, embedder, batch)
            embedded = _embed_and_store(index, embedder, rows, backlog)
            if not embedded and len(rows) >= FAILURES_IN_A_ROW:
                break
            backlog.pending -= len(batch) - len(rows) + embedded
            done += len(batch)
            if progress:
                progress("Embedding", done, len(pending))
    if done and kinds is None and not backlog.pending and catalog.embedders.numbers.keys() - {"", embedder.fingerprint}:
        index.drop_unused_vectors()
    return backlog


def _claimed(index: Index, pending: list[int]) -> Generator[list[int], None, None]:
    """Each share while it is held: first the free ones, and then those that others had, in case they died."""
    shares = {number: list(share) for number, share in groupby(pending, lambda slot: slot // PASSAGES_TO_A_COMMIT)}
    for wait in (False, True):
        for number in list(shares):
            with index.claim(number, wait) as held:
                if held:
                    yield shares.pop(number)


def _latest(index: Index, embedder: Embedder, size: int) -> Slots:
    """By the time of writing, since a new passage may be in an old slot."""
    waiting = select(slots.c.id).where(slots.c.kind != "", slots.c.embedder != embedder.fingerprint, slots.c.id < size)
    with index.database.read() as connection:
        ids = connection.scalars(waiting.order_by(slots.c.version.desc()).limit(LATEST_CONSIDERED)).all()
    return np.array(ids, np.intp)


def _unembedded(index: Index, embedder: Embedder, batch: Sequence[int]) -> Sequence[AnyRow]:
    """Those that no other thread or process has done meanwhile."""
    columns = select(passages.c.id, passages.c.digest, passages.c.ref, passages.c.context, passages.c.text)
    waiting = columns.join(slots, slots.c.id == passages.c.id).where(slots.c.embedder != embedder.fingerprint)
    with index.database.read() as connection:
        return connection.execute(waiting.where(passages.c.id.in_(batch))).all()


def _embed_and_store(index: Index, embedder: Embedder, rows: Sequence[AnyRow], backlog: Backlog) -> int:
    """Return how many got a vector. Those that are done are stored even if an `Outage` ends the work."""
    vectors: dict[int, Floats] = {}
    try:
        for batch in batches(rows, embedder.batch_size):
            before = len(vectors)
            _embed(embedder, batch, vectors, backlog)
            if len(vectors) == before:
                break
    finally:
        if vectors:
            _store(index, embedder, rows, vectors)
    return len(vectors)


def _embed(embedder: Embedder, rows: Sequence[AnyRow], vectors: dict[int, Floats], backlog: Backlog) -> None:
    try:
        vectors.update(zip((row.id for row in rows), _vectors_of(embedder, rows), strict=True))
        return
    except Outage:
        raise
    except ModelError:
        pass  # one bad text must not hold back the others, so try each alone
    in_a_row = 0
    for row in rows:
        try:
            vectors[row.id], in_a_row = _vectors_of(embedder, [row])[0], 0
        except Outage:
            raise
        except ModelError as error:
            backlog.failures[row.ref], in_a_row = str(error), in_a_row + 1
            if in_a_row == FAILURES_IN_A_ROW:
                backlog.gave_up = True
                break


def _vectors_of(embedder: Embedder, rows: Sequence[AnyRow]) -> Floats:
    vectors = embedder.embed_passages(list(map(searched_text, rows)))
    if not are_unit(vectors).all():
        raise ModelError("The embedder gave an empty vector. Check the model in [embedder].")
    return vectors


def _store(index: Index, embedder: Embedder, rows: Sequence[AnyRow], vectors: dict[int, Floats]) -> None:
    embedded = {(row.id, row.digest) for row in rows}
    with index.writing() as (connection, version):
        # A slot may have been given to another passage while this one was being embedded.
        present = connection.execute(select(passages.c.id, passages.c.digest).where(passages.c.id.in_(vectors)))
        if same := [row.id for row in present if (row.id, row.digest) in embedded]:
            index.vectors.put(connection, embedder.fingerprint, same, np.stack([vectors[slot] for slot in same]))
            marked = slots.update().where(slots.c.id.in_(same))
            connection.execute(marked.values(embedder=embedder.fingerprint, version=version))
