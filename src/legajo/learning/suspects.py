"""Which older rules a correction may change, judged by small signs that add up. It needs no database and no model.

A wrong suspect costs a person one click, and a missed one repeats a mistake that was corrected, so a small chance is
enough. The signs are read in the whole correction and in the work that it corrects: "make it 45" shares nothing with
the rule, but the output followed that rule.
"""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from legajo import lang
from legajo.lang import sentences
from legajo.learning.wording import Size, Wording, wording
from legajo.memory.instructions import is_about_its_client, is_stated_as_rule

FILE = Path(__file__).with_name("tuning.json")
WEIGHTS: dict[str, float] = json.loads(FILE.read_bytes())
"""The log-odds that each sign adds. `python -m benchmarks.fit DATA` fits them."""
LEAST_CHANCE, LEAST_CHANCE_OF_MORE, LEAST_CHANCE_OF_A_STEP = 0.03, 0.25, 0.3
MOST_SENTENCES, MOST_CHARS_COMPARED = 12, 500
MOST_WEIGHT_OF_WORDS = 2.0
NEAR = 2
"""Most changes leave a figure within so many times of what it was."""
CAUSES = (
    "rare words of the correction",
    "rare words of the output alone",
    "a near figure",
    "another figure of the same unit",
    "its name used and spoken of",
    "word of a change",
)
FOLLOWED_FROM = 0.35
"""A rule is doubted only for one of these signs, or if the output has a sentence this similar to it."""
FEWEST_RULES, USUAL_NEAREST = 15, 0.35
"""Fewer rules are weighed as if there were this many, one of them this similar. The only rule is no likelier for it."""


@dataclass(frozen=True)
class Earlier:
    """A rule, or a step of a playbook, that is like a new correction."""

    ref: str
    text: str
    similarities: tuple[float, ...]
    """To each of `Correction.texts`."""
    subjects: frozenset[str] = frozenset()
    is_step: bool = False
    same_department: bool = True
    fixed: bool = False
    """A person wrote it as a lesson, so its words are not changed."""


@dataclass(frozen=True)
class Said:
    """One instruction of a new correction."""

    position: int
    text: str
    subjects: frozenset[str]
    task: str

    def similarity(self, earlier: Earlier) -> float:
        return earlier.similarities[self.position]

    def names(self, older: Wording) -> tuple[frozenset[str], frozenset[str]]:
        """Return the names that only it has, and those that only the older has. Its task shows what is a name."""
        own, in_task = wording(self.text), wording(self.task).names
        names = (own.names | in_task & own.words) - older.words, (older.names | in_task & older.words) - own.words
        return names[0] - own.initials, names[1] - older.initials


@dataclass(frozen=True)
class Correction:
    """A new correction, with the work that it corrects."""

    text: str
    instructions: tuple[Said, ...]
    task: str
    task_subjects: frozenset[str]
    output: str

    def texts(self) -> list[str]:
        """Return what rules are compared with: each instruction, all of the work, and each sentence of the output."""
        work = "\n".join(text[:MOST_CHARS_COMPARED] for text in (self.task, self.output, self.text) if text)
        done = list(sentences(self.output))[:MOST_SENTENCES] or [self.task]
        return [*(said.text for said in self.instructions), work, *(text[:MOST_CHARS_COMPARED] for text in done)]


class Doubt(NamedTuple):
    """The signs that an instruction changes an earlier rule."""

    said: Said
    earlier: Earlier
    signs: dict[str, float]


def suspects(doubts: Sequence[Doubt], weights: Mapping[str, float] = WEIGHTS) -> list[Doubt]:
    """Return the likeliest of a correction's doubts. They share one chance with there being no change at all."""
    odds = [math.exp(sum(weights[name] * value for name, value in doubt.signs.items())) for doubt in doubts]
    total = 1 + sum(odds)
    found: list[Doubt] = []
    for own, doubt in sorted(zip(odds, doubts, strict=True), key=lambda pair: -pair[0]):
        least = LEAST_CHANCE_OF_A_STEP if doubt.earlier.is_step else LEAST_CHANCE_OF_MORE if found else LEAST_CHANCE
        # Each instruction may change a rule of its own, so one that is likelier than no change needs no share.
        stands_alone = own > 1 and all(other.said is not doubt.said for other in found)
        if own / total >= least or stands_alone:
            found.append(doubt)
    return found


