"""How a task goes: its attempts with the gate's verdicts, its outcome, and credit for what the output drew on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from legajo import lang
from legajo.config import Price
from legajo.core.access import Scope, seen_from
from legajo.core.records import Ref, ids_of, kind_of, ref_of
from legajo.core.text import one_line, shorten
from legajo.documents import catalogue
from legajo.errors import Conflict, InvalidInput, LimitExceeded, NotFound, notify
from legajo.gate.verdict import Finding, Verdict, confirm
from legajo.lang import sentences
from legajo.learning import contests, corrections
from legajo.memory import events, history, instructions, playbooks
from legajo.memory.common import id_with_key
from legajo.memory.intake import admit_data
from legajo.storage import tables
from legajo.storage.tables import attempts, tasks
from legajo.storage.tables import attempts as attempts_table
from legajo.storage.tables import events as table
from legajo.storage.transaction import AnyRow, Transaction
from legajo.tasks import store
from legajo.tasks.store import FAILURE_EVENT, REJECTION_EVENT, SUCCESS_EVENT, Attempt, StoredTask

ATTEMPT_SIGNIFICANCE = 8
MAX_TASK_CHARS = 300

MAX_ATTEMPTS = 1000

# A success is routine, and is pruned in time. A failure stays, but under the 7 from which every brief would show it.
SIGNIFICANCE = {True: 3, False: 6}
MAX_EVENT_CHARS = 2000
BORE_ON_THE_TASK = 0.3
"""A success speaks for the rules that had this value in its brief."""


def links(task: StoredTask, playbook: str | None) -> list[str]:
    return [task.ref, *filter(None, [playbook])]


def log_task_event(tx: Transaction, task: StoredTask, event_type: str, what: str) -> int:
    """Log a failure, and return its id. The event names the task, so that tasks like it find the failure."""
    description = f"{what}\n({shorten(one_line(task.description), MAX_TASK_CHARS)})"
    related = links(task, None if event_type in events.INTERRUPTIONS else task.playbook)
    event_id = events.log(
        tx,
        event_type,
        task.department,
        description,
        ATTEMPT_SIGNIFICANCE,
        {},
        failure=True,
        links=related,
        about=task.about,
    )
    tx.connection.execute(
        tasks.update().where(tasks.c.id == task.id), {"failure_events": [*task.failure_events, event_id]}
    )
    return event_id


def mend_events(tx: Transaction, task: StoredTask, account: str) -> None:
    """Resolve the task's open failures, because a later attempt passed."""
    for event in _events(tx, task.failure_events):
        if event.resolution is None:
            events.resolve(tx, event.id, account, "attempt")


def correct_event(
    tx: Transaction,
    task: StoredTask,
    outcome_event: int | None,
    resolution: str | None,
    passed: tuple[datetime, str] | None,
) -> None:
    """Give a task's failures its correction or, with None, take that away. One that a person resolved is left.

    `passed` is when its last attempt passed, and the account of that, which stands where there is no correction.
    """
    for event in _events(tx, [*task.failure_events, *filter(None, [task.outcome_event, outcome_event])]):
        if not event.failure or (event.resolution is not None and event.settled_by is None):
            continue
        if resolution and (outcome_event is None or event.id != task.outcome_event):
            corrections.resolve(tx, event.id, resolution, "correction")
        elif passed and event.settled_by and event.id in task.failure_events and event.at <= passed[0]:
            corrections.resolve(tx, event.id, passed[1], "attempt")
        elif event.settled_by == "correction":
            corrections.resolve(tx, event.id, None)


def was_interrupted(tx: Transaction, task: StoredTask) -> bool:
    """Return whether the last thing that went wrong was an outage or a crash, and no attempt passed after it."""
    last = _events(tx, task.failure_events[-1:])
    return any(event.event_type in events.INTERRUPTIONS and event.settled_by != "attempt" for event in last)


def relink(tx: Transaction, task: StoredTask, playbook: str | None) -> None:
    """Point the task's events at the playbook that was really followed."""
    for event in _events(tx, [*task.failure_events, *filter(None, [task.outcome_event])]):
        tx.update("event", table, event, "relinked", links=links(task, playbook))


