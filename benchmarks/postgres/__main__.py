"""python -m benchmarks.postgres quality|latency URL SET... --workspaces FOLDER"""

import argparse
from pathlib import Path

from benchmarks.postgres import latency, quality

parser = argparse.ArgumentParser(description="Compare PostgreSQL with the folder back end.")
parser.add_argument("what", choices=["quality", "latency"])
parser.add_argument("server", help="a PostgreSQL URL; the benchmark works in scratch schemas")
parser.add_argument("sets", nargs="+", type=Path, help="folders in the BEIR layout")
parser.add_argument("--workspaces", type=Path, required=True, help="where each set's folder workspace is kept")
parser.add_argument("--queries", type=int, default=300)
parser.add_argument("--passages", type=int, default=100_000)
given = parser.parse_args()

if given.what == "quality":
    print(quality.HEADER)
for data in given.sets:
    workspace = given.workspaces / data.name
    if given.what == "quality":
        print(quality.compare(data, workspace, given.server, given.queries), flush=True)
    else:
        print(latency.measure(data, workspace, given.server, given.passages, given.queries), flush=True)
