"""A search from end to end: catch up, rank, and keep what is relevant."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from legajo.errors import ModelError
from legajo.models.encoder import current_load, on_every_core
from legajo.search import tuning
from legajo.search.feed import Hit, Progress, SearchResult, gist_of
from legajo.search.index.backlog import Backlog, embed_pending
from legajo.search.index.catalog import FOREVER, UNDATED
from legajo.search.index.index import Index
from legajo.search.index.location import IndexLocation
from legajo.search.index.postings import Floats
from legajo.search.model_loader import SearchModels
from legajo.search.pool import Candidate, Pool, Query
from legajo.search.ranking import LOAD_NOTICES, Ranking, load_adjustment
from legajo.search.retriever import Probe, Retriever
from legajo.storage.database import Database
from legajo.storage.transaction import AnyRow, batches

T = TypeVar("T")
# A second or two of work. A larger backlog is left to `sync` or to a long-running process.
TERMS_EMBEDDED_BY_A_SEARCH = 20_000
# Requests in a queue would each embed the same new passages, so they leave them to the server's background work.
# A correction cannot wait for that, since the next brief must have it.
EMBEDDED_UNDER_LOAD = ("task", "instruction", gist_of("lesson"))


class Searcher:
    def __init__(self, location: IndexLocation, models: SearchModels, records: Database) -> None:
        self.location = location
        self.models = models
        self.tuning = tuning.built_in()
        self._records = records

    def update(self, progress: Progress | None = None, *, embed: bool | None = None) -> Backlog:
        """Bring the index up to date. Raises `ModelError`, with the keywords done, if there is no embedder.

        Unless `embed` says otherwise, a workspace that searches by keyword gets no vectors until a search wants some.
        """

        def work(index: Index) -> Backlog:
            index.catch_up(progress)
            if self._uses_vectors(index) if embed is None else embed:
                return embed_pending(index, self.models.embedder(), progress=progress)
            return Backlog()

        return self.location.use(work)

    def _uses_vectors(self, index: Index) -> bool:
        if self.models.settings.search.mode != "keyword":
            return True
        with index.database.read() as connection:
            return any(index.catalog(connection).embedders.numbers)

    def search(self, query: Query) -> SearchResult:
        if not any(map(str.isalnum, query.text)):
            return SearchResult(hits=[])
        return self.location.use(lambda index: self._search(index, query))

    def retrieve(self, texts: Sequence[str], work: Callable[[Retriever, list[Probe]], T]) -> tuple[T, list[str]]:
        """Run `work` on one snapshot of the index, with a probe for each text. Returns its result, and notices."""

        def run(index: Index) -> tuple[T, list[str]]:
            index.catch_up()
            notices: list[str] = []
            by_keyword = self.models.settings.search.mode == "keyword"
            vectors = None if by_keyword else self._vectors(index, texts, notices)
            probes = [
                Probe(index.analyser.terms(text), None if vectors is None else vectors[number])
                for number, text in enumerate(texts)
            ]
            with index.database.read() as connection:
                return work(Retriever(index, connection, self.models, by_meaning=vectors is not None), probes), notices

        return self.location.use(run)

    def _search(self, index: Index, query: Query) -> SearchResult:
        index.catch_up()
        notices: list[str] = []
        vectors = None if query.mode == "keyword" else self._vectors(index, [query.expanded], notices)
        vector = vectors[0] if vectors and self._has_scale(notices) else None
        if vector is None:
            query = replace(query, mode="keyword")
        if query.rerank and (load := current_load.get()) != "light":
            query = replace(query, rerank=load == "heavy")
            notices.append(LOAD_NOTICES[load])
        try:
            return self._ranked(index, query, vector, notices)
        except ModelError as error:
            return self._ranked(index, replace(query, rerank=False), vector, [*notices, f"Not reranked. {error}"])

    def _has_scale(self, notices: list[str]) -> bool:
        """Measure the embedder now, where a failure can still fall back on keywords."""
        try:
            return bool(self.models.similarity_line and self.models.centres)
        except ModelError as error:
            notices.append(f"Searched by keyword only. {error}")
            return False

    def _vectors(self, index: Index, texts: Sequence[str], notices: list[str]) -> list[Floats] | None:
        try:
            kinds = None if current_load.get() == "light" else EMBEDDED_UNDER_LOAD
            backlog = embed_pending(index, self.models.embedder(), max_terms=TERMS_EMBEDDED_BY_A_SEARCH, kinds=kinds)
            if failures := backlog.failures:
                notices.append(f"The embedder failed on some passages. {next(iter(failures.values()))}")
            distinct = list(dict.fromkeys(texts))
            vectors = dict(zip(distinct, on_every_core(self.models.query_vector, distinct), strict=True))
            return [vectors[text] for text in texts]
        except ModelError as error:
            notices.append(f"Searched by keyword only. {error}")
            return None

    def _ranked(self, index: Index, query: Query, vector: Floats | None, notices: list[str]) -> SearchResult:
        scorer = self.models.logits if query.rerank else None
        with self._records.read() as connection:
            adjustment = load_adjustment(connection, self.models.settings, query.mode, query.rerank)
        hits, nearest = [], None
        with index.database.read() as connection:
            retriever = Retriever(index, connection, self.models, by_meaning=vector is not None)
            pool = Pool(retriever, query, vector, self.tuning)
            ranking = Ranking(pool, scorer, adjustment)
            for hit in _distinct_hits(pool, ranking.run()):
                if hit.relevance < query.threshold:
                    nearest = hit
                    break
                hits.append(hit)
                if len(hits) == query.limit:
                    break
            missing = ranking.missing_identifiers()
        notices = [*notices, *(f"Nothing that was searched has {name}." for name in missing)]
        if pending := pool.pending:
            notices = [
                *notices,
                f"{pending:,} passages have no vector yet, and were searched by keyword. Run `legajo sync`.",
            ]
        return SearchResult(hits=hits, nearest=nearest, missing=missing, pending=pending, notices=notices)


def _distinct_hits(pool: Pool, ranked: list[Candidate]) -> Iterator[Hit]:
    seen: set[object] = set()
    for batch in batches(ranked, pool.query.limit + 1):
        for candidate, row in zip(batch, pool.rows(batch), strict=True):
            place = row.ref, row.group
            copy = None if "named" in candidate.signals else int(pool.catalog.numbers["copy"][candidate.slot])
            if seen.isdisjoint([place, copy or place]):
                seen.update([place, copy or place])
                yield _hit(candidate, row)


def _moment(timestamp: float) -> datetime | None:
    return None if timestamp in (UNDATED, FOREVER) else datetime.fromtimestamp(timestamp, UTC)


def _hit(candidate: Candidate, row: AnyRow) -> Hit:
    is_document = row.kind == "document"
    return Hit(
        ref=row.ref,
        layer=row.kind,
        base=row.owner if is_document else None,
        document=row.ref.partition("/")[2] if is_document else None,
        department=None if is_document else row.owner,
        title=row.title,
        heading=row.heading,
        text=row.text,
        relevance=candidate.relevance,
        start=row.start,
        page=row.page,
        line=row.line,
        at=_moment(row.at),
        valid_from=_moment(row.valid_from),
        valid_until=_moment(row.valid_until),
        via=candidate.via,
        signals={name: round(value, 4) for name, value in ({"score": candidate.score} | candidate.signals).items()},
    )
