"""Operations on tasks, and the handle of a task in hand."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import TracebackType
from typing import Annotated, Self

from pydantic import Field
from sqlalchemy import Connection

from legajo.brief.page import Brief, rules_of
from legajo.core.access import department_name
from legajo.core.dates import When, parse_time
from legajo.core.records import kind_of
from legajo.core.text import as_list, shorten
from legajo.documents import catalogue
from legajo.errors import InvalidInput, NotFound
from legajo.gate.verdict import Verdict
from legajo.learning import contests
from legajo.memory import events
from legajo.memory.common import id_with_key, require_version
from legajo.memory.intake import admit, admit_key, admit_subject
from legajo.operations.briefs import Bases, BriefOperations, Budget
from legajo.operations.gate import GateOperations
from legajo.operations.journal import CLOCK_SLACK
from legajo.operations.operation import About, Count, Id, Name, Operations, operation
from legajo.storage.tables import tasks as table
from legajo.tasks import outcomes, store
from legajo.tasks.outcomes import log_task_event
from legajo.tasks.store import Status, TaskRecord


class Task:
    """One piece of work. As a context manager, it logs an exception and fails the task.

    Leaving without `finish` keeps the task open, for an outcome that comes later.
    """

    def __init__(self, operations: "TaskOperations", started: TaskRecord) -> None:
        self._operations = operations
        self._brief = started.brief
        self._started = started

    @property
    def id(self) -> int:
        """What `get_task` and `finish_task` take."""
        return self._started.id

    @property
    def ref(self) -> str:
        """Its lasting name, such as `task:12`."""
        return self._started.ref

    @property
    def holdout(self) -> bool:
        """Whether its brief was made without memory, to measure what memory adds."""
        return self._started.holdout

    @property
    def brief(self) -> Brief:
        """What the agent should know before it starts. `str(task.brief)` goes in its prompt."""
        if self._brief is None:
            raise NotFound(f"{self.ref} was recorded after it was done, so it has no brief. Use another key.")
        return self._brief

    @property
    def record(self) -> TaskRecord:
        """The task as it is stored now."""
        return self._operations.get_task(self.id)

    def submit(
        self,
        output: str,
        used: Sequence[str] | str | None = None,
        *,
        sources: Mapping[int, str] | None = None,
        model: str | None = None,
        input_tokens: int = 0,
        output_tokens: int = 0,
    ) -> Verdict:
        """Put `output` through the gate, and record the attempt.

        `used` has the refs that the output drew on. Without it, they are those whose advice it repeats. `sources` has
        the text that was retrieved under each marker's number. `model`, `input_tokens` and `output_tokens` give the
        attempt its cost.
        """
        return self._operations.submit_attempt(
            self.id, output, used, sources=sources, model=model, input_tokens=input_tokens, output_tokens=output_tokens
        )

    def finish(
        self,
        success: bool,
        resolution: str | None = None,
        *,
        used: Sequence[str] | str | None = None,
        playbook: str | None = None,
        reviewed: bool = True,
    ) -> TaskRecord:
        """Say whether the task was a `success` and, with `resolution`, what was right.

        `used` has the refs that the work drew on. `playbook` names the one followed, if not the brief's: `""` for none.
        `reviewed=False` says that only the agent that did the work has judged it.
        """
        return self._operations.finish_task(
            self.id, success, resolution, used=used, playbook=playbook, reviewed=reviewed
        )

    def log_error(self, description: str, *, event_type: str = "error", resolution: str | None = None) -> int:
        """Log something unexpected, such as a tool's error, and return the event's id.

        `description` says what happened, `event_type` is the event's type, and `resolution` says how it was put right.
        """
        return self._operations.log_task_error(self.id, description, event_type=event_type, resolution=resolution)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, Exception):
            self.log_error(shorten(f"{type(error).__name__}: {error}", 2000), event_type="exception")
            if self.record.status == "open":
                # A crash is no fault of the playbook's, nor of any memory's.
                self.finish(False, used=[], reviewed=False)


Used = Annotated[Sequence[str], Field(max_length=1000)] | str | None


class TaskOperations(Operations):
    def task(
        self,
        description: str,
        *,
        department: str = "",
        agent: str | None = None,
        budget: int = 2000,
        bases: Bases = None,
        memory: bool = True,
        key: str | None = None,
        about: str | None = None,
    ) -> Task:
        """Start the task in `description`, and return a handle with its brief, to `submit` to and `finish`.

        `agent` names who does it, by default the caller. The brief has at most `budget` tokens; `bases` narrows its
        documents, and `memory=false` leaves only them. `about` names the client whom it is for, if the description does
        not. A retry with the same `key` returns the same task.
        """
        started = self.start_task(
            description,
            department=department,
            agent=agent,
            budget=budget,
            bases=bases,
            memory=memory,
            key=key,
            about=about,
        )
        return Task(self, started)

    @operation("agent", lane="search", span="start_task")
    def start_task(
        self,
        description: str,
        *,
        department: str = "",
        agent: Name | None = None,
        budget: Budget = 2000,
        bases: Bases = None,
        memory: bool = True,
        key: Name | None = None,
        about: About = None,
    ) -> TaskRecord:
        """Start the task in `description`, and return its record with its brief.

        `agent` names who does it, by default the caller. The brief has at most `budget` tokens; `bases` narrows its
        documents, and `memory=false` leaves only them. `about` names the client whom it is for, if the description does
        not. A retry with the same `key` returns the same task.
        """
        department, description = self._caller.writable(department), admit(description, "description")
        share = self._services.settings.tasks.holdout if memory else 0
        holdout = random.random() < share
        brief = BriefOperations(self._services, self._caller).build_brief(
            description, department=department, budget=budget, bases=bases, memory=memory and not holdout, about=about
        )
        values = {
            "description": description,
            "department": department,
            "about": admit_subject(about),
            "agent": admit(agent, "agent's name") if agent else self._caller.name,
            "key": (key := key and admit_key(key)),
            "drawn": share > 0,
            "holdout": holdout,
            "bases": None if bases is None else as_list(bases),
        }
        with self._writing() as tx:
            task_id = id_with_key(tx.connection, table, department, key) or store.start(
                tx, brief, started_at=tx.now, **values
            )
            return store.get(tx.connection, self._caller.scope(), task_id)

    @operation("agent", lane="search", span="submit_attempt")
    def submit_attempt(
        self,
        task_id: Id,
        output: str,
        used: Used = None,
        *,
        sources: Mapping[int, str] | None = None,
        model: Name | None = None,
        input_tokens: Count = 0,
        output_tokens: Count = 0,
    ) -> Verdict:
        """Put `output` through the gate, and record the attempt. A rejection is logged as an event.

        `used` has the refs that the output drew on. Without it, they are those whose advice it repeats. `sources` has
        the text that was retrieved under each marker's number. `model`, `input_tokens` and `output_tokens` give the
        attempt its cost.
        """
        stored = admit(output, "output", required=False).strip()
        with self._reading() as connection:
            task = self._own_task(connection, task_id)
            outcomes.require_open(task)
            refs = None if used is None else outcomes.known(connection, task, as_list(used))
            # A base may have been restricted or removed since the task began.
            consulted = {
                base.id: base.name
                for base in catalogue.visible(connection, self._caller.scope(task.department))
                if task.bases is None or base.name in map(department_name, task.bases)
            }
        verdict = GateOperations(self._services, self._caller).check(
            output,
            bases=list(consulted.values()),
            department=task.department,
            task=task.description,
            sources=sources,
            about=task.about,
            playbook=next((ref for ref in refs or () if kind_of(ref) == "playbook"), task.playbook),
            rules=rules_of(task.shown),
        )
        usage = outcomes.priced(self._services.settings.prices, model, input_tokens, output_tokens)
        with self._writing() as tx:
            outcomes.add_attempt(tx, self._own_task(tx.connection, task_id), stored, refs, verdict, usage, consulted)
        return verdict

    @operation("agent", lane="chat", span="finish_task")
    def finish_task(
        self,
        task_id: Id,
        success: bool,
        resolution: str | None = None,
        *,
        output: str | None = None,
        used: Used = None,
        playbook: str | None = None,
        reviewed: bool = True,
        expected_version: Count | None = None,
    ) -> TaskRecord:
        """Say whether a task was a `success`, now or days later, and with `resolution` what was right.

        The same outcome again counts once, and another replaces it. `output` is the work, if it was not submitted.
        `playbook` names the one followed, if not the brief's: `""` for none. `reviewed=false` says that only the agent
        that did the work has judged it. An empty `resolution` withdraws the earlier one. With `expected_version`, it is
        refused if the outcome has changed since that version was read. `used` has the refs that the work drew on.
        """
        if resolution is not None:
            resolution = _optional(resolution, "resolution") or ""
        if output and (stored := _optional(output, "output")):
            before = self.get_task(task_id)
            if before.status == "open" and stored not in [attempt.output for attempt in before.attempts[-1:]]:
                self.submit_attempt(task_id, output)
        with self._writing() as tx:
            task = self._own_task(tx.connection, task_id)
            require_version(task.ref, task.version, expected_version, task.resolution)
            refs = None if used is None else outcomes.known(tx.connection, task, as_list(used))
            outcomes.finish(tx, task, outcomes.Outcome(success, resolution, reviewed, refs, playbook))
            finished = store.get(tx.connection, self._caller.scope(), task_id)
        if resolution:
            self._services.reword_later()
        if finished.playbook and not success:
            services = self._services
            contests.revise_if_due(services.database, services.settings, services.clock, finished.playbook)
        return finished

    @operation("agent")
    def log_task_error(
        self, task_id: Id, description: str, *, event_type: Name = "error", resolution: str | None = None
    ) -> int:
        """Log something unexpected in a task, and return the event's id.

        `description` says what happened, `event_type` is the event's type, and `resolution` says how it was put right.
        Otherwise it is resolved when a later attempt passes, or when the outcome comes with a resolution.
        """
        kind, description = admit(event_type, "type").strip(), admit(description, "description")
        resolution = _optional(resolution, "resolution")
        with self._writing() as tx:
            event_id = log_task_event(tx, self._own_task(tx.connection, task_id), kind, description)
            if resolution:
                events.resolve(tx, event_id, resolution)
            return event_id

    @operation("agent")
    def record_task(
        self,
        description: str,
        success: bool,
        *,
        department: str = "",
        output: str | None = None,
        resolution: str | None = None,
        agent: Name | None = None,
        started_at: When | None = None,
        finished_at: When | None = None,
        key: Name | None = None,
        attempts: Annotated[int, Field(ge=1, le=outcomes.MAX_ATTEMPTS)] = 1,
        model: Name | None = None,
        input_tokens: Count = 0,
        output_tokens: Count = 0,
        cost: Annotated[float, Field(ge=0)] | None = None,
        about: About = None,
    ) -> TaskRecord:
        """Record a task that was done elsewhere, so that it serves as a precedent. One `key` is stored once.

        `description` is what was asked, `output` the work, `success` how it ended and `resolution` what was right.
        `agent` did it, from `started_at` to `finished_at`, in so many `attempts`. Its `cost`, if not given, comes from
        the prices of `model`, `input_tokens` and `output_tokens`.
        """
        usage = outcomes.priced(self._services.settings.prices, model, input_tokens, output_tokens)
        description = admit(description, "description")
        output, resolution = _optional(output, "output"), _optional(resolution, "resolution")
        started, finished = (parse_time(given) if given else None for given in (started_at, finished_at))
        if (last := finished or started) and last > self._now() + CLOCK_SLACK:
            raise InvalidInput(f"{last:%Y-%m-%d} is in the future. A recorded task has been done: check the date.")
        with self._writing() as tx:
            task_id = outcomes.record(
                tx,
                description,
                success,
                department=self._caller.writable(department),
                about=admit_subject(about),
                output=output,
                resolution=resolution,
                agent=_optional(agent, "agent's name"),
                started_at=started,
                finished_at=finished,
                key=key and admit_key(key),
                attempts=attempts,
                usage=usage if cost is None else replace(usage, cost=cost),
            )
            return store.get(tx.connection, self._caller.scope(), task_id)

    @operation()
    def get_task(self, task_id: Id) -> TaskRecord:
        """Return one task, with its brief and its attempts."""
        if not self._caller.unrestricted:
            self._services.scan()  # a file that the brief quotes may have been moved out of reach
        with self._reading() as connection:
            return store.get(connection, self._caller.scope(), task_id)

    @operation()
    def list_tasks(
        self,
        *,
        department: str | None = None,
        status: Status | None = None,
        agent: str | None = None,
        reviewed: bool | None = None,
        limit: Count = 20,
        offset: Count = 0,
    ) -> list[TaskRecord]:
        """List the newest tasks, without their briefs and attempts.

        `status` and `agent` keep those that have that value. `reviewed=false` lists those that await a person.
        """
        conditions = [store.has_status(status)] if status else []
        if agent:
            conditions.append(table.c.agent == agent)
        if reviewed is not None:
            conditions += [table.c.reviewed == reviewed, table.c.success.is_not(None), ~table.c.interrupted]
        with self._reading() as connection:
            return store.newest(connection, self._caller.scope(department), *conditions, limit=limit, offset=offset)

    def _own_task(self, connection: Connection, task_id: int) -> store.StoredTask:
        task = store.load(connection, self._caller.scope(), task_id)
        self._caller.writable(task.department)
        return task


def _optional(text: str | None, what: str) -> str | None:
    return admit(text or "", what, required=False).strip() or None
