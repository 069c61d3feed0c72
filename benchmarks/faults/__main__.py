"""python -m benchmarks.faults [--postgres URL] [--kills 200]"""

import argparse
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.faults import kills
from benchmarks.postgres.schemas import fresh_schema

parser = argparse.ArgumentParser(description="Kill eight writers at random, and audit what they left.")
parser.add_argument("--postgres", metavar="URL", help="a server on which to run it as well, in a scratch schema")
parser.add_argument("--kills", type=int, default=200)
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()

print("| back end | kills | calls cut short | writes acknowledged | faults |\n|---|---|---|---|---|", flush=True)
faults = []
for name in ("folder", "PostgreSQL") if arguments.postgres else ("folder",):
    with TemporaryDirectory() as root, nullcontext("") if name == "folder" else fresh_schema(arguments.postgres) as url:
        os.environ["LEGAJO_DATABASE"] = url
        result = kills.run(Path(root), kills=arguments.kills, seed=arguments.seed, pause=0.15)
    print(
        f"| {name} | {result.kills} | {result.interrupted} | {result.acknowledged:,} | {len(result.faults)} |",
        flush=True,
    )
    faults += result.faults
sys.exit("\n".join(faults) or None)
