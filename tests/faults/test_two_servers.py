"""Two `legajo serve` processes on a PostgreSQL server of their own, which can be made to crash."""

import re
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from legajo import Client, Workspace
from legajo.errors import StorageError

SCRIPT = Path(__file__).parents[2] / ".ci/postgres"
DOCUMENTS = 600
pytestmark = pytest.mark.postgres


@pytest.fixture
def control(backend):
    if backend != "postgres":
        pytest.skip("runs with --backend postgres")
    if subprocess.run([SCRIPT, "installed"]).returncode:
        pytest.skip("needs the PostgreSQL that .ci/postgres installs")
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)

        def run(command):
            return subprocess.check_output([SCRIPT, command, f"{folder}/server"], text=True).strip()

        yield run
        run("stop")


class Server:
    def __init__(self, folder):
        folder.mkdir()
        self.log = folder / "log"
        with self.log.open("w") as log:
            command = [sys.executable, "-m", "legajo", "-C", folder, "serve", "--port", "0"]
            self.process = subprocess.Popen(command, stderr=log)

    def client(self):
        return Client(until(lambda: re.search(r"http://\S+", self.log.read_text()))[0], retries=0)

    def kill(self):
        self.process.kill()
        self.process.wait()


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def found(ws, word):
    hits = ws.search(word, mode="keyword", rerank=False, threshold=0)
    return [hit.ref for hit in hits if hit.signals["coverage"]]


def test_two_servers_share_a_database_and_outlive_faults(control, tmp_path, monkeypatch):
    monkeypatch.setenv("LEGAJO_DATABASE", control("start"))
    with ExitStack() as stack:
        ws = stack.enter_context(Workspace(tmp_path, clock=lambda: datetime.now(UTC) - timedelta(days=10)))
        ws.memory.log_event("visit", "", "Old enough for consolidation to be due")

        def ask(sql):
            with ws._services.database.read() as connection:
                return connection.exec_driver_sql(sql).scalar()

        servers = [Server(tmp_path / name) for name in "ab"]
        for server in servers:
            stack.callback(server.kill)
        one, other = (stack.enter_context(server.client()) for server in servers)

        event = one.memory.log_event("visit", "", "The inspector checked the boiler")
        assert found(other, "boiler") == [f"event:{event}"]
        until(lambda: ask("SELECT count(*) FROM facts WHERE name = 'consolidated_at'"))

        control("crash")
        with pytest.raises(StorageError, match="is whole"):
            one.memory.log_event("visit", "", "Never acknowledged")
        control("start")
        assert found(one, "boiler") == [f"event:{event}"]
        event = other.memory.log_event("visit", "", "The plumber came")
        assert found(one, "plumber") == [f"event:{event}"]

        # Once both have their models, each holds a share of this backlog, and one dies with it.
        for client in (one, other):
            client.search("heating", rerank=False)
        other.add_texts("stock", {f"p{n}": f"Part p{n} is on shelf {n % 7}" for n in range(DOCUMENTS)}, wait=False)
        until(lambda: ask("SELECT count(*) FROM pg_locks WHERE relation = to_regclass('index_shares')") >= 2)
        servers[0].kill()
        until(lambda: ask("SELECT count(*) FROM index_vectors") == DOCUMENTS + 3)
        assert all(found(other, f"p{n}") == [f"document:stock/p{n}"] for n in range(0, DOCUMENTS, 60))
        assert other.search("shelf", rerank=False).pending == 0

    logs = "".join(server.log.read_text() for server in servers)
    assert len(re.findall(r" INFO .*[Cc]onsolidat", logs)) == 1, logs
    assert "Traceback" not in logs
