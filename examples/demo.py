"""Build a fictional firm's workspace, and print the brief that an agent would get for a task."""

import argparse
import sys
import tempfile
from pathlib import Path

from loader import load, read

from legajo import LegajoError, Workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--english", action="store_true", help="a sales and finance team, not the Spanish law firm")
    parser.add_argument("--workspace", type=Path, metavar="DIR", help="build it in this new folder, and keep it")
    options = parser.parse_args()
    example = Path(__file__).parent / ("firm" if options.english else "despacho")
    kept = options.workspace
    if kept and kept.exists() and (kept.is_file() or any(kept.iterdir())):
        parser.error(f"{kept} is not empty. Name a new folder, so that fiction is not mixed with real memory.")
    firm = read(example)
    print(f"Building {firm['name']}, which is fictional. The first run downloads the search models.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        load(example, kept or Path(scratch))
        with Workspace(kept or scratch) as ws:
            brief = ws.brief(firm["task"], department=firm["department"])
    print(f'\n$ legajo brief "{firm["task"]}" -d {firm["department"]}\n\n{brief}')
    if kept:
        print(f"\nNext: legajo -C {kept} playbook list", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except LegajoError as error:
        sys.exit(f"Error: {error}")
