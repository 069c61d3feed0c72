"""Searching memory and documents, and measuring the search."""

import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from pydantic import Field

from legajo.config import Mode, Share
from legajo.core.access import Scope
from legajo.core.dates import When, parse_end, parse_range
from legajo.core.records import kind_of
from legajo.core.text import fold
from legajo.documents import catalogue
from legajo.errors import InvalidInput, LimitExceeded, ModelError, NotFound
from legajo.memory import events, history
from legajo.memory.kinds import KINDS, mark_answered
from legajo.operations.documents import BaseOperations
from legajo.operations.operation import Operations, operation
from legajo.operations.services import Services
from legajo.search.evaluation import Evaluation, LabelledSet, ModeFigures, ndcg, read_set, recall
from legajo.search.feed import Hit, Hits, Progress, SearchResult

if TYPE_CHECKING:
    from legajo.search.index.catalog import Filter


MAX_QUERY_CHARS = 20_000
Limit = Annotated[int, Field(ge=1, le=1000)]
Names = Sequence[str] | str
MEMORY_LAYERS = tuple(name for name, kind in KINDS.items() if kind.layer)
_LAYERS = {
    **{name: (layer,) for layer in (*MEMORY_LAYERS, "document") for name in (f"{layer}s", layer)},
    "memory": MEMORY_LAYERS,
    **{
        kind.layer: tuple(name for name in KINDS if KINDS[name].layer == kind.layer)
        for kind in KINDS.values()
        if kind.layer
    },
}


