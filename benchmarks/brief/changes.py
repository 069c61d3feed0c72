"""How often a correction is paired with the older rule that it changes, in firms and desks that were not fitted on.

The examples are the corrections of the tuning firms and of the desks, which are fictional and model-labelled, and
BIRD's notes, which are much alike and change nothing. Each group is judged by weights fitted on the others. A change is
found if the first correction that gives it is paired with the old rule. Any other pair is false.
"""

import json
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.brief import bird
from benchmarks.brief.firms import FIRMS, SPLITS, Firm
from legajo import Workspace
from legajo.learning import comparison, suspects
from legajo.learning.suspects import Correction, Doubt, Earlier

DESKS = FIRMS.with_name("desks")
UNCHANGED = 4
"""Half of the desks' corrections change a rule, and a fifth of the firms'. So the others count this many times."""
RIDGE = 0.5
SIMILARITY_SCALE = 10
"""Similarities differ by tenths, and the other signs by ones. The ridge would otherwise hold them back."""
Compared = list[tuple[Correction, Sequence[Earlier]]]


class Example(NamedTuple):
    doubts: list[Doubt]
    replaced: set[str]
    """The refs of the rules that the correction replaces."""
    is_a_change: bool
    weight: float = 1.0


@contextmanager
def watching() -> Iterator[Compared]:
    """Yield a list that gains each correction that is compared, with its candidates among the rules."""
    compared, contradicted = [], comparison.contradicted

    def watch(correction, earlier, entails):
        compared.append((correction, [each for each in earlier if not each.is_step]))
        return contradicted(correction, earlier, entails)

    with patch.object(comparison, "contradicted", watch):
        yield compared


def of_a_firm(firm: Firm) -> Iterator[Example]:
    with watching() as compared, firm.workspace() as ws:
        for _ in firm.replay(ws):
            pass
    overtaken: set[str] = set()
    for correction, earlier in compared:
        names = {firm.rules[name].get("replaces") for name in firm.rules_in(correction.text)} - {None} - overtaken
        # A pair with a rule that was already overtaken is neither wanted nor false.
        holding = [each for each in earlier if not firm.rules_in(each.text) & overtaken]
        replaced = {each.ref for each in holding if firm.rules_in(each.text) & names}
        yield Example(suspects.doubts_of(correction, holding), replaced, bool(names))
        overtaken |= names


def of_desks(file: Path) -> Iterator[Example]:
    """Each correction has a department under its desk's, so it meets the desk's rules and no other correction."""
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as ws, watching() as compared:
        for number, desk in enumerate(tomllib.loads(file.read_text(encoding="utf-8"))["desks"]):
            ids = [ws.memory.add_lesson(rule, [], f"desk-{number}") for rule in desk["rules"]]
            for position, case in enumerate(desk["corrections"]):
                work = {"output": case.get("output"), "resolution": case["correction"]}
                ws.record_task(case["task"], False, department=f"desk-{number}/{position}", **work)
                ws.sync()
                replaced = {f"lesson:{ids[case['replaces'] - 1]}"} if "replaces" in case else set()
                yield Example(
                    suspects.doubts_of(*compared.pop()), replaced, bool(replaced), 1 if replaced else UNCHANGED
                )


def of_bird(data: Path) -> Iterator[Example]:
    with watching() as compared:
        for _ in bird.stream([task for task in bird.read(data, 1, None) if bird.is_for_tuning(task)]):
            pass
    return (Example(suspects.doubts_of(*each), set(), False) for each in compared)


def groups(data: Path) -> dict[str, list[Example]]:
    found = {name: list(of_a_firm(Firm(name))) for name in SPLITS["tune"]}
    found |= {f"desks, {file.stem}": list(of_desks(file)) for file in sorted(DESKS.glob("*.toml"))}
    return found | {"bird": list(of_bird(data))}


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """A conditional logit, by Newton's method: each correction picks one of its candidates, or none."""
    names = list(next(doubt.signs for each in examples for doubt in each.doubts))
    scale = np.array([SIMILARITY_SCALE if name.startswith(("similarity", "behind")) else 1 for name in names])
    choices = []
    for each in (each for each in examples if each.doubts):
        x = np.array([[0] * len(names), *(list(doubt.signs.values()) for doubt in each.doubts)]) * scale
        right = np.array([False, *(doubt.earlier.ref in each.replaced for doubt in each.doubts)])
        choices.append((x, x[right].mean(axis=0) if right.any() else x[0], each.weight))
    ridge, weights = np.diag([RIDGE * (name != "bias") for name in names]), np.zeros(len(names))
    for step in range(30):
        gradient, hessian = ridge @ weights, ridge.copy()
        for x, chosen, weight in choices:
            odds = np.exp(x @ weights)
            expected = odds @ x / odds.sum()
            gradient += weight * (expected - chosen)
            hessian += weight * ((x.T * odds / odds.sum()) @ x - np.outer(expected, expected))
        weights -= np.linalg.solve(hessian, gradient) * min((step + 1) / 10, 1)  # whole first steps overshoot
    return dict(zip(names, (weights * scale).round(2).tolist(), strict=True))


def count(examples: Sequence[Example], weights: dict[str, float]) -> tuple[int, int]:
    """The changes that are found, and the false pairs."""
    found = false = 0
    for each in examples:
        paired = {doubt.earlier.ref for doubt in suspects.suspects(each.doubts, weights)}
        found += bool(paired & each.replaced)
        false += len(paired - each.replaced)
    return found, false


def report(labelled: dict[str, list[Example]]) -> Iterator[str]:
    yield from ["| Left out | Corrections | Changes found | False pairs |", "| --- | --- | --- | --- |"]
    for name, examples in labelled.items():
        found, false = count(examples, fit([each for other in labelled if other != name for each in labelled[other]]))
        yield f"| {name} | {len(examples)} | {found} of {sum(each.is_a_change for each in examples)} | {false} |"


def refit(data: Path) -> Iterator[str]:
    """Write `legajo/learning/tuning.json`."""
    labelled = groups(data)
    weights = fit([each for examples in labelled.values() for each in examples])
    suspects.FILE.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")
    yield from report(labelled)


def table(data: Path) -> Iterator[str]:
    yield from report(groups(data))
