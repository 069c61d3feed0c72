"""Search benchmarks. Defaults are fitted on one half of each set's queries, and reported on the other."""

import argparse
from pathlib import Path

from benchmarks.search import compare, relevance, scale, sets

PARTS = {
    "compare": compare.compare,
    "cold": compare.cold,
    "lay": relevance.lay,
    "threshold": relevance.threshold,
    "scale": scale.scale,
    "calibrate": relevance.calibrate,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. By default all but the last.")
parser.add_argument("--peers", default=".venv-peers/bin/python", help="The Python of the peers' environment.")
parser.add_argument("--work", type=Path, default=Path("build/bench"), help="Where indexes are kept between runs.")
parser.add_argument("--sets", nargs="+", choices=sets.NAMES, default=sets.NAMES)
parser.add_argument("--systems", nargs="+", choices=compare.SYSTEMS, default=compare.SYSTEMS)
parser.add_argument("--half", choices=["tune", "report"], default="report")
parser.add_argument("--queries", type=int, default=300, help="At most this many a set.")
parser.add_argument("--sizes", nargs="+", default=["10000+10000", "100000+100000", "1000000"], help="Passages+events.")
parser.add_argument("--real-vectors", action="store_true")
options = parser.parse_args()
if unknown := set(options.parts) - PARTS.keys():
    parser.error(f"no part called {', '.join(unknown)}")
for part in options.parts or list(PARTS)[:-1]:
    PARTS[part](options)
    print(flush=True)
