"""Consolidation, and a person's say over what was learned."""

from typing import Annotated

from pydantic import Field

from legajo.access import Scope
from legajo.errors import InvalidInput
from legajo.learning import AUTHOR, attention, flags
from legajo.learning.attention import Attention
from legajo.memory import lessons, refs
from legajo.memory.lessons import Lesson
from legajo.operations.core import Id, Operations, operation


class LearningOperations(Operations):
    @operation("admin")
    def consolidate(self, *, dry_run: bool = False) -> str:
        """Prune, fold repeats, flag what is stale, propose lessons from recurring failures, and report on it all.

        It covers the caller's own departments. With `dry_run` nothing changes.
        """
        return self._consolidate(self._caller.name, dry_run)

    @operation()
    def needs_attention(
        self, department: str | None = None, *, limit: Annotated[int, Field(ge=0, le=1000)] = 20
    ) -> Attention:
        """What is waiting for a person, with at most `limit` of each kind."""
        with self._reading() as connection:
            return attention.gather(connection, self._caller.scope(department), self._now(), limit)

    @operation("admin")
    def accept_lesson(self, lesson_id: Id) -> Lesson:
        """Make a proposed lesson active, so that it reaches briefs."""
        from legajo.learning import proposals

        with self._writing() as tx:
            self._caller.writable(lessons.get(tx.connection, self._caller.scope(), lesson_id).department)
            proposals.accept(tx, lesson_id)
            return lessons.get(tx.connection, Scope(), lesson_id)

    @operation("admin")
    def reject_lesson(self, lesson_id: Id) -> Lesson:
        """Turn down a proposed lesson. It is kept, with no confidence, and not proposed again."""
        from legajo.learning import proposals

        with self._writing() as tx:
            self._caller.writable(lessons.get(tx.connection, self._caller.scope(), lesson_id).department)
            proposals.reject(tx, lesson_id)
            return lessons.get(tx.connection, Scope(), lesson_id)

    @operation("admin")
    def clear_flag(self, ref: str) -> None:
        """Take the flag off a playbook or a lesson that has been looked at."""
        with self._writing() as tx:
            memory = refs.locate(tx.connection, self._caller.scope(), ref)
            if memory.kind not in ("playbook", "lesson"):
                raise InvalidInput(f"{memory.ref} has no flag. Name a playbook or a lesson.")
            self._caller.writable(memory.row.department)
            flags.clear(tx, memory)

    def _consolidate_if_due(self) -> str | None:
        """For a long-running process to call each minute, as the owner. The report, if this call ran it."""
        from legajo.learning import schedule

        services = self._services
        due = schedule.claim(services.database, services.settings.consolidation.schedule, self._now())
        return self._consolidate(AUTHOR, dry_run=False) if due else None

    def _consolidate(self, author: str, dry_run: bool) -> str:
        from legajo.learning import schedule
        from legajo.learning.consolidation import Consolidation

        departments, database, now = self._caller.departments, self._services.database, self._now()
        owned = Scope(None if departments is None else frozenset(departments))
        report = Consolidation(database, self._services.settings, owned, author, now, dry_run).run()
        if departments is None and not dry_run:
            schedule.record_run(database, now)
        return report
