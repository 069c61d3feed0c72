"""What a user gets at the default threshold, beside what the ranking had with none, and beside dense search."""

import statistics
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from benchmarks.search.cases import KINDS
from legajo.config import Settings
from legajo.search import tuning
from legajo.search.evaluation import ndcg, recall

THRESHOLD = Settings().search.threshold
PLOT = Path(__file__).parents[2] / "docs" / "images" / "reliability.svg"
QUESTIONS = (
    "everyday",
    "everyday, no headings",
    "large scopes",
    "small scopes",
    "one-liners",
    "keywords",
    "off topic",
    "syllabusqa",
    "lay",
)
RECALL_AT = {"locomo": 10, "2wikimultihopqa": 5, "musique": 5}


def quality(options):
    """The BEIR sets."""
    print("| set | queries | measure | at the default | at 0 | dense |\n|---|--:|---|--:|--:|--:|")
    for name in options.sets:
        figures = []
        for case in KINDS[name](options, options.half):
            hits = case.search(limit=20)
            figures.append([measure(name, case, each) for each in (_kept(hits), hits, dense(case, 20))])
        label = f"recall@{RECALL_AT[name]}" if name in RECALL_AT else "nDCG@10"
        print(f"| `{name}` | {len(figures)} | {label} | {_means(figures)} |", flush=True)


def questions(options):
    """Whether the answer is among five hits, and whether a question that has none gets nothing."""
    print("| questions | with an answer | answered at the default | at 0 | dense | with none | get nothing |")
    print("|---|" + "--:|" * 6)
    for name in options.kinds or QUESTIONS:
        answered, silent = [], []
        for case in KINDS[name](options, options.half):
            hits = case.search()
            if case.answers:
                answered.append([any(map(case.answers, each)) for each in (_kept(hits), hits, dense(case, 5))])
            else:
                silent.append([not _kept(hits)])
        print(
            f"| {name} | {len(answered)} | {_means(answered) or ' | |'} | {len(silent)} | {_means(silent)} |",
            flush=True,
        )


def threshold(options):
    """XQuAD's questions with their paragraph and without it. It draws the plot of the manual."""
    kept, silent, top_hits = [], [], []
    present, absent = (KINDS[name](options, options.half) for name in ("xquad-es", "xquad-es without"))
    for case, unanswerable in zip(present, absent, strict=True):
        hits, impostor = case.search(), unanswerable.search()[0]
        kept.append(any(map(case.answers, _kept(hits))))
        silent.append(impostor.relevance < THRESHOLD)
        top_hits += [(hits[0].relevance, case.answers(hits[0])), (impostor.relevance, False)]
    print(f"{len(kept)} questions: {statistics.fmean(kept):.1%} of answers kept; ", end="")
    print(f"{statistics.fmean(silent):.1%} got nothing with their paragraph removed")
    PLOT.write_text(reliability_plot(top_hits), encoding="utf-8")


def dense(case, limit):
    """The same passages and vectors, ordered by similarity alone."""
    searcher, fitted = case.workspace._services.searcher, tuning.built_in()
    searcher.tuning = replace(fitted, weights=tuning.Weights(**dict.fromkeys(vars(fitted.weights), 0.0)))
    try:
        hits = case.search(mode="semantic", rerank=False, graph=False, limit=limit)
        return sorted(hits, key=lambda hit: -hit.signals["similarity"])
    finally:
        searcher.tuning = fitted


def measure(name, case, hits):
    ranking = list(dict.fromkeys(map(case.name, hits)))
    return recall(ranking, case.grades, RECALL_AT[name]) if name in RECALL_AT else ndcg(ranking, case.grades)


def _kept(hits):
    return [hit for hit in hits if hit.relevance >= THRESHOLD]


def _means(rows):
    return " | ".join(f"{statistics.fmean(column):.3f}" for column in zip(*rows, strict=True))


def reliability_plot(top_hits, bins=5):
    groups = defaultdict(list)
    for relevance, right in top_hits:
        groups[min(int(relevance * bins), bins - 1)].append((relevance, right))
    points = [
        (
            60 + 300 * statistics.fmean(r for r, _ in group),
            330 - 300 * statistics.fmean(ok for _, ok in group),
            len(group),
        )
        for _, group in sorted(groups.items())
    ]
    ticks = "".join(
        f'<text x="{60 + 300 * tick}" y="348">{tick:g}</text><text x="42" y="{334 - 300 * tick}">{tick:g}</text>'
        for tick in (0, 0.25, 0.5, 0.75, 1)
    )
    dots = "".join(
        f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="#1f5f8b"/><text x="{x - 12:.0f}" y="{y - 9:.0f}">'
        f"n={count}</text>"
        for x, y, count in points
    )
    line = " ".join(f"{x:.0f},{y:.0f}" for x, y, _ in points)
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 390 380" width="390" font-family="sans-serif" '
        'font-size="12" text-anchor="middle"><rect width="390" height="380" fill="white"/>'
        '<path d="M60 30V330H360" fill="none" stroke="#333"/>'
        '<path d="M60 330L360 30" stroke="#aaa" stroke-dasharray="4"/>'
        f'<polyline points="{line}" fill="none" stroke="#1f5f8b" stroke-width="2"/>{ticks}{dots}'
        '<text x="210" y="370">relevance of the top hit</text>'
        '<text transform="translate(16 180) rotate(-90)">share that were the answer</text></svg>\n'
    )