class SearchOperations(Operations):
    def search(
        self,
        query: str,
        *,
        bases: Names | None = None,
        layers: Names | None = None,
        department: str | None = None,
        limit: int = 5,
        threshold: float | None = None,
        mode: Mode | None = None,
        rerank: bool | None = None,
        graph: bool | None = None,
        since: When | None = None,
        until: When | None = None,
        as_of: When | None = None,
        event_type: Names | None = None,
        min_significance: int = 0,
        metadata: Mapping[str, str] | None = None,
    ) -> Hits:
        """Return the passages that are relevant to `query`, best first: a list, with `pending` and `notices` besides.

        With neither `bases` nor `layers` everything is searched; with either, only what is named. `threshold` is the
        least relevance, from 0 to 1. `mode` is hybrid, keyword or semantic; `rerank` has the reranker read the best
        passages; `graph` follows their links. These four default to the settings. `since` and `until` keep a period,
        `event_type` and `min_significance` only such events, and `metadata` the documents with these values. `as_of`
        searches the memories that held on that date, those since superseded included.
        """
        arguments = {name: value for name, value in locals().items() if name != "self"}
        result = self.find(**arguments)
        return Hits(result.hits, result.pending, result.notices)

    @operation(lane="search", span="retrieval", alias="search", needs_memory=False)
    def find(
        self,
        query: str,
        *,
        bases: Names | None = None,
        layers: Names | None = None,
        department: str | None = None,
        limit: Limit = 5,
        threshold: Share | None = None,
        mode: Mode | None = None,
        rerank: bool | None = None,
        graph: bool | None = None,
        since: When | None = None,
        until: When | None = None,
        as_of: When | None = None,
        event_type: Names | None = None,
        min_significance: Annotated[int, Field(ge=0, le=10)] = 0,
        metadata: Mapping[str, str] | None = None,
    ) -> SearchResult:
        """Search for `query`, and return one record with the hits and the best passage under the threshold.

        With neither `bases` nor `layers` everything is searched; with either, only what is named. `threshold` is the
        least relevance, from 0 to 1. `mode` is hybrid, keyword or semantic; `rerank` has the reranker read the best
        passages; `graph` follows their links. These four default to the settings. `since` and `until` keep a period,
        `event_type` and `min_significance` only such events, and `metadata` the documents with these values. `as_of`
        searches the memories that held on that date, those since superseded included.
        """
        from legajo.search.markdown import refs_in
        from legajo.search.passages import section_asked_for
        from legajo.search.pool import Query, asks_what_is_known, subject_of
        from legajo.search.timeline import past_asked_about

        if len(query) > MAX_QUERY_CHARS:
            raise LimitExceeded(f"A query can have {MAX_QUERY_CHARS:,} characters. Search with its main sentences.")
        start, end = parse_range(since, until)
        self._services.scan()
        wanted = replace(
            self._filter(_listed(bases), _listed(layers), department, metadata),
            since=start,
            until=end,
            types=self._types(_listed(event_type)),
            min_significance=min_significance,
        )
        if as_of:
            wanted = replace(wanted, now=parse_end(as_of), as_of=True)
        else:
            wanted = replace(wanted, held=past_asked_about(query, wanted.now))
        searched = Scope(bases=wanted.owners.get("document", frozenset()))
        departments = self._caller.scope(department).departments or ()
        known = self._services.extension.in_scope(
            self._services.database, searched, self._services.settings.bases, departments
        )
        given = {"threshold": threshold, "mode": mode, "rerank": rerank, "graph": graph}
        options: dict[str, Any] = vars(self._services.settings.search) | {
            key: value for key, value in given.items() if value is not None
        }
        text = subject_of(query)
        asked = Query(text, wanted, limit, timeline=True, named=(*refs_in(text), *section_asked_for(text)), **options)
        is_a_name = refs_in(text) == [text] or (text.istitle() and asks_what_is_known(query))
        asked = replace(asked, is_a_name=is_a_name, learned_in=self._caller.scope(department).departments)
        result = self._services.searcher.search(known.inform(asked))
        hits, notices = self._with_metadata(result.hits, searched), self._notices_for_caller(result.notices)
        return result.model_copy(update={"hits": hits, "notices": notices})

    @operation("agent")
    def mark_useful(
        self,
        query: Annotated[str, Field(min_length=1, max_length=MAX_QUERY_CHARS)],
        ref: str,
        text: str,
        *,
        department: str | None = None,
        useful: bool = True,
    ) -> None:
        """Say that a hit answered `query`, so that it rises for questions like it.

        `ref` and `text` are the hit's. It counts in the searches of those who see `department`, which is by default
        the caller's own. `useful=false` takes it back.
        """
        caller = self._caller
        if department is None:
            department = "" if caller.departments is None else caller.home
        else:
            department = caller.writable(department)
        with self._writing() as tx:
            if kind_of(ref) != "document":
                ref = history.locate(tx.connection, caller.scope(), ref).ref
            elif ref not in catalogue.by_refs(tx.connection, caller.scope(), [ref]):
                raise NotFound(f"No {ref}. Give the ref and the text of a hit, as the search returned them.")
            mark_answered(tx, department, query, ref, text, useful=useful)

    def _types(self, names: Sequence[str] | None) -> frozenset[str] | None:
        if names is None:
            return None
        with self._reading() as connection:
            return frozenset(stored.lower() for stored in events.stored_types(connection, names))

    def _filter(
        self,
        bases: Sequence[str] | None,
        layers: Sequence[str] | None,
        department: str | None,
        metadata: Mapping[str, str] | None,
    ) -> "Filter":
        from legajo.search.index.catalog import Filter

        scope = self._caller.scope(department)
        kinds = {*MEMORY_LAYERS, "document"} if bases is None and layers is None else _kinds(layers or ())
        owners: dict[str, frozenset[str] | None]
        owners = dict.fromkeys(() if metadata else kinds - {"document"}, scope.departments)
        item_ids = None
        if bases is not None or "document" in kinds:
            with self._reading() as connection:
                owners["document"] = frozenset(row.name for row in catalogue.visible(connection, scope, bases))
                if metadata:
                    item_ids = catalogue.with_metadata(connection, Scope(bases=owners["document"]), metadata)
        return Filter(owners, self._now(), item_ids=item_ids)

    def _with_metadata(self, hits: list[Hit], scope: Scope) -> list[Hit]:
        if not (refs := [hit.ref for hit in hits if hit.base]):
            return hits
        with self._reading() as connection:
            found = catalogue.by_refs(connection, scope, refs)
        return [_described(hit, found[hit.ref]) if hit.ref in found else hit for hit in hits]


def _described(hit: Hit, document: catalogue.Document) -> Hit:
    partial = document.characters > len(hit.text) + len(hit.heading) + 20
    return hit.model_copy(update={"metadata": document.metadata, "partial": partial})


