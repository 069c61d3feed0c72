"""Refit the weights of a rule's signals, on the tuning parts of the firms, the preferences and BIRD.

It writes `legajo/brief/tuning.json`, and prints how much worse the fit is without each weight. The three sets
count the same, and so do the briefs of one set.
"""

import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.brief import bird, firms, preferences
from benchmarks.search.sets import rows
from legajo import Workspace
from legajo.brief import weighing
from legajo.brief.evidence import Evidence
from legajo.brief.tuning import FILE, RULE_WEIGHTS, TUNING

RIDGE = 1e-5
Example = tuple[Evidence, Callable[[str], bool]]
"""What a brief was made from, and whether its task needs a rule with this text."""


def evidence(ws: Workspace, task: str, department: str, about: str | None = None) -> Evidence:
    return ws._evidence(task, department, None, True, about)[0]


def of_firms() -> Iterator[Example]:
    for firm in map(firms.Firm, firms.SPLITS["tune"]):
        with firm.workspace() as ws:
            for labels, _ in firm.replay(ws):
                needs = firm.needs(labels) | firm.standing(labels)
                found = evidence(ws, labels["description"], labels["department"], labels.get("about"))
                yield found, lambda text, firm=firm, needs=needs: bool(firm.rules_in(text) & needs)


def of_preferences() -> Iterator[Example]:
    labelled = rows(preferences.LABELS)
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as ws:
        for row in labelled:
            ws.memory.add_lesson(row["preference"], [], preferences.DEPARTMENT)
        for row in labelled:
            if row["split"] == "tune":
                yield evidence(ws, row["request"], preferences.DEPARTMENT), row["preference"].__eq__


def of_bird(data: Path) -> Iterator[Example]:
    for ws, task, learnable, _ in bird.stream(bird.read(data, 1, None)):
        if not bird.is_for_tuning(task):
            continue
        found = evidence(ws, task["question"], bird.DEPARTMENT)
        yield found, lambda text, wanted=learnable: any(bird.holds_all(text, {each}) for each in wanted)


def matrix(examples: list[Example]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The signals of each candidate rule, whether it was needed, and its weight in the fit."""
    signals, needed, weights = [], [], []
    for found, needs in examples:
        # A client's own rules are always shown, so their signals decide nothing.
        weighed = [each for each in weighing.weigh(found, TUNING)[0] if each.why != "subject"]
        signals += [[each.signals.get(name, 1.0) for name in RULE_WEIGHTS] for each in weighed]
        needed += [needs(each.rule.text) for each in weighed]
        weights += [1.0] * len(weighed)
    return np.array(signals), np.array(needed, float), np.array(weights) / sum(needed)


def logistic(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The coefficients by Newton's method, and the loss."""
    weights, coefficients = weights / weights.sum(), np.zeros(x.shape[1])
    for _ in range(30):
        p = 1 / (1 + np.exp(-x @ coefficients))
        hessian = (x.T * weights * p * (1 - p)) @ x + RIDGE * np.eye(x.shape[1])
        coefficients -= np.linalg.solve(hessian, x.T @ (weights * (p - y)) + RIDGE * coefficients)
    return coefficients, float(-(weights * np.log(np.where(y, p, 1 - p))).sum())


def fit_and_write(sets: list[list[Example]]) -> Iterator[str]:
    x, y, weights = map(np.concatenate, zip(*map(matrix, sets), strict=True))
    coefficients, loss = logistic(x, y, weights)
    fitted = dict(zip(RULE_WEIGHTS, coefficients.round(2).tolist(), strict=True))
    FILE.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")
    for column, (name, coefficient) in enumerate(fitted.items()):
        without = logistic(np.delete(x, column, axis=1), y, weights)[1]
        yield f"{name}: {coefficient}. Without it the loss is {without / loss - 1:.1%} more."


def refit(data: Path) -> Iterator[str]:
    yield from fit_and_write([list(of_firms()), list(of_preferences()), list(of_bird(data))])
