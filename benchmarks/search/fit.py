"""Refits every number of `legajo.search.tuning` on the tuning half, and writes `tuning.json`."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from benchmarks.search import network
from benchmarks.search.cases import KINDS
from benchmarks.search.remembered import remember_in
from legajo.config import Settings
from legajo.search import model_loader, ranking, tuning
from legajo.search.evaluation import ndcg
from legajo.search.model_loader import SearchModels

WORK = Path("build/bench")
QUERIES_OF_A_SET = 150
_LINKED = ("2wikimultihopqa", "musique", "hotpotqa")
_GENERAL = ("everyday", "large scopes", "syllabusqa", "xquad-en-es", "locomo", "lay", "musique", "hotpotqa")
# The kinds of case on which each weight has an effect.
JUDGED_ON = {
    "keyword": _GENERAL,
    "rerank": _GENERAL,
    "all_words": ("keywords", "xquad-es", "syllabusqa"),
    "few_words": ("among events", "one-liners", "locomo"),
    "aside": ("lay",),
    "glossary": ("lay",),
    "period": ("locomo",),
    "neighbour": ("locomo",),
    **dict.fromkeys(("title", "link", "shared_name", "missing_words"), _LINKED),
}
FACTORS = (0.7, 1.4)
# A weight moves only for a gain of this many standard errors. Among two dozen trials, a smaller one comes by chance.
LEAST_GAIN = 3
# A wrong passage beside the answer does less harm than one that is shown when there is no answer.
COST_OF_AN_EXTRA_HIT = 0.1
# Someone who types a word does not expect a passage that lacks it.
COST_OF_AN_EXTRA_HIT_FOR_KEYWORDS = 0.7
# A search that missed its answer has found none, but its hits are on the subject, and some answer without a label.
WEIGHT_OF_A_MISSED_ANSWER = 0.3
# How much one case of each kind counts. People's own questions count most, and the many variants of one set least.
MIX = {
    "everyday": 1.2,
    "everyday, no headings": 0.4,
    "large scopes": 0.35,
    "among events": 0.7,
    "small scopes": 0.2,
    "one-liners": 2.5,
    "of one project": 0.7,
    "a word in common": 0.5,
    "keywords": 1,
    "off topic": 1,
    "syllabusqa": 2,
    "lay": 1,
    "xquad-es": 0.5,
    "xquad-es without": 1.5,
    "xquad-en-es": 1,
    "xquad-en-es without": 0.5,
    "scifact": 0.5,
    "locomo": 0.7,
    "locomo without": 0.3,
    **dict.fromkeys(_LINKED, 0.5),
}
# For each model of relevance, how to search.
SEARCHES = {
    "embedder and reranker": {},
    "embedder": {"rerank": False},
    "reranker": {"mode": "keyword"},
    "keywords": {"mode": "keyword", "rerank": False},
}


def refit(data: Path, work: Path = WORK) -> Iterator[str]:
    """Refit all of `tuning.json` on the sets in the folder `data`, and yield the lines of a report.

    Indexes and model outputs are kept in `work`, so a second run costs no model time.
    """
    remember_in(work)
    options = SimpleNamespace(data=data, work=work, queries=QUERIES_OF_A_SET)
    fit_scales()
    cases = cache(lambda kind: KINDS[kind](options, "tune"))
    yield from fit_weights(cases)
    yield from fit_relevance(cases)


def fit_scales():
    """Measure the default models on the built-in samples."""
    models = SearchModels(Settings())
    measured = {"embedder": models.similarities_of_pairs, "reranker": models.logits_of_pairs}
    means = {role: model_loader.measure(score) for role, score in measured.items()}
    scales = {role: {code: np.round(pair, 3).tolist() for code, pair in each.items()} for role, each in means.items()}
    _save(scales=scales, centres=np.array(models.measure_centres(), float).round(4).tolist())


def fit_weights(cases):
    """Scale one weight at a time for as long as that gains, and yield what it would cost to do without each."""

    @cache
    def qualities(weights, kind):
        trial = replace(tuning.built_in(), weights=weights)
        return np.array([_quality(case, trial) for case in cases(kind) if case.answers])

    def gain(before, after, kinds):
        """Return the mean gain in nDCG@10, in which each kind counts the same, and its standard error."""
        changes = [qualities(after, kind) - qualities(before, kind) for kind in kinds]
        error = math.sqrt(sum(each.var() / len(each) for each in changes)) / len(kinds)
        return np.mean([each.mean() for each in changes]), error

    weights = tuning.built_in().weights
    for name, kinds in JUDGED_ON.items():
        for factor in FACTORS:
            while True:
                trial = replace(weights, **{name: round(getattr(weights, name) * factor, 3)})
                gained, error = gain(weights, trial, kinds)
                if gained <= LEAST_GAIN * error:
                    break
                weights = trial
    _save(weights=weights)
    yield "| weight | value | nDCG@10 lost at zero | standard error | on |"
    yield "|---|--:|--:|--:|---|"
    for name, kinds in JUDGED_ON.items():
        lost, error = gain(replace(weights, **{name: 0.0}), weights, kinds)
        yield f"| `{name}` | {getattr(weights, name)} | {lost:.3f} | {error:.3f} | {', '.join(kinds)} |"


def fit_relevance(cases):
    """Train a network for each set of models that a search can use."""
    fitted = {}
    for name, search in SEARCHES.items():
        found = [each for kind in MIX for case in cases(kind) if (each := example(case, kind, search))]
        fitted[name] = network.train(found)
        yield f"Fitted relevance with {name} on {len(found):,} searches"
    _save(relevance=fitted)


def example(case, kind, search):
    """Return what the network can learn from a case, or None if the search had no candidate."""
    seen = SimpleNamespace()

    def noting(network, adjustment, features, scores):
        seen.features, seen.best = features, max(scores)
        return [0.5 / (1 + seen.best - score) for score in scores]

    with patch.object(ranking, "estimate_relevance", noting):
        hits = _search(case, tuning.built_in(), **search)
    right = [bool(case.answers and case.answers(hit)) for hit in hits]
    if not hits:
        return None
    weight = MIX[kind] * (WEIGHT_OF_A_MISSED_ANSWER if case.answers and not any(right) else 1)
    behind = [max(seen.best - hit.signals["score"], 0) for hit in hits]
    extra_cost = COST_OF_AN_EXTRA_HIT_FOR_KEYWORDS if kind == "keywords" else COST_OF_AN_EXTRA_HIT
    return network.Example(seen.features, seen.best, behind, right, weight, extra_cost)


def _search(case, trial, **options):
    case.workspace._services.searcher.tuning = trial
    return case.search(**options)


def _quality(case, trial):
    hits = _search(case, trial, limit=10)
    if case.grades:
        return ndcg(list(dict.fromkeys(map(case.name, hits))), case.grades)
    first = [rank for rank, hit in enumerate(hits) if case.answers(hit)][:1]
    return ndcg(range(len(hits)), dict.fromkeys(first, 1)) if first else 0


def _save(**parts):
    fitted = json.dumps(asdict(replace(tuning.built_in(), **parts)), indent=2)
    one_list_a_line = re.sub(r"\[[^][]*\]", lambda row: json.dumps(json.loads(row[0])), fitted)
    tuning.FILE.write_text(one_list_a_line + "\n", encoding="utf-8")
    tuning.built_in.cache_clear()