def _listed(names: Names | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names


def _kinds(layers: Sequence[str]) -> set[str]:
    for layer in layers:
        if fold(layer) not in _LAYERS:
            names = ", ".join(f"{name}s" for name in (*MEMORY_LAYERS, "document"))
            raise InvalidInput(f'No layer "{layer}". Layers: {names}.')
    return {kind for layer in layers for kind in _LAYERS[fold(layer)]}


# Measuring search on labelled queries, and fitting relevance to them.

LEAST_QUERIES_TO_CALIBRATE = 30
# Some documents give several hits, and ten distinct ones are needed.
HITS_ASKED = 20


class EvaluationOperations(Operations):
    @operation("admin", local=True)
    def evaluate(
        self,
        folder: str | Path,
        *,
        modes: Sequence[tuple[Mode, bool]] | None = None,
        queries: Annotated[int, Field(ge=1)] | None = None,
        calibrate: bool = False,
        progress: Progress | None = None,
    ) -> Evaluation:
        """Measure search on the BEIR set in `folder`, indexed apart from the workspace and with its settings.

        `modes` has pairs of a mode and whether to rerank. `queries` is the size of a seeded sample. `calibrate` fits
        relevance to the set, and keeps the fit in the workspace.
        """
        from legajo.search import ranking

        settings, labelled = self._services.settings, read_set(Path(folder))
        asked = random.Random(0).sample(list(labelled.queries), min(queries or 2**31, len(labelled.queries)))
        if calibrate and len(asked) < LEAST_QUERIES_TO_CALIBRATE:
            raise InvalidInput(
                f"Calibrating needs {LEAST_QUERIES_TO_CALIBRATE} queries or more; there are {len(asked)}."
            )
        usual: list[tuple[Mode, bool]]
        usual = [("keyword", False), ("semantic", False), ("hybrid", False), (settings.search.mode, True)]
        figures = []
        scratch = Path(tempfile.mkdtemp(prefix="legajo-eval-"))
        try:
            with closing(
                Services(scratch, self._services.clock, settings.model_copy(update={"database": None}))
            ) as apart:
                trial = _Trial(apart, self._caller)
                trial.add_texts("corpus", labelled.documents, wait=False)
                for mode, rerank in modes or (list(product(get_args(Mode), (False, True))) if calibrate else usual):
                    found, measured = trial.measure(labelled, asked, mode, rerank, progress)
                    figures.append(measured)
                    if calibrate:
                        fitted = ranking.fit_adjustment(*trial.relevances(labelled, found, mode, rerank))
                        with self._writing() as tx:
                            ranking.save_adjustment(tx.connection, settings, mode, rerank, fitted)
        finally:
            shutil.rmtree(scratch)
        return Evaluation(documents=len(labelled.documents), queries=len(asked), modes=figures, calibrated=calibrate)


class _Trial(BaseOperations, SearchOperations):
    def measure(
        self, labelled: LabelledSet, asked: list[str], mode: Mode, rerank: bool, progress: Progress | None
    ) -> tuple[dict[str, list[Hit]], ModeFigures]:
        # A model that is missing must fail here, and not pass keyword figures off as its own.
        if self._services.searcher.update(progress, embed=mode != "keyword").pending:
            raise ModelError(
                "The embedder failed on some documents, so the figures would mislead. Run `legajo doctor`."
            )
        if rerank:
            self._services.searcher.models.reranker()
        found: dict[str, list[Hit]] = {}
        milliseconds = []
        for query_id in asked:
            started = time.perf_counter()
            found[query_id] = self.search(
                labelled.queries[query_id], limit=HITS_ASKED, threshold=0, mode=mode, rerank=rerank
            )
            milliseconds.append(1000 * (time.perf_counter() - started))
            if progress:
                progress(mode + " + rerank" * rerank, len(found), len(asked))
        judged = [
            (list(dict.fromkeys(hit.document or "" for hit in hits)), labelled.relevant[query_id])
            for query_id, hits in found.items()
        ]
        return found, ModeFigures(
            mode=mode,
            rerank=rerank,
            ndcg_at_10=statistics.fmean(ndcg(*each) for each in judged),
            recall_at_5=statistics.fmean(recall(*each, 5) for each in judged),
            recall_at_10=statistics.fmean(recall(*each, 10) for each in judged),
            p50_ms=statistics.median(milliseconds),
            p95_ms=sorted(milliseconds)[len(milliseconds) * 95 // 100],
        )

    def relevances(
        self, labelled: LabelledSet, found: dict[str, list[Hit]], mode: Mode, rerank: bool
    ) -> tuple[list[float], list[float]]:
        """Return the relevance of each query's best right hit, and of its best hit once the right ones are gone."""
        from legajo.search.index.catalog import Filter
        from legajo.search.pool import Query, subject_of

        with self._reading() as connection:
            ids = {document.path: document.id for document in catalogue.listed(connection, Scope())}
        answers, impostors = [], []
        for query_id, hits in found.items():
            relevant = labelled.relevant[query_id]
            answers += [hit.relevance for hit in hits if hit.document in relevant][:1]
            others = frozenset(number for path, number in ids.items() if path not in relevant)
            wanted = Filter({"document": None}, self._now(), item_ids=others)
            query = Query(subject_of(labelled.queries[query_id]), wanted, 1, mode=mode, rerank=rerank)
            impostors += [hit.relevance for hit in self._services.searcher.search(query).hits]
        if not (answers and impostors):
            raise InvalidInput(
                "Calibrating needs both right and wrong hits, and this set gave only one kind. Use another."
            )
        return answers, impostors
