"""With its models in the cache, Legajo does not try to reach any other machine."""

import os
import shutil
import subprocess
import sys

import pytest

from legajo.config import EmbedderSettings, EntailmentSettings, RerankerSettings
from legajo.models.cache import cache_folder
from legajo.models.local import load_embedder, load_entailment, load_reranker
from tests.documents.convert.files import draw, pdf

ISOLATED = ["unshare", "--map-root-user", "--net"]
TRACED = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=connect,sendto,sendmsg,sendmmsg", "--output=calls"]
JOB = """
import socket
from contextlib import suppress

from fastapi.testclient import TestClient

from legajo import Workspace
from legajo.server.app import create_app

with Workspace("acme") as ws:
    assert len(ws.add("handbook", "handbook").added) == 2
    assert "40 euros" in ws.search("How much of a taxi to the airport is refunded?")[0].text
    with ws.task("Tell Ana how much of a taxi to the airport is refunded") as task:
        task.submit("Taxis to the airport are refunded in full [1].", sources={1: "Taxis are refunded up to 40 euros."})
        task.finish(False, "Always ask for the receipt of a taxi.")
    assert "receipt" in ws.brief("Refund a taxi to the airport").text
    import legajo.agent.conversation, legajo.integrations.mcp, legajo.models.build, huggingface_hub
    with TestClient(create_app(ws), base_url="http://localhost") as server:
        assert server.post("/v1/search", json={"query": "taxi"}).is_success

# The trace must show this one attempt, on the namespace's own loopback, or it would miss others too.
with socket.socket() as control, suppress(OSError):
    control.connect(("127.0.0.1", 9))
"""


@pytest.mark.folder_only
def test_the_main_job_makes_no_connection_and_leaves_no_device_id(tmp_path):
    if not all(map(shutil.which, ("unshare", "strace"))) or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("It needs strace and a network namespace")
    load_embedder(EmbedderSettings())
    load_reranker(RerankerSettings())
    load_entailment(EntailmentSettings())
    home, handbook = tmp_path / "home", tmp_path / "handbook"
    home.mkdir()
    handbook.mkdir()
    (handbook / "travel.md").write_text("# Travel\n\nTaxis to the airport are refunded up to 40 euros.\n")
    (handbook / "parking.pdf").write_bytes(pdf([draw("The garage opens at seven.", 72, 700)]))
    # None of the variables that tell libraries to keep quiet is passed on.
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment |= {"HOME": str(home), "LEGAJO_CACHE": str(cache_folder())}
    command = [*ISOLATED, *TRACED, sys.executable, "-c", JOB]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [attempt] = [call for call in (tmp_path / "calls").read_text().splitlines() if "AF_INET" in call]
    assert "htons(9)" in attempt
    assert list(home.rglob("*")) == []
