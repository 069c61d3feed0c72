"""Operations on events, notes and transcripts, and on any memory by its ref."""

import difflib
import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection, Table, func, select, union

from legajo.core.access import Scope
from legajo.core.dates import When, parse_range, parse_time
from legajo.core.records import ids_of, ref_of
from legajo.core.text import normalise
from legajo.documents import catalogue
from legajo.errors import InvalidInput, ModelError, NotFound, notify
from legajo.learning import corrections, rules, transcripts
from legajo.learning.transcripts import MAX_MESSAGES, Message, TranscriptReport, Turn
from legajo.memory import events, history, notes
from legajo.memory.common import holds, id_with_key, require_version, row_by_id
from legajo.memory.events import Event
from legajo.memory.history import Change
from legajo.memory.intake import admit, admit_data, admit_key, admit_subject
from legajo.memory.kinds import TABLES
from legajo.memory.notebook import Edit
from legajo.memory.notes import MAX_NOTE_CHARS, Note, NoteVersion, department_of, stored_name
from legajo.operations.operation import About, Count, Id, Name, Operations, operation
from legajo.storage.tables import events as events_table
from legajo.storage.tables import events as table
from legajo.storage.tables import notes as notes_table
from legajo.storage.tables import tasks
from legajo.storage.transaction import Transaction
from legajo.tasks import outcomes, store

Significance = Annotated[int, Field(ge=1, le=10)]
Bound = Annotated[int, Field(ge=0, le=11)]
# A local time with no zone is read as UTC, so "now" can look up to a day ahead.
CLOCK_SLACK = timedelta(days=1)


class EventOperations(Operations):
    @operation("agent")
    def log_event(
        self,
        event_type: Name,
        department: str,
        description: str,
        significance: Significance = 5,
        data: dict[Any, Any] | None = None,
        *,
        at: When | None = None,
        key: Name | None = None,
        failure: bool | None = None,
        resolution: str | None = None,
        supersedes: str | None = None,
        valid_from: When | None = None,
        valid_until: When | None = None,
        about: About = None,
    ) -> int:
        """Record something that happened, and return its id.

        `event_type` is a word of your own, `description` says what happened, and `significance` goes from 1 to 10.
        `data` is any JSON to keep with it, and `at` its time, if not now. Unless `failure` says otherwise, a type such
        as `error` or `fallo` makes it a failure; `resolution` says how that was put right. It holds from `valid_from`
        until `valid_until`, in place of the memory whose ref is in `supersedes`. A retry with the same `key` stores
        nothing.
        """
        department = self._caller.writable(department)
        fields = admit(event_type, "type").strip(), department, admit(description, "description"), significance
        details, resolution = admit_data(data), resolution and admit(resolution, "resolution")
        moment, key = parse_time(at) if at else None, key and admit_key(key)
        if moment and moment > self._now() + CLOCK_SLACK:
            raise InvalidInput(f"{moment:%Y-%m-%d} is in the future. An event has happened: check the date.")
        with self._writing() if supersedes else self._appending(key) as tx:
            if (earlier := id_with_key(tx.connection, table, department, key)) is not None:
                return earlier
            event_id = events.log(tx, *fields, details, at=moment, key=key, failure=failure, about=admit_subject(about))
            if resolution:
                events.resolve(tx, event_id, resolution)
            history.begin(tx, self._caller, ref_of("event", event_id), supersedes, valid_until, valid_from)
            return event_id

    @operation()
    def get_recent_events(
        self,
        limit: Count = 20,
        min_significance: Bound = 3,
        department: str | None = None,
        *,
        event_type: str | None = None,
        since: When | None = None,
        until: When | None = None,
        unresolved: bool = False,
        offset: Count = 0,
    ) -> list[Event]:
        """List the newest events at or over `min_significance`.

        `event_type` keeps one type, `since` and `until` a period, and `unresolved` the failures with no resolution.
        """
        conditions = [table.c.significance >= min_significance, holds(table, self._now())]
        start, end = parse_range(since, until)
        if start:
            conditions.append(table.c.at >= start)
        if end:
            conditions.append(table.c.at <= end)
        if unresolved:
            conditions += [table.c.failure, table.c.resolved_at.is_(None)]
        with self._reading() as connection:
            if event_type:
                conditions.append(events.of_type(connection, event_type))
            return events.newest(connection, self._caller.scope(department), *conditions, limit=limit, offset=offset)

    @operation()
    def get_event(self, event_id: Id) -> Event:
        """Return one event, with its resolution if it has one."""
        with self._reading() as connection:
            return events.get(connection, self._caller.scope(), event_id)

    @operation("agent")
    def resolve_event(self, event_id: Id, resolution: str | None, *, expected_version: Count | None = None) -> None:
        """Say how a failure was put right, in place of what was said before. A `resolution` of None takes it away.

        Where the resolution is a task's correction, that task is corrected. With `expected_version`, it is refused if
        the event has changed since that version was read.
        """
        resolution = None if resolution is None else admit(resolution, "resolution")
        with self._writing() as tx:
            event = events.get(tx.connection, self._caller.scope(), event_id)
            self._caller.writable(event.department)
            require_version(event.ref, event.version, expected_version, event.resolution or event.description)
            if not _correct_task(tx, event, resolution):
                corrections.resolve(tx, event_id, resolution)

    @operation("agent")
    def edit_event(
        self,
        event_id: Id,
        description: str | None = None,
        *,
        significance: Significance | None = None,
        failure: bool | None = None,
        expected_version: Count | None = None,
    ) -> Event:
        """Change an event's `description`, its `significance` or whether it is a `failure`. History keeps the old.

        With `expected_version`, it is refused if the event has changed since that version was read.
        """
        text = None if description is None else admit(description, "description")
        given = {"description": text, "significance": significance, "failure": failure}
        with self._writing() as tx:
            event = events.get(tx.connection, self._caller.scope(), event_id)
            self._caller.writable(event.department)
            require_version(event.ref, event.version, expected_version, event.description)
            if failure not in (None, event.failure) and ids_of("task", event.links):
                raise InvalidInput(f"{event.ref} follows from a task. Correct the task's outcome instead.")
            if failure is False and event.resolution:
                raise InvalidInput(f"{event.ref} has a resolution, which only a failure can. Take that away first.")
            row = row_by_id(tx.connection, Scope(), "event", table, event_id)
            tx.update("event", table, row, "edited", **{name: new for name, new in given.items() if new is not None})
            return events.get(tx.connection, Scope(), event_id)

    @operation("admin")
    def prune_old_events(self, days: Annotated[int, Field(ge=0, le=36500)] = 90, max_significance: Bound = 3) -> int:
        """Delete the events that are old, minor and not in use, with their history, and return how many.

        Old is more than `days` old, and minor is at or under `max_significance`.
        """
        with self._writing() as tx:
            ids = history.prunable(tx.connection, self._caller.owned, tx.now, days, max_significance)
            tx.erase("event", table, ids)
            return len(ids)


