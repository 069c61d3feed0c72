"""python -m benchmarks.brief MEASURE: what enters a brief, and what a brief costs."""

import argparse
from pathlib import Path

from benchmarks.brief import bird, changes, choice, cost, firms, preferences, tau

parser = argparse.ArgumentParser(prog="python -m benchmarks.brief", description=__doc__)
measures = parser.add_subparsers(required=True, metavar="MEASURE")


def measure(module) -> argparse.ArgumentParser:
    """A subcommand named after the module, whose options are the arguments of its `table`."""
    name, summary = module.__name__.rpartition(".")[2], module.__doc__.partition("\n")[0]
    command = measures.add_parser(name, help=summary, description=module.__doc__)
    command.set_defaults(table=module.table)
    return command


command = measure(bird)
command.add_argument("data", type=Path, help="The folder with tasks.json.")
command.add_argument("--budgets", type=int, nargs="+", default=[500, 2000])
command.add_argument("--seed", type=int, default=1)
command.add_argument("--databases", nargs="+", help="Keep only the questions about these. By default, all.")

command = measure(tau)
command.add_argument("data", type=Path, help="The folder with corpus.jsonl, queries.jsonl and qrels.tsv.")
command.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
command.add_argument("--keep", type=Path, help="Index the documents in this folder, or reuse them if they are there.")

command = measure(firms)
command.add_argument("--split", choices=["tune", "report"], default="report")
command.add_argument("--verbose", action="store_true", help="List each miss, and each conflict that was found.")

command = measure(changes)
command.add_argument("data", type=Path, help="The folder with BIRD's tasks.json.")

command = measure(preferences)
command.add_argument("--split", choices=["tune", "report"], default="report")
command.add_argument("--budget", type=int, default=2000)

command = measure(choice)
command.add_argument("--split", choices=["tune", "report"], default="report")

command = measure(cost)
command.add_argument("--passages", type=int, default=100_000)
command.add_argument("--tasks", type=int, default=10_000)
command.add_argument("--keep", type=Path, help="Fill a workspace in this folder, or reuse the one of this size.")

options = vars(parser.parse_args())
for line in options.pop("table")(**options):
    print(line, flush=True)
