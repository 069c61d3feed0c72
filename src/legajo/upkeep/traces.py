"""What forgotten records have left behind: what was made from them, and their copies."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Table, select, true, tuple_

from legajo.brief.page import BriefItem, restored, stored, without
from legajo.core.access import Scope
from legajo.core.records import ids_of, kind_of, ref_of
from legajo.core.text import one_line, strings_in
from legajo.learning import contests, corrections, rules
from legajo.memory.events import FROM_A_TURN, USER_MESSAGE
from legajo.storage import tables
from legajo.storage.tables import (
    answered,
    attempts,
    credit,
    events,
    history,
    instructions,
    lesson_evidence,
    lessons,
    playbook_versions,
    tasks,
    unanswered,
)
from legajo.storage.transaction import AnyRow, Transaction, batches, within
from legajo.upkeep import Mention, texts
from legajo.upkeep.texts import FORGOTTEN, MIN_WORDS, Focus, Item, Key, Quotes, Words

_TASKS_TO_A_READ = 500

_NUMBERED_REF = re.compile(r"\b(?:event|decision|lesson|task|instruction):\d+")
_NAMED_REF = re.compile(r"\b(?:note|playbook|document):")
# Quotations are cut at a boundary past 150 characters, so this much of one is always there.
_OPENING_CHARS = 140

NO_SUCCESSOR = "forgotten"
"""Takes the place of a forgotten ref in `superseded_by`, so that what it superseded does not hold again."""
_ROWS_TO_A_PAGE = 500


def scrub_refs(tx: Transaction, refs: Collection[str], among: Sequence[int] | None = None) -> None:
    """Drop the refs from conflicts and credit, and from every task or only from those `among`."""
    gone = frozenset(refs)
    rules.drop(tx, gone, reinstate=False)
    for batch in batches(sorted(gone)):
        tx.connection.execute(credit.delete().where(credit.c.ref.in_(batch)))
    scrub_tasks(tx, gone, among)


def scrub_tasks(tx: Transaction, refs: Collection[str], among: Sequence[int] | None = None) -> None:
    """Drop the refs, and the text that came with them, from stored briefs and attempts."""
    gone = frozenset(refs)
    for task in _citing_tasks(tx.connection, gone, among):
        _scrub_task(tx, task, gone)
    for attempt in _citing_attempts(tx.connection, gone, among):
        this = attempts.update().where(attempts.c.task_id == attempt.task_id, attempts.c.number == attempt.number)
        tx.connection.execute(this.values(used=[ref for ref in attempt.used if ref not in gone]))


def tasks_citing(connection: Connection, refs: Collection[str]) -> list[int]:
    """Return the tasks that `scrub_tasks` would change."""
    gone = frozenset(refs)
    found = {task.id for task in _citing_tasks(connection, gone, None)}
    return sorted(found | {attempt.task_id for attempt in _citing_attempts(connection, gone, None)})


def tasks_told_by(connection: Connection, event_ids: Sequence[int]) -> list[int]:
    """The tasks whose outcomes these events are. Each has its event's words, so the two are forgotten together."""
    return [
        task_id
        for batch in batches(event_ids)
        for task_id in connection.scalars(select(tasks.c.id).where(tasks.c.outcome_event.in_(batch)))
    ]


def erase_tasks(tx: Transaction, ids: Sequence[int], among: Sequence[int] | None = None) -> list[str]:
    """Delete tasks with their attempts, history, events and the credit that they gave. Returns the refs erased."""
    task_ids, event_ids, taught = [], set(), []
    for batch in batches(ids):
        columns = select(tasks.c.id, tasks.c.credited, tasks.c.failure_events)
        for task in tx.connection.execute(columns.where(tasks.c.id.in_(batch))).all():
            contests.withdraw(tx.connection, task.id, task.credited)
            corrections.withdraw_outcome(tx, task.id)
            task_ids.append(task.id)
            event_ids.update(task.failure_events)
        said = select(instructions.c.id).where(instructions.c.task_id.in_(batch))
        taught += corrections.withdraw(tx, tx.connection.scalars(said).all(), reinstate=False)
        # History also knows the events of outcomes that were later corrected.
        outcomes = select(history.c.after["outcome_event"].as_integer())
        event_ids.update(tx.connection.scalars(outcomes.where(history.c.kind == "task", history.c.item_id.in_(batch))))
    existing = [
        event_id
        for batch in batches(sorted(filter(None, event_ids)))
        for event_id in tx.connection.scalars(select(events.c.id).where(events.c.id.in_(batch)))
    ]
    tx.erase("task", tasks, task_ids)
    tx.erase("event", events, existing)
    erased = [
        *(ref_of("task", task_id) for task_id in task_ids),
        *(ref_of("event", event_id) for event_id in existing),
        *taught,
    ]
    scrub_refs(tx, erased, among)
    return erased