def _correct_task(tx: Transaction, event: Event, resolution: str | None) -> bool:
    """Give the resolution to the task whose failed outcome or correction the event has. Returns whether one does."""
    for task_id in ids_of("task", event.links):
        task = store.load(tx.connection, Scope(), task_id)
        its_outcome = task.outcome_event == event.id and not task.success
        if task.success is not None and (its_outcome or (event.settled_by == "correction" and not event.superseded_by)):
            outcomes.finish(tx, task, outcomes.Outcome(task.success, resolution or ""))
            return True
    return False


class HistoryOperations(Operations):
    @operation()
    def history(self, ref: str, *, limit: Count | None = None, offset: Count = 0) -> list[Change]:
        """List every change to the memory, task or document `ref`, oldest first: who, when, before and after."""
        self._services.scan()
        with self._reading() as connection:
            if task := re.fullmatch(r"task:(\d{1,9})", ref):
                row = row_by_id(connection, self._caller.scope(), "task", tasks, int(task[1]))
                return history.changes_of(connection, self._caller, "task", row.id, limit, offset)
            if not ref.startswith("document:"):
                memory = history.locate(connection, self._caller.scope(), ref)
                return history.changes_of(connection, self._caller, memory.kind, memory.row.id, limit, offset)
            if (document := catalogue.by_refs(connection, self._caller.scope(), [ref]).get(ref)) is None:
                raise NotFound(f"No {ref}. See `legajo base show BASE`.")
            return history.changes_of(connection, self._caller, "document", document.id, limit, offset)

    @operation()
    def list_departments(self) -> list[str]:
        """List the caller's own departments, and those that it sees which have a memory, a task or a base."""
        scope = self._caller.scope()
        self._services.notebook.scan(scope)
        small = (select(table.c.department) for table in TABLES.values() if table is not events_table)
        with self._reading() as connection:
            used = {
                *connection.scalars(union(*small)),
                *(row.department for row in catalogue.visible(connection, scope)),
            }
            used.update(_departments_in(connection, events_table), _departments_in(connection, tasks))
        return sorted({*filter(scope.sees, used), *(self._caller.departments or ())} - {""})

    @operation("agent")
    def supersede(self, old: str, new: str | None) -> None:
        """Take the memory whose ref is `old` out of briefs and search in favour of `new`. With None, it holds again."""
        self._services.notebook.scan(self._caller.scope())
        with self._writing() as tx:
            history.supersede(tx, self._caller, old, new)
            if new is None:
                rules.both_hold(tx, history.locate(tx.connection, Scope(), old).ref)

    @operation("agent")
    def expire(self, ref: str, valid_until: When | None) -> None:
        """Make the memory `ref` stop holding after the date `valid_until`. With None, it has no end."""
        self._services.notebook.scan(self._caller.scope())
        with self._writing() as tx:
            history.expire(tx, self._caller, ref, valid_until)

    @operation("agent")
    def set_valid_from(self, ref: str, valid_from: When | None) -> None:
        """Make the memory `ref` hold from the date `valid_from`, and those that it supersedes until then.

        None takes the date away.
        """
        self._services.notebook.scan(self._caller.scope())
        with self._writing() as tx:
            history.set_first_day(tx, self._caller, ref, valid_from)


