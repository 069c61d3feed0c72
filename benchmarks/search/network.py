"""Trains the small network of `legajo.search.ranking`, with a fixed seed."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from legajo.search.ranking import COST_OF_A_MISS
from legajo.search.tuning import Network

UNITS = 12
STEPS = 1000
RIDGE = 4.0
# More of these never lowers relevance, whatever the data say.
RISING = ("similarity", "centred similarity", "rerank", "coverage", "all words", "known words", "glossary")
# More of these never raises it. Left free, the size of the scope serves to tell the data sets apart.
FALLING = ("missing names", "scope size")
MARGIN_SLOPES, MARGIN_CONSTANTS = np.arange(0, 1.5, 0.05), np.arange(-3, 0, 0.05)


@dataclass(frozen=True)
class Example:
    """One search."""

    features: dict[str, float]
    best_score: float
    behind: list[float]
    """How far each hit's score is behind the best."""
    right: list[bool]
    """Whether each hit answers the query."""
    weight: float
    extra_cost: float
    """What a wrong hit costs beside the answer, if one that is shown when there is no answer costs 1."""


def train(examples):
    """Fit whether a search has found an answer, and how far behind the best passage the answer may be."""
    names = list(examples[0].features)
    raw = np.array([list(each.features.values()) for each in examples])
    mean, spread = raw.mean(axis=0), raw.std(axis=0) + 1e-6
    inputs = np.column_stack([(raw - mean) / spread, np.ones(len(raw))])
    signs = np.array([(name in RISING) - (name in FALLING) for name in [*names, ""]])
    hidden, outputs, direct = _fit_odds(examples, inputs, signs)

    def unscaled(column):
        plain = column[:-1] / spread
        return [round(float(each), 3) for each in (*plain, column[-1] - plain @ mean)]

    kept = outputs > 0.01
    units = [unscaled(column) for column in hidden.T[kept]]
    return Network(names, unscaled(direct), units, outputs[kept].round(3).tolist(), _fit_margin(examples))


def _fit_odds(examples, inputs, signs):
    answered = np.array([any(each.right) for each in examples])
    costs = np.array([each.weight for each in examples]) * np.where(answered, COST_OF_A_MISS, 1)
    hidden = np.random.default_rng(0).normal(0.1, 0.3, (inputs.shape[1], UNITS))
    outputs, direct = np.full(UNITS, 0.3), np.zeros(inputs.shape[1])

    def slopes():
        units = np.tanh(inputs @ hidden)
        errors = costs * (_logistic(units @ outputs + inputs @ direct) - answered)
        return [inputs.T @ (errors[:, None] * outputs * (1 - units**2)), units.T @ errors, inputs.T @ errors]

    for _ in _descend([hidden, outputs, direct], slopes):
        hidden[hidden * signs[:, None] < 0] = 0
        direct[direct * signs < 0] = 0
        outputs[outputs < 0] = 0
    return hidden, outputs, direct


def _fit_margin(examples):
    """Return the margin at which the answers left out, and the wrong passages let in, cost least."""
    hits = [
        (each.best_score, behind, right, each.weight * (COST_OF_A_MISS / sum(each.right) if right else each.extra_cost))
        for each in examples
        if any(each.right)
        for behind, right in zip(each.behind, each.right, strict=True)
    ]
    best_scores, behind, right, costs = map(np.array, zip(*hits, strict=True))

    def loss(line):
        # The edge is soft, so that the fit does not hang on a few hits.
        shown = _logistic(8 * (1 - behind / np.exp(line[0] * best_scores + line[1])))
        return costs @ np.abs(shown - right)

    return [round(float(each), 2) for each in min(product(MARGIN_SLOPES, MARGIN_CONSTANTS), key=loss)]


def _descend(weights, slopes):
    """Change the weights in place by Adam, against the log loss and a ridge. It yields after each step."""
    first, second = ([np.zeros_like(each) for each in weights] for _ in range(2))
    for step in range(1, STEPS + 1):
        for weight, slope, moving, squared in zip(weights, slopes(), first, second, strict=True):
            slope += RIDGE * weight
            moving += 0.1 * (slope - moving)
            squared += 0.01 * (slope**2 - squared)
            weight -= 0.06 * (1 - step / STEPS) * moving / (np.sqrt(squared / (1 - 0.99**step)) + 1e-8)
        yield


def _logistic(odds):
    return 0.5 + 0.5 * np.tanh(odds / 2)
