"""The search models, when they can be had, each on the scale of the default one.

Another embedder or reranker scores a few built-in questions beside their answers, and beside unrelated passages. Its
two means are then mapped to those of the default model, so that the same threshold serves with no labels.
"""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from legajo.config import DEFAULT_EMBEDDER, DEFAULT_RERANKER, EmbedderSettings, Settings
from legajo.errors import ModelError
from legajo.models.encoder import on_every_core
from legajo.models.local import (
    Embedder,
    Entailment,
    Reranker,
    is_downloaded,
    load_embedder,
    load_entailment,
    load_reranker,
)
from legajo.models.outage import Breaker
from legajo.search import tuning
from legajo.search.index.postings import Floats

Pairs = Callable[[Sequence[str], Sequence[str]], NDArray[np.floating]]
"""For each question, a row: its score with its own passage, and then with one or more of the others."""


class Line(NamedTuple):
    slope: float = 1.0
    shift: float = 0.0


def samples() -> dict[str, dict[str, str]]:
    """Return each language's questions, with their answers."""
    return tomllib.loads(Path(__file__).with_name("samples.toml").read_text(encoding="utf-8"))


def measure(score: Pairs) -> dict[str, list[float]]:
    """Return, for each language, the mean score of unrelated pairs and that of matching ones."""
    scores = {code: score(list(pairs), list(pairs.values())) for code, pairs in samples().items()}
    return {code: [float(rows[:, 1:].mean()), float(rows[:, 0].mean())] for code, rows in scores.items()}


def line_to(default: Mapping[str, Sequence[float]], score: Pairs) -> Line:
    """Return the line from this model's scores to the default's, in the language that the model reads best."""
    own = measure(score)
    code = max(own, key=lambda code: (own[code][1] - own[code][0]) / (default[code][1] - default[code][0]))
    (unrelated, matching), (usual_unrelated, usual_matching) = own[code], default[code]
    if matching - unrelated < 0.01:  # it cannot tell them apart, so there is nothing to go by
        return Line()
    slope = (usual_matching - usual_unrelated) / (matching - unrelated)
    return Line(slope, usual_unrelated - slope * unrelated)


def is_same_model(model: str, default: str) -> bool:
    """A copy of a default model in a folder of the same name is still that model."""
    return model.replace("\\", "/").rpartition("/")[2] == default.rpartition("/")[2]


T = TypeVar("T")
_UNRELATED = [
    "When does the night train leave?",
    "Moss grows on the north side of the wall.",
    "¿Quién ganó el torneo de ajedrez?",
    "La factura vence a los treinta días.",
    "Tune the piano before the concert",
    "The enzyme breaks starch down into sugar.",
]