def _citing_tasks(connection: Connection, gone: frozenset[str], among: Sequence[int] | None) -> Iterator[AnyRow]:
    columns = select(tasks.c.id, tasks.c.brief, tasks.c.playbook, tasks.c.credited, tasks.c.rules)
    for ids in batches(connection.scalars(select(tasks.c.id)).all() if among is None else among, _TASKS_TO_A_READ):
        for task in connection.execute(columns.where(tasks.c.id.in_(ids))).all():
            if _brief_cites(task, gone) or not gone.isdisjoint([task.playbook, *task.credited, *(task.rules or ())]):
                yield task


def _citing_attempts(connection: Connection, gone: frozenset[str], among: Sequence[int] | None) -> list[AnyRow]:
    named = select(attempts.c.task_id, attempts.c.number, attempts.c.used).where(attempts.c.used.is_not(None))
    found = connection.execute(named if among is None else named.where(attempts.c.task_id.in_(among)))
    return [attempt for attempt in found if not gone.isdisjoint(attempt.used)]


def _brief_cites(task: AnyRow, gone: frozenset[str]) -> bool:
    entries = (*task.brief["items"], *task.brief.get("left_out", ())) if task.brief else ()
    return any(each["ref"] in gone or each.get("by") in gone for each in entries)


def _scrub_task(tx: Transaction, task: AnyRow, gone: frozenset[str]) -> None:
    values: dict[str, Any] = {}
    if _brief_cites(task, gone):
        values["brief"] = stored(without(restored(task.brief), lambda item: item.ref in gone))
    if task.playbook in gone:
        values |= {"playbook": None, "playbook_version": None}
    if not gone.isdisjoint(task.credited):
        values["credited"] = {ref: helped for ref, helped in task.credited.items() if ref not in gone}
    if not gone.isdisjoint(task.rules or ()):
        values["rules"] = [ref for ref in task.rules if ref not in gone]
    if values:
        tx.connection.execute(tasks.update().where(tasks.c.id == task.id).values(values))
    if "credited" in values:  # the index links a task to what helped it
        tx.touch("task", [task.id])


class Refs:
    def __init__(self, refs: Collection[str]) -> None:
        self.all = frozenset(refs)
        self._lengths = {len(ref) for ref in refs if _NAMED_REF.match(ref)}

    def cited_by(self, text: str) -> bool:
        if not self.all.isdisjoint(_NUMBERED_REF.findall(text)):
            return True
        # A name can hold spaces, so where it ends is not known beforehand.
        ends = ((match.start(), match.start() + n) for match in _NAMED_REF.finditer(text) for n in self._lengths)
        return any(text[start:end] in self.all and not re.match(r"[\w/-]", text[end : end + 1]) for start, end in ends)


def with_derived(
    connection: Connection, named: Collection[Item], known: Mapping[str, Item], focus: Focus
) -> list[Item]:
    """Return the named records and all that was made from them. `known` has every record in focus, by ref."""
    gone = dict.fromkeys(item.ref for item in named)
    of_tasks, folded = partial(_events_of_tasks, focus=focus), partial(_folded_repeats, focus=focus)
    steps = _tasks_of_events, of_tasks, _drawn_from_turns, _lifted, _instructions, folded, _proposals, folded, _lifted
    for find in steps:
        gone |= dict.fromkeys(list(find(connection, [known[ref] for ref in gone])))
    return [known[ref] for ref in gone]


