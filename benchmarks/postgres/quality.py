"""nDCG@10 on each back end, with the search benchmark's texts and queries. The reranker, the same for both, is off."""

from copy import copy
from pathlib import Path
from statistics import fmean

from benchmarks.postgres.twin import twin_of
from benchmarks.search import sets
from benchmarks.search.ours import Legajo
from legajo.search.evaluation import ndcg

HEADER = "| set | queries | folder | PostgreSQL | difference |\n|---|---|---|---|---|"


def indexed(data: Path, name: str, work: Path) -> Legajo:
    ours = Legajo(work / sets.corpus_of(name), rerank=False)
    ours.index(sets.documents(data, name))
    return ours


def compare(data: Path, name: str, work: Path, server: str, queries: int) -> str:
    asked = sets.questions(data, name, "report", queries)
    in_folder = indexed(data, name, work)
    with in_folder.workspace as folder, twin_of(folder, server) as postgres:
        in_postgres = copy(in_folder)
        in_postgres.workspace = postgres
        first, second = (
            fmean(ndcg(side.search(question), question.relevant) for question in asked)
            for side in (in_folder, in_postgres)
        )
    return f"| {name} | {len(asked)} | {first:.4f} | {second:.4f} | {second - first:+.4f} |"
