"""nDCG@10 on each back end, without the reranker, which is the same for both."""

import math
import random
from pathlib import Path

from benchmarks.postgres.twin import twin_of
from legajo import Workspace
from legajo.search.beir import read_set

BASE = "corpus"
HEADER = "| set | queries | folder | PostgreSQL | difference |\n|---|---|---|---|---|"


def indexed(data: Path, workspace: Path) -> Workspace:
    ws = Workspace(workspace)
    if ws.list_bases():
        ws.sync()
    else:
        ws.add_texts(BASE, read_set(data).documents)
    return ws


def compare(data: Path, workspace: Path, server: str, queries: int) -> str:
    labelled = read_set(data)
    asked = random.Random(0).sample(sorted(labelled.queries), min(queries, len(labelled.queries)))
    totals = [0.0, 0.0]
    with indexed(data, workspace) as folder, twin_of(folder, server) as postgres:
        postgres._services.searcher.models = folder._services.searcher.models  # one embedding of each query
        for query in asked:
            for side, ws in enumerate((folder, postgres)):
                hits = ws.search(labelled.queries[query], bases=BASE, limit=20, threshold=0, rerank=False)
                totals[side] += ndcg(list(dict.fromkeys(hit.document for hit in hits)), labelled.relevant[query])
    ours, theirs = (total / len(asked) for total in totals)
    return f"| {data.name} | {len(asked)} | {ours:.4f} | {theirs:.4f} | {theirs - ours:+.4f} |"


def ndcg(ranked: list[str], grades: dict[str, int]) -> float:
    def gain(values: list[int]) -> float:
        return sum(value / math.log2(rank + 2) for rank, value in enumerate(values[:10]))

    return gain([grades.get(name, 0) for name in ranked]) / gain(sorted(grades.values(), reverse=True))
