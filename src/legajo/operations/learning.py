"""Operations for whoever oversees the memory: consolidation, rules, conflicts and the report."""

from datetime import datetime
from typing import Annotated

from pydantic import Field
from sqlalchemy import select

from legajo.core.access import Scope, department_name, seen_from
from legajo.core.records import Record, ref_of
from legajo.documents import catalogue
from legajo.errors import InvalidInput, NotFound
from legajo.learning import AUTHOR, reviews, rules
from legajo.learning.reviews import Attention
from legajo.learning.rules import Conflict
from legajo.memory import history, instructions, lessons, subjects
from legajo.memory.common import holds, row_by_id
from legajo.memory.instructions import Instruction
from legajo.memory.lessons import Lesson
from legajo.memory.notes import is_seen
from legajo.operations.operation import About, Count, Id, Operations, operation
from legajo.storage import tables
from legajo.storage.tables import documents, notes
from legajo.storage.tables import instructions as instructions_table
from legajo.storage.tables import lessons as lessons_table
from legajo.storage.transaction import batches, within
from legajo.tasks.report import Report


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
        """Return what is waiting for a person, with at most `limit` of each kind."""
        self._services.learn(limit)
        with self._reading() as connection:
            return reviews.gather(connection, self._caller.scope(department), self._now(), limit)

    @operation()
    def list_instructions(
        self, *, department: str | None = None, task_id: Id | None = None, limit: Count = 100, offset: Count = 0
    ) -> list[Instruction]:
        """List the instructions that corrections have given, newest first. `task_id` keeps those of one task."""
        own = [] if task_id is None else [instructions_table.c.task_id == task_id]
        with self._reading() as connection:
            return instructions.newest(connection, self._caller.scope(department), *own, limit=limit, offset=offset)

    @operation()
    def list_conflicts(self, *, department: str | None = None, limit: Count = 100) -> list[Conflict]:
        """List the pairs in which a newer rule seemed to contradict an older one, settled or not, newest first."""
        self._services.learn(limit)
        with self._reading() as connection:
            return rules.listed(connection, self._caller.scope(department), self._now(), limit=limit)

    @operation("admin")
    def settle_conflict(self, conflict_id: Id, newer_wins: bool) -> None:
        """Settle a conflict: with `newer_wins` the newer rule replaces the older, and otherwise both hold.

        Either answer can be changed later.
        """
        with self._writing() as tx:
            row = row_by_id(tx.connection, self._caller.scope(), "conflict", tables.conflicts, conflict_id)
            self._caller.writable(row.department)
            rules.settle(tx, row, newer_wins)

    @operation("admin")
    def lift_lesson(self, lesson_id: Id, department: str | None = None) -> Lesson:
        """Make a lesson hold in a wider department: by default the one above its own. Returns the wider lesson.

        The original is superseded by it, and keeps its evidence, which the wider department may not see.
        """
        with self._writing() as tx:
            lesson = lessons.get(tx.connection, self._caller.scope(), lesson_id)
            own = self._caller.writable(lesson.department)
            wider = self._caller.writable(own.rpartition("/")[0] if department is None else department)
            if wider == own or not seen_from(own).sees(wider):
                raise InvalidInput(f'"{wider}" is not above "{own}", where {lesson.ref} is. Name a wider department.')
            lifted = lessons.add(
                tx, lesson.lesson, [], wider, lesson.confidence, check=lesson.check, about=lesson.about
            )
            lessons.pass_on_house_rule(tx, lesson.id, lifted)
            history.begin(tx, self._caller, ref_of("lesson", lifted), lesson.ref, lesson.valid_until, lesson.valid_from)
            return lessons.get(tx.connection, Scope(), lifted)

    @operation("admin")
    def accept_lesson(self, lesson_id: Id) -> Lesson:
        """Accept a lesson that Legajo proposed or that an agent wrote, so that briefs give it as the firm's rule."""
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
        """Say that the playbook or lesson `ref` has been looked at. A failing playbook waits until it fails again."""
        with self._writing() as tx:
            memory = history.locate(tx.connection, self._caller.scope(), ref)
            if memory.kind not in ("playbook", "lesson"):
                raise InvalidInput(f"{memory.ref} has no flag. Name a playbook or a lesson.")
            self._caller.writable(memory.row.department)
            reviews.clear(tx, memory)

    def _consolidate_if_due(self) -> str | None:
        """For a long-running process to call each minute, as the owner. The report, if this call ran it."""
        from legajo.learning import consolidation

        services = self._services
        due = consolidation.claim(services.database, services.settings.consolidation.schedule, self._now())
        return self._consolidate(AUTHOR, dry_run=False) if due else None

    def _consolidate(self, author: str, dry_run: bool) -> str:
        from legajo.learning import consolidation
        from legajo.learning.consolidation import Consolidation

        departments, database, now = self._caller.departments, self._services.database, self._now()
        self._services.learn()
        if not dry_run:
            self._services.reword_later()
        report = Consolidation(database, self._services.settings, self._caller.owned, author, now, dry_run).run()
        if departments is None and not dry_run:
            consolidation.record_run(database, now)
        return report