def _departments_in(connection: Connection, table: Table) -> Iterator[str]:
    """Step along the table's index from one department to the next. An agent's tools ask at every call."""
    last = ""
    while last := connection.scalar(select(func.min(table.c.department)).where(table.c.department > last)) or "":
        yield last


class NoteOperations(Operations):
    @operation("agent")
    def write_semantic(
        self, filename: str, content: str, *, append: bool = False, expected_version: Count | None = None
    ) -> None:
        """Write `content` as the note `filename` or, with `append`, add it at the end. The earlier text stays.

        With `expected_version` (0 for a note that should not exist yet), it is refused if the note has changed since.
        """
        text = normalise(admit(content, "note", required=False, limit=MAX_NOTE_CHARS))

        def edit(old: str | None) -> str:
            return (
                old + ("" if old.endswith("\n") or text.startswith("\n") else "\n") + text if append and old else text
            )

        self._change_note(filename, edit, expected_version)

    @operation()
    def load_all_semantic(
        self, max_chars_per_file: Annotated[int, Field(ge=1)] = 2000, department: str | None = None
    ) -> str:
        """Return every note under its name, each cut at `max_chars_per_file` or at its department's own limit."""
        limit = self._services.settings.note_limit
        return "\n\n".join(
            f"## {note.name}\n{notes.excerpt(note.ref, note.content, limit(note.department, max_chars_per_file))}"
            for note in self.list_notes(department)
        )

    @operation()
    def list_notes(self, department: str | None = None, *, limit: Count | None = None, offset: Count = 0) -> list[Note]:
        """List the notes that hold, by name."""
        self._services.notebook.scan(self._caller.scope())
        with self._reading() as connection:
            scope = self._caller.scope(department)
            return notes.listed(connection, scope, holds(notes_table, self._now()), limit=limit, offset=offset)

    @operation()
    def read_note(self, filename: str) -> Note:
        """Return the note `filename` as it is now, with the version to name when writing it back."""
        self._services.notebook.scan_for(filename, self._caller.scope())
        name = self._note_name(filename)
        with self._reading() as connection:
            return notes.get(connection, self._caller.scope(), name)

    @operation()
    def note_versions(self, filename: str) -> list[NoteVersion]:
        """List every version of the note `filename`, oldest first, hand edits included."""
        self._services.notebook.scan_for(filename, self._caller.scope())
        name = self._note_name(filename)
        with self._reading() as connection:
            return notes.versions(connection, self._caller.scope(), name)

    @operation()
    def diff_note(self, filename: str, old: Count | None = None, new: Count | None = None) -> str:
        """Return a unified diff of the note `filename`, from version `old` to `new`: by default its latest change."""
        versions = self.note_versions(filename)
        new = versions[-1].version if new is None else new
        old = max(new - 1, 0) if old is None else old
        before, after = ((_text_at(versions, number) or "").splitlines() for number in (old, new))
        return "\n".join(difflib.unified_diff(before, after, f"version {old}", f"version {new}", lineterm=""))

    @operation("agent")
    def restore_note(self, filename: str, version: Annotated[int, Field(ge=1)]) -> None:
        """Bring back the text that the note `filename` had in `version`, as a new version."""
        versions = self.note_versions(filename)
        if version < versions[0].version:
            raise NotFound(f"The note has no version {version}. Its first is {versions[0].version}.")
        text = _text_at(versions, version)
        if text is None:
            raise InvalidInput(f"Version {version} is the note's deletion. Restore version {version - 1}.")
        self._change_note(filename, lambda _: text)

    @operation("agent")
    def delete_note(self, filename: str, *, expected_version: Count | None = None) -> None:
        """Remove the note `filename`. Its versions stay, and can be restored; `forget` removes those too."""
        self.read_note(filename)
        self._change_note(filename, lambda _: None, expected_version)

    def _note_name(self, filename: str) -> str:
        with self._reading() as connection:
            return stored_name(connection, self._caller.scope(), filename)

    def _change_note(self, filename: str, edit: Edit, expected_version: int | None = None) -> None:
        name = self._note_name(filename)
        self._caller.writable(department_of(name))
        self._services.notebook.change(self._caller.name, name, edit, expected_version, self._caller.home)


