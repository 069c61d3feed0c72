"""Spending the reranker, which is nearly all of a search's time, where the first stage is unsure."""

from legajo.models.reranker import Reranker
from legajo.search.excerpts import excerpt
from legajo.search.pool import Candidate, Pool

RERANK_WEIGHT = 0.05
# Those that score within the first of the best are read. If the reranker likes none, so are those within the second.
MARGINS = (0.15, 0.3)
CONVINCING_LOGIT = 0.0
BUDGET_CHARS = 9000
MAX_DEPTH = 24
# The logit that a passage which was not read would probably get, as a line in its first-stage score.
EXPECTED_LOGIT = (-7.0, 6.0)


def rerank(pool: Pool, reranker: Reranker) -> dict[int, float]:
    """The logits, by slot, of the candidates that were worth reading."""
    waiting = pool.best(MAX_DEPTH)
    logits: dict[int, float] = {}
    top, budget = waiting[0].score, BUDGET_CHARS
    for margin in MARGINS:
        close = [each for each in waiting[len(logits) :] if each.score >= top - margin or each in waiting[:2]]
        texts = []
        for row in pool.rows(close):
            if budget > 0 or len(logits) + len(texts) < 2:
                texts.append(f"{row.context}\n{excerpt(row.text, pool.keyword.weights, pool.index.analyser)}".strip())
                budget -= len(texts[-1]) + len(pool.query.expanded[:500])
        if texts:
            logits.update(zip((each.slot for each in close), reranker.score(pool.query.expanded, texts), strict=False))
        if max(logits.values()) >= CONVINCING_LOGIT:
            break
    return logits


def apply(candidate: Candidate, logits: dict[int, float]) -> None:
    if candidate.slot in logits:
        logit = candidate.signals["rerank"] = logits[candidate.slot]
    else:
        logit = min(EXPECTED_LOGIT[0] + EXPECTED_LOGIT[1] * candidate.score, max(logits.values()))
    candidate.score += RERANK_WEIGHT * logit
