"""From a score to a relevance: how likely it is that the passage answers the query."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from legajo.config import DEFAULT_EMBEDDER, DEFAULT_RERANKER, Mode, Settings
from legajo.storage.queries import get_fact, set_fact


class Calibration(NamedTuple):
    """A logistic curve (Platt, 1999)."""

    midpoint: float
    """The score at which relevance is 0.5."""
    slope: float

    def relevance(self, score: float) -> float:
        return 0.5 + 0.5 * math.tanh(self.slope * (score - self.midpoint) / 2)

    def score(self, relevance: float) -> float:
        return self.midpoint + math.log(relevance / (1 - relevance)) / self.slope


# By mode and reranking, for the default models. `python -m benchmarks.search DATA calibrate` fits them.
BUILT_IN: dict[tuple[Mode, bool], Calibration] = {
    ("keyword", False): Calibration(0.674, 7.744),
    ("keyword", True): Calibration(0.632, 6.238),
    ("semantic", False): Calibration(0.468, 10.87),
    ("semantic", True): Calibration(0.447, 8.172),
    ("hybrid", False): Calibration(0.714, 9.325),
    ("hybrid", True): Calibration(0.709, 5.905),
}


def load(connection: Connection, settings: Settings, mode: Mode, rerank: bool) -> Calibration | None:
    """The workspace's own fit for these models, else the built-in one if it is theirs."""
    if fitted := get_fact(connection, _name(settings, mode, rerank)):
        return Calibration(*fitted)
    default_embedder = mode == "keyword" or _last_part(settings.embedder.model) == _last_part(DEFAULT_EMBEDDER)
    default_reranker = not rerank or _last_part(settings.reranker.model) == _last_part(DEFAULT_RERANKER)
    return BUILT_IN[mode, rerank] if default_embedder and default_reranker else None


def save(connection: Connection, settings: Settings, mode: Mode, rerank: bool, calibration: Calibration) -> None:
    set_fact(connection, _name(settings, mode, rerank), list(calibration))


def fit(answers: Sequence[float], impostors: Sequence[float]) -> Calibration:
    """From the scores of right passages, and those of the best wrong one for the same queries.

    So 0.5 is where a top hit is as likely to be the answer as to be what turns up when there is none.
    """
    scores = np.array([*answers, *impostors])
    # Platt's softened targets keep the slope finite when the two sides do not overlap.
    targets = np.repeat([1 - 1 / (len(answers) + 2), 1 / (len(impostors) + 2)], [len(answers), len(impostors)])
    features, weights = np.column_stack([scores - scores.mean(), np.ones(len(scores))]), np.zeros(2)
    for _ in range(25):
        predicted = 0.5 + 0.5 * np.tanh(features @ weights / 2)
        curvature = (features.T * predicted * (1 - predicted)) @ features + 1e-6 * np.eye(2)
        weights += np.linalg.solve(curvature, features.T @ (targets - predicted))
    slope = max(float(weights[0]), 1e-3)
    return Calibration(round(float(scores.mean() - weights[1] / slope), 3), round(slope, 3))


def _name(settings: Settings, mode: Mode, rerank: bool) -> str:
    embedder = settings.embedder.model_dump_json(exclude_defaults=True, exclude={"base_url", "api_key_env"})
    return f"calibration {mode} {embedder * (mode != 'keyword')} {settings.reranker.model * rerank}"


def _last_part(model: str) -> str:
    """A copy of a default model in a folder of the same name is still that model."""
    return model.replace("\\", "/").rpartition("/")[2]
