import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from legajo import Workspace


class Clock:
    def __init__(self):
        self.now = datetime(2026, 6, 1, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **delta):
        self.now += timedelta(**delta)


@pytest.fixture(autouse=True)
def _no_outside_workspace(monkeypatch):
    for name in ("LEGAJO_DATABASE", "LEGAJO_WORKSPACE", "LEGAJO_SERVER", "LEGAJO_KEY", "LEGAJO_AUTHOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def root(tmp_path):
    """The folder of this test's workspace."""
    folder = tmp_path / "workspace"
    folder.mkdir()
    return folder


@pytest.fixture
def open_workspace(root, clock):
    """Opens the workspace, after writing `settings` as its legajo.toml if given."""
    opened = []

    def open_(settings=None, **options):
        if settings is not None:
            (root / "legajo.toml").write_text(settings, encoding="utf-8")
        opened.append(Workspace(root, **{"clock": clock, **options}))
        return opened[-1]

    yield open_
    for workspace in opened:
        workspace.close()


@pytest.fixture
def ws(open_workspace):
    return open_workspace()


@pytest.fixture
def legajo(root):
    """Runs the command in a real process, and checks its exit code."""

    def run(*args, code=0, stdin=None, env=None):
        command = [sys.executable, "-m", "legajo", "-C", str(root), *map(str, args)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=os.environ | (env or {}))
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run
