"""python -m benchmarks.learning BANKING77_FOLDER [--plot docs/images/learning.svg]

A reviewer rejects each wrong label, and the agent tries its next choice, three in all. Memory is told of the first
try, and of the right label.
"""

import argparse
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.learning import plot, world
from benchmarks.learning.agent import Agent
from benchmarks.learning.arms import ARMS


def by_month(cases: Sequence[world.Case], choices: Iterable[list[str]]) -> list[list[float]]:
    """For each of `plot.MEASURES`, its value in each month."""
    tasks, first, approved, attempts = np.zeros((4, world.MONTHS))
    for case, tried in zip(cases, choices, strict=True):
        month = case.month - 1
        tasks[month] += 1
        first[month] += tried[0] == case.right
        approved[month] += case.right in tried
        attempts[month] += tried.index(case.right) + 1 if case.right in tried else len(tried)
    return np.stack([first / tasks, 1 - approved / attempts, attempts / np.maximum(approved, 1)]).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", type=int, default=3000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--scenarios", nargs="+", choices=list(world.SCENARIOS), default=list(world.SCENARIOS))
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--resume", type=Path, help="Keep finished runs in this file, and skip those that it has.")
    options = parser.parse_args()
    rows = world.read(options.data)
    runs = json.loads(options.resume.read_text()) if options.resume and options.resume.exists() else {}
    for seed in options.seeds:
        agent = None
        for scenario in options.scenarios:
            if (name := f"{scenario}, {options.tasks} tasks, seed {seed}") in runs:
                continue
            cases = world.cases(rows, scenario, seed, options.tasks)
            agent = agent or Agent(sorted({label for _, label in rows}), [case.message for case in cases])
            runs[name] = {arm: by_month(cases, run(agent, cases)) for arm, run in ARMS.items()}
            print(f"Done: {name}", file=sys.stderr)
            if options.resume:
                options.resume.write_text(json.dumps(runs))

    def mean(scenario: str, arm: str, measure: int) -> list[float]:
        each = [runs[f"{scenario}, {options.tasks} tasks, seed {seed}"][arm][measure] for seed in options.seeds]
        return np.mean(each, axis=0).tolist()

    print("| First-try success | Arm | " + " | ".join(f"Month {n + 1}" for n in range(world.MONTHS)) + " |")
    print("| --- " * (2 + world.MONTHS) + "|")
    for scenario in options.scenarios:
        for arm in ARMS:
            figures = " | ".join(f"{value:.3f}" for value in mean(scenario, arm, 0))
            print(f"| {world.SCENARIOS[scenario]} | {arm} | {figures} |")
    if options.plot:
        results = {
            scenario: {name: {arm: mean(scenario, arm, n) for arm in ARMS} for n, name in enumerate(plot.MEASURES)}
            for scenario in options.scenarios
        }
        options.plot.write_text(plot.draw(results), encoding="utf-8")


if __name__ == "__main__":
    main()
