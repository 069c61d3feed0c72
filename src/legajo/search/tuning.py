"""Every fitted number of search. `python -m benchmarks.search DATA fit` refits them, and writes `tuning.json`."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_name("tuning.json")


@dataclass(frozen=True)
class Weights:
    """What each signal adds to a passage's score. Its similarity, which runs from 0 to 1, is the unit."""

    keyword: float
    """For BM25, as a share of the query's whole weight."""
    all_words: float
    """For having every word of the query."""
    few_words: float
    """Taken from a passage of a few words that lacks the query's, since so short a text is similar to anything."""
    rerank: float
    """For each unit of the reranker's logit."""
    title: float
    """For a title that the query says."""
    aside: float
    """Taken from a law's preamble and closing provisions."""
    glossary: float
    """For a statute that has the glossary's terms for the query's everyday words."""
    period: float
    """For a memory of the time that the query names, and taken from an event of another."""
    neighbour: float
    """The share of its lead that a short event gives to the next one. The one after gets the square."""
    link: float
    """The share of its lead that a hit passes along a link or a mention."""
    shared_name: float
    """The same, to a passage that has a rare name in common with it."""
    missing_words: float
    """Added to either share if the passage has the words of the query that the hit lacks."""


@dataclass(frozen=True)
class Network:
    """A logistic model with one small hidden layer, for the log odds that a search has found an answer.

    Each list has a weight for each feature, and then a constant.
    """

    features: list[str]
    direct: list[float]
    units: list[list[float]]
    outputs: list[float]
    """The weight of each hidden unit."""
    margin: list[float]
    """How far behind the best passage an answer may be: its logarithm's slope in the best score, and a constant."""


@dataclass(frozen=True)
class Tuning:
    weights: Weights
    relevance: dict[str, Network]
    """The model of relevance, for each set of models that a search can use."""
    scales: dict[str, dict[str, list[float]]]
    """What the default models give to the unrelated and to the matching texts of `samples.toml`, by language."""
    centres: list[list[float]]
    """The default embedder's mean vector for the questions of `samples.toml`, and for their answers."""


@cache
def built_in() -> Tuning:
    stored = json.loads(FILE.read_text(encoding="utf-8"))
    relevance = {name: Network(**network) for name, network in stored["relevance"].items()}
    return Tuning(Weights(**stored["weights"]), relevance, stored["scales"], stored["centres"])
