"""How search, briefs, writes and indexing behave as a workspace grows.

The texts are real sentences in new pairs. Unless `--real-vectors` is given they get synthetic vectors, which cost
a scan and a file the same as real ones.
"""

import json
import random
import re
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.search import sets
from legajo import Workspace
from legajo.memory import events
from legajo.search.index.backlog import embed_pending

QUERIES = 40


class SyntheticVectors:
    def __init__(self, real):
        self.fingerprint, self.width = real.fingerprint, len(real.embed_query("width"))
        self.random = np.random.default_rng(0)

    def embed_passages(self, texts):
        vectors = self.random.standard_normal((len(texts), self.width), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def sentences(data):
    texts = (each.text for name in ("2wikimultihopqa", "scifact") for each in sets.documents(data, name))
    return [sentence for text in texts for sentence in re.split(r"(?<=\.) ", text) if 40 < len(sentence) < 200]


def build(data, folder, passages, event_count, real_vectors):
    pool, draw = sentences(data), random.Random(0)
    with Workspace(folder) as ws:
        searcher = ws._services.searcher
        embedder = searcher.models.embedder()
        started = time.perf_counter()
        for first in range(0, passages, 10_000):
            texts = {f"d{n}": " ".join(draw.sample(pool, 2)) for n in range(first, min(first + 10_000, passages))}
            ws.add_texts("corpus", texts, wait=False)
        for first in range(0, event_count, 10_000):
            with ws._writing() as tx:  # a transaction each would time the disk's fsync, which "write" reports
                for _ in range(first, min(first + 10_000, event_count)):
                    events.log(
                        tx, draw.choice(["call", "call", "error"]), "", draw.choice(pool), draw.randint(1, 10), {}
                    )
        searcher.update(embed=False)
        searcher.location.use(
            lambda index: embed_pending(index, embedder if real_vectors else SyntheticVectors(embedder))
        )
        return {"indexing s": time.perf_counter() - started, "indexing peak MB": peak_mb()}


def measure(data, folder):
    questions = [question.text for question in sets.questions(data, "musique", "report", QUERIES)]
    with Workspace(folder) as ws:
        ws.search(questions[0])
        embedder = ws._services.searcher.models.embedder()
        (file,) = (folder / ".index").glob("*.vectors")
        matrix = ws._services.searcher.location.use(lambda index: index.vectors._mapped[1])
        assert matrix.nbytes == file.stat().st_size

        def write_then_search(text):
            ws.memory.log_event("call", "", text)
            return timed(ws.search, text, rerank=False)

        steps = {
            "floor ms": lambda text: timed(lambda: np.argpartition(matrix @ embedder.embed_query(text), -50)),
            "search ms": lambda text: timed(ws.search, text, rerank=False),
            "reranked ms": lambda text: timed(ws.search, f"{text} "),
            "brief ms": lambda text: timed(ws.brief, f" {text}"),
            "write ms": lambda text: timed(ws.memory.log_event, "call", "", text[::-1]),
            "search after a write ms": lambda text: write_then_search(f"About this: {text}"),
        }
        # In turn for each query, so that a slow moment of the machine weighs on all alike.
        rounds = [{label: step(text) for label, step in steps.items()} for text in questions]
    return {label: statistics.median(each[label] for each in rounds) for label in steps} | {
        "searching peak MB": peak_mb()
    }


def timed(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return 1000 * (time.perf_counter() - started)


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def scale(options):
    columns = {}
    for size in options.sizes:
        passages, _, event_count = size.partition("+")
        folder = options.work / "scale" / size
        shutil.rmtree(folder, ignore_errors=True)
        columns[size] = {}
        # Each stage in a process of its own, so that its peak memory is its own.
        for stage in (["build", passages, event_count or "0", "1" * options.real_vectors], ["measure"]):
            command = [sys.executable, "-m", __name__, options.data, folder, *stage]
            columns[size] |= json.loads(subprocess.check_output(command))
        shutil.rmtree(folder)
    print(f"| passages + events | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for label in next(iter(columns.values())):
        print(f"| {label} | {' | '.join(f'{figures[label]:,.1f}' for figures in columns.values())} |")


if __name__ == "__main__":
    data, workspace, stage, *rest = sys.argv[1:]
    paths = Path(data), Path(workspace)
    print(json.dumps(build(*paths, int(rest[0]), int(rest[1]), bool(rest[2])) if stage == "build" else measure(*paths)))
