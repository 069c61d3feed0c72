"""python -m benchmarks.postgres quality|latency URL DATA"""

import argparse
from pathlib import Path

from benchmarks.postgres import latency, quality
from benchmarks.search import sets

parser = argparse.ArgumentParser(description="Compare PostgreSQL with the folder back end.")
parser.add_argument("what", choices=["quality", "latency"])
parser.add_argument("server", help="A PostgreSQL URL. The benchmark works in scratch schemas.")
parser.add_argument("data", type=Path)
parser.add_argument("--sets", nargs="+", choices=sets.NAMES, help="By default all, and scifact for latency.")
parser.add_argument("--work", type=Path, default=Path("build/bench/legajo"), help="Where indexes are kept.")
parser.add_argument("--queries", type=int, default=300)
parser.add_argument("--passages", type=int, default=100_000)
given = parser.parse_args()

if given.what == "quality":
    print(quality.HEADER)
    for name in given.sets or sets.NAMES:
        print(quality.compare(given.data, name, given.work, given.server, given.queries), flush=True)
else:
    for name in given.sets or ["scifact"]:
        print(latency.measure(given.data, name, given.work, given.server, given.passages, given.queries), flush=True)
