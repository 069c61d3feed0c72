"""What relevance means: its fit, the default threshold, and questions in lay words."""

import shutil
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks.search import sets
from benchmarks.search.compare import folder
from benchmarks.search.ours import Legajo
from legajo.knowledge.provisions import heading_provisions
from legajo.search import calibration

THRESHOLD = 0.5
FOLDS = 10
PLOT = Path(__file__).parents[2] / "docs" / "images" / "reliability.svg"


def with_and_without(options, half, **search):
    """Each xquad-es question's hits, with its paragraph there and with a tenth of the paragraphs, it too, removed."""
    documents = sets.documents(options.data, "xquad-es")
    whole = Legajo(folder(options, "legajo", "xquad-es"), **search)
    whole.index(documents)
    fold_of = {each.id: number % FOLDS for number, each in enumerate(documents)}
    by_fold = defaultdict(list)
    for question in sets.questions(options.data, "xquad-es", half, options.queries):
        by_fold[fold_of[next(iter(question.relevant))]].append(question)
    for fold, questions in by_fold.items():
        copy = options.work / "without"
        shutil.rmtree(copy, ignore_errors=True)
        partial = Legajo(shutil.copytree(whole.workspace.path, copy), **search)
        partial.workspace.add_texts("corpus", {name: "" for name in fold_of if fold_of[name] == fold})
        for question in questions:
            yield question, whole.hits(question, 5), partial.hits(question, 5)
        partial.workspace.close()


def calibrate(options):
    for mode, rerank in calibration.BUILT_IN:
        answers, impostors = [], []
        for question, present, absent in with_and_without(options, "tune", mode=mode, rerank=rerank):
            answers += [hit.signals["score"] for hit in present if hit.document in question.relevant][:1]
            impostors += [hit.signals["score"] for hit in absent[:1]]
        print(f'("{mode}", {rerank}): {calibration.fit(answers, impostors)},', flush=True)


def threshold(options):
    kept, silent, top_hits = [], [], []
    for question, present, absent in with_and_without(options, options.half):
        kept.append(any(hit.document in question.relevant and hit.relevance >= THRESHOLD for hit in present))
        silent.append(absent[0].relevance < THRESHOLD)
        top_hits += [(hits[0].relevance, hits[0].document in question.relevant) for hits in (present, absent)]
    print(f"{len(kept)} questions: {statistics.fmean(kept):.1%} of answers kept; ", end="")
    print(f"{statistics.fmean(silent):.1%} got nothing with their paragraph removed")
    PLOT.write_text(reliability_plot(top_hits), encoding="utf-8")


def lay(options):
    laws = Legajo(options.work / "legajo" / "leyes-es")
    laws.workspace.add("leyes", options.data / "leyes-es" / "laws")
    found, kept, silent = [], [], []
    for question in sets.lay_questions(options.half):
        hits = laws.hits(question, 5)
        right = [hit for hit in hits if article_of(hit) in question.relevant]
        if question.relevant:
            found.append(bool(right))
            kept.append(any(hit.relevance >= THRESHOLD for hit in right))
        else:
            silent.append(hits[0].relevance < THRESHOLD)
    print(f"A right article in the top five: {sum(found)} of {len(found)}; over the default threshold too: {sum(kept)}")
    print(f"Nothing over it for a question that the laws do not answer: {sum(silent)} of {len(silent)}")


def article_of(hit):
    keys = heading_provisions(hit.heading.rpartition(" > ")[2])
    return f"{hit.document}#{keys[0].removeprefix('article ') if keys else ''}"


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
