"""python -m benchmarks.brief choice [--split tune] | cost [--events N]"""

import argparse

from benchmarks.brief import choice, cost

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("measure", choices=["choice", "cost"])
parser.add_argument("--split", choices=["tune", "report"], default="report")
parser.add_argument("--events", type=int, default=100_000)
options = parser.parse_args()
for line in choice.table(options.split) if options.measure == "choice" else cost.table(options.events):
    print(line, flush=True)
