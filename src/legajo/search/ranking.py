"""The steps that score a search's candidates, and turn their signals into a relevance.

The reranker is nearly all of a search's time, so it reads only where the first stage is unsure.

Relevance is how likely it is that a passage answers the query. One small network says, from the best passages, whether
the search has found an answer at all. The other passages get less by how far they are behind the best, so relevance
never disagrees with the order. The network is not linear because the signals mean different things together. A low
logit from the reranker tells against a passage that has the query's words, and tells little when the query is in other
words or another language.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from legajo import lang
from legajo.config import Mode, Settings
from legajo.models.encoder import current_load
from legajo.search import analysis, graph, markdown, timeline
from legajo.search.analysis import excerpt
from legajo.search.index.postings import ANCHOR, searched_text
from legajo.search.pool import Candidate, Pool
from legajo.search.timeline import Period, named_period
from legajo.search.tuning import Network
from legajo.storage.transaction import get_fact, set_fact

Scorer = Callable[[str, Sequence[str]], list[float]]
"""Gives each text a logit for the query, on the default reranker's scale."""
# Candidates that score this close to the best are read first. There is a second round if the reranker likes none.
FIRST_ROUND_MARGIN, SECOND_ROUND_MARGIN = 0.15, 0.3
ANSWER_LOGIT = -0.5
# Short passages are cheap, so more of them are read.
LEAST_CHARS, BUDGET_CHARS = 1000, 9000
MAX_DEPTH = 24
DEPTH_UNDER_LOAD = 3
LOAD_NOTICES = {
    "heavy": "The server is busy, so the reranker read only the best few passages.",
    "extreme": "The server is very busy, so the passages were not reranked.",
}
# The logit that a passage which was not read would probably get, as a line in its first-stage score.
EXPECTED_LOGIT = (-7.0, 6.0)


def rerank(pool: Pool, score: Scorer) -> dict[int, float]:
    """The logits, by slot, of the candidates that were worth reading."""
    waiting = pool.best(MAX_DEPTH if current_load.get() == "light" else DEPTH_UNDER_LOAD)
    logits: dict[int, float] = {}
    pool.rows(waiting[:8])
    top, spent = waiting[0].score, 0
    for margin in (FIRST_ROUND_MARGIN, SECOND_ROUND_MARGIN):
        texts: dict[int, str] = {}
        for candidate in waiting[len(logits) :]:
            if (
                spent >= (BUDGET_CHARS if candidate.score >= top - margin else LEAST_CHARS)
                and len(logits) + len(texts) >= 2
            ):
                break
            (row,) = pool.rows([candidate])
            text = f"{row.context}\n{excerpt(row.text, pool.keyword.weights, pool.index.analyser)}".strip()
            texts[candidate.slot] = text
            spent += len(text) + len(pool.query.expanded[:500])
        if texts:
            logits.update(zip(texts, score(pool.query.expanded, list(texts.values())), strict=True))
        if max(logits.values()) >= ANSWER_LOGIT:
            break
    return logits


def apply(pool: Pool, candidate: Candidate, logits: dict[int, float]) -> None:
    if candidate.slot in logits:
        logit = candidate.signals["rerank"] = logits[candidate.slot]
    else:
        logit = min(EXPECTED_LOGIT[0] + EXPECTED_LOGIT[1] * candidate.score, max(logits.values()))
    candidate.score += pool.weights.rerank * logit


# An answer that is missed costs a user this many near misses shown. Relevance is fitted with that weight.
COST_OF_A_MISS = 3.0
LEADING_PASSAGES = 5
# The most that the model was fitted on. It is not extrapolated past them.
LARGEST_SCOPE, LONGEST_QUERY_TERMS = 10_000, 20


class Adjustment(NamedTuple):
    """A workspace's own correction to the log odds, which `legajo eval --calibrate` fits (Platt, 1999)."""

    shift: float = 0.0
    slope: float = 1.0


def model_name(by_meaning: bool, reranked: bool) -> str:
    """Return the key in `Tuning.relevance` for a search that used these models."""
    return " and ".join(["embedder"] * by_meaning + ["reranker"] * reranked) or "keywords"


