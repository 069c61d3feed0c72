"""Fits the weights in legajo/gate/bearing.py on the tuning data, and shows what each threshold would catch.

python -m benchmarks.gate.fit_support DATA --keep DIR
"""

import argparse
import json
import tomllib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.gate.drafts import BASE, LABELS, read_drafts
from benchmarks.gate.wice import read_claims
from legajo import Workspace
from legajo.core.access import Scope
from legajo.gate import bearing, cited
from legajo.gate.prose import Prose

FOLDS = 5
PENALTY = 2.0


@dataclass
class Case:
    origin: str
    label: str
    """`right`, `opposite` or `unsupported`."""
    output: str
    sources: dict[int, str] | None = None
    task: str = ""


def read_cases(data: Path) -> Iterator[Case]:
    for draft in read_drafts("tune", None, None):
        if draft.fault in (None, "opposite", "unsupported"):
            sources = {int(marker): text for marker, text in (draft.sources or {}).items()}
            yield Case("drafts", draft.fault or "right", draft.output, sources, draft.task)
    for group in tomllib.loads((LABELS / "claims-tune.toml").read_text(encoding="utf-8"))["cases"]:
        source = group.pop("source", None)
        for label, outputs in group.items():
            yield from (Case("claims" if source else "laws", label, each, source and {1: source}) for each in outputs)
    for row in map(json.loads, (LABELS / "statements.jsonl").read_text(encoding="utf-8").splitlines()):
        if row["split"] == "tune":
            yield Case("laws", "right", row["text"].replace("{n}", row["article"]))
    for claim in read_claims(data, "tune"):
        yield Case("wice", "right" if claim.supported else "unsupported", claim.output, {1: claim.page})


def read_by_model(ws: Workspace, cases: list[Case]) -> Iterator[tuple[Case, bearing.Reading]]:
    """Yield the claims that the weights decide: those that their nearest sentence does not entail."""
    library = ws._law_library(Scope(), frozenset())
    for case in cases:
        prose = Prose(case.output)
        found = list(cited.statements(prose, cited.look_up(prose, library.resolve), case.sources))
        # In a wrong draft with several claims, the last is the wrong one.
        for reading in cited.read(found if case.label == "right" else found[-1:], library.models):
            if reading and not reading.is_borne_out:
                yield case, reading


def regress(signs: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Return a logistic regression's weights, by Newton's method. Each is penalised by the spread of its sign."""
    penalty = np.diag(PENALTY * signs.var(axis=0))
    weights = np.zeros(signs.shape[1])
    for _ in range(30):
        chance = 1 / (1 + np.exp(-signs @ weights))
        curvature = (signs.T * chance * (1 - chance)) @ signs + penalty
        weights -= np.linalg.solve(curvature, signs.T @ (chance - wrong) + penalty @ weights)
    return weights


def fit(name: str, rows: list[tuple[Case, dict[str, float]]]) -> None:
    """Print the weights, and for each threshold the claims over it when their own source is left out of the fit."""
    signs = np.array([list(row.values()) for _, row in rows], float)
    wrong = np.array([case.label != "right" for case, _ in rows])
    folds = np.array([zlib.crc32(str(case.sources or case.output).encode()) % FOLDS for case, _ in rows])
    odds = np.zeros(len(rows))
    for fold in range(FOLDS):
        odds[folds == fold] = signs[folds == fold] @ regress(signs[folds != fold], wrong[folds != fold])
    print(f"{name} = {json.dumps(dict(zip(rows[0][1], regress(signs, wrong).round(2).tolist(), strict=True)))}")
    origins = np.array([case.origin for case, _ in rows])
    for threshold in np.arange(-1, 2, 0.25):
        counts = [
            f"{origin} {(odds[group] > threshold).sum()}/{group.sum()}"
            for kind in (wrong, ~wrong)
            for origin in dict.fromkeys(origins)
            for group in [kind & (origins == origin)]
        ]
        half = len(counts) // 2
        print(f"over {threshold:5.2f}   wrong: {', '.join(counts[:half])}   right: {', '.join(counts[half:])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds leyes-es and wice.")
    parser.add_argument("--keep", type=Path, metavar="DIR", required=True, help="Where the indexed laws are kept.")
    options = parser.parse_args()
    with Workspace(options.keep) as ws:
        ws.add(BASE, options.data / "leyes-es" / "laws")
        readings = list(read_by_model(ws, list(read_cases(options.data))))
    opposed = [(case, each) for case, each in readings if case.label != "unsupported" and not each.has_own_figures]
    fit("CONTRADICTED", [(case, bearing.signs_of_contradiction(each)) for case, each in opposed])
    lacking = [(case, each) for case, each in readings if case.label != "opposite"]
    fit("UNSUPPORTED", [(case, bearing.signs_of_no_support(each, case.task)) for case, each in lacking])


if __name__ == "__main__":
    main()