def _events(tx: Transaction, ids: list[int]) -> list[AnyRow]:
    return list(tx.connection.execute(select(table).where(table.c.id.in_(ids)))) if ids else []


@dataclass(frozen=True)
class Usage:
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """None when nobody said, which is not the same as free."""

    @property
    def columns(self) -> dict[str, Any]:
        """Its values in an attempt's row."""
        return asdict(self) | {"cost": self.cost or 0.0}


def priced(prices: Mapping[str, Price], model: str | None, input_tokens: int, output_tokens: int) -> Usage:
    """Return the usage with its cost. A price may be set under the model's name with its provider, or without."""
    price = prices.get(model or "") or prices.get((model or "").partition(":")[2])
    if price is None or not (input_tokens or output_tokens):
        return Usage(model, input_tokens, output_tokens)
    return Usage(model, input_tokens, output_tokens, (input_tokens * price.input + output_tokens * price.output) / 1e6)


def require_open(task: StoredTask) -> None:
    if task.success is not None:
        raise Conflict(f"{task.ref} is finished. Start another task, or correct its outcome by finishing it again.")
    if task.attempt_count >= MAX_ATTEMPTS:
        raise LimitExceeded(f"A task can have {MAX_ATTEMPTS:,} attempts. Finish it, and start another.")


def add_attempt(
    tx: Transaction,
    task: StoredTask,
    output: str,
    used: list[str] | None,
    verdict: Verdict,
    usage: Usage,
    consulted: Collection[int],
) -> None:
    """Store an attempt. `consulted` has the ids of the bases that the gate could read."""
    require_open(task)
    earlier = store.attempts_of(tx.connection, task.id) if task.attempt_count else []
    since = earlier[-1].at if earlier else task.started_at
    judged = admit_data(verdict.model_dump(mode="json", exclude={"findings": {"__all__": {"lesson_text"}}}))
    judged["findings"] = store.marked(judged["findings"], consulted)
    attempt = {"task_id": task.id, "number": task.attempt_count + 1, "output": output, "used": used, "at": tx.now}
    seconds = max((tx.now - since).total_seconds(), 0)
    tx.connection.execute(attempts.insert(), attempt | judged | usage.columns | {"seconds": seconds})
    totals = {
        "attempt_count": task.attempt_count + 1,
        "rejections": task.rejections + (not verdict.passed),
        "input_tokens": task.input_tokens + usage.input_tokens,
        "output_tokens": task.output_tokens + usage.output_tokens,
        "cost": task.cost + (usage.cost or 0.0),
        "cost_stated": task.cost_stated or usage.cost is not None,
    }
    tx.update("task", tasks, task, "attempted", **totals)
    if not verdict.passed:
        faults = (finding for finding in judged["findings"] if finding["severity"] != "not checked")
        messages = map(store.message_for_memory, faults)
        log_task_event(tx, task, REJECTION_EVENT, shorten(" ".join(messages), 1000) or "The gate rejected the output.")
        return
    rejected = [attempt for attempt in earlier if not attempt.passed]
    confirm_findings(tx, task, rejected, left=[Finding(**finding) for finding in judged["findings"]])
    mend_events(tx, task, mending(task, rejected, output))


def mending(task: StoredTask, tried: Sequence[Attempt], output: str) -> str:
    """Return the sentence that says that an attempt passed, with what its output added to the last rejected one."""
    rejected = [attempt for attempt in tried if not attempt.passed]
    change = _new_sentences(rejected[-1].output, output) if rejected else ""
    return lang.label(lang.language_of(task.description, []), "mended with" if change else "mended", change)


def confirm_findings(tx: Transaction, task: StoredTask, tried: Sequence[Attempt], left: Sequence[Finding] = ()) -> None:
    """Count the rejected attempts' findings as real faults, but for any that is `left` in an output that passed."""
    unmended = {(finding.check, finding.message) for finding in left}
    raised = (finding for attempt in tried if not attempt.passed for finding in attempt.findings)
    if findings := [finding for finding in raised if (finding.check, finding.message) not in unmended]:
        confirm(tx, seen_from(task.department), findings, task.ref)


