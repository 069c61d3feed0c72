"""The house rules in force: holding an output to them, proposing new ones, and trying one on past outputs."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property, lru_cache

from sqlalchemy import ColumnElement, Connection, Table, func, select

from legajo import lang
from legajo.core.access import Scope, lineage
from legajo.core.records import ids_of, ref_of
from legajo.core.text import one_line, shorten
from legajo.errors import InvalidInput
from legajo.gate.breaches import (
    Breach,
    Draft,
    as_figure,
    bears_out,
    breaches,
    kinds_of_figure,
    same_figure,
    validate,
)
from legajo.gate.drafting import Candidate, Corrected, candidates, kind_of_work
from legajo.gate.verdict import Finding
from legajo.learning import rules
from legajo.learning.rules import Rule
from legajo.learning.wording import wording
from legajo.memory import subjects
from legajo.memory.common import holds
from legajo.memory.lessons import HouseRule, HouseRuleTrial, Rejection
from legajo.storage.tables import attempts, instructions, lessons, tasks
from legajo.storage.transaction import within

_MAX_LESSON_CHARS = 300

MOST_RULES_READ = 2000
"""Of the lessons, and of the instructions, the newest that are read to find exceptions and to make proposals."""

PAST_OUTPUTS = 300
"""The newest that a house rule is tried on, beside those that its rule corrected."""
EXAMPLES = 2
"""The approved outputs that must bear out a guess before it is proposed."""
_MAX_OUTPUT_CHARS = 20_000
_MAX_TASK_CHARS = 2000
_REVIEWED = (
    select(
        *(tasks.c[name] for name in ("id", "department", "about", "playbook", "success", "resolution", "started_at")),
        func.substr(tasks.c.description, 1, _MAX_TASK_CHARS).label("description"),
        func.substr(attempts.c.output, 1, _MAX_OUTPUT_CHARS).label("output"),
    )
    .join(attempts, (attempts.c.task_id == tasks.c.id) & (attempts.c.number == tasks.c.attempt_count))
    .where(tasks.c.success.is_not(None), tasks.c.reviewed, ~tasks.c.interrupted)
)


@dataclass(frozen=True)
class Work:
    """An output, with what decides which house rules apply to it."""

    output: Draft
    task: Draft
    department: str
    subjects: frozenset[str]
    playbook: str | None


class RuleBook:
    """The rules that are in force in one scope."""

    def __init__(self, connection: Connection, scope: Scope, now: datetime) -> None:
        self._connection, self._scope, self._now = connection, scope, now
        self.subjects = subjects.known(connection, scope)
        carried = select(lessons.c.id, lessons.c.house_rule).where(lessons.c.house_rule.is_not(None))
        rows = connection.execute(carried.where(within(scope, lessons.c.department))).all()
        self.house_rules = {ref_of("lesson", row.id): HouseRule(**row.house_rule) for row in rows}
        self.checked = self._in_force([], [row.id for row in rows])
        """Those that carry a house rule."""

    @cached_property
    def every(self) -> list[Rule]:
        """The rules that a person gave or accepted."""
        return self._in_force(self._newest(instructions), self._newest(lessons))

    @cached_property
    def client_words(self) -> frozenset[str]:
        """The folded words of the names of clients and of their people."""
        return frozenset(self.subjects.short_names).union(*self.subjects.names)

    def rule(self, ref: str) -> Rule | None:
        """Return the rule that a lesson or an instruction makes, if it is in force."""
        return next(iter(self._in_force(ids_of("instruction", [ref]), ids_of("lesson", [ref]))), None)

    def is_replaced(self, rule: Rule) -> bool:
        """Return whether a newer rule surely replaces this one in its own department."""
        overtaken = self.overtaking(rule, rule.department)
        return overtaken is not None and overtaken[1]

    def older_than(self, rule: Rule, *, surely: bool = False) -> list[str]:
        """Return the words of the rules that this one seems to have replaced, or surely has."""
        pairs = [pair for pair in self._pairs if pair.newer in rule.refs and not pair.step]
        pairs = [pair for pair in pairs if not surely or pair.state != "unsure"]
        return [row.text for pair in pairs if (row := rules.rule_row(self._connection, pair.older))]

    def overtaking(self, rule: Rule, department: str) -> tuple[Rule, bool] | None:
        """Return a newer rule that contradicts this one in a department, and whether that is sure."""
        pairs = (pair for pair in self._pairs if pair.older in rule.refs and pair.newer in self._by_ref)
        newer = ((self._by_ref[pair.newer], pair.state != "unsure") for pair in pairs)
        seen = [each for each in newer if each[0].department in lineage(department) and each[0].ref != rule.ref]
        return max(seen, key=lambda each: each[1], default=None)

    def covers(self, rule: Rule, house_rule: HouseRule, work: Work) -> bool:
        """Return whether the work is of the rule's department, client and playbook."""
        clients = {self.subjects.called(house_rule.about)} if house_rule.about else rule.subjects
        in_department = rule.department in lineage(work.department)
        of_client = not clients or not work.subjects.isdisjoint(clients)
        return in_department and of_client and house_rule.playbook in (None, work.playbook)

    def broken(self, rule: Rule, house_rule: HouseRule, work: Work) -> list[Breach]:
        """Return where the work breaks a house rule, unless a client's, a narrower or a newer rule asks for that."""
        found = breaches(house_rule, work.output, work.task) if self.covers(rule, house_rule, work) else ()
        return [each for each in found if not self._is_excused(each, rule, house_rule, work)]

    def _is_excused(self, breach: Breach, rule: Rule, house_rule: HouseRule, work: Work) -> bool:
        if breach.span is None:
            return False
        for other in self.every:
            if other.ref == rule.ref or other.department not in lineage(work.department):
                continue
            if other.subjects and not other.subjects & work.subjects:
                continue
            is_exception = (other.subjects and not rule.subjects) or len(other.department) > len(rule.department)
            is_newer = other.order > rule.order and other.subjects == rule.subjects
            prevails = is_exception or (is_newer and _may_be_about_the_same(other, rule, house_rule, breach))
            if prevails and _asks_for(other, breach, house_rule, work.output) and not self._is_replaced_by(other, rule):
                return True
        return False

    def puts_in_doubt(self, newer: Rule, rule: Rule) -> bool:
        """Return whether an unsure conflict rests on more than a client's name."""
        shared = wording(newer.text).stems & wording(rule.text).stems - wording(" ".join(self.client_words)).stems
        return bool(shared) or lang.has("change", newer.text)

    def _is_replaced_by(self, older: Rule, newer: Rule) -> bool:
        overtaken = self.overtaking(older, older.department)
        return overtaken is not None and (overtaken[1] or overtaken[0].ref == newer.ref)

    @cached_property
    def _by_ref(self) -> dict[str, Rule]:
        return rules.by_any_ref([*self.every, *self.checked])

    @cached_property
    def _pairs(self) -> list[rules.Pair]:
        return rules.touching(self._connection, self._scope, self._by_ref)

    def _newest(self, table: Table) -> Collection[int]:
        standing = within(self._scope, table.c.department), holds(table, self._now), table.c.reviewed
        query = select(table.c.id).where(*standing).order_by(table.c.id.desc()).limit(MOST_RULES_READ)
        return self._connection.scalars(query).all()

    def _in_force(self, instruction_ids: Collection[int], lesson_ids: Collection[int]) -> list[Rule]:
        found = rules.in_force(self._connection, self._scope, self._now, self.subjects, instruction_ids, lesson_ids)
        return sorted((rule for rule in found if rule.reviewed), key=lambda rule: rule.order)