def rules_from(connection: Connection, scope: Scope, refs: Sequence[str]) -> list[Mention]:
    """Return the further instructions and lessons in scope that would go with these records."""
    known = {item.ref: item for item in texts.items_in_scope(connection, Scope())}
    named = [known[ref] for ref in refs if ref in known]
    further = [item.ref for item in with_derived(connection, named, known, texts.EVERYTHING)[len(named) :]]
    found = []
    for kind, text in {"instruction": instructions.c.text, "lesson": lessons.c.lesson}.items():
        for batch in batches(ids_of(kind, further)):
            columns = text.table.c
            rows = connection.execute(
                select(columns.id, text).where(columns.id.in_(batch), within(scope, columns.department))
            )
            found += [Mention(ref=ref_of(kind, row_id), excerpt=words, derived=True) for row_id, words in rows]
    return found


def steps_from(connection: Connection, gone: Collection[Item]) -> dict[int, set[str]]:
    """By playbook, the steps that a revision wrote from one of these events and from no other."""
    refs = {item.ref for item in gone}
    resolutions = _openings(connection, gone, "event", {"resolution"})
    seen: dict[int, set[str]] = defaultdict(set)
    steps: dict[int, set[str]] = defaultdict(set)
    for version in connection.execute(select(playbook_versions).order_by(playbook_versions.c.version)).all():
        added = set(version.steps) - seen[version.playbook_id] if version.sources else set()
        seen[version.playbook_id].update(version.steps)
        own = {step for step in added if _opening(step) in resolutions}
        if own or not refs.isdisjoint(version.sources):
            others = ids_of("event", set(version.sources) - refs)
            standing = connection.scalars(select(events.c.resolution).where(events.c.id.in_(others)))
            taught = {_opening(resolution) for resolution in standing if resolution}
            # A step that is nobody's resolution was worded by a model, from any of the sources.
            steps[version.playbook_id] |= {step for step in own or added if _opening(step) not in taught}
    return steps


def _tasks_of_events(connection: Connection, gone: Collection[Item]) -> Iterator[str]:
    for task_id in tasks_told_by(connection, [item.id for item in gone if item.kind == "event"]):
        yield ref_of("task", task_id)


def _events_of_tasks(connection: Connection, gone: Collection[Item], focus: Focus) -> Iterator[str]:
    if tasks := {item.ref for item in gone if item.kind == "task"}:
        for event in connection.execute(select(events.c.id, events.c.links).where(focus.has("event", events.c.id))):
            if not tasks.isdisjoint(event.links):
                yield ref_of("event", event.id)


def _drawn_from_turns(connection: Connection, gone: Collection[Item]) -> Iterator[str]:
    refs = {item.ref for item in gone if item.kind == "event"}
    for batch in batches(ids_of("event", refs)):
        users = (
            select(events.c.about).where(events.c.id.in_(batch), events.c.event_type == USER_MESSAGE).correlate(None)
        )
        drawn = select(events.c.id, events.c.links).where(
            events.c.about.in_(users), events.c.event_type.in_(FROM_A_TURN)
        )
        yield from (ref_of("event", row.id) for row in connection.execute(drawn) if not refs.isdisjoint(row.links))


def _instructions(connection: Connection, gone: Collection[Item]) -> Iterator[str]:
    """Those of the tasks and of the lessons that go, and the lessons that were made of nothing else."""
    ids = {kind: {item.id for item in gone if item.kind == kind} for kind in ("task", "lesson", "instruction")}
    left: dict[int, bool] = defaultdict(bool)
    for row in connection.execute(select(instructions.c.id, instructions.c.task_id, instructions.c.lesson_id)).all():
        goes = row.id in ids["instruction"] or row.task_id in ids["task"] or row.lesson_id in ids["lesson"]
        left[row.lesson_id] |= not goes
        if goes:
            yield ref_of("instruction", row.id)
    made = connection.scalars(select(lessons.c.id).where(lessons.c.from_correction))
    yield from (ref_of("lesson", lesson_id) for lesson_id in made if not left.get(lesson_id, True))


