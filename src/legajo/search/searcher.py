"""A search from end to end: catch up, gather candidates, rerank, and keep what is relevant."""

import math
from datetime import UTC, datetime

import numpy as np
from sqlalchemy import select

from legajo.errors import ModelError
from legajo.search import bm25
from legajo.search.available import SearchModels
from legajo.search.feed import Progress
from legajo.search.hits import Hit, SearchResult
from legajo.search.index import postings
from legajo.search.index.backlog import Backlog, embed_pending
from legajo.search.index.catalog import UNDATED
from legajo.search.index.index import Index
from legajo.search.index.location import FolderIndex
from legajo.search.index.tables import passages, slots
from legajo.search.index.vectors import largest
from legajo.search.index.writer import ANCHOR, searched_text
from legajo.search.query import Query

TERMS_EMBEDDED_BY_A_SEARCH = 20_000


class Searcher:
    def __init__(self, location: FolderIndex, models: SearchModels, records: object) -> None:
        self.location = location
        self.models = models

    def update(self, progress: Progress | None = None, *, embed: bool = True) -> Backlog:
        """Bring the index up to date. Raises `ModelError`, with the keywords done, if there is no embedder."""

        def work(index: Index) -> Backlog:
            index.catch_up(progress)
            return embed_pending(index, self.models.embedder(), progress=progress) if embed else Backlog()

        return self.location.use(work)

    def search(self, query: Query) -> SearchResult:
        return self.location.use(lambda index: self._search(index, query))

    def _search(self, index: Index, query: Query) -> SearchResult:
        index.catch_up()
        notices, vector, pending = [], None, 0
        if query.mode != "keyword":
            try:
                embedder = self.models.embedder()
                embed_pending(index, embedder, max_terms=TERMS_EMBEDDED_BY_A_SEARCH)
                vector = self.models.query_vector(query.text)
            except ModelError as error:
                notices.append(f"Searched by keyword only. {error}")
        with index.database.read() as connection:
            catalog = index.catalog(connection)
            mask = catalog.select(query.filter)
            keyword = bm25.match(connection, catalog, mask, index.analyser.terms(query.text))
            found = np.flatnonzero(keyword.scores)
            ids = found[largest(keyword.scores[found], max(50, query.limit))]
            named = [
                s
                for ss, _ in postings.read(connection, [ANCHOR + a for a in query.named], catalog.size).values()
                for s in ss
                if mask[s]
            ]
            ids = np.union1d(ids, np.array(named, int))
            cosine = np.zeros(len(ids))
            if vector is not None:
                ready = mask & catalog.embedded_by(embedder.fingerprint)
                pending = int(mask.sum() - ready.sum())
                ids = np.union1d(
                    ids,
                    index.vectors.nearest(
                        connection, embedder.fingerprint, vector, query.filter, ready, max(50, query.limit)
                    ),
                )
                cosine = np.full(len(ids), 0.6)
                cosine[ready[ids]] = (
                    index.vectors.fetch(connection, embedder.fingerprint, ids[ready[ids]], len(vector)) @ vector
                )
            fused = cosine + 0.15 * keyword.scores[ids] * (query.mode != "semantic") + 10 * np.isin(ids, named)
            order = np.argsort(-fused)[: max(10, 2 * query.limit)]
            joined = select(passages, slots.c.kind, slots.c.owner, slots.c.at).join(slots, slots.c.id == passages.c.id)
            rows = {row.id: row for row in connection.execute(joined.where(passages.c.id.in_(ids[order].tolist())))}
        odds = 20 * (fused[order] - 0.82) if vector is not None else 8 * (keyword.coverage[ids[order]] - 0.5)
        if query.rerank and (vector is not None or query.mode == "keyword"):
            try:
                top = order[:10]
                logits = self.models.reranker().score(query.text, [searched_text(rows[slot]) for slot in ids[top]])
                odds[:10] = 0.5 * (np.array(logits) + 1) + 0.5 * odds[:10]
                odds[10:] = np.minimum(odds[10:], odds[:10].min(initial=0))
            except ModelError as error:
                notices.append(f"Not reranked. {error}")
        hits, seen = [], set()
        for position in np.argsort(-odds):
            row = rows[ids[order[position]]]
            if (row.ref, row.group) in seen:
                continue
            seen.add((row.ref, row.group))
            where = (
                {"base": row.owner, "document": row.ref.partition("/")[2]}
                if row.kind == "document"
                else {"department": row.owner}
            )
            at = None if row.at == UNDATED else datetime.fromtimestamp(row.at, UTC)
            hits.append(
                Hit(
                    **{**row._mapping, "at": at},
                    layer=row.kind,
                    signals={"coverage": float(keyword.coverage[row.id])}
                    | (
                        {"similarity": float(self.models.similarity(cosine)[order[position]])}
                        if vector is not None
                        else {}
                    ),
                    relevance=1 / (1 + math.exp(-odds[position])),
                    **where,
                )
            )
        under = [hit for hit in hits if hit.relevance < query.threshold]
        kept = [hit for hit in hits if hit.relevance >= query.threshold][: query.limit]
        return SearchResult(hits=kept, nearest=under[0] if under else None, pending=pending, notices=notices)
