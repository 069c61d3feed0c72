"""Which older rules a correction may change, judged by small signs that add up. It needs no database and no model.

A wrong suspect costs a person one click, and a missed one repeats a mistake that was corrected, so a small chance is
enough. The signs are read in the whole correction and in the work that it corrects: "make it 45" shares nothing with
the rule, but the output followed that rule.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from legajo.lang import sentences
from legajo.learning.wording import Wording, wording
from legajo.memory.instructions import is_about_its_client

MOST_SENTENCES, MOST_CHARS_COMPARED = 12, 500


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


def suspects(correction: Correction, earlier: Sequence[Earlier]) -> list[tuple[Said, Earlier]]:
    return []
