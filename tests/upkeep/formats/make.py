"""Store a workspace of this release's format: `python -m tests.upkeep.formats.make`.

Run it once for each format, when it is released. A stored format is never changed afterwards.
"""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from legajo import Workspace
from legajo.storage.migrations import FORMAT_VERSION
from tests.upkeep.everything import KEYWORDS_ONLY, fill


def make(stored):
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "legajo.toml").write_text(KEYWORDS_ONLY)
        with Workspace(root, clock=lambda: datetime(2026, 6, 1, 9, tzinfo=UTC)) as ws:
            fill(ws)
            ws.export(stored / "export")
        shutil.copytree(root, stored / "workspace", ignore=shutil.ignore_patterns(".*", "legajo.db*"))
        with closing(sqlite3.connect(root / "legajo.db")) as connection:
            (stored / "legajo.sql").write_text("\n".join(connection.iterdump()) + "\n", encoding="utf-8")


if __name__ == "__main__":
    make(Path(__file__).with_name(FORMAT_VERSION))