def _new_sentences(rejected: str, passed: str) -> str:
    old = set(sentences(rejected))
    return shorten(one_line(" ".join(part for part in sentences(passed) if part not in old)), 400)


class Followed(NamedTuple):
    """The playbook that a task followed, if any."""

    ref: str | None = None
    version: int | None = None
    stated: bool = False
    """Whoever reported the outcome said so. Otherwise it is only the one that the brief showed."""


def known(connection: Connection, task: StoredTask, used: Sequence[str]) -> list[str] | None:
    """Return each ref in its one spelling. A mistyped one is not worth losing the work for: it only brings a notice.

    When none is left, nothing is known: that is not the same as an empty `used`, which says that none was used.
    """
    shown, scope = {item.ref for item in task.shown}, seen_from(task.department)
    given = [Ref.parse(ref) for ref in used]
    existing = catalogue.by_refs(connection, scope, [str(ref) for ref in given if ref.kind == "document"])
    found = []
    for ref in given:
        try:
            if str(ref) in shown or str(ref) in existing:
                found.append(str(ref))
            elif ref.kind == "task" and ref.id is not None:
                found.append(store.load(connection, scope, ref.id).ref)
            else:
                found.append(history.locate(connection, scope, str(ref)).ref)
        except (InvalidInput, NotFound):
            notify("A ref in `used` names no memory that the task can see, and was left out. Copy refs from the brief.")
    return list(dict.fromkeys(found)) if found or not used else None


def refs_to_credit(
    task: StoredTask, tried: Sequence[Attempt], used: list[str] | None, success: bool
) -> dict[str, bool]:
    """Return whether each ref helped. What backed a first attempt that was dropped misled, however the task ended."""
    if tried:
        last = _behind(task, tried[-1].output, used if used is not None else tried[-1].used)
    else:
        last = list(task.credited) if used is None else used
    redone = tried and tried[0].output != tried[-1].output
    dropped = _behind(task, tried[0].output, tried[0].used) if redone else []
    outcomes = dict.fromkeys(dropped, False) | dict.fromkeys(last, success)
    return {ref: helped for ref, helped in outcomes.items() if kind_of(ref) != "playbook"}


def playbook(connection: Connection, task: StoredTask, named: str | None, used: list[str] | None) -> Followed:
    """Return the one that is `named`, or else `used`, or else the brief's. An empty name or `used` says none."""
    if named is None and used == []:
        return Followed()
    if named is None and (in_used := [ref for ref in used or () if kind_of(ref) == "playbook"]):
        named = task.playbook if task.playbook in in_used else in_used[0]
    if named is None:
        return Followed(task.playbook, task.playbook_version, task.playbook_stated)
    if not named.strip():
        return Followed(stated=True)
    found = playbooks.find(connection, seen_from(task.department), named, task.department)
    if found.ref == task.playbook:
        return Followed(found.ref, task.playbook_version, stated=True)
    shown = next((item.version for item in task.shown if item.ref == found.ref), None)
    return Followed(found.ref, shown or found.version, stated=True)


def _behind(task: StoredTask, output: str, used: list[str] | None) -> list[str]:
    """A list of documents alone, such as an answer's sources, says nothing of the memories."""
    if used is not None and not (used and all(kind_of(ref) == "document" for ref in used)):
        return used
    advice = {item.ref: item.advice for item in task.shown}
    cited = [item.ref for item in task.shown if kind_of(item.ref) == "document" and item.ref in output]
    return [*(used or ()), *cited, *contests.repeated_by(output, advice, task.description)]


@dataclass(frozen=True)
class Outcome:
    """How a task ended, as someone reported it."""

    success: bool
    resolution: str | None = None
    """None keeps what the same outcome said before, and an empty text takes that away."""
    reviewed: bool = True
    used: list[str] | None = None
    playbook: str | None = None
    at: datetime | None = None


