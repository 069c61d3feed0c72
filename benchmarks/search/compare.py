"""Legajo beside its peers: quality, latency, indexing, memory and start-up."""

import json
import math
import statistics
import subprocess
import sys
import time

from benchmarks.search import sets
from legajo.search.evaluation import ndcg, recall

SYSTEMS = ("legajo", "legajo-no-graph", "bm25s", "dense", "lancedb", "lancedb-tuned")


def compare(options):
    print(
        "| set | queries | system | nDCG@10 | recall@5 | recall@10 | p50 ms | p95 ms | docs/s | peak MB | start-up s |"
    )
    print("|---|--:|---|" + "--:|" * 8)
    for name in options.sets:
        questions = sets.questions(options.data, name, options.half, options.queries)
        depth = 3
        for system in options.systems:
            output = subprocess.check_output([*worker(options, system, name), "--depth", str(depth)], text=True)
            result = json.loads(output.splitlines()[-1])
            depth = math.ceil(result["reranked"]) or depth
            judged = [
                (ranking, question.relevant) for ranking, question in zip(result["rankings"], questions, strict=True)
            ]
            milliseconds = sorted(1000 * seconds for seconds in result["seconds"])
            cells = [
                f"{statistics.fmean(ndcg(*each) for each in judged):.3f}",
                *(f"{statistics.fmean(recall(*each, cut) for each in judged):.3f}" for cut in (5, 10)),
                f"{statistics.median(milliseconds):.1f}",
                f"{milliseconds[len(milliseconds) * 95 // 100]:.1f}",
                f"{rate:.1f}" if (rate := result["documents_a_second"]) else "",
                f"{result['peak_mb']:.0f}",
                f"{result['start_up']:.1f}",
            ]
            label = f"{system}, depth {depth}" if system == "lancedb-tuned" else system
            print(f"| {name} | {len(questions)} | {label} | {' | '.join(cells)} |", flush=True)


def cold(options):
    """Whole processes that answer one query from the index that `compare` left."""
    name = options.sets[0]
    question = sets.questions(options.data, name, options.half, 1)[0]
    commands = {
        "legajo search": [
            sys.executable,
            "-m",
            "legajo",
            "-C",
            folder(options, "legajo", name),
            "search",
            question.text,
        ],
        "LanceDB pipeline": [*worker(options, "lancedb", name), "--once"],
    }
    seconds = {label: [] for label in commands}
    for _ in range(3):
        for label, command in commands.items():
            started = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            seconds[label].append(time.perf_counter() - started)
    ours, theirs = map(statistics.median, seconds.values())
    print(f"Cold start and one answer: `legajo search` {ours:.2f} s, LanceDB {theirs:.2f} s, ratio {ours / theirs:.2f}")


def folder(options, system, name):
    return options.work / system.removesuffix("-no-graph") / sets.corpus_of(name)


def worker(options, system, name):
    python = sys.executable if system.startswith("legajo") else options.peers
    arguments = [system, name, options.data, folder(options, system, name), "--half", options.half]
    return [python, "-m", "benchmarks.search.worker", *arguments, "--queries", str(options.queries)]
