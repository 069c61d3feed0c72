"""python -m benchmarks.contests [--rules N] [--hand N] [--tasks N]"""

import argparse
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory

from benchmarks.contests import runs
from legajo import Workspace


def main() -> None:
    parser = argparse.ArgumentParser(description="Contests between a 50% and an 80% playbook.")
    parser.add_argument("--rules", type=int, default=2000, help="contests played by the rules alone")
    parser.add_argument("--hand", type=int, default=200, help="contests through record_playbook_outcome")
    parser.add_argument("--tasks", type=int, default=10, help="contests through start_task and finish_task")
    options = parser.parse_args()
    print("| played through | contests | the better prevailed | median tasks | 90th percentile |")
    print("|---|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder, Workspace(folder) as ws:
        playbook = runs.start(ws, "rules")
        for name, count, play in (
            ("the rules alone", options.rules, lambda seed: runs.by_rules(playbook, seed)),
            ("`record_playbook_outcome`", options.hand, lambda seed: runs.by_hand(ws, seed)),
            ("`start_task` and `finish_task`", options.tasks, lambda seed: runs.by_tasks(ws, seed)),
        ):
            if count > 1:
                results = [play(seed) for seed in range(count)]
                right, tasks = mean(r.better_prevailed for r in results), [r.tasks for r in results]
                slow = quantiles(tasks, n=10, method="inclusive")[-1]
                print(f"| {name} | {count:,} | {right:.1%} | {median(tasks):g} | {slow:.0f} |", flush=True)


if __name__ == "__main__":
    main()