def check(book: RuleBook, work: Work) -> Iterator[Finding]:
    """Report each broken house rule. One that was surely replaced finds nothing, and one that may have been warns."""
    for rule in book.checked:
        found = book.broken(rule, book.house_rules[rule.ref], work)
        newer, sure = (book.overtaking(rule, work.department) if found else None) or (None, False)
        for breach in () if sure else found:
            # The lesson's words stay out of the message, which is copied into events and would outlive forgetting it.
            finding = Finding(
                message=f"{breach.advice} This is the house rule of {rule.ref}.",
                lesson=rule.ref,
                lesson_text=shorten(one_line(rule.text), _MAX_LESSON_CHARS),
            )
            if newer and not breach.figure and book.puts_in_doubt(newer, rule):
                message = f"{finding.message} If the newer {newer.ref} says otherwise, follow that one."
                finding = finding.model_copy(update={"severity": "warning", "message": message})
            if breach.span:
                start, end = work.output.place(breach.span)
                finding = finding.model_copy(
                    update={"text": work.output.original[start:end], "start": start, "end": end}
                )
            yield finding


def _may_be_about_the_same(newer: Rule, rule: Rule, house_rule: HouseRule, breach: Breach) -> bool:
    """A newer rule's figure is taken for a change of this one's, unless it plainly goes by another name."""
    own = " ".join([rule.text, *house_rule.figure])
    if breach.figure is None:
        return bool(wording(newer.text).stems & wording(own).stems)
    named = [kind for kind in kinds_of_figure(breach.figure) if lang.has(kind, newer.text)]
    return not named or any(lang.has(kind, own) for kind in named)