def describe(pool: Pool) -> dict[str, float]:
    """Return the features of a search whose candidates have their final scores."""
    leading = pool.best(LEADING_PASSAGES)
    best, slots = leading[0], np.array([each.slot for each in leading], np.intp)
    weights, holders = pool.keyword.weights, pool.keyword.holders
    known = sum(weight for term, weight in weights.items() if len(holders.get(term, ()))) / (sum(weights.values()) or 1)
    names = weights.keys() & pool.index.analyser.terms(" ".join(markdown.proper_names(pool.query.text)))
    features = {
        "coverage": max(each.signals["coverage"] for each in leading),
        # One word in common makes two short texts similar, whatever they are about.
        "some words": float(best.signals["coverage"] > 0),
        "all words": float(best.signals["coverage"] > 0.999),
        "known words": known,
        "missing names": 1 - float(pool.keyword.share(names, slots).max()) if names else 0.0,
        "glossary": max(each.signals.get("glossary", 0.0) for each in leading),
        "passage length": float(np.log1p(pool.catalog.numbers["length"][slots].astype(float)).mean()),
        "scope size": math.log(min(int(np.count_nonzero(pool.mask)), LARGEST_SCOPE)),
    }
    if pool.vector is None:
        features["query length"] = math.log1p(min(len(weights), LONGEST_QUERY_TERMS))
    else:
        features["similarity"] = max(each.similarity for each in pool.candidates.values())
        features["centred similarity"] = max(each.centred for each in pool.candidates.values())
        features["distinctness"] = pool.retriever.models.distinctness(pool.vector)
    if logits := [each.signals["rerank"] for each in pool.candidates.values() if "rerank" in each.signals]:
        features["rerank"] = max(logits)
    return features


def estimate_relevance(
    network: Network, adjustment: Adjustment, features: Mapping[str, float], scores: Sequence[float]
) -> list[float]:
    """Return the relevance of the passages with these scores, which are all those of a search with these features."""
    inputs = np.array([*(features[name] for name in network.features), 1.0])
    found = inputs @ network.direct + np.tanh(np.array(network.units) @ inputs) @ network.outputs
    margin = math.exp(network.margin[0] * max(scores) + network.margin[1])
    behind = (max(scores) - np.array(scores)) / margin
    # Good odds are used up at one margin, so a search that barely passes the threshold still shows its runners-up.
    # The square keeps far passages low when there were no good odds to use up.
    odds = found - max(found, 0) * behind - behind**2 / 4
    return [0.5 + 0.5 * math.tanh(each / 2) for each in (adjustment.shift + adjustment.slope * odds).tolist()]


def fit_adjustment(answers: Sequence[float], impostors: Sequence[float]) -> Adjustment:
    """Fit to the relevance of right passages, and to that of the best hit for queries whose answer was taken out."""
    shares = np.clip([*answers, *impostors], 1e-6, 1 - 1e-6)
    inputs = np.column_stack([np.ones(len(shares)), np.log(shares / (1 - shares))])
    right = np.arange(len(shares)) < len(answers)
    costs, found = np.where(right, COST_OF_A_MISS, 1.0), np.zeros(2)
    ridge = 0.3  # it keeps the slope finite when the two sides do not overlap
    for _ in range(30):
        predicted = 0.5 + 0.5 * np.tanh(inputs @ found / 2)
        curvature = (inputs.T * costs * predicted * (1 - predicted)) @ inputs + ridge * np.eye(2)
        found += np.linalg.solve(curvature, inputs.T @ (costs * (right - predicted)) - ridge * found)
    return Adjustment(round(float(found[0]), 3), round(max(float(found[1]), 0.1), 3))


def load_adjustment(connection: Connection, settings: Settings, mode: Mode, rerank: bool) -> Adjustment:
    return Adjustment(*get_fact(connection, _fact_name(settings, mode, rerank)) or ())


def save_adjustment(connection: Connection, settings: Settings, mode: Mode, rerank: bool, fitted: Adjustment) -> None:
    set_fact(connection, _fact_name(settings, mode, rerank), list(fitted))


def _fact_name(settings: Settings, mode: Mode, rerank: bool) -> str:
    embedder = settings.embedder.model_dump_json(exclude_defaults=True, exclude={"base_url", "api_key_env"})
    return f"relevance {mode} {'' if mode == 'keyword' else embedder} {settings.reranker.model if rerank else ''}"


