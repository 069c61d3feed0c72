"""The fit of relevance learns what its examples show, within its constraints, and never sees a reported question."""

import tomllib

import numpy as np
import pytest

from benchmarks.search import cases, network
from legajo.search import tuning
from legajo.search.ranking import Adjustment, estimate_relevance


def relevance(fitted, scores=(0.5,), **features):
    return estimate_relevance(fitted, Adjustment(), features, scores)


def test_the_fit_finds_the_boundary_and_the_margin_of_its_examples():
    draw, examples = np.random.default_rng(0), []
    for similarity, behind in draw.uniform(0, [1, 0.2], (400, 2)).tolist():
        right = [False, similarity > 0.5, False]
        examples.append(network.Example({"similarity": similarity}, 0.5, [0, behind, 0.6], right, 1, 0.1))
    fitted = network.train(examples)
    assert relevance(fitted, similarity=0.3)[0] < 0.5
    assert [each > 0.5 for each in relevance(fitted, (0.5, 0.3, -0.1), similarity=0.7)] == [True, True, False]


@pytest.mark.parametrize("fitted", tuning.built_in().relevance.values(), ids=tuning.built_in().relevance)
def test_better_evidence_never_lowers_the_built_in_relevance(fitted):
    for values in np.random.default_rng(0).uniform(0, 1, (20, len(fitted.features))).tolist():
        features = dict(zip(fitted.features, values, strict=True))
        for name in features.keys() & {*network.RISING, *network.FALLING}:
            better = features | {name: features[name] + (0.3 if name in network.RISING else -0.3)}
            assert relevance(fitted, **better) >= relevance(fitted, **features), name


def test_the_halves_of_the_everyday_labels_share_no_question():
    def load(name):
        return tomllib.loads((cases.EVERYDAY / f"{name}.toml").read_text(encoding="utf-8"))

    def questions(half):
        labels = load(half)
        asked = [text for firm in labels["firms"].values() for section in firm for text in section["questions"]]
        asked += labels["off_topic"] + [text for row in load("one-liners")[half] for text in row]
        return {text.lower().strip("¿?.") for text in asked}

    assert questions("tune") & questions("report") == set()
