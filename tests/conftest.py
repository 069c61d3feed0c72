import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.postgres.schemas import fresh_schema
from legajo import Workspace

POSTGRES = os.environ.get("LEGAJO_TEST_POSTGRES")


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        choices=["folder", "postgres"],
        default="folder",
        help="Where the tests' workspaces live. postgres uses the server that LEGAJO_TEST_POSTGRES names.",
    )


def pytest_configure(config):
    if config.getoption("backend") == "postgres" and not POSTGRES:
        raise pytest.UsageError(
            '--backend postgres needs a server: export LEGAJO_TEST_POSTGRES="$(.ci/postgres start)"'
        )


def pytest_collection_modifyitems(config, items):
    if config.getoption("backend") == "postgres":
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("folder_only")])
        items[:] = [item for item in items if not item.get_closest_marker("folder_only")]


def pytest_runtest_setup(item):
    if not POSTGRES and (item.get_closest_marker("postgres") or "postgres_url" in getattr(item, "fixturenames", ())):
        pytest.skip("LEGAJO_TEST_POSTGRES names no server")


class Clock:
    def __init__(self):
        self.now = datetime(2026, 6, 1, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **delta):
        self.now += timedelta(**delta)


@pytest.fixture(autouse=True)
def backend(request, monkeypatch):
    """Which back end this run is on. On PostgreSQL, whatever this test opens or runs gets the same empty workspace."""
    for name in ("LEGAJO_DATABASE", "LEGAJO_WORKSPACE", "LEGAJO_SERVER", "LEGAJO_KEY", "LEGAJO_AUTHOR"):
        monkeypatch.delenv(name, raising=False)
    name = request.config.getoption("backend")
    if name == "postgres":
        with fresh_schema(POSTGRES) as url:
            monkeypatch.setenv("LEGAJO_DATABASE", url)
            yield name
    else:
        yield name


@pytest.fixture
def postgres_url():
    """The address of an empty PostgreSQL workspace, on either back end. Nothing opens it unless told to."""
    with fresh_schema(POSTGRES) as url:
        yield url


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