CANDIDATES = 50
# These are looked up and not estimated: a passage asked for by name, a memory of the period that is all the query
# asks for, and, as a share of what it would have had, a passage about another invoice than the one that is named.
NAMED, IN_PERIOD, OTHER_IDENTIFIER = 0.99, 0.6, 0.04
# What is left of its relevance to a passage that is not of the time, or lacks the name, that is asked for.
BESIDE_THE_POINT = 0.5
# Under `NAMED`, which a passage also gets for the very question that it answered before.
HIGHEST_ESTIMATE = 0.985
FAVOUR = 0.2


class Ranking:
    def __init__(self, pool: Pool, scorer: Scorer | None, adjustment: Adjustment) -> None:
        self._pool, self._scorer, self._adjustment = pool, scorer, adjustment
        self._logits: dict[int, float] = {}
        self._identifiers = list(islice(analysis.identifiers_in(pool.query.text), analysis.MAX_IDENTIFIERS))

    def missing_identifiers(self) -> list[str]:
        """After `run`, return the query's identifiers that are nowhere, since the hits may seem to be about them."""
        if not self._identifiers:
            return []
        pool = self._pool
        texts = [f"{row.title}\n{searched_text(row)}" for row in pool.rows(pool.best())]
        absent = [name for name, _ in self._identifiers if not len(pool.keyword.holders.get(name, ()))]
        return [analysis.as_typed(name, pool.query.text) for name in analysis.not_in(texts, absent)]

    def run(self) -> list[Candidate]:
        """Return the candidates, the most relevant first."""
        pool, query = self._pool, self._pool.query
        count = max(CANDIDATES, 2 * query.limit)
        pool.gather(pool.mask, count)
        named = pool.add(slot for slots in pool.holders(query.named, ANCHOR).values() for slot in slots.tolist())
        if query.graph:
            graph.favour_titles(pool)
        period = named_period(query.text, query.filter.now) if query.timeline else None
        in_period = self._use_timeline(period, count) if query.timeline else []
        used = graph.answers_to_like_questions(pool)
        pool.add(used)
        if not pool.candidates:
            return []
        self._set_other_identifiers_aside()
        if self._scorer:
            self._logits = rerank(pool, self._scorer)
            for candidate in pool.candidates.values():
                apply(pool, candidate, self._logits)
        self._favour_the_glossary()
        if query.graph:
            self._spread(pool.best(graph.SEEDS))
        if query.demoted or query.favoured:
            self._take_sides()
        self._set_other_identifiers_aside()
        if query.timeline:
            timeline.prefer_the_newer(pool)
            timeline.drop_what_came_later(pool, period, keep=named)
        self._estimate(used)
        for candidate in self._beside_the_point(period, in_period):
            candidate.relevance *= BESIDE_THE_POINT
        for candidate in in_period:
            significance = int(pool.catalog.numbers["significance"][candidate.slot])
            if "other identifier" not in candidate.signals:
                _at_least(candidate, "period", IN_PERIOD + significance / 40)
        for candidate in named:
            _at_least(candidate, "named", NAMED)
        return sorted(pool.best(), key=lambda candidate: ("named" not in candidate.signals, -candidate.relevance))

    def _estimate(self, used: dict[int, float]) -> None:
        pool = self._pool
        network = pool.tuning.relevance[model_name(pool.vector is not None, bool(self._logits))]
        scores = [each.score for each in pool.candidates.values()]
        estimates = estimate_relevance(network, self._adjustment, describe(pool), scores)
        for candidate, estimate in zip(pool.candidates.values(), estimates, strict=True):
            if likeness := used.get(candidate.slot, 0.0):
                candidate.signals["used"] = likeness
            candidate.relevance = likeness * NAMED + (1 - likeness) * min(estimate, HIGHEST_ESTIMATE)
            if "other identifier" in candidate.signals:
                candidate.relevance *= OTHER_IDENTIFIER

    def _beside_the_point(self, period: Period | None, in_period: list[Candidate]) -> list[Candidate]:
        pool = self._pool
        if self._asks_only_for_what_is_missing():
            return [each for each in pool.candidates.values() if "used" not in each.signals]
        if pool.query.is_a_name:
            return [each for each in pool.candidates.values() if each.signals["coverage"] < 0.999 and not each.via]
        if not period:
            return []
        doubted = timeline.beside_the_point(pool, period)
        if in_period and not timeline.topic_terms(pool, period):
            doubted += timeline.documents_of_no_time(pool, period)
        return doubted

    def _asks_only_for_what_is_missing(self) -> bool:
        """Return whether the query is just "invoice 7781" or "P-999", and nothing has that number.

        A code alone counts only if the scope has others of its series, since `k8s` may be another word for something.
        """
        if not self._identifiers or len(self.missing_identifiers()) < len(self._identifiers):
            return False
        pool, terms = self._pool, self._pool.index.analyser.terms
        typed = " ".join(analysis.as_typed(name, pool.query.text) for name, _ in self._identifiers)
        rest = set(terms(pool.query.text)) - set(terms(typed))
        if rest:
            return rest <= set(terms(" ".join(lang.words("numbered"))))
        return any("other identifier" in each.signals for each in pool.candidates.values())

    def _set_other_identifiers_aside(self) -> None:
        pool = self._pool
        if not self._identifiers:
            return
        unmarked = [each for each in pool.candidates.values() if "other identifier" not in each.signals]
        for candidate, row in zip(unmarked, pool.rows(unmarked), strict=True):
            if analysis.names_another(f"{row.title}\n{searched_text(row)}", self._identifiers):
                candidate.gain("other identifier", -FAVOUR)

    def _use_timeline(self, period: Period | None, count: int) -> list[Candidate]:
        """Returns the memories that answer the query by their date, and have whatever else it asks."""
        pool, answers = self._pool, []
        if period and (inside := timeline.memories_in(pool, period)).any():
            pool.gather(inside, count)
            answers = pool.add(timeline.most_significant(pool, inside & timeline.with_topic(pool, period), count))
            if not timeline.topic_terms(pool, period):
                return answers
        timeline.lift_neighbours(pool)
        if period:
            timeline.favour(pool, period)
        return answers

    def _favour_the_glossary(self) -> None:
        """The models rate a statute low as the answer to a question in everyday words, even when it is the answer."""
        pool = self._pool
        if not (terms := set(pool.index.analyser.terms(" ".join(pool.query.synonyms)))):
            return
        shares = pool.keyword.share(terms, np.array(list(pool.candidates), np.intp)).tolist()
        for candidate, share in zip(pool.candidates.values(), shares, strict=True):
            if share and self._document_id(candidate) in pool.query.formal:
                candidate.gain("glossary", pool.weights.glossary * math.sqrt(share))

    def _take_sides(self) -> None:
        """The demoted documents keep their order, and go below the best of the rest."""
        query = self._pool.query
        demoted, best_other = [], -math.inf
        for candidate in self._pool.candidates.values():
            document_id = self._document_id(candidate)
            if document_id in query.favoured:
                candidate.gain("favoured", FAVOUR)
            if document_id in query.demoted:
                demoted.append(candidate)
            else:
                best_other = max(best_other, candidate.score)
        lead = max((candidate.score - best_other for candidate in demoted), default=0.0)
        for candidate in demoted:
            candidate.gain("demoted", -FAVOUR - (lead if 0 < lead < math.inf else 0.0))

    def _document_id(self, candidate: Candidate) -> int | None:
        pool = self._pool
        return int(pool.catalog.numbers["item_id"][candidate.slot]) if pool.documents[candidate.slot] else None

    def _spread(self, seeds: list[Candidate]) -> None:
        own: dict[int, float] = {}
        for second_hop in (False, True):
            lifted: list[Candidate] = []
            for seed, lead in [(seed, seed.score) for seed in seeds]:
                pulls = graph.edges_from(self._pool, seed, second_hop=second_hop)
                for candidate in self._add_late(list(pulls)):
                    pull, via = pulls[candidate.slot]
                    start = own.setdefault(candidate.slot, candidate.score)
                    if (gain := start + pull * (lead - start) - candidate.score) > 0 and lead > start:
                        candidate.gain("link", gain)
                        candidate.via = via
                        lifted.append(candidate)
            seeds = sorted(lifted, key=lambda candidate: -candidate.score)[:1]

    def _add_late(self, slots: list[int]) -> list[Candidate]:
        """Candidates that join after the reranking, on the same scale as the rest."""
        new = set(slots) - self._pool.candidates.keys()
        added = self._pool.add(slots)
        for candidate in added:
            if self._logits and candidate.slot in new:
                apply(self._pool, candidate, self._logits)
        return added


def _at_least(candidate: Candidate, signal: str, least: float) -> None:
    """Candidates that are raised to one relevance land just over it, in the order that they had."""
    raised = max(least + 0.009 * candidate.relevance, candidate.relevance)
    candidate.signals[signal] = candidate.signals.get(signal, 0.0) + raised - candidate.relevance
    candidate.relevance = raised
