"""The contest between a playbook's current version and its challenger.

Only the outcomes since the contest began count. A long good past says nothing once the world has changed, and the
losing streak that started the contest was picked for being bad.
"""

from datetime import datetime
from math import exp, lgamma
from random import Random

from legajo.memory import playbooks
from legajo.memory.playbooks import Playbook, PlaybookVersion
from legajo.storage.transaction import Transaction

FAILURES_TOLERATED = 5
CLEAR_FROM = 0.97
MIN_TASKS_EACH = 5
MAX_TASKS = 200
# Unbounded, Thompson sampling starves the weaker version of the very tasks that would settle the contest.
MIN_SHARE = 0.25


def choose_version(playbook: Playbook, rng: Random) -> int:
    """Thompson sampling: each version gets a task as often as it is likely to be the better one."""
    if playbook.challenger is None:
        return playbook.version
    chance = _challenger_chance(playbook.at_version(playbook.version), playbook.at_version(playbook.challenger))
    return playbook.challenger if rng.random() < min(max(chance, MIN_SHARE), 1 - MIN_SHARE) else playbook.version


def record(tx: Transaction, playbook: Playbook, success: bool, version: int | None = None) -> None:
    """Count an outcome, and settle the contest if the evidence is now clear."""
    playbooks.record_outcome(tx, playbooks.reread(tx, playbook), success, version)
    if (playbook := playbooks.reread(tx, playbook)).challenger is None:
        return
    current, challenger = playbook.at_version(playbook.version), playbook.at_version(playbook.challenger)
    if min(_streak(current), _streak(challenger)) > FAILURES_TOLERATED:
        # Neither works. The current version keeps its streak, so another revision is due at once.
        playbooks.change_version(tx, playbook, challenger.version, "retired", standing="retired")
    elif better := winner(current, challenger):
        playbooks.make_current(tx, playbook, better.version, "prevailed")


def retract(tx: Transaction, playbook: Playbook, success: bool, version: int, at: datetime) -> None:
    """Take back a wrong outcome, reported `at` that time. A contest that it helped to settle stays settled."""
    playbook = playbooks.reread(tx, playbook)
    used = playbook.at_version(version)
    counts = ["successes"] if success else ["failures", "failures_in_a_row"]
    if playbook.challenger is not None and at >= playbook.at_version(playbook.challenger).created_at:
        counts.append(f"contest_{counts[0]}")
    playbooks.change_version(tx, playbook, version, "corrected", **{name: max(used[name] - 1, 0) for name in counts})


def chance_of_better(successes: int, failures: int, rival_successes: int, rival_failures: int) -> float:
    """The probability that the first success rate is over the second, from uniform priors. It is exact."""
    b, rival_a, rival_b = failures + 1, rival_successes + 1, rival_failures + 1
    return sum(
        exp(_log_beta(rival_a + i, rival_b + b) - _log_beta(1 + i, b) - _log_beta(rival_a, rival_b)) / (b + i)
        for i in range(successes + 1)
    )


def winner(current: PlaybookVersion, challenger: PlaybookVersion) -> PlaybookVersion | None:
    """The one with the better rate, once that is clear or the contest has run its length. A tie changes nothing."""
    chance = _challenger_chance(current, challenger)
    tasks = [version.contest_successes + version.contest_failures for version in (current, challenger)]
    if min(tasks) < MIN_TASKS_EACH or (max(chance, 1 - chance) < CLEAR_FROM and sum(tasks) < MAX_TASKS):
        return None
    return challenger if challenger.contest_successes * tasks[0] > current.contest_successes * tasks[1] else current


def _challenger_chance(current: PlaybookVersion, challenger: PlaybookVersion) -> float:
    return chance_of_better(
        challenger.contest_successes, challenger.contest_failures, current.contest_successes, current.contest_failures
    )


def _streak(version: PlaybookVersion) -> int:
    return min(version.failures_in_a_row, version.contest_failures)


def _log_beta(a: int, b: int) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)
