"""The numbers that rank a brief, and the fit of a memory to a task, which they define."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from legajo.search.retriever import Match

FILE = Path(__file__).with_name("tuning.json")
RULE_WEIGHTS: dict[str, float] = json.loads(FILE.read_bytes())
"""The log-odds that a task needs a rule, for each of its signals. `python -m benchmarks.fit DATA` fits them."""


@dataclass(frozen=True)
class BriefTuning:
    """A fit is under 0.2 by chance, and 1 or more for the same words. A value is from 0 to 1."""

    rule_weights: dict[str, float] = field(default_factory=RULE_WEIGHTS.copy)
    keywords: float = 0.3
    keywords_of_a_task: float = 0.1
    keywords_alone: float = 0.6
    """With no vector to compare, the words in common stand in for it."""
    weight_of_a_part: float = 0.7
    """A few words of a task match something by chance more easily than all of it does."""

    worth_of_a_rule: float = 20.0
    """Missing a rule that the task needs costs so many times more than missing anything else."""

    least_fit: float = 0.25
    more_for_each_doubling: float = 0.018
    """The more there are, the likelier it is that one of them looks right by chance."""
    margin_of_routine: float = 0.05
    least_fit_of_a_rule: float = 0.2
    least_fit_of_a_precedent: float = 0.35
    least_fit_of_a_mended_fault: float = 0.45
    fit_of_an_unnamed_subject: float = 0.55
    """From this fit, a client's memory is shown to a task that names no client."""

    least_fit_of_a_named_playbook: float = 0.12
    least_fit_of_a_playbook: float = 0.3
    reach_of_a_runner_up: float = 0.25
    sure_fit_of_a_playbook: float = 0.5
    close_fit_of_playbooks: float = 0.08
    weight_of_steps: float = 0.2
    weight_of_served_tasks: float = 0.7

    value_of_a_subjects_own: float = 0.6
    """The least value of a client's rule or profile, in a task for that client."""
    value_of_a_standing_memory: float = 0.04
    worth_of_an_example: float = 0.6
    worth_of_an_event: float = 0.6
    worth_of_unreviewed: float = 0.5
    worth_of_one_more: float = 0.7

    reach_of_a_task: float = 0.05
    """A past task's say on documents falls to 1/e when it is this much less similar than the nearest."""
    least_vote: float = 0.03
    weight_of_votes: float = 0.2
    cost_of_boilerplate: float = 0.15
    share_of_the_best_passage: float = 0.75
    worth_of_a_named_document: float = 0.2

    def similarities(self, match: Match) -> Sequence[float]:
        """Return a passage's similarity to the whole task, and then to each part."""
        return match.similarities or [self.keywords_alone * coverage for coverage in match.coverages]

    def fit(self, matches: Iterable[Match]) -> float:
        """Return how much the best of these passages is about the task, or about a part of it."""
        fits = (self.fit_of_part(match, part) for match in matches for part in range(len(match.coverages)))
        return max(fits, default=0.0)

    def fit_of_part(self, match: Match, part: int) -> float:
        """Part 0 is the whole task."""
        fit = self.similarities(match)[part] + self.keywords * match.coverages[part]
        return self.weight_of_a_part * fit if part else fit

    def fit_of_a_task(self, match: Match) -> float:
        if match.similarities is None:
            return self.fit_of_part(match, 0)
        return match.similarities[0] + self.keywords_of_a_task * match.coverages[0]

    def least_fit_among(self, count: int) -> float:
        return self.least_fit + self.more_for_each_doubling * math.log2(max(count, 1))


TUNING = BriefTuning()
