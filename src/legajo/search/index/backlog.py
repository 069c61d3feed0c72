"""Giving vectors to the passages that have none from the present embedder."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import select

from legajo.errors import ModelError
from legajo.models.embedder import Embedder
from legajo.search.feed import Progress
from legajo.search.index.index import Index
from legajo.search.index.tables import passages, slots
from legajo.search.index.vectors import Floats
from legajo.search.index.writer import searched_text
from legajo.storage.queries import AnyRow, batches

PASSAGES_TO_A_COMMIT = 256
FAILURES_IN_A_ROW = 3


@dataclass
class Backlog:
    pending: int = 0
    """Passages that are still found by keyword alone."""
    failures: dict[str, str] = field(default_factory=dict)
    """The embedder's error, by ref."""


def embed_pending(
    index: Index, embedder: Embedder, *, max_terms: int | None = None, progress: Progress | None = None
) -> Backlog:
    """Embed what is pending, the latest slots first, up to about `max_terms` words of it."""
    with index.database.read() as connection:
        catalog = index.catalog(connection)
    pending = np.flatnonzero(catalog.used & ~catalog.embedded_by(embedder.fingerprint))[::-1]
    backlog = Backlog(len(pending))
    if max_terms is not None:
        pending = pending[np.cumsum(catalog.numbers["length"][pending] + 1) <= max_terms]
    for done, batch in enumerate(batches(pending.tolist(), PASSAGES_TO_A_COMMIT)):
        rows = _unembedded(index, embedder, batch)
        vectors = _embed(embedder, rows, backlog)
        if rows and not vectors:
            break
        _store(index, embedder, rows, vectors)
        backlog.pending -= len(batch) - len(rows) + len(vectors)
        if progress:
            progress("Embedding", done * PASSAGES_TO_A_COMMIT + len(batch), len(pending))
    return backlog


def _unembedded(index: Index, embedder: Embedder, batch: Sequence[int]) -> Sequence[AnyRow]:
    """Those that no other thread or process has done meanwhile."""
    columns = select(passages.c.id, passages.c.digest, passages.c.ref, passages.c.context, passages.c.text)
    waiting = columns.join(slots, slots.c.id == passages.c.id).where(slots.c.embedder != embedder.fingerprint)
    with index.database.read() as connection:
        return connection.execute(waiting.where(passages.c.id.in_(batch))).all()


def _embed(embedder: Embedder, rows: Sequence[AnyRow], backlog: Backlog) -> dict[int, Floats]:
    try:
        return dict(zip((row.id for row in rows), embedder.embed_passages(list(map(searched_text, rows))), strict=True))
    except ModelError:
        pass  # one bad text must not hold back the others, so try each alone
    vectors, in_a_row = {}, 0
    for row in rows:
        try:
            vectors[row.id], in_a_row = embedder.embed_passages([searched_text(row)])[0], 0
        except ModelError as error:
            backlog.failures[row.ref], in_a_row = str(error), in_a_row + 1
            if in_a_row == FAILURES_IN_A_ROW:
                break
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