def doubts_of(correction: Correction, earlier: Sequence[Earlier]) -> list[Doubt]:
    """Return the signs against each rule that the correction could change, with the instruction that would do so."""
    reader = _Reader(correction, earlier)
    pairs = [(said, each) for each in earlier if (said := reader.aimed_at(each))]
    work = len(correction.instructions)
    likeness = [
        {
            "instruction": said.similarity(each),
            "work": each.similarities[work],
            "sentence": max(each.similarities[work + 1 :]),
        }
        for said, each in pairs
    ]
    nearest = {name: max(USUAL_NEAREST, *(own[name] for own in likeness)) for name in next(iter(likeness), {})}
    doubts = []
    for (said, each), own in zip(pairs, likeness, strict=True):
        signs = {"bias": 1, "rules": math.log(max(len(earlier), FEWEST_RULES)), "similarity to the work": own["work"]}
        signs |= {f"behind the nearest to the {name}": nearest[name] - own[name] for name in own}
        signs |= reader.signs(said, wording(each.text))
        if (own["sentence"] >= FOLLOWED_FROM and correction.output) or any(signs[name] for name in CAUSES):
            doubts.append(Doubt(said, each, signs))
    return doubts


class _Reader:
    """Reads the words of one correction beside those of each earlier rule."""

    def __init__(self, correction: Correction, earlier: Sequence[Earlier]) -> None:
        self._correction = correction
        self._whole, self._task, self._output = map(wording, (correction.text, correction.task, correction.output))
        subjects = correction.task_subjects.union(*(said.subjects for said in correction.instructions))
        self._clients = wording(" ".join(sorted(subjects)))
        self._rules_with = Counter(stem for each in earlier for stem in wording(each.text).stems)
        self._hints = lang.has("change", correction.text) or lang.has("news", correction.text)

    def aimed_at(self, earlier: Earlier) -> Said | None:
        """Return the instruction that has most to do with a rule, among those that are for the same clients."""
        older = wording(earlier.text)

        def closeness(said: Said) -> tuple[bool, float]:
            own = wording(said.text)
            return bool(_changed_sizes(older, own)), said.similarity(earlier) + self._rarity(older, own.stems) / 10

        able = (said for said in self._correction.instructions if self._could_change(said, earlier))
        return max(able, key=closeness, default=None)

    def _could_change(self, said: Said, earlier: Earlier) -> bool:
        if said.subjects:
            return earlier.subjects == said.subjects
        if earlier.subjects:
            return earlier.subjects <= self._correction.task_subjects
        older, own = wording(earlier.text), wording(said.text)
        # "Denby pays 700" does not change "Harlow pays 900", unless the work went by Harlow's figure.
        two_clients = all(said.names(older)) and not own.names & older.words and older.sizes_against(own)
        followed = any(_is_in(size, self._output) for size in older.loose_sizes)
        return not is_about_its_client(said.text) and (followed or not two_clients)

    def signs(self, said: Said, older: Wording) -> dict[str, float]:
        own, whole, task, output = wording(said.text), self._whole, self._task, self._output
        reverses = own.denies != older.denies and lang.has("change", said.text)
        said_again = len(older.stems & whole.stems) / max(len(older.stems), 1)
        in_both = older.names & own.words & output.words
        return {
            "rare words of the correction": self._rarity(older, whole.stems),
            "rare words of the output alone": self._rarity(older, output.stems - task.stems - whole.stems),
            "share of its words said again": 0 if reverses else said_again,
            "a near figure": bool(_changed_sizes(older, own)),
            "another figure of the same unit": any(size.unit for size in older.sizes_against(own)),
            "no figure for its own": bool(older.figures and not whole.loose_sizes and not reverses),
            "its name used and spoken of": bool(in_both - task.words - self._clients.words),
            "a name from the task": bool(said.names(older)[0] & task.words),
            "a literal": bool(own.literals),
            "stated as a rule": is_stated_as_rule(said.text),
            "word of a change": self._hints,
        }

    def _rarity(self, older: Wording, stems: frozenset[str]) -> float:
        shared = older.stems & stems - self._clients.stems
        return min(sum(self._rules_with[stem] ** -0.5 for stem in shared), MOST_WEIGHT_OF_WORDS)


def _changed_sizes(older: Wording, own: Wording) -> list[Size]:
    """Return the older rule's figures for which the instruction has another that is near."""
    new = [size for size in own.loose_sizes if not _is_in(size, older)]
    return [size for size in older.loose_sizes if any(size.beside(each).rivals(each, NEAR) for each in new)]


def _is_in(size: Size, text: Wording) -> bool:
    return any(size.beside(other) == other for other in text.loose_sizes)
