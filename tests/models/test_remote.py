"""A server on the loopback speaks OpenAI's embeddings protocol, with a real model behind it."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from legajo.config import EmbedderSettings
from legajo.errors import ModelError
from legajo.models.embedder import load_embedder

KEY = "test-key"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.texts += texts
        if self.server.faults:
            status, body = self.server.faults.pop()
        elif self.path != "/v1/embeddings" or not all(texts):
            status, body = 400, {"error": {"message": "Bad request"}}
        elif self.headers["Authorization"] != f"Bearer {KEY}":
            status, body = 401, {"error": {"message": f"Incorrect key: {self.headers['Authorization']}"}}
        else:
            vectors = load_embedder(EmbedderSettings()).embed_passages(texts) * 3  # the length is not promised
            rows = [{"object": "embedding", "index": n, "embedding": row} for n, row in enumerate(vectors.tolist())]
            status, body = 200, {"object": "list", "data": rows[::-1]}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, request):
    monkeypatch.setenv("EMBEDDINGS_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.texts, server.faults, server.model = [], [], request.node.name
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def connect(server, **settings):
    url = f"http://127.0.0.1:{server.server_port}/v1/"
    return load_embedder(EmbedderSettings(model=server.model, base_url=url, api_key_env="EMBEDDINGS_KEY", **settings))


def test_gives_the_served_models_vectors_in_order(server):
    texts = ["", *(f"Factura número {number}" for number in range(40))]
    assert connect(server).embed_passages(texts) == pytest.approx(
        load_embedder(EmbedderSettings()).embed_passages(texts), abs=1e-5
    )


def test_a_long_passage_is_sent_whole_in_prefixed_windows(server):
    embedder = connect(server, query_prefix="q: ", passage_prefix="p: ")
    assert embedder.fingerprint != connect(server).fingerprint
    server.texts.clear()
    text = "The committee met. " * 100 + "会議" * 400
    assert np.linalg.norm(embedder.embed_passages([text]), axis=1) == pytest.approx([1])
    assert len(server.texts) > 2
    assert all(sent.startswith("p: ") for sent in server.texts)
    assert "".join(sent[3:] for sent in server.texts) == text
    embedder.embed_query("rent")
    assert server.texts[-1] == "q: rent"


def test_a_busy_server_is_asked_again(server):
    server.faults.append((429, {}))
    assert connect(server).embed_query("rent").shape == (384,)


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (500, {"error": "out of memory"}, "500.*out of memory"),
        (200, "<html>", "vector for each"),
        (200, {"data": []}, "vector for each"),
        (200, {"data": [{"index": 0, "embedding": [None] * 384}]}, "vector for each"),
        (200, {"data": [{"index": 0, "embedding": [1, 2]}]}, "width"),
    ],
)
def test_a_bad_answer(server, status, body, message):
    embedder = connect(server)
    server.faults.append((status, body))
    with pytest.raises(ModelError, match=message):
        embedder.embed_query("rent")


@pytest.mark.parametrize(("key", "message"), [("", "EMBEDDINGS_KEY"), ("wrong-secret", "401")])
def test_a_bad_key_is_reported_and_not_shown(server, monkeypatch, key, message):
    monkeypatch.setenv("EMBEDDINGS_KEY", key)
    with pytest.raises(ModelError, match=message) as caught:
        connect(server)
    assert "secret" not in str(caught.value)


def test_a_server_that_is_down():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="did not answer"):
            load_embedder(EmbedderSettings(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1"))
