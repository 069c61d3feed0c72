"""What outcomes do to playbooks and memories: credit, challengers, and contests between versions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from math import exp, lgamma
from random import Random
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from legajo import lang
from legajo.config import Settings
from legajo.core.access import Scope
from legajo.core.dates import Clock, parse_time
from legajo.core.text import fold
from legajo.errors import ModelError, notify
from legajo.learning import AUTHOR
from legajo.memory import playbooks
from legajo.memory.common import holds
from legajo.memory.events import Event
from legajo.memory.playbooks import Playbook, PlaybookVersion
from legajo.storage.database import Database
from legajo.storage.tables import credit
from legajo.storage.tables import playbooks as table
from legajo.storage.transaction import Transaction, batches

if TYPE_CHECKING:
    from legajo.search.analysis import Analyser


# The contest between a playbook's current version and its challenger.
#
# Only the outcomes since the contest began count. A long good past says nothing once the world has changed, and the
# losing streak that started the contest was picked for being bad.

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


# Writing a challenger for a playbook that keeps failing.

MAX_SOURCES = 20
NOTHING_TO_LEARN = (
    "It keeps failing, and its department's failures hold nothing new to revise it from. "
    "Give them their resolutions, or save new steps."
)
PINNED_AND_FAILING = "It keeps failing, and is pinned. Unpin it so that it can be revised, or save new steps."


def is_due(playbook: Playbook) -> bool:
    return playbook.challenger is None and playbook.at_version(playbook.version).failures_in_a_row > FAILURES_TOLERATED


def revise_if_due(database: Database, settings: Settings, clock: Clock, playbook_ref: str) -> int | None:
    """Write a challenger and return its version, or flag the playbook if none can be written.

    It may call the language model, so no write transaction may be open.
    """
    from legajo.learning.edits import behind_streak
    from legajo.search.analysis import Analyser

    now = parse_time(clock())
    with database.read() as connection:
        if (playbook := _due(connection, playbook_ref, now)) is None:
            return None
        analyser = Analyser(settings.languages)
        failures = [] if playbook.pinned else behind_streak(connection, playbook, analyser, now)
    steps = _revised_steps(settings, playbook, failures, analyser) if failures else None
    with database.write() as connection:
        fresh = _due(connection, playbook_ref, now)
        if fresh is None or _state(fresh) != _state(playbook):  # someone else got there first
            return None
        tx = Transaction(connection, AUTHOR, now)
        if steps is None:
            if not fresh.checked:
                flag = PINNED_AND_FAILING if fresh.pinned else NOTHING_TO_LEARN
                playbooks.mark(tx, fresh, "flagged", flag=flag, flag_cause=playbooks.FAILING)
            return None
        return playbooks.challenge(tx, fresh, steps, [failure.ref for failure in failures[:MAX_SOURCES]])


def _revised_steps(
    settings: Settings, playbook: Playbook, failures: list[Event], analyser: "Analyser"
) -> list[str] | None:
    """Steps that no version has had yet: those that lost a contest, or were rolled back, are not tried again."""
    from legajo.learning import edits

    tried = [version.steps for version in playbook.versions]
    if settings.llm.model:
        try:
            if (steps := edits.apply(playbook.steps, edits.from_model(settings.llm, playbook, failures))) not in tried:
                return steps
        except ModelError as error:
            notify(f"The model could not revise {playbook.ref}, so the recorded resolutions were used. {error}")
    steps = edits.apply(playbook.steps, edits.from_resolutions(playbook.steps, failures, analyser))
    return None if steps in tried else steps


def _due(connection: Connection, ref: str, now: datetime) -> Playbook | None:
    found = playbooks.ranked(connection, Scope(), table.c.key == ref.removeprefix("playbook:"), holds(table, now))
    return next(filter(is_due, found), None)


def _state(playbook: Playbook) -> tuple[int, int, bool]:
    return playbook.version, len(playbook.versions), playbook.pinned


# Which memories helped and which misled, going by the outcomes of the tasks that drew on them.

OUTCOMES_KEPT = 10
_FADING = 0.6
_BENEFIT_OF_THE_DOUBT = 2
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\w+")
_STOP_WORDS = lang.words("stop")
_STEM_CHARS = 6
_SHORT_ADVICE_WORDS = 5
_SHARE_REPEATED = 0.6


def trust(outcomes: Iterable[bool]) -> float:
    """1 for a memory that never misled, down to under a half. Outcomes go oldest first, and the latest count most."""
    helped = misled = 0.0
    for success in outcomes:
        helped, misled = helped * _FADING + success, misled * _FADING + (not success)
    return (helped + _BENEFIT_OF_THE_DOUBT) / (helped + misled + _BENEFIT_OF_THE_DOUBT)


def trusts(connection: Connection, refs: Sequence[str]) -> dict[str, float]:
    found = dict.fromkeys(refs, 1.0)
    for batch in batches(refs):
        for row in connection.execute(select(credit.c.ref, credit.c.recent).where(credit.c.ref.in_(batch))):
            found[row.ref] = trust(success for _, success in row.recent)
    return found


def phrase(text: str) -> str:
    """The words alone, each between spaces, so that `in` finds one phrase inside another."""
    return f" {' '.join(_WORD.findall(fold(text)))} "


def repeated_by(output: str, advice: Mapping[str, str], task: str) -> list[str]:
    """The refs whose advice the output repeats: a short one word for word, a longer one in most of its words.

    Words that the task itself has prove nothing, since the output would have used them anyway.
    """
    said, asked = phrase(output), _stems(phrase(task))
    said_stems = _stems(said)

    def repeated(words: str) -> bool:
        if not words.strip():
            return False
        own = _stems(words) - asked
        if len(words.split()) <= _SHORT_ADVICE_WORDS or len(own) < 2:
            return words in said
        return len(own & said_stems) >= _SHARE_REPEATED * len(own)

    return [ref for ref, text in advice.items() if repeated(phrase(text))]


def give(connection: Connection, task_id: int, outcomes: Mapping[str, bool]) -> None:
    for ref, success in outcomes.items():
        row = connection.execute(select(credit).where(credit.c.ref == ref)).first()
        helped, misled, recent = (row.helped, row.misled, row.recent) if row else (0, 0, [])
        values = {"helped": helped + success, "misled": misled + (not success)}
        write = credit.update().where(credit.c.ref == ref) if row else credit.insert().values(ref=ref)
        connection.execute(write, values | {"recent": [*recent, [task_id, success]][-OUTCOMES_KEPT:]})


def withdraw(connection: Connection, task_id: int, outcomes: Mapping[str, bool]) -> None:
    """Undo `give`."""
    for row in connection.execute(select(credit).where(credit.c.ref.in_(list(outcomes)))).all():
        success = outcomes[row.ref]
        values = {"helped": row.helped - success, "misled": row.misled - (not success)}
        recent = [entry for entry in row.recent if entry[0] != task_id]
        connection.execute(credit.update().where(credit.c.ref == row.ref), values | {"recent": recent})


def _stems(words: str) -> set[str]:
    return {word[:_STEM_CHARS] if word.isalpha() else word for word in words.split() if word not in _STOP_WORDS}
