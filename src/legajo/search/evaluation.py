"""The measures by which rankings are judged."""

import math
from collections.abc import Mapping, Sequence

from legajo.records import Record


class ModeFigures(Record):
    mode: str
    rerank: bool
    ndcg_at_10: float
    recall_at_5: float
    recall_at_10: float
    p50_ms: float
    p95_ms: float


class Evaluation(Record):
    documents: int
    queries: int
    modes: list[ModeFigures]
    calibrated: bool

    def __str__(self) -> str:
        lines = [f"{self.documents:,} documents, {self.queries:,} queries", ""]
        lines.append(f"{'mode':<18}{'nDCG@10':>8}{'recall@5':>10}{'recall@10':>11}{'p50 ms':>9}{'p95 ms':>9}")
        lines += [
            f"{row.mode + ' + rerank' * row.rerank:<18}{row.ndcg_at_10:>8.3f}{row.recall_at_5:>10.3f}"
            f"{row.recall_at_10:>11.3f}{row.p50_ms:>9.1f}{row.p95_ms:>9.1f}"
            for row in self.modes
        ]
        return "\n".join(lines) + "\n\nRelevance is now calibrated for these modes." * self.calibrated


def ndcg(ranking: Sequence[str], grades: Mapping[str, int], depth: int = 10) -> float:
    """With linear gain, as trec_eval has it."""

    def gain(in_order: Sequence[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(in_order[:depth]))

    return gain([grades.get(each, 0) for each in ranking]) / gain(sorted(grades.values(), reverse=True))


def recall(ranking: Sequence[str], grades: Mapping[str, int], depth: int) -> float:
    return len(grades.keys() & ranking[:depth]) / len(grades)
