"""Runs one system on one set in a process of its own, and prints what it did as JSON."""

import argparse
import json
import resource
import time
from pathlib import Path

from benchmarks.search import peers, sets

PEERS = {"bm25s": peers.Bm25s, "dense": peers.Dense, "lancedb": peers.LanceDb}


def open_system(name, folder, language, depth):
    if name in PEERS:
        return PEERS[name](folder, language)
    if name == "lancedb-tuned":
        return peers.TunedLanceDb(folder, language, depth)
    from benchmarks.search.ours import Legajo

    system = Legajo(folder, **({"graph": False} if name == "legajo-no-graph" else {}))
    system.hits(sets.Question("", "Are the models loaded?"))
    return system


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("system")
    parser.add_argument("set")
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", default="report")
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--depth", type=int)
    parser.add_argument("--once", action="store_true", help="Answer one query from the index that is there.")
    arguments = parser.parse_args()
    questions = sets.questions(arguments.data, arguments.set, arguments.half, arguments.queries)
    language = "spanish" if sets.corpus_of(arguments.set).endswith("-es") else "english"
    fresh = not arguments.folder.exists()
    system, start_up = timed(open_system, arguments.system, arguments.folder, language, arguments.depth)
    if arguments.once:
        print(json.dumps(system.search(questions[0])))
        return
    documents = sets.documents(arguments.data, arguments.set)
    _, indexing = timed(system.index, documents)
    system.search(questions[-1])
    rankings, seconds = zip(*(timed(system.search, question) for question in questions), strict=True)
    result = {
        "rankings": rankings,
        "seconds": seconds,
        "start_up": start_up,
        "documents_a_second": len(documents) / indexing if fresh or "legajo" not in arguments.system else None,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "reranked": getattr(system, "reranked", 0) / (len(questions) + 1),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
