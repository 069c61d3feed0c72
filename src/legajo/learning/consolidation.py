"""The periodic tidying of memory, when it is due, and its report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from croniter import CroniterError, croniter
from sqlalchemy import Connection, select

from legajo.config import Settings
from legajo.core.access import Scope
from legajo.core.text import one_line, shorten
from legajo.errors import ConfigError, ModelError
from legajo.learning import contests, proposals, reviews, rules
from legajo.learning.proposals import Proposal
from legajo.memory import decisions, playbooks
from legajo.memory.common import holds
from legajo.memory.history import prunable
from legajo.search.analysis import Analyser
from legajo.storage import tables
from legajo.storage.database import Database
from legajo.storage.tables import history
from legajo.storage.transaction import Transaction, get_fact, set_fact

MAX_LINES = 20
MAX_LINE_CHARS = 200
MAX_MODEL_CALLS = 20


@dataclass(frozen=True)
class Consolidation:
    """One run over the departments in `owned`. Running it again changes nothing more."""

    database: Database
    settings: Settings
    owned: Scope
    author: str
    now: datetime
    dry_run: bool = False

    def run(self) -> str:
        title = f"Consolidation of {self.now:%Y-%m-%d %H:%M} UTC"
        if self.dry_run:
            title += "\nDry run: this is what would be done. Nothing has changed."
        with self.database.read() as connection:
            found = proposals.find(connection, self.owned, Analyser(self.settings.languages), self.now)
        return "\n\n".join([title, *self._tidy(), self._propose(found), *self._playbooks(), self._reviews()])

    def _tidy(self) -> list[str]:
        """A dry run does the same and rolls it back, so it cannot differ from the real one."""
        with self.database.write() as connection, connection.begin_nested() as savepoint:
            tx = Transaction(connection, self.author, self.now)
            pruned = prunable(connection, self.owned, self.now)
            tx.erase("event", tables.events, pruned)
            sections = [
                f"Events pruned: {len(pruned):,}",
                _folded("Repeated events folded", reviews.fold_events(tx, self.owned)),
                _folded("Repeated lessons folded", reviews.fold_lessons(tx, self.owned)),
            ]
            replaced = list(rules.supersede_replaced(tx, self.owned))
            inactive, stale = reviews.deactivate_lessons(tx, self.owned), reviews.flag_stale_lessons(tx, self.owned)
            unused = reviews.flag_stale_playbooks(tx, self.owned)
            if self.dry_run:
                savepoint.rollback()
        return [
            *sections,
            _section("Rules superseded", [f"{each.older} by {each.newer}: {each.older_text}" for each in replaced]),
            _section("Lessons deactivated", [f"lesson:{r.id} ({r.confidence:.2f}) {r.lesson}" for r in inactive]),
            _section("Stale lessons flagged", [f"lesson:{row.id} {row.lesson}" for row in stale]),
            _section("Stale playbooks flagged", [f"playbook:{row.key}" for row in unused]),
        ]

    def _propose(self, found: list[Proposal]) -> str:
        if self.dry_run:
            return _section("Lessons proposed", [f"({len(p.failures):,} failures) {p.lesson}" for p in found])
        note = ""
        try:
            for position, proposal in enumerate(found[:MAX_MODEL_CALLS] if self.settings.llm.model else []):
                found[position] = proposals.reworded(self.settings.llm, proposal)
        except ModelError as error:
            note = f"\nThe model could not word them, so the recorded resolutions were used. {error}"
        with self.database.write() as connection:
            stored = list(proposals.store(Transaction(connection, self.author, self.now), found))
        return (
            _section("Lessons proposed", [f"{r} ({len(p.failures):,} failures) {p.lesson}" for r, p in stored]) + note
        )

    def _playbooks(self) -> list[str]:
        """A revision may have become possible since the last failure, which has been given its resolution."""
        revised = []
        for playbook in filter(contests.is_due, self._standing_playbooks()):
            if self.dry_run:
                revised.append(f"{playbook.ref} if its failures hold something new")
            elif version := contests.revise_if_due(self.database, self.settings, lambda: self.now, playbook.ref):
                revised.append(f"{playbook.ref} version {version} is now in contest")
        failing = [
            f"{playbook.ref} ({playbook.successes} successes, {playbook.failures} failures) {playbook.flag or ''}"
            for playbook in reversed(self._standing_playbooks())
            if playbook.needs_review and playbook.flag_cause != playbooks.UNUSED
        ]
        return [_section("Playbooks revised", revised), _section("Playbooks to review", failing)]

    def _standing_playbooks(self) -> list[playbooks.Playbook]:
        with self.database.read() as connection:
            return playbooks.ranked(connection, self.owned, holds(tables.playbooks, self.now))

    def _reviews(self) -> str:
        with self.database.read() as connection:
            due = decisions.pending(connection, self.owned, self.now)
        return _section("Decisions due for review", [f"{d.ref} ({d.review_date}) {d.decision}" for d in due])


def _folded(title: str, taken_in: dict[str, int]) -> str:
    largest = sorted(taken_in.items(), key=lambda entry: -entry[1])
    return _section(title, [f"{count:,} into {ref}" for ref, count in largest], sum(taken_in.values()))


def _section(title: str, lines: Sequence[str], count: int | None = None) -> str:
    shown = [shorten(one_line(line), MAX_LINE_CHARS) for line in lines[:MAX_LINES]]
    if len(lines) > MAX_LINES:
        shown.append(f"and {len(lines) - MAX_LINES:,} more")
    return "\n- ".join([f"{title}: {len(lines) if count is None else count:,}", *shown])


# When consolidation is due, and which process runs it.

LAST_RUN = "consolidated_at"
CLAIM = "consolidation_claimed_at"
# After this long a claimant is taken to have died. If it was only slow, a second run does no harm.
LEASE = timedelta(minutes=30)


def claim(database: Database, schedule: str, now: datetime) -> bool:
    """True for the one process that should consolidate now. It must then call `record_run`."""
    with database.read() as connection:
        if not _is_due(connection, schedule, now):
            return False
    with database.write() as connection:
        if due := _is_due(connection, schedule, now):
            set_fact(connection, CLAIM, now.isoformat())
    return due


def record_run(database: Database, started: datetime) -> None:
    with database.write() as connection:
        set_fact(connection, LAST_RUN, started.isoformat())
        set_fact(connection, CLAIM, "")


def _is_due(connection: Connection, schedule: str, now: datetime) -> bool:
    claimed = _moment(connection, CLAIM)
    if claimed is not None and abs(now - claimed) < LEASE:
        return False
    first_write = select(history.c.at).order_by(history.c.id).limit(1)
    since = _moment(connection, LAST_RUN) or connection.scalar(first_write) or now
    try:
        return bool(croniter(schedule, since).get_next(datetime) <= now)
    except CroniterError as error:
        raise ConfigError(
            f'consolidation.schedule is "{schedule}", which is no cron schedule. Sundays at 06:00 UTC is "0 6 * * 0".'
        ) from error


def _moment(connection: Connection, fact: str) -> datetime | None:
    value = get_fact(connection, fact)
    return datetime.fromisoformat(value) if value else None
