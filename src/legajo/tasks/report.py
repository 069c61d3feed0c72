"""The report's figures, and the sums over tasks and events that they are made of.

The sums are kept by blocks of ids, and a block is summed again only when the list of changes names one of its rows. So
a process that stays up pays for what is new, however long the past is.
"""

import threading
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Table, false, func, select, true

from legajo.core.records import Record
from legajo.memory.lessons import ACTIVE_FROM
from legajo.storage.tables import changes, decisions, events, lessons, notes, playbooks, tasks
from legajo.storage.transaction import AnyRow, get_fact

IDS_TO_A_BLOCK = 500
CONFIDENT_OVER = 0.7
NEVER = datetime.min.replace(tzinfo=UTC)
_TASKS = select(
    *(tasks.c[name] for name in ("department", "started_at", "success", "reviewed", "interrupted", "first_try")),
    *(tasks.c[name] for name in ("recorded", "drawn", "holdout", "attempt_count", "rejections", "seconds", "rules")),
    *(tasks.c[name] for name in ("cost", "cost_stated")),
    (tasks.c.input_tokens + tasks.c.output_tokens).label("tokens"),
    tasks.c.resolution.is_not(None).label("corrected"),
)


class Figures(Record):
    """A rate or an average is None when there is nothing to take it over."""

    month: str | None
    """As `2026-06`, in UTC, by when the task started. None is all months."""
    department: str | None
    """None is all departments, and `""` is what belongs to everyone."""
    tasks_started: int
    tasks_completed: int
    """Those with an outcome, good or bad, but for those that were interrupted."""
    tasks_approved: int
    """Those that someone other than their agent called good."""
    attempts: int
    """Those that went through the gate."""
    rejections: int
    rejection_rate: float | None
    first_try_success: float | None
    attempts_per_approved: float | None
    seconds_per_approved: float | None
    tokens_per_approved: float | None
    cost_per_approved: float | None
    tasks_unreviewed: int = 0
    """Those that only their own agent has judged. They count in no rate or average until someone confirms them."""
    tasks_interrupted: int = 0
    """Those that an outage or a crash ended. They count in no rate or average."""


class Growth(Record):
    """The memories that a month added."""

    month: str
    events: int
    notes: int
    playbooks: int
    lessons: int
    decisions: int


class Counts(Record):
    events: int
    notes: int
    active_playbooks: int
    active_lessons: int
    confident_lessons: int
    """Those with a confidence over 0.7."""
    decisions: int


class Lift(Record):
    """First-try success with memory, less that of the tasks that were held out of it."""

    verdict: Literal["lift", "harm", "too early"]
    summary: str
    with_memory: int
    held_out: int
    rate_with_memory: float | None
    rate_held_out: float | None
    lift: float | None
    low: float | None
    high: float | None
    confidence: float


class HelpfulLesson(Record):
    """A lesson, with the reviewed tasks that it bore on."""

    ref: str
    department: str
    lesson: str
    tasks: int
    helped: int
    """Those that were right first time, with no correction."""


class StoppedMistake(Record):
    """Something that people corrected, and have not had to since."""

    ref: str
    """Of the instruction, or of the lesson that it became."""
    department: str
    rule: str
    corrections: int
    """The tasks in which it was corrected."""
    last_corrected: datetime
    tasks_since: int
    """The latest tasks that it bore on, all of them right first time and with no correction."""


class Report(Record):
    generated_at: datetime
    department: str | None
    currency: str
    total: Figures
    months: list[Figures]
    """One for each month, oldest first, over all departments. A month with no task keeps its place."""
    rows: list[Figures]
    """One for each month and department."""
    growth: list[Growth]
    counts: Counts
    holdout: Lift | None
    """None when no task has been held out and none will be."""
    lessons: list[HelpfulLesson] = []
    """Those that helped most, first."""
    stopped: list[StoppedMistake] = []
    """The mistakes that stopped recurring, those with most tasks since first."""