def finish(tx: Transaction, task: StoredTask, outcome: Outcome) -> None:
    """Record the outcome. Said again it changes nothing; said otherwise, it takes the place of the earlier one."""
    success, repeated = outcome.success, task.success == outcome.success
    if task.success is not None and task.reviewed and not task.interrupted and not outcome.reviewed:
        if repeated:
            return
        raise Conflict(f"{task.ref} has been reviewed, and its own agent cannot change that. Start another task.")
    if outcome.used is not None:
        last = (attempts.c.task_id == task.id, attempts.c.number == task.attempt_count)
        tx.connection.execute(attempts.update().where(*last).values(used=outcome.used))
    tried = store.attempts_of(tx.connection, task.id)
    used = tried[-1].used if outcome.used is None and tried and task.success is None else outcome.used
    resolution = task.resolution if repeated and outcome.resolution is None else outcome.resolution or None
    interrupted = not success and not resolution and was_interrupted(tx, task)
    if interrupted and used is None:  # An outage is no fault of the playbook's, nor of any memory's.
        used = []
    followed = Followed() if task.holdout else playbook(tx.connection, task, outcome.playbook, used)
    credited = {} if task.holdout else refs_to_credit(task, tried, used, success)
    _credit(tx, task, success, followed, credited, _rules(task, used))

    values: dict[str, Any] = {"resolution": resolution, "reviewed": outcome.reviewed, "interrupted": interrupted}
    if not repeated:
        values |= _end(tx, task, success, followed, tried, outcome.at or tx.now)
    passed = None
    if tried and tried[-1].passed:
        # What got past the gate is no advice if the work then turned out to be wrong.
        passed = tried[-1].at, mending(task, tried if success else [], tried[-1].output)
    correct_event(tx, task, values.get("outcome_event"), resolution, passed)
    if outcome.resolution is not None or not repeated:
        _instruct(tx, task, outcome, resolution, tried[-1].output if tried else None)
    _weigh_lessons(tx, task, outcome, used, tried, corrected=bool(resolution))
    if not success:
        confirm_findings(tx, task, tried)
    confirms = repeated and outcome.reviewed and not task.reviewed
    action = "finished" if task.success is None else "confirmed" if confirms else "corrected"
    if any(getattr(task, name) != value for name, value in values.items()):
        tx.update("task", tasks, task, action, version=task.version + 1, **values)


def _end(
    tx: Transaction, task: StoredTask, success: bool, followed: Followed, tried: list[Attempt], at: datetime
) -> dict[str, Any]:
    """Log the event of a new outcome, and return the task's columns that change with it."""
    event_id = events.log(
        tx,
        SUCCESS_EVENT if success else FAILURE_EVENT,
        task.department,
        shorten(task.description, MAX_EVENT_CHARS),
        SIGNIFICANCE[success],
        {},
        at=at,
        failure=not success,
        links=links(task, followed.ref),
        about=task.about,
    )
    if task.outcome_event is not None:
        for earlier in tx.connection.execute(select(tables.events).filter_by(id=task.outcome_event)).all():
            tx.update("event", tables.events, earlier, "superseded", superseded_by=ref_of("event", event_id))
    worked_until = tried[-1].at if tried else task.finished_at or at
    seconds = max((worked_until - task.started_at).total_seconds(), 0)
    if task.recorded and task.success is not None:
        seconds = task.seconds or 0
    return {
        "success": success,
        "first_try": success and task.attempt_count <= 1 and not task.rejections,
        "finished_at": at,
        "seconds": None if task.recorded and not seconds else seconds,
        "outcome_event": event_id,
    }


def _instruct(tx: Transaction, task: StoredTask, outcome: Outcome, resolution: str | None, output: str | None) -> None:
    if resolution or task.resolution:
        texts = instructions.given_by(resolution or "", output, solved=outcome.success and task.recorded)
        corrections.record(tx, task.id, task.department, texts, reviewed=outcome.reviewed, at=outcome.at or tx.now)


