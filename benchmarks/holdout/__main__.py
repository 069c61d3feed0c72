"""python -m benchmarks.holdout [--runs N] [--workspaces N]"""

import argparse
from statistics import mean

from benchmarks.holdout.runs import WITHOUT_MEMORY, verdict_in_workspace, verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description="How often the report claims a lift: 400 tasks, a 20% holdout.")
    parser.add_argument("--runs", type=int, default=2000, help="runs of the statistics alone")
    parser.add_argument("--workspaces", type=int, default=5, help="runs through start_task, finish_task and report")
    options = parser.parse_args()
    print("| run through | runs | lift claimed when there is none | lift from 55% to 80% found |")
    print("|---|--:|--:|--:|")
    for name, count, run in (
        ("the statistics, read once", options.runs, verdicts),
        ("the statistics, read every 40 tasks", options.runs, lambda seed, rate: verdicts(seed, rate, looks=10)),
        ("a workspace", options.workspaces, lambda seed, rate: [verdict_in_workspace(seed, rate)]),
    ):
        if count:
            false, true = (mean("lift" in run(seed, rate) for seed in range(count)) for rate in (WITHOUT_MEMORY, 0.8))
            print(f"| {name} | {count:,} | {false:.1%} | {true:.1%} |", flush=True)


if __name__ == "__main__":
    main()