@lru_cache(2 * MOST_RULES_READ)
def _draft_of(text: str) -> Draft:
    return Draft(text)


def _asks_for(other: Rule, breach: Breach, house_rule: HouseRule, output: Draft) -> bool:
    """A rule that has the wrong figure beside the right one is only saying the same again: "7%, down from 12%"."""
    said = _draft_of(other.text)
    if breach.figure is None:
        return bool(breach.span and said.find(output.written(breach.span))) and not wording(other.text).denies
    limits = [as_figure(limit, bare=True) for limit in (house_rule.at_most, house_rule.at_least) if limit]
    restates = any(limit and same_figure(figure, limit) for figure in said.figures for limit in limits)
    return not restates and any(same_figure(figure, breach.figure) for figure in said.asserted)


@dataclass(frozen=True)
class PastOutput:
    work: Work
    approved: bool
    at: datetime


class Proposer:
    def __init__(self, connection: Connection, scope: Scope, now: datetime) -> None:
        self._connection, self._scope = connection, scope
        self.book = RuleBook(connection, scope, now)
        self._outputs: dict[int, PastOutput] = {}
        self._newest = cache(self._read_newest)

    def proposals(self, least_times: int = 0, only: list[str] | None = None) -> Iterator[HouseRuleTrial]:
        """Yield one for each rule that has none and could have one: the most repeated first, then the newest."""
        declined = self._connection.scalars(select(lessons.c.id).where(lessons.c.house_rule_declined))
        settled = {*self.book.house_rules, *(ref_of("lesson", each) for each in declined)}
        for rule in sorted(self.book.every, key=lambda rule: (len(rule.task_ids), rule.order), reverse=True):
            is_wanted = len(rule.task_ids) >= least_times and (only is None or rule.ref in only)
            if is_wanted and rule.ref not in settled and (found := self.propose(rule)):
                yield self.trial(rule, found)

    def propose(self, rule: Rule) -> HouseRule | None:
        """Return the first draft that rejects what was corrected, and nothing that is still right."""
        if self.book.is_replaced(rule):
            return None
        corrected = [each.work for each in self._corrected(rule).values()]
        said = Corrected(
            rule.text,
            [each.output for each in corrected],
            self.book.older_than(rule),
            self.book.client_words,
            is_a_clients=bool(rule.subjects),
            is_a_change=lang.has("change", rule.text) or bool(self.book.older_than(rule, surely=True)),
        )
        for candidate in candidates(said):
            for draft in filter(_is_valid, self._narrowed(candidate, rule, corrected)):
                catches = any(self.book.broken(rule, draft, work) for work in corrected)
                if (catches or candidate.stands_alone) and self._fits_approved_work(rule, draft, candidate):
                    return draft
        return None

    def trial(self, rule: Rule, house_rule: HouseRule) -> HouseRuleTrial:
        past = self._newest(rule.department) | self._corrected(rule)
        covered = {key: each for key, each in past.items() if self.book.covers(rule, house_rule, each.work)}
        rejected: dict[bool, list[Rejection]] = {True: [], False: []}
        for task_id, each in sorted(covered.items(), reverse=True):
            if found := self.book.broken(rule, house_rule, each.work):
                description = shorten(one_line(each.work.task.original), 200)
                rejection = Rejection(task=ref_of("task", task_id), description=description, finding=found[0].advice)
                rejected[each.approved].append(rejection)
        return HouseRuleTrial(
            ref=rule.ref,
            text=rule.text,
            department=rule.department,
            about=[house_rule.about] if house_rule.about else sorted(rule.subjects),
            times=len(rule.task_ids),
            house_rule=house_rule,
            summary=str(house_rule),
            outputs=len(covered),
            failed=rejected[False],
            approved=rejected[True],
        )

    def _narrowed(self, candidate: Candidate, rule: Rule, corrected: list[Work]) -> Iterator[HouseRule]:
        """Yield the candidate for its whole department, and for the kind of work that was corrected."""
        draft, narrow = candidate.rule, []
        # What must be said is required only of work that was asked for. What is wrong is wrong wherever it turns up.
        field = "asked_for" if draft.must_contain else "when"
        if topic := self._shared_topic(candidate, rule, corrected):
            yield draft.model_copy(update={field: topic})
        if topic or candidate.needs_its_topic:
            return
        is_open = not draft.when and not draft.asked_for
        if is_open and (kind := kind_of_work(Draft(rule.text), [work.task for work in corrected])):
            narrow.append(draft.model_copy(update={field: kind}))
        if len(followed := {work.playbook for work in corrected if work.playbook}) == 1:
            narrow.append(draft.model_copy(update={"playbook": followed.pop()}))
        if not candidate.one_kind_of_work:
            yield draft
        yield from narrow
        # "On leases, …" keeps to some work, even if no check can tell which.
        is_for_all = lang.has("universal", rule.text) or not lang.has("where", rule.text) or bool(rule.subjects)
        if candidate.one_kind_of_work and not narrow and (is_for_all or (candidate.stands_alone and corrected)):
            yield draft

    def _shared_topic(self, candidate: Candidate, rule: Rule, corrected: list[Work]) -> list[str]:
        """Return the word of the candidate's topic that the corrected work has, and that other work has least."""

        def times(word: str, works: Iterable[Work]) -> int:
            return sum(bool(work.task.find(word) or work.output.find(word)) for work in works)

        shared = [word for word in candidate.topic if any(work.task.find(word) for work in corrected)]
        if not shared and not candidate.rule.must_contain:
            shared = [word for word in candidate.topic if times(word, corrected)]
        past = [each.work for each in self._newest(rule.department).values()] if shared else []
        return [min(reversed(shared), key=lambda word: times(word, past))] if shared else []

    def _fits_approved_work(self, rule: Rule, draft: HouseRule, candidate: Candidate) -> bool:
        """What was approved before the rule may break it, but only as the corrected output did."""

        def is_another_figure(breach: Breach) -> bool:
            return bool(breach.figure and not (candidate.outdated and same_figure(breach.figure, candidate.outdated)))

        examples = 0
        for each in self._newest(rule.department).values():
            if each.approved and self.book.covers(rule, draft, each.work):
                found = self.book.broken(rule, draft, each.work)
                is_exact = draft.at_most == draft.at_least
                if found and (each.at >= rule.at or (is_exact and any(map(is_another_figure, found)))):
                    return False
                examples += candidate.needs_an_example and bears_out(draft, each.work.output)
        return examples >= EXAMPLES or not candidate.needs_an_example

    def _corrected(self, rule: Rule) -> dict[int, PastOutput]:
        unread = [each for each in rule.task_ids[-PAST_OUTPUTS:] if each not in self._outputs]
        if unread:
            self._read(tasks.c.id.in_(unread))
        return {each: self._outputs[each] for each in rule.task_ids if each in self._outputs}

    def _read_newest(self, department: str) -> dict[int, PastOutput]:
        under = (tasks.c.department == department) | tasks.c.department.startswith(f"{department}/", autoescape=True)
        return self._read(*([under] if department else []))

    def _read(self, *conditions: ColumnElement[bool]) -> dict[int, PastOutput]:
        query = _REVIEWED.where(within(self._scope, tasks.c.department), *conditions).order_by(tasks.c.id.desc())
        rows = self._connection.execute(query.limit(PAST_OUTPUTS)).all()
        for row in rows:
            if row.id not in self._outputs:
                clients = self.book.subjects.of_task(row.about, row.description)
                work = Work(Draft(row.output), Draft(row.description), row.department, clients, row.playbook)
                self._outputs[row.id] = PastOutput(work, row.success and not row.resolution, row.started_at)
        return {row.id: self._outputs[row.id] for row in rows}


def _is_valid(draft: HouseRule) -> bool:
    try:
        validate(draft)
    except InvalidInput:
        return False
    return True