def _lifted(connection: Connection, gone: Collection[Item]) -> Iterator[str]:
    """A lesson and its copy for a wider department are one lesson, unless the copy has evidence of its own."""
    ids = {item.id for item in gone if item.kind == "lesson"}
    same_words = select(lessons.c.key).where(lessons.c.id.in_(ids))
    alike = connection.execute(select(lessons).where(lessons.c.key.in_(same_words))).all() if ids else []
    by_ref = {(ref_of("lesson", row.id), row.key): row.id for row in alike}
    heirs = {row.id: by_ref[row.superseded_by, row.key] for row in alike if (row.superseded_by, row.key) in by_ref}
    supporting = select(lesson_evidence.c.lesson_id).where(lesson_evidence.c.lesson_id.in_(heirs.values()))
    supported = set(connection.scalars(supporting.filter_by(supports=True)))
    for _ in heirs:  # a lesson can be lifted more than once
        ids |= {original for original, heir in heirs.items() if heir in ids}
        ids |= {heir for original, heir in heirs.items() if original in ids and heir not in supported}
    yield from (ref_of("lesson", lesson_id) for lesson_id in sorted(ids))


def _folded_repeats(connection: Connection, gone: Collection[Item], focus: Focus) -> Iterator[str]:
    repeats = defaultdict(list)
    for kind in ("event", "lesson"):
        table = texts.TABLES[kind]
        heirs = select(table.c.id, table.c.superseded_by, history.c.after).join(
            history, history.c.item_id == table.c.id
        )
        folded = history.c.kind == kind, history.c.action == "folded", focus.has(kind, history.c.item_id)
        for row in connection.execute(heirs.where(*folded)):
            if row.superseded_by == row.after["superseded_by"]:
                repeats[row.superseded_by].append(ref_of(kind, row.id))
    pending = [item.ref for item in gone]
    while pending:
        found = repeats.pop(pending.pop(), [])
        pending += found
        yield from found


def _proposals(connection: Connection, gone: Collection[Item]) -> Iterator[str]:
    """One that a person accepted stays, unless it quotes what is forgotten or rests on nothing else."""
    refs = {item.ref for item in gone}
    failures = _openings(connection, gone, "event", {"description"})
    quoted = failures | _openings(connection, gone, "event", {"resolution"})
    quoted |= _openings(connection, gone, "decision", {"decision"})
    accepted = select(history.c.item_id).where(history.c.kind == "lesson", history.c.before["proposed"].as_boolean())
    for lesson in connection.execute(select(lessons).where(lessons.c.proposed | lessons.c.id.in_(accepted))).all():
        evidence = connection.scalars(select(lesson_evidence.c.text).filter_by(lesson_id=lesson.id))
        from_gone = [text.partition(" ")[0] in refs for text in evidence]
        if any(from_gone):
            goes = lesson.proposed or all(from_gone) or any(opening in lesson.lesson for opening in quoted)
        else:  # its evidence lists only the latest of its failures
            goes = any(len(opening.split()) >= MIN_WORDS and _ends_with(lesson.lesson, opening) for opening in failures)
        if goes:
            yield ref_of("lesson", lesson.id)


def _ends_with(lesson: str, opening: str) -> bool:
    return opening in lesson if len(opening) == _OPENING_CHARS else lesson.removesuffix(")").endswith(opening)


def _openings(connection: Connection, gone: Collection[Item], kind: str, fields: set[str]) -> set[str]:
    ids = [item.id for item in gone if item.kind == kind]
    values = chain(texts.present_values(connection, kind, ids), texts.past_values(connection, kind, ids))
    return {_opening(value) for _, field, value in values if field.rpartition(".")[2] in fields and value.strip()}


def _opening(text: str) -> str:
    return one_line(text)[:_OPENING_CHARS]