class RuleInForce(Record):
    """A lesson, or an instruction that has not become one."""

    ref: str
    department: str
    text: str
    about: list[str]
    """The clients that it is kept to. With none, it holds for all."""
    author: str
    at: datetime
    """When it was last said."""
    reviewed: bool
    confidence: float | None
    """None for an instruction."""
    tasks: list[str]
    """The refs of the tasks whose corrections gave it."""


class RetiredNote(Record):
    ref: str
    name: str
    department: str
    deleted: bool
    """If not, it has expired or been superseded."""
    updated_at: datetime
    updated_by: str


class OversightOperations(Operations):
    @operation()
    def list_rules(
        self,
        *,
        department: str | None = None,
        about: About = None,
        task_id: Id | None = None,
        limit: Count | None = None,
        offset: Count = 0,
    ) -> list[RuleInForce]:
        """List the lessons and instructions in force, newest first, each with the clients that it is kept to.

        `about` keeps one client's own rules, and `task_id` those that one task's correction gave.
        """
        scope = self._caller.scope(department)
        self._services.notebook.scan(scope)
        said = select(instructions_table.c.id).where(within(scope, instructions_table.c.department))
        with self._reading() as connection:
            known = subjects.known(connection, scope)
            if task_id is None:
                learned = connection.scalars(
                    select(lessons_table.c.id).where(within(scope, lessons_table.c.department))
                ).all()
            else:
                said, learned = said.filter_by(task_id=task_id), []
            found = rules.in_force(connection, scope, self._now(), known, connection.scalars(said).all(), learned)
            by_ref = rules.by_any_ref(found)
            pairs = rules.touching(connection, scope, by_ref)
        # Until consolidation retires it, a replaced rule is still stored as holding. No brief shows it.
        sides = [(by_ref.get(pair.older), by_ref.get(pair.newer)) for pair in pairs if pair.state == "replaces"]
        replaced = {
            old.ref for old, new in sides if old and new and old is not new and old.department == new.department
        }
        wanted = [
            rule for rule in found if rule.ref not in replaced and (not about or known.called(about) in rule.subjects)
        ]
        return [_shown(rule) for rule in sorted(wanted, key=lambda rule: rule.order, reverse=True)[offset:][:limit]]

    @operation()
    def get_instruction(self, instruction_id: Id) -> Instruction:
        """Return one instruction, in force or not, with the task whose correction gave it."""
        with self._reading() as connection:
            for found in instructions.newest(
                connection, self._caller.scope(), instructions_table.c.id == instruction_id
            ):
                return found
        raise NotFound(f"No instruction {instruction_id}. Its correction may have been changed.")

    @operation()
    def list_retired_notes(
        self, department: str | None = None, *, limit: Count | None = None, offset: Count = 0
    ) -> list[RetiredNote]:
        """List the notes that were deleted, have expired or were superseded, the last changed first."""
        scope, deleted = self._caller.scope(department), notes.c.content.is_(None)
        self._services.notebook.scan(scope)
        query = (
            select(notes.c.name, notes.c.department, notes.c.updated_at, notes.c.updated_by, deleted.label("deleted"))
            .where(is_seen(self._caller.scope()), within(scope, notes.c.department))
            .where(deleted | ~holds(notes, self._now()))
            .order_by(notes.c.updated_at.desc(), notes.c.name)
        )
        with self._reading() as connection:
            rows = connection.execute(query.limit(limit).offset(offset))
            return [RetiredNote(ref=ref_of("note", row.name), **row._mapping) for row in rows]

    @operation(local=True)
    def _uploaded_digests(self, base: str, paths: list[str]) -> dict[str, str | None]:
        """Return the digest of each of these paths that was uploaded, or None for one that could not be read."""
        with self._reading() as connection:
            (row,) = catalogue.visible(connection, self._caller.scope(), [base])
            uploads = select(documents).filter_by(base_id=row.id, origin_id=None)
            return {
                found.path: None if found.error else found.digest
                for batch in batches(paths)
                for found in connection.execute(uploads.where(documents.c.path.in_(batch)))
            }


def _shown(rule: rules.Rule) -> RuleInForce:
    return RuleInForce(
        ref=rule.ref,
        department=rule.department,
        text=rule.text,
        about=sorted(rule.subjects),
        author=rule.author,
        at=rule.at,
        reviewed=rule.reviewed,
        confidence=rule.confidence,
        tasks=[ref_of("task", task_id) for task_id in rule.task_ids],
    )


class ReportOperations(Operations):
    @operation()
    def report(self, department: str | None = None) -> Report:
        """Report how tasks went, by month and department; how memory has grown; what helped; and the holdout's verdict.

        It covers `department` and those under it or, with none, the caller's own.
        """
        from legajo.tasks.reporting import Coverage, build_report

        covered, name = Coverage.of(self._caller, department), department and department_name(department)
        services = self._services
        if services.tally.is_new:  # A process that stays up notices hand edits by its searches, or in the background.
            services.notebook.scan()
        with self._reading() as connection:
            return build_report(connection, services.tally, covered, name, services.settings.tasks, self._now())
