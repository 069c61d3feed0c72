"""An embedder behind an OpenAI-compatible URL."""

import os
import time
from collections.abc import Sequence

import httpx2
import numpy as np
from numpy.typing import NDArray

from legajo.config import EmbedderSettings
from legajo.errors import ModelError
from legajo.models.cache import digest
from legajo.models.vectors import average_windows, windows
from legajo.text import estimate_tokens, one_line, shorten

_BATCH = 32
_BUSY = (429, 502, 503, 504)
_PAUSES_IN_SECONDS = (0.5, 2.0)


class RemoteEmbedder:
    # The protocol does not tell a model's limit. Hardly any has a lower one.
    max_tokens = 512

    def __init__(self, settings: EmbedderSettings) -> None:
        self._settings = settings
        self._url = str(settings.base_url).rstrip("/").removesuffix("/embeddings") + "/embeddings"
        self._query_prefix = settings.query_prefix or ""
        self._passage_prefix = settings.passage_prefix or ""
        self._client = httpx2.Client(timeout=httpx2.Timeout(120, connect=3))
        # A server can put another model behind the same name. If its width differs, we can tell.
        self._width = self._request(["width"]).shape[1]
        self.fingerprint = digest(self._url, settings.model, self._width, self._query_prefix, self._passage_prefix)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._embed(self._query_prefix, [text]).ravel()

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._embed(self._passage_prefix, texts) if texts else np.empty((0, self._width), np.float32)

    def _embed(self, prefix: str, texts: Sequence[str]) -> NDArray[np.float32]:
        parts = [self._split(text.encode(errors="replace").decode()) for text in texts]
        inputs = [prefix + window or " " for part in parts for window in part]  # servers refuse an empty text
        batches = [self._request(inputs[start : start + _BATCH]) for start in range(0, len(inputs), _BATCH)]
        if any(batch.shape[1] != self._width for batch in batches):
            raise self._failure("changed the width of its vectors", "Restart Legajo to embed everything again.")
        return average_windows(np.concatenate(batches), [len(part) for part in parts])

    def _split(self, text: str) -> list[str]:
        tokens = estimate_tokens(text)
        if tokens <= self.max_tokens:
            return [text]
        limit = min(len(text) * self.max_tokens // tokens, len(text) - 1)
        return [piece for window in windows(len(text), limit) for piece in self._split(text[window])]

    def _request(self, texts: list[str]) -> NDArray[np.float32]:
        response = self._post(texts)
        for pause in _PAUSES_IN_SECONDS:
            if response.status_code in _BUSY:
                time.sleep(pause)
                response = self._post(texts)
        if not response.is_success:
            said = one_line(response.text[:2000])
            said = shorten(said.replace(key, "…") if (key := self._key()) else said, 200)
            raise self._failure(f"answered {response.status_code}: {said}", "Check `model` and `api_key_env`.")
        try:
            rows = {row["index"]: row["embedding"] for row in response.json()["data"]}
            vectors = np.array([rows[index] for index in range(len(texts))], np.float32)
            if vectors.ndim != 2 or not np.isfinite(vectors).all() or not vectors.any(axis=1).all():
                raise ValueError("not vectors")
        except (ValueError, LookupError, TypeError) as error:
            raise self._failure("did not give a vector for each text", "Check `base_url` and `model`.") from error
        return vectors

    def _post(self, texts: list[str]) -> httpx2.Response:
        headers = {"Authorization": f"Bearer {key}"} if (key := self._key()) else {}
        body = {"model": self._settings.model, "input": texts, "encoding_format": "float"}
        try:
            return self._client.post(self._url, json=body, headers=headers)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise self._failure(f"did not answer ({error})", "Start it, or correct `base_url`.") from error

    def _key(self) -> str | None:
        if not (variable := self._settings.api_key_env):
            return None
        key = os.environ.get(variable, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise self._failure(f"needs a key, and {variable} holds none", "Set that environment variable.")
        return key

    def _failure(self, cause: str, fix: str) -> ModelError:
        address = self._url.rpartition("@")[2]  # a URL may hold a password
        return ModelError(f"The embeddings server at {address} {cause}. {fix}")
