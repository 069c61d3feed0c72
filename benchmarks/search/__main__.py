"""Search benchmarks. Defaults are fitted on one half of each set's queries, and reported on the other."""

import argparse
from pathlib import Path

from benchmarks.search import cases, compare, fit, relevance, scale, sets
from benchmarks.search.remembered import remember_in


def refit(options):
    for line in fit.refit(options.data, options.work):
        print(line, flush=True)


PARTS = {
    "compare": compare.compare,
    "cold": compare.cold,
    "scale": scale.scale,
    "quality": relevance.quality,
    "questions": relevance.questions,
    "threshold": relevance.threshold,
    "fit": refit,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. By default all but the last.")
parser.add_argument("--peers", default=".venv-peers/bin/python", help="The Python of the peers' environment.")
parser.add_argument("--work", type=Path, default=fit.WORK, help="Where indexes are kept between runs.")
parser.add_argument("--sets", nargs="+", choices=sets.NAMES, default=sets.NAMES)
parser.add_argument("--kinds", nargs="+", choices=cases.KINDS, help="Of question, for `questions`.")
parser.add_argument("--systems", nargs="+", choices=compare.SYSTEMS, default=compare.SYSTEMS)
parser.add_argument("--half", choices=["tune", "report", "both"], default="report")
parser.add_argument("--queries", type=int, default=300, help="At most this many a set.")
parser.add_argument("--sizes", nargs="+", default=["10000+10000", "100000+100000", "1000000"], help="Passages+events.")
parser.add_argument("--real-vectors", action="store_true")
options = parser.parse_args()
if unknown := set(options.parts) - PARTS.keys():
    parser.error(f"no part called {', '.join(unknown)}")
TIMED = ("compare", "cold", "scale")
for part in sorted(options.parts or list(PARTS)[:-1], key=lambda part: part not in TIMED):
    if part not in TIMED:
        remember_in(options.work)
    PARTS[part](options)
    print(flush=True)