def _text_at(versions: list[NoteVersion], number: int) -> str | None:
    # To a caller from whom the first versions are withheld, the note did not exist then.
    texts = dict.fromkeys(range(versions[0].version)) | {version.version: version.content for version in versions}
    if number not in texts:
        raise NotFound(f"The note has no version {number}. Its versions go from 1 to {versions[-1].version}.")
    return texts[number]


class TranscriptOperations(Operations):
    @operation("agent", lane="chat")
    def record_transcript(
        self,
        messages: Annotated[list[Message], Field(max_length=MAX_MESSAGES)],
        *,
        about: Name,
        department: str = "",
        key: Name | None = None,
        at: When | None = None,
        only_instructions: bool = False,
    ) -> TranscriptReport:
        """Store a conversation's `messages`, each with a role and a content, as dated events `about` one user.

        The user's corrections and standing instructions reach the briefs about that user, and no others. A longer copy
        adds only what is new; `key` names the conversation, so that one with the same words is not taken for it. `at`
        dates the messages that have no `at` of their own. `only_instructions` keeps just the user's turns that correct
        or instruct. Otherwise the language model, if there is one, also draws out facts.
        """
        department = self._caller.writable(department)
        if not (user := admit_subject(about)):
            raise InvalidInput("Say whose conversation it is with about=: the user's name or id.")
        now = self._now()
        turns = transcripts.turns_of(messages, user, key, parse_time(at) if at else now, now + CLOCK_SLACK)
        kept = [turn for turn in turns if turn.asks or not only_instructions]
        return self._store(department, user, kept, with_facts=not only_instructions)

    def _store(self, department: str, user: str, turns: list[Turn], *, with_facts: bool) -> TranscriptReport:
        if not turns:
            return TranscriptReport()
        with self._writing() as tx:
            stored, asked = transcripts.store(tx, department, user, turns)
        facts = self._draw_facts(department, user, stored) if stored and with_facts else []
        refs = {"turns": list(stored), "instructions": asked, "facts": facts}
        added = {name: [ref_of("event", each) for each in ids] for name, ids in refs.items()}
        return TranscriptReport(**added, unchanged=len(turns) - len(stored))

    def _draw_facts(self, department: str, user: str, turns: dict[int, Turn]) -> list[int]:
        llm, drawn = self._services.settings.llm, []
        if not llm.model:
            return []
        try:
            for fact in transcripts.draw_facts(llm, turns):
                drawn.append(fact)
        except ModelError as error:
            notify(
                *self._notices_for_caller([f"The turns were stored, but not all facts were drawn from them. {error}"])
            )
        with self._writing() as tx:
            # A turn may have been forgotten while the model was answering.
            left = set(tx.connection.scalars(select(table.c.id).where(table.c.id.in_({each for each, _ in drawn}))))
            return [
                transcripts.derive(tx, department, user, turn_id, turns[turn_id].at, events.USER_FACT, text)
                for turn_id, text in drawn
                if turn_id in left
            ]