def _weigh_lessons(
    tx: Transaction,
    task: StoredTask,
    outcome: Outcome,
    used: list[str] | None,
    tried: list[Attempt],
    *,
    corrected: bool,
) -> None:
    """A failure counts only against the lessons that were said to be used, and only if nothing else explains it."""
    if task.success is not None and (task.success != outcome.success or corrected):
        corrections.withdraw_outcome(tx, task.id)
    if not outcome.reviewed or corrected or task.holdout:
        return
    if used is None:
        used = [item.ref for item in task.shown if outcome.success and item.value >= BORE_ON_THE_TASK]
    findings = tried[-1].findings if tried and outcome.success else []
    overridden = ids_of("lesson", (each.lesson for each in findings if each.lesson and each.severity == "error"))
    corrections.weigh_override(tx, task.id, overridden)
    corrections.weigh_outcome(tx, task.id, set(ids_of("lesson", used)).difference(overridden), outcome.success)


def _rules(task: StoredTask, used: list[str] | None) -> list[str]:
    """Return the refs of the lessons and instructions that bore on the task, by its brief or by its agent's word."""
    bearing = [*(item.ref for item in task.shown if item.value >= BORE_ON_THE_TASK), *(used or ()), *(task.rules or ())]
    return sorted({ref for ref in bearing if kind_of(ref) in ("lesson", "instruction")})


def _credit(
    tx: Transaction, task: StoredTask, success: bool, followed: Followed, credited: dict[str, bool], rules: list[str]
) -> None:
    if credited != task.credited:
        if task.credited:
            contests.withdraw(tx.connection, task.id, task.credited)
        contests.give(tx.connection, task.id, credited)
    if (task.success, task.playbook, task.playbook_version) != (success, followed.ref, followed.version):
        if task.success is not None and (earlier := _playbook(tx, task.playbook)):
            assert task.playbook_version is not None
            contests.retract(tx, earlier, task.success, task.playbook_version, task.finished_at or tx.now)
        if playbook := _playbook(tx, followed.ref):
            contests.record(tx, playbook, success, followed.version)
    if followed.ref != task.playbook:
        relink(tx, task, followed.ref)
    # Refs stay out of the task's history: what is forgotten must not be named there.
    drawn_on = {"playbook": followed.ref, "playbook_version": followed.version, "playbook_stated": followed.stated}
    tx.connection.execute(
        tasks.update().where(tasks.c.id == task.id), drawn_on | {"credited": credited, "rules": rules}
    )


def _playbook(tx: Transaction, ref: str | None) -> playbooks.Playbook | None:
    return None if ref is None else playbooks.with_key(tx.connection, str(Ref.parse(ref).name))


def record(
    tx: Transaction,
    description: str,
    success: bool,
    *,
    department: str = "",
    output: str | None = None,
    resolution: str | None = None,
    about: str | None = None,
    agent: str | None = None,
    started_at: datetime | None = None,
    finished_at: datetime | None = None,
    key: str | None = None,
    attempts: int = 1,
    usage: Usage | None = None,
) -> int:
    """Store the task and return its id, or the id of the one that has its `key`. Its texts were admitted already.

    Of its attempts only the last can be known, by its `output`. It never met the gate.
    """
    if (earlier := id_with_key(tx.connection, tasks, department, key)) is not None:
        return earlier
    finished_at = finished_at or started_at or tx.now
    started_at, usage = started_at or finished_at, usage or Usage()
    if started_at > finished_at:
        raise InvalidInput(f"The task finishes ({finished_at}) before it starts ({started_at}). Check the two dates.")
    task_id = store.start(
        tx,
        None,
        description=description,
        department=department,
        about=about,
        agent=agent or tx.author,
        key=key,
        started_at=started_at,
        attempt_count=attempts,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cost=usage.cost or 0.0,
        cost_stated=usage.cost is not None,
        recorded=True,
    )
    if output:
        attempt = {"task_id": task_id, "number": attempts, "output": output, "score": 1, "passed": True, "findings": []}
        times = {"at": finished_at, "seconds": (finished_at - started_at).total_seconds()}
        tx.connection.execute(attempts_table.insert(), attempt | times | usage.columns)
    finish(tx, store.load(tx.connection, Scope(), task_id), Outcome(success, resolution, at=finished_at))
    return task_id
