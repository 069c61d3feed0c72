"""Labelled queries in the BEIR layout, and the measures by which rankings are judged."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from legajo.core.records import Record
from legajo.core.text import decode
from legajo.errors import InvalidInput

_JUDGEMENT_FILES = ("qrels.tsv", "qrels/test.tsv", "qrels/dev.tsv")


@dataclass(frozen=True)
class LabelledSet:
    documents: dict[str, str]
    """Markdown: a document's title is its heading."""
    queries: dict[str, str]
    """Only those with a relevant document."""
    relevant: dict[str, dict[str, int]]


def read_set(folder: Path) -> LabelledSet:
    judgements = next((folder / name for name in _JUDGEMENT_FILES if (folder / name).exists()), folder / "qrels.tsv")
    documents = {
        str(row["_id"]): (f"# {row['title']}\n\n" if row.get("title") else "") + str(row["text"])
        for row in rows_of(folder / "corpus.jsonl")
    }
    relevant = _judgements(judgements)
    asked = {str(row["_id"]): str(row["text"]) for row in rows_of(folder / "queries.jsonl")}
    queries = {query_id: text for query_id, text in asked.items() if query_id in relevant}
    if not queries:
        raise InvalidInput(
            f"No query in {folder} has a relevant document in {judgements.name}. Check that the ids match."
        )
    return LabelledSet(documents, queries, relevant)


def rows_of(file: Path) -> Iterator[dict[str, Any]]:
    for number, line in _lines(file):
        try:
            row = json.loads(line)
            yield row | {"_id": row["_id"], "text": row["text"]}
        except (ValueError, KeyError, TypeError) as error:
            raise InvalidInput(
                f'{file}, line {number}: each line must be a JSON object with "_id" and "text".'
            ) from error


def _judgements(file: Path) -> dict[str, dict[str, int]]:
    relevant: dict[str, dict[str, int]] = defaultdict(dict)
    for position, (number, line) in enumerate(_lines(file)):
        try:
            query_id, *_, document_id, grade = (cell.strip() for cell in next(csv.reader([line.strip()], "excel-tab")))
            if int(grade) > 0:
                relevant[query_id][document_id] = int(grade)
        except ValueError as error:
            if position:  # the first line may be a header
                raise InvalidInput(
                    f"{file}, line {number}: expected query id, document id and grade, with tabs."
                ) from error
    return dict(relevant)


def _lines(file: Path) -> list[tuple[int, str]]:
    try:
        lines = decode(file.read_bytes()).split("\n")
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}. A set needs corpus.jsonl, queries.jsonl and qrels.tsv.") from error
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]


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