class Traces:
    """Pointers are removed from every record in `focus`, and copies of text from those that are also `in_reach`.

    A dry run only notes in `changed` the records that would change.
    """

    def __init__(
        self,
        connection: Connection,
        refs: Refs,
        quotes: Quotes,
        in_reach: Mapping[Key, Item],
        focus: Focus,
        *,
        dry_run: bool,
    ) -> None:
        self._connection, self._refs, self.quotes, self._in_reach = connection, refs, quotes, in_reach
        self._focus, self._dry_run = focus, dry_run
        self._dropped: dict[Key, set[str]] = defaultdict(set)
        self.changed: set[Key] = set()

    def drop_steps(self, steps: Mapping[int, Collection[str]]) -> None:
        table = tables.playbook_versions
        for version in self._rows(table, table.c.steps, table.c.sources):
            key = "playbook", version.playbook_id
            self._dropped[key].update(steps.get(version.playbook_id, ()))
            left = [step for step in version.steps if step not in self._dropped[key]]
            self._change(key, table, version, steps=left or [FORGOTTEN], sources=self._unlinked(version.sources))

    def spare_own_text(self, of_kinds: Collection[str]) -> tuple[set[Key], set[Words]]:
        """Return the records that say the same in their own right, and what. That is then removed from nowhere."""
        holders: set[Key] = set()
        held: set[Words] = set()
        for kind in of_kinds:
            for item_id, field, value in texts.present_values(self._connection, kind, self._focus.ids.get(kind)):
                for text in (
                    () if field in texts.QUOTING or (kind, item_id) not in self._in_reach else strings_in(value)
                ):
                    if runs := self.quotes.found_in(text):
                        holders.add((kind, item_id))
                        held |= runs
        self.quotes.discard(held)
        return holders, held

    def drop_pointers(self, lesson_ids: Collection[int]) -> None:
        for kind, table in texts.INDEXED.items():
            among = self._focus.has(kind, table.c.id)
            for row in self._rows(table, table.c.superseded_by, among=among) if "superseded_by" in table.c else ():
                if row.superseded_by in self._refs.all:
                    self._change((kind, row.id), table, row, superseded_by=NO_SUCCESSOR)
        for event in self._rows(
            tables.events, tables.events.c.links, among=self._focus.has("event", tables.events.c.id)
        ):
            self._change(("event", event.id), tables.events, event, links=self._unlinked(event.links))
        table = tables.decisions
        for row in self._rows(table, table.c.lessons, table.c.playbooks):
            lessons = [lesson_id for lesson_id in row.lessons if lesson_id not in lesson_ids]
            self._change(("decision", row.id), table, row, lessons=lessons, playbooks=self._unlinked(row.playbooks))

    def drop_quotations(self) -> None:
        evidence = tables.lesson_evidence
        for entry in self._rows(evidence, evidence.c.lesson_id, evidence.c.text):
            if self._cites(key := ("lesson", entry.lesson_id), entry.text):
                self._delete(evidence, entry.id)
                # "task:3 outcome" has none of the task's words, so the briefs that show the lesson can keep it.
                if kind_of(entry.text) != "task" or len(entry.text.split()) != 2:
                    self._dropped[key].add(entry.text)
                self.changed.add(key)
        for playbook in self._rows(tables.playbooks, tables.playbooks.c.flag):
            if playbook.flag and self._cites(key := ("playbook", playbook.id), playbook.flag):
                self._change(key, tables.playbooks, playbook, flag=None, flag_cause=None)
        among = self._focus.has("task", attempts.c.task_id)
        for attempt in self._rows(attempts, attempts.c.output, attempts.c.findings, among=among):
            key = "task", attempt.task_id
            output, findings = self._cleaned(key, attempt.output), self._cleaned(key, attempt.findings)
            self._change(key, attempts, attempt, output=output, findings=findings)

    def drop_questions(self, repeats: Callable[[str], bool]) -> None:
        for row in self._rows(unanswered, unanswered.c.question):
            key = "unanswered", row.id
            if key in self._in_reach and (repeats(row.question) or self.quotes.found_in(row.question)):
                self._delete(unanswered, row.id)
        for row in self._rows(answered, answered.c.question, answered.c.ref):
            key = "answered", row.id
            said = key in self._in_reach and (repeats(row.question) or self.quotes.found_in(row.question))
            if said or row.ref in self._refs.all:
                self._delete(answered, row.id)
                self.changed.add(key)

    def clean_briefs(self, mentions: Callable[[str], object]) -> None:
        """A brief shows a lesson with its evidence and a playbook with its steps, so those that lost any go too."""
        altered = {item.ref for key, item in self._in_reach.items() if self._dropped.get(key)}

        def unwanted(item: BriefItem) -> bool:
            text = f"{item.text}\n{item.advice}"
            return item.ref in altered or bool(
                self.quotes.found_in(text) or mentions(f"{item.ref}\n{item.source}\n{text}")
            )

        for task in self._rows(tasks, tasks.c.brief, among=self._focus.has("task", tasks.c.id)):
            if task.brief and (key := ("task", task.id)) in self._in_reach:
                brief = restored(task.brief)
                cleaned = without(brief, unwanted)
                for part in ("about", "notices"):
                    if (left := [each for each in cleaned[part] if not mentions(each)]) != cleaned[part]:
                        cleaned = cleaned.model_copy(update={part: left})
                if cleaned is not brief:
                    self._change(key, tasks, task, brief=stored(cleaned))

    def clean_history(self) -> None:
        for kind in (*texts.INDEXED, "base", "agent"):
            own = select(history.c.id).filter_by(kind=kind).where(self._focus.has(kind, history.c.item_id))
            for batch in batches(self._connection.scalars(own).all(), _ROWS_TO_A_PAGE):
                for entry in self._connection.execute(select(history).where(history.c.id.in_(batch))).all():
                    key = kind, entry.item_id
                    before, after = self._cleaned_entry(key, entry.before), self._cleaned_entry(key, entry.after)
                    self._change(key, history, entry, before=before, after=after)

    def _cleaned_entry(self, key: Key, side: dict[str, Any] | None) -> dict[str, Any] | None:
        def cleaned(name: str, value: Any) -> Any:
            if name == "flag" and value and self._cites(key, value):
                return FORGOTTEN
            if name in ("evidence", "counter_evidence"):
                return [text for text in value if not self._cites(key, text)]
            return self._cleaned(key, value)

        return side and {name: cleaned(name, value) for name, value in side.items()}

    def _cleaned(self, key: Key, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._cleaned(key, inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._cleaned(key, inner) for inner in value]
        if not isinstance(value, str):
            return value
        if value in self._refs.all or value in self._dropped.get(key, ()):
            return FORGOTTEN
        return self.quotes.redacted(value) if key in self._in_reach else value

    def _cites(self, key: Key, text: str) -> bool:
        return self._refs.cited_by(text) or (key in self._in_reach and bool(self.quotes.found_in(text)))

    def _unlinked(self, refs: list[str]) -> list[str]:
        return [ref for ref in refs if ref not in self._refs.all]

    def _rows(self, table: Table, *columns: Column[Any], among: ColumnElement[bool] | None = None) -> Iterator[AnyRow]:
        """A page at a time, since the rows are changed as they are read."""
        query = select(*table.primary_key, *columns).order_by(*table.primary_key).limit(_ROWS_TO_A_PAGE)
        query = query.where(true() if among is None else among)
        page = self._connection.execute(query).all()
        while page:
            yield from page
            after = tuple_(*table.primary_key) > tuple(page[-1][: len(table.primary_key)])
            page = self._connection.execute(query.where(after)).all()

    def _change(self, key: Key, table: Table, row: AnyRow, **values: Any) -> None:
        """With no history, which would keep what is being removed."""
        if any(row._mapping[name] != value for name, value in values.items()):
            this = (column == row._mapping[column] for column in table.primary_key)
            if not self._dry_run:
                self._connection.execute(table.update().where(*this).values(values))
            self.changed.add(key)

    def _delete(self, table: Table, row_id: int) -> None:
        if not self._dry_run:
            self._connection.execute(table.delete().filter_by(id=row_id))