class SearchModels:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._breakers = {role: Breaker(ModelError) for role in ("embedder", "reranker", "entailment")}
        # A brief runs each part of a task against each layer.
        self.query_vector: Callable[[str], Floats] = lru_cache(32)(lambda text: self.embedder().embed_query(text))

    def embedder(self) -> Embedder:
        return self._load("embedder", lambda: load_embedder(self.settings.embedder))

    def reranker(self) -> Reranker:
        return self._load("reranker", lambda: load_reranker(self.settings.reranker))

    def entailment(self) -> Entailment:
        """Search does not use it, so it is downloaded and loaded only when it is first asked for."""
        if not self.settings.entailment.enabled:
            raise ModelError("The entailment model is turned off. Set enabled = true under [entailment].")
        return self._load("entailment", lambda: load_entailment(self.settings.entailment))

    def has_entailment(self) -> bool:
        """Whether `entailment` can answer without a download."""
        return self.settings.entailment.enabled and is_downloaded(self.settings.entailment)

    @cached_property
    def unrelated_cosine(self) -> float:
        """What this embedder gives texts that have nothing in common: 0.0 for some models, 0.7 for others."""
        embedder = self.embedder()
        queries = np.stack([embedder.embed_query(text) for text in _UNRELATED[::2]])
        return float((queries @ embedder.embed_passages(_UNRELATED[1::2]).T).mean())

    def similarity(self, cosine: Floats) -> Floats:
        """A cosine on a scale that models roughly share: 0 for unrelated texts, 1 for the same."""
        return (cosine - self.unrelated_cosine) / (1 - self.unrelated_cosine)

    @cached_property
    def similarity_line(self) -> Line:
        """From this embedder's similarities to those of the default one, to which search was fitted."""
        if is_same_model(self.settings.embedder.model, DEFAULT_EMBEDDER):
            return Line()
        return line_to(tuning.built_in().scales["embedder"], self.similarities_of_pairs)

    @cached_property
    def centres(self) -> tuple[Floats, Floats]:
        """This embedder's vectors for the average question and the average passage."""
        if self.settings.embedder == EmbedderSettings():
            question, passage = np.array(tuning.built_in().centres, np.float32)
            return question, passage
        return self.measure_centres()

    def measure_centres(self) -> tuple[Floats, Floats]:
        """Return the mean vector of the built-in questions, and that of their answers."""
        embedder = self.embedder()
        pairs = {question: answer for each in samples().values() for question, answer in each.items()}
        questions = np.stack(on_every_core(embedder.embed_query, list(pairs)))
        return questions.mean(axis=0), embedder.embed_passages(list(pairs.values())).mean(axis=0)

    def centred_cosines(self, query: Floats, passages: Floats) -> Floats:
        """Return the cosines without what all questions, and all passages, have in common.

        Some passages, such as price lists, are fairly near to any question, and some questions to any passage.
        """
        query, passages = query - self.centres[0], passages - self.centres[1]
        lengths = np.linalg.norm(passages, axis=1) * np.linalg.norm(query)
        cosines: Floats = np.vecdot(passages, query) / np.maximum(lengths, 1e-6)
        return cosines

    def distinctness(self, query: Floats) -> float:
        """Return how far a query is from the average question: about 1 as a rule, and less for a vague one."""
        centre = self.centres[0]
        return float(np.sum((query - centre) ** 2) / max(1 - centre @ centre, 1e-6))

    def logits(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return the reranker's opinion of each text, on the scale of the default reranker."""
        slope, shift = self._logit_line
        return [slope * logit + shift for logit in self.reranker().score(query, texts)]

    @cached_property
    def _logit_line(self) -> Line:
        if is_same_model(self.settings.reranker.model, DEFAULT_RERANKER):
            return Line()
        return line_to(tuning.built_in().scales["reranker"], self.logits_of_pairs)

    def similarities_of_pairs(self, questions: Sequence[str], answers: Sequence[str]) -> Floats:
        """Return a row for each question: its similarity to its own answer, and then to each of the others."""
        embedder = self.embedder()
        cosines = np.stack(on_every_core(embedder.embed_query, questions)) @ embedder.embed_passages(answers).T
        return self.similarity(np.stack([np.roll(row, -number) for number, row in enumerate(cosines)]))

    def logits_of_pairs(self, questions: Sequence[str], answers: Sequence[str]) -> Floats:
        """Return a row for each question: the reranker's logit for its own answer, and for another."""
        score = self.reranker().score
        return np.array([score(text, [answers[n], answers[n - 1]]) for n, text in enumerate(questions)], np.float32)

    def warm(self) -> None:
        """Load now those that the settings use. One that fails is reported by the search that needs it."""
        used = {self.embedder: self.settings.search.mode != "keyword", self.reranker: self.settings.search.rerank}
        with ThreadPoolExecutor(2) as pool:
            for loading in [pool.submit(load) for load, wanted in used.items() if wanted]:
                with suppress(ModelError):
                    loading.result()

    def _load(self, role: str, load: Callable[[], T]) -> T:
        """A failure is remembered for a while, so that not every search waits for a hub that is down."""
        with self._breakers[role].guard():
            return load()