def _memories(table: Table, *conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """What was superseded is not counted beside its successor: a corrected outcome is one thing that happened."""
    sure = (
        (table.c.confidence >= ACTIVE_FROM, table.c.confidence > CONFIDENT_OVER)
        if table is lessons
        else (true(), false())
    )
    at = table.c.at if table is events else table.c.created_at
    return select(at, table.c.department, table.c.valid_until, *sure).where(
        table.c.superseded_by.is_(None), *conditions
    )


_MEMORIES = {
    "event": (events, _memories(events)),
    "note": (notes, _memories(notes, notes.c.content.is_not(None))),
    "playbook": (playbooks, _memories(playbooks)),
    "lesson": (lessons, _memories(lessons, ~lessons.c.proposed)),
    "decision": (decisions, _memories(decisions)),
}

Sums = dict[str, float]


class Group(NamedTuple):
    month: str
    department: str


class Stock(NamedTuple):
    """A sort of memory that is counted."""

    table: str
    month: str
    department: str
    valid_until: datetime | None
    active: bool
    confident: bool


@dataclass
class Uses:
    """The reviewed tasks that a rule bore on."""

    tasks: int = 0
    good: list[datetime] = field(default_factory=list)
    """When those that were right first time started, in order."""
    last_bad: datetime = NEVER

    def good_after(self, moment: datetime) -> int:
        return len(self.good) - bisect_right(self.good, moment)


def merged(parts: Collection[Uses]) -> Uses:
    good = sorted(chain.from_iterable(part.good for part in parts))
    return Uses(sum(part.tasks for part in parts), good, max(part.last_bad for part in parts))


class TaskBlock(NamedTuple):
    sums: dict[Group, Sums]
    uses: dict[tuple[str, str], Uses]
    """By the tasks' department and the rule's ref."""


class Totals(NamedTuple):
    sums: list[dict[Group, Sums]]
    """One for each block."""
    uses: dict[tuple[str, str], Uses]
    stock: Counter[Stock]


class Tally:
    """One process's sums. They cover every department, so what reads them applies the scope."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._identity: Any = None
        self._last_change = 0
        self._tasks: dict[int, TaskBlock] = {}
        self._uses: dict[tuple[str, str], Uses] = {}
        self._stock: dict[tuple[str, int], Counter[Stock]] = {}

    @property
    def is_new(self) -> bool:
        return self._identity is None

    def read(self, connection: Connection) -> Totals:
        """Bring the sums up to date, and return them."""
        with self._lock:
            identity = get_fact(connection, "identity")
            newest = connection.scalar(select(func.max(changes.c.number))) or 0
            if identity != self._identity or newest < self._last_change:  # the records were restored
                self._tasks, self._uses, self._stock, self._last_change = {}, {}, {}, 0
            # With no condition on the kind, the database goes by the numbers, and reads only what is new.
            unseen = select(changes.c.kind, changes.c.item_id).where(changes.c.number > self._last_change)
            stale = {(kind, item_id // IDS_TO_A_BLOCK) for kind, item_id in connection.execute(unseen)}
            self._resum_tasks(connection, [block for kind, block in stale if kind == "task"])
            for kind, block in stale:
                if kind in _MEMORIES:
                    table, query = _MEMORIES[kind]
                    found = connection.execute(query.where(_in_block(table, block)))
                    self._stock[kind, block] = Counter(Stock(table.name, month_of(at), *rest) for at, *rest in found)
            self._identity, self._last_change = identity, newest
            stock: Counter[Stock] = Counter()
            for counts in self._stock.values():
                stock.update(counts)
            return Totals([block.sums for block in self._tasks.values()], dict(self._uses), stock)

    def _resum_tasks(self, connection: Connection, blocks: list[int]) -> None:
        fresh = {block: _sum_tasks(list(connection.execute(_TASKS.where(_in_block(tasks, block))))) for block in blocks}
        changed = [*fresh.values(), *(self._tasks[block] for block in blocks if block in self._tasks)]
        self._tasks |= fresh
        for key in {key for block in changed for key in block.uses}:
            if parts := [block.uses[key] for block in self._tasks.values() if key in block.uses]:
                self._uses[key] = merged(parts)
            else:
                del self._uses[key]


def _in_block(table: Table, block: int) -> ColumnElement[bool]:
    return table.c.id.between(block * IDS_TO_A_BLOCK, (block + 1) * IDS_TO_A_BLOCK - 1)


def month_of(moment: datetime) -> str:
    return f"{moment.year:04}-{moment.month:02}"


def _sum_tasks(rows: list[AnyRow]) -> TaskBlock:
    block = TaskBlock(defaultdict(lambda: defaultdict(float)), defaultdict(Uses))
    for task in sorted(rows, key=lambda task: task.started_at):
        sums = block.sums[Group(month_of(task.started_at), task.department)]
        sums["started"] += 1
        sums["attempts"] += 0 if task.recorded else task.attempt_count  # one done elsewhere never met the gate
        sums["rejections"] += task.rejections
        if task.success is None:
            continue
        standing = "interrupted" if task.interrupted else "reviewed" if task.reviewed else "unreviewed"
        sums[standing] += 1
        if standing == "reviewed":
            _add_outcome(sums, task)
            for ref in task.rules or ():
                _add_use(block.uses[task.department, ref], task)
    return block


def _add_outcome(sums: Sums, task: AnyRow) -> None:
    """What a failed task spent counts too: it is part of the price of each approved one."""
    sums["approved"] += task.success
    sums["first_try"] += task.first_try
    if task.drawn:
        arm = "held_out" if task.holdout else "with_memory"
        sums[arm] += 1
        sums[f"{arm}_first_try"] += task.first_try
    spent = {
        "tries": max(task.attempt_count, 1),
        "seconds": task.seconds,
        "tokens": task.tokens or None,
        "cost": task.cost if task.cost or task.cost_stated else None,
    }
    # A task that does not say what it spent is left out of that average. Taken as zero, it would look like progress.
    for name, amount in spent.items():
        if amount is not None:
            sums[name] += amount
            sums[f"{name}_approved"] += task.success


def _add_use(uses: Uses, task: AnyRow) -> None:
    uses.tasks += 1
    if task.first_try and not task.corrected:
        uses.good.append(task.started_at)
    else:
        uses.last_bad = task.started_at
