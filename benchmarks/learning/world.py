"""The messages, their right labels and the feedback that the agent gets."""

import csv
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

MONTHS = 6
SCENARIOS = {"steady": "Steady rules", "noisy": "10% wrong feedback", "changed": "Rules change in month 4"}
WRONG_FEEDBACK = 0.1
CHANGE_MONTH = 4
LABELS_CHANGED = 10


@dataclass(frozen=True)
class Case:
    month: int
    message: str
    right: str
    feedback: str
    """What the agent is told was right."""


def read(folder: Path) -> list[tuple[str, str]]:
    with (folder / "train.csv").open(encoding="utf-8", newline="") as file:
        return [(row["text"].strip(), row["category"]) for row in csv.DictReader(file)]


def cases(rows: list[tuple[str, str]], scenario: str, seed: int, count: int) -> list[Case]:
    """One seed gives the same messages in the same order in every scenario."""
    rng = random.Random(seed)
    drawn, labels = rng.sample(rows, count), sorted({label for _, label in rows})
    commonest = [label for label, _ in Counter(label for _, label in drawn).most_common(LABELS_CHANGED)]
    rotated = dict(zip(commonest, commonest[1:] + commonest[:1], strict=True))
    made = []
    for position, (message, label) in enumerate(drawn):
        month = position * MONTHS // count + 1
        right = rotated.get(label, label) if scenario == "changed" and month >= CHANGE_MONTH else label
        misinformed = scenario == "noisy" and rng.random() < WRONG_FEEDBACK
        feedback = rng.choice([other for other in labels if other != right]) if misinformed else right
        made.append(Case(month, message, right, feedback))
    return made
