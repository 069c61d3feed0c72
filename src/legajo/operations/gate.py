"""Operations on the gate: checking an output, and house rules."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from legajo.brief.page import rules_of
from legajo.core.access import Scope, department_name, lineage
from legajo.core.text import fold, shorten
from legajo.documents import catalogue
from legajo.errors import Conflict, InvalidInput, LimitExceeded, NotFound
from legajo.gate import verdict
from legajo.gate.verdict import Finding, Verdict, decide
from legajo.learning import corrections
from legajo.memory import history, lessons, playbooks
from legajo.memory.common import row_by_id
from legajo.memory.intake import admit_data
from legajo.memory.lessons import WHAT_IS_PROPOSED, HouseRule, HouseRuleTrial, Lesson
from legajo.operations.briefs import BriefOperations
from legajo.operations.journal import HistoryOperations
from legajo.operations.operation import About, Count, Operations, operation
from legajo.storage.tables import lessons as table
from legajo.storage.tables import tasks

if TYPE_CHECKING:
    from legajo.gate.house_rules import Proposer
    from legajo.gate.statutes import LawLibrary
    from legajo.learning.rules import Rule
    from legajo.memory.subjects import Subjects


MAX_OUTPUT_CHARS = 2_000_000
_OUTPUT_AS_A_TASK = 2000


class GateOperations(Operations):
    @operation(lane="search", span="gate")
    def check(
        self,
        output: str,
        *,
        bases: Sequence[str] | str | None = None,
        department: str | None = None,
        task: str = "",
        sources: Mapping[int, str] | None = None,
        about: About = None,
        playbook: str | None = None,
        rules: Sequence[str] | None = None,
    ) -> Verdict:
        """Score `output` from 0 to 1, and say what is wrong with it. Nothing is stored.

        Legal references are looked up in `bases`: by default, all that `department` sees. `sources` has the text that
        was retrieved under each marker's number; without it, markers are not checked. `task` is what was asked for, and
        `about` the client whom it is for. House rules are those of `department`, that client and `playbook`. The judge,
        if it is on, holds the output to `rules`: by default, those that a brief for the task would give.
        """
        from legajo.gate.prose import Prose
        from legajo.gate.run import built_in, cited_passages, configured, judge, run, run_custom

        if len(output) > MAX_OUTPUT_CHARS:
            raise LimitExceeded(f"The gate takes up to {MAX_OUTPUT_CHARS:,} characters. Check the output in parts.")
        services, scope = self._services, self._caller.scope(department)
        if not output.strip():
            empty = Finding(check="gate", message="The output is empty. Submit the work itself.")
            return decide([empty], services.settings.gate.threshold)
        departments, clients = scope.departments or frozenset(), partial(self._clients, scope)
        with self._reading() as connection:
            priorities = verdict.priorities(connection, scope, self._now())
            home = self._home(department)
            has_house_rules = verdict.any_house_rule(connection, Scope(lineage(home)))
            may_be_mistyped = bool(department) and verdict.any_house_rule(connection, self._caller.scope(), but=scope)
            followed = playbook and playbooks.find(connection, scope, playbook, home if department else None).ref
            if bases is not None:
                rows = catalogue.visible(connection, scope, bases)
                scope = Scope(bases=frozenset(row.name for row in rows))
        prose = Prose(output)
        open_laws = cache(partial(self._law_library, scope, departments))
        checks = built_in(prose, task, sources, open_laws, lambda: services.models, about, clients)
        if has_house_rules:
            checks["house rules"] = partial(self._house_findings, output, task, home, about, followed)
        if may_be_mistyped and not self._is_in_use(home):
            message = f'Nothing belongs to the department "{home}", so no house rule of its own applied.'
            notice = Finding(check="house rules", severity="not checked", message=f"{message} Check its spelling.")
            checks["department"] = lambda: [notice]
        own = configured(services.settings.gate.checks, services.root) | services.checks
        for name, function in own.items():
            checks[name] = partial(run_custom, name, function, output, task)
        if services.settings.gate.judge:
            if rules is None:
                briefs = BriefOperations(services, self._caller)
                asked = task.strip() or shorten(output, _OUTPUT_AS_A_TASK)
                rules = rules_of(briefs.build_brief(asked, department=home, bases=[], about=about).items)
            passages = cited_passages(prose, task, sources, open_laws)
            checks["judge"] = partial(judge, services.settings.llm, output, task, passages, rules)
        return run(prose, checks, priorities, services.settings.gate.threshold)

    @operation("admin", writes=False, local=True)
    def add_check(self, function: Callable[..., object], name: str | None = None) -> None:
        """Have the gate run `function` on every output while this workspace is open.

        It takes the output and returns what is wrong, as [a check of your own](gate.md#your-own-checks) does.
        `name` is the check's name, by default the function's. It replaces an earlier check of that name.
        """
        from legajo.gate.run import BUILT_IN

        name = name or getattr(function, "__name__", "")
        if not name or name == "<lambda>" or fold(name) in BUILT_IN:
            raise InvalidInput(f"Give the check a name of its own with name=. Taken: {', '.join(BUILT_IN)}.")
        self._services.checks[name] = function

    def _clients(self, scope: Scope) -> "Subjects":
        from legajo.memory import subjects

        with self._reading() as connection:
            return subjects.known(connection, scope)

    def _home(self, department: str | None) -> str:
        """An output of no stated department is its caller's, if the caller has just one, and otherwise everyone's."""
        own = self._caller.departments or ()
        return department_name(department) if department is not None else own[0] if len(own) == 1 else ""

    def _is_in_use(self, department: str) -> bool:
        """Return whether the caller sees anything that belongs to the department, or to one under it."""
        with self._reading() as connection:
            # Every attempt at a task comes this way, and is answered by one step in an index.
            if connection.scalar(select(tasks.c.id).filter_by(department=department).limit(1)):
                return True
        used = HistoryOperations(self._services, self._caller).list_departments()
        return any(department in lineage(each) for each in used)

    def _house_findings(
        self, output: str, task: str, department: str, about: str | None, playbook: str | None
    ) -> list[Finding]:
        from legajo.gate import house_rules
        from legajo.gate.breaches import Draft

        with self._reading() as connection:
            book = house_rules.RuleBook(connection, Scope(lineage(department)), self._now())
            clients = book.subjects.of_task(about, task) or book.subjects.of_memory(None, output)
            return list(
                house_rules.check(book, house_rules.Work(Draft(output), Draft(task), department, clients, playbook))
            )

    def _law_library(self, scope: Scope, departments: frozenset[str]) -> "LawLibrary":
        from legajo.gate.statutes import LawLibrary

        services = self._services
        return LawLibrary(
            services.database,
            scope,
            services.settings,
            self._now(),
            services.scan,
            lambda: services.searcher,
            departments,
        )


class HouseRuleOperations(Operations):
    @operation(lane="search")
    def propose_house_rules(
        self, *, department: str | None = None, least_times: Count = 0, limit: Count = 20, only: list[str] | None = None
    ) -> list[HouseRuleTrial]:
        """Propose checks for the rules that have none, each with the past outputs that it would have rejected.

        The most repeated corrections come first. `least_times=2` keeps only those that were repeated, and `only`
        those of the rules with these refs.
        """
        self._services.learn(limit)
        with self._reading() as connection:
            return list(islice(self._proposer(connection, department).proposals(least_times, only), limit))

    @operation()
    def list_house_rules(self, *, department: str | None = None) -> list[HouseRuleTrial]:
        """List the house rules that the gate applies, each with the past outputs that it rejects."""
        with self._reading() as connection:
            proposer = self._proposer(connection, department)
            book = proposer.book
            standing = (rule for rule in book.checked if not book.is_replaced(rule))
            return [proposer.trial(rule, book.house_rules[rule.ref]) for rule in standing]

    @operation()
    def try_house_rule(self, ref: str, house_rule: HouseRule | None = None) -> HouseRuleTrial:
        """Show which past outputs a house rule would have rejected, and change nothing.

        `ref` is a lesson or an instruction. With no `house_rule`, the one that is proposed for it is tried.
        """
        with self._reading() as connection:
            proposer = self._proposer(connection)
            return proposer.trial(*self._drafted(connection, proposer, ref, house_rule))

    @operation("admin")
    def accept_house_rule(self, ref: str, house_rule: HouseRule | None = None) -> Lesson:
        """Have the gate enforce a rule, with the house rule that is proposed for it or with your own `house_rule`.

        `ref` is a lesson, or an instruction, which becomes one. It replaces any house rule that the lesson had.
        """
        self._services.learn()
        with self._reading() as connection:
            _, house_rule = self._drafted(connection, self._proposer(connection), ref, house_rule)
        return self._settle(ref, house_rule)

    @operation("admin")
    def remove_house_rule(self, ref: str) -> Lesson:
        """Take the house rule off the rule `ref`, or turn down the one proposed. None is proposed for it again."""
        return self._settle(ref, None)

    def _settle(self, ref: str, house_rule: HouseRule | None) -> Lesson:
        with self._writing() as tx:
            found = self._locate(tx.connection, ref)
            self._caller.writable(found.row.department)
            lesson_id = found.row.id if found.kind == "lesson" else corrections.as_lesson(tx, found.row.id)
            stored = house_rule and admit_data(house_rule.model_dump(exclude_defaults=True))
            row = row_by_id(tx.connection, Scope(), "lesson", table, lesson_id)
            action = "house rule accepted" if stored else "house rule removed"
            tx.update("lesson", table, row, action, house_rule=stored, house_rule_declined=not stored)
            return lessons.get(tx.connection, Scope(), lesson_id)

    def _drafted(
        self, connection: Connection, proposer: "Proposer", ref: str, given: HouseRule | None
    ) -> tuple["Rule", HouseRule]:
        from legajo.gate.breaches import validate

        found = self._locate(connection, ref)
        if (rule := proposer.book.rule(found.ref)) is None:
            raise Conflict(f"{found.ref} is not in force: it is inactive, expired or superseded. Name one that is.")
        if given is None:
            if (proposed := proposer.book.house_rules.get(rule.ref) or proposer.propose(rule)) is None:
                raise NotFound(f"No house rule is proposed for {found.ref}. {WHAT_IS_PROPOSED} Say what it requires.")
            return rule, proposed
        validate(given)
        if given.playbook:
            playbook = playbooks.find(connection, self._caller.scope(), given.playbook)
            given = given.model_copy(update={"playbook": playbook.ref})
        return rule, given

    def _locate(self, connection: Connection, ref: str) -> history.Located:
        found = history.locate(connection, self._caller.scope(), ref)
        if found.kind not in ("lesson", "instruction"):
            raise InvalidInput(f"{found.ref} cannot carry a house rule. Name a lesson or an instruction.")
        if not found.row.reviewed or (found.kind == "lesson" and found.row.proposed):
            raise InvalidInput(f"No person has confirmed {found.ref}. Accept the lesson, or review its task, first.")
        return found

    def _proposer(self, connection: Connection, department: str | None = None) -> "Proposer":
        from legajo.gate.house_rules import Proposer

        return Proposer(connection, self._caller.scope(department), self._now())
