"""python -m benchmarks.fit DATA: refit the ranking weights on the tuning data, and write each `tuning.json`."""

import argparse
from pathlib import Path

from benchmarks.brief import changes
from benchmarks.brief import fit as rules
from benchmarks.search import fit as search

PARTS = {
    "search": search.refit,
    "changes": lambda data: changes.refit(data / "bird"),
    "rules": lambda data: rules.refit(data / "bird"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fit", description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with the data sets.")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="Refit these parts alone.")
    options = parser.parse_args()
    for name in options.only:
        print(f"\n## {name}\n")
        for line in PARTS[name](options.data):
            print(line, flush=True)
