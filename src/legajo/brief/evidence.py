"""Reading what may bear on a task, from one snapshot of the index and one of the records. Nothing is chosen here."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, ScalarSelect, Table, and_, func, select

from legajo.core.access import Scope
from legajo.core.records import ids_of, kind_of, ref_of
from legajo.documents import catalogue
from legajo.lang import sentences
from legajo.learning import contests, rules
from legajo.learning.rules import Pair, Rule
from legajo.memory import events, notes, playbooks
from legajo.memory.common import had_begun, holds
from legajo.memory.events import Event
from legajo.memory.kinds import KINDS, TABLES, Kind
from legajo.memory.notes import Note
from legajo.memory.playbooks import Playbook
from legajo.memory.subjects import Subjects
from legajo.search.feed import gist_of
from legajo.search.index.catalog import Filter
from legajo.search.index.postings import ANCHOR
from legajo.search.retriever import Comparison, Match, Probe, Retriever
from legajo.storage import tables
from legajo.storage.tables import attempts, instructions, tasks
from legajo.storage.transaction import AnyRow, within

# How many of each kind are weighed. Together they are several times what the default budget holds.
RULES, PAST_TASKS, EVENTS, NOTES, PLAYBOOK_PASSAGES, PLAIN, PASSAGES = 120, 24, 15, 15, 60, 8, 20
STANDING = 300
"""The lessons, and the short notes, that are weighed whatever the task says."""
TIMES_SAID = 5
"""Of a rule that was said again and again, the newest wordings that are weighed, besides those like the task."""
TURNS = 5000
"""Of a user's turns, the newest that are compared with the task."""
SHORT_NOTE_CHARS = 400
WEIGHTY_FROM, RECENT, RECENT_EVENTS = 7, timedelta(days=90), 30
MAX_ANSWER_CHARS, MAX_TASK_CHARS = 1200, 2000
MOST_TOPICS, MOST_PARTS, PART_CHARS, WHOLE_CHARS = 8, 40, 300, 6000
FOR_EVERY_TASK = "This applies to everything that we write or send, whatever it is and whoever reads it."
"""A rule for every task matches no task, but it is like this sentence, in any language."""
_BETWEEN_TOPICS = re.compile(r"[,;:]\s|[，、；]|\s(?:and|or|y|e|o)\s")
_WORD = re.compile(r"[^\W\d_]{3}|[^\x00-\u2e7f]{2}")
_MAY_BE_PINNED = and_(
    func.substr(tables.notes.c.content, 1, 4).contains("---"),
    func.lower(func.substr(tables.notes.c.content, 1, 4000)).contains("pinned"),
)
_HAS_ROWS = select(*(select(table.c.id).exists().label(table.name) for table in (*TABLES.values(), tasks)))
ByItem = dict[int, list[Match]]


@dataclass(frozen=True)
class Request:
    """What a brief is asked for."""

    task: str
    scope: Scope
    bases: frozenset[str]
    now: datetime
    memory: bool
    subjects: Subjects
    about: frozenset[str]
    synonyms: tuple[str, ...] = ()
    """How the documents would say the task's words."""
    anchors: tuple[str, ...] = ()
    """The passages that the task asks for by name."""
    user: str | None = None
    """Whose conversations it may draw on, exactly as stated."""
    as_of: bool = False
    """`now` is a date that was asked for, and what came after it is left out."""

    def holding(self, table: Table) -> ColumnElement[bool]:
        """Return the condition that a memory counts for this brief."""
        return holds(table, self.now) & had_begun(table, self.now) if self.as_of else holds(table, self.now)

    @property
    def opening(self) -> str:
        """The task, or as much of it as is compared whole."""
        return _spread(self.task, WHOLE_CHARS)

    def texts(self) -> list[str]:
        """Return what is compared: `FOR_EVERY_TASK`, the task, the work alone, the documents' words, and the parts."""
        whole = self.opening
        expanded = f"{whole} ({', '.join(self.synonyms)})" if self.synonyms else whole
        return [FOR_EVERY_TASK, whole, self.subjects.without_names(whole) or whole, expanded, *parts(self.task)]


@dataclass(frozen=True)
class PastTask:
    id: int
    description: str
    about: str | None
    agent: str
    at: datetime
    success: bool
    reviewed: bool
    interrupted: bool
    first_output: str | None
    last_output: str | None
    resolution: str | None
    has_instructions: bool
    playbook: str | None
    playbook_stated: bool
    documents: list[str]

    @property
    def ref(self) -> str:
        return ref_of("task", self.id)


@dataclass
class Evidence:
    """Each record that may bear on the task, with how its passages compare with the task."""

    request: Request
    lacked_a_model: bool = False
    rules: list[tuple[Rule, list[Match]]] = field(default_factory=list)
    generality: dict[str, float] = field(default_factory=dict)
    """By ref, each rule's similarity to `FOR_EVERY_TASK`."""
    conflicts: list[Pair] = field(default_factory=list)
    retired: dict[str, str] = field(default_factory=dict)
    """By ref, the words of the older sides of conflicts that are not among the rules."""
    past: list[PastTask] = field(default_factory=list)
    """Newest first."""
    task_matches: dict[int, Match] = field(default_factory=dict)
    """By id, for the past tasks and for those that prompted a rule."""
    playbooks: list[tuple[Playbook, list[Match], list[Match]]] = field(default_factory=list)
    """Each with the matches of its purpose and then of its steps, and with those of its whole text."""
    events: list[tuple[Event, list[Match]]] = field(default_factory=list)
    said: list[tuple[Event, list[Match]]] = field(default_factory=list)
    """From the conversations with the task's user, newest first."""
    notes: list[tuple[Note, list[Match]]] = field(default_factory=list)
    plain: list[tuple[Kind, AnyRow, list[Match]]] = field(default_factory=list)
    """The records of the kinds that say how they are shown, such as decisions."""
    passages: list[Match] = field(default_factory=list)
    passages_in_scope: int = 0
    named_slots: frozenset[int] = frozenset()
    boilerplate_slots: frozenset[int] = frozenset()
    titles: dict[str, str] = field(default_factory=dict)
    """Of the documents that past tasks used, and that are still in scope."""
    rows: dict[int, AnyRow] = field(default_factory=dict)
    """By slot, the passages of events, notes and documents."""
    trust: dict[str, float] = field(default_factory=dict)


def parts(task: str) -> list[str]:
    """Return the topics of a short task, or stretches of a long one. One vector of the whole is close to none."""
    found = [each for each in sentences(task) if _WORD.search(each)]
    topics = list(dict.fromkeys(piece.strip() for each in found for piece in _BETWEEN_TOPICS.split(each)))
    topics = [topic for topic in topics if _WORD.search(topic)]
    if len(topics) <= MOST_TOPICS:
        return topics if len(topics) > 1 else []
    if len(found) == 1:
        found = topics
    if len(found) > MOST_PARTS:
        size = math.ceil(len(found) / MOST_PARTS)
        found = [" ".join(found[start : start + size]) for start in range(0, len(found), size)]
    return [_spread(each, 2 * PART_CHARS) for each in dict.fromkeys(found)]


def has_memories(connection: Connection) -> bool:
    """Return whether the workspace has any memory or task at all."""
    return any(connection.execute(_HAS_ROWS).one())


def gather(request: Request, connection: Connection, retriever: Retriever, probes: Sequence[Probe]) -> Evidence:
    """Read the evidence. The probes are those of `request.texts()`."""
    general, whole, work, expanded, *of_parts = probes
    reader = _Reader(request, connection, retriever, Evidence(request))
    reader.evidence.lacked_a_model = not retriever.by_meaning and retriever.models.settings.search.mode != "keyword"
    if request.memory:
        reader.read_past_tasks_and_rules(work, of_parts, general)
        reader.read_playbooks([work, *of_parts])
        reader.read_events([whole, *of_parts])
        reader.read_transcripts([work, *of_parts])
        reader.read_notes([whole, *of_parts])
        for kind in KINDS.values():
            if kind.shown:
                reader.read_plain(kind, [whole, *of_parts])
        reader.read_trust()
    if request.bases:
        reader.read_documents([expanded, *of_parts])
    return reader.evidence


@dataclass
class _Reader:
    request: Request
    connection: Connection
    retriever: Retriever
    evidence: Evidence

    def read_past_tasks_and_rules(self, work: Probe, of_parts: list[Probe], general: Probe) -> None:
        request, evidence = self.request, self.evidence
        similar = self._compare("task", [work])
        evidence.task_matches = {match.item_id: match for match in similar.best(PAST_TASKS)}
        evidence.past = _past_tasks(self.connection, request, list(evidence.task_matches))

        probes = [work, *of_parts, replace(general, terms=[])]
        said, learned = (self._compare(kind, probes) for kind in ("instruction", gist_of("lesson")))
        prompted = instructions.c.task_id.in_(evidence.task_matches)
        instruction_ids = self._candidates(said, RULES) | set(self._ids(instructions, prompted, limit=RULES))
        lesson_ids = self._candidates(learned, RULES) | set(self._surest_lessons())
        if request.about:
            instruction_ids.update(self._ids(instructions, instructions.c.about.in_(self._spellings()), limit=RULES))
            lesson_ids.update(self._ids(tables.lessons, tables.lessons.c.about.in_(self._spellings()), limit=RULES))

        found = self._rules(instruction_ids, lesson_ids)
        known = rules.by_any_ref(found)
        evidence.conflicts = rules.touching(self.connection, request.scope, known)
        for older in {pair.older for pair in evidence.conflicts if not pair.step} - known.keys():
            if retired := rules.rule_row(self.connection, older):
                evidence.retired[older] = retired.text
        # What overtook a rule comes in its place, whether or not its own words are like the task's.
        if newer := {pair.newer for pair in evidence.conflicts} - known.keys():
            further = self._rules(ids_of("instruction", newer), ids_of("lesson", newer))
            found += [rule for rule in further if rule.ref not in known]
        if request.as_of:  # A rule that was not there yet had overtaken nothing.
            evidence.conflicts = [pair for pair in evidence.conflicts if pair.newer in rules.by_any_ref(found)]

        own = _by_item(learned.of_items(ids_of("lesson", (rule.ref for rule in found))))
        theirs = _by_item(said.of_items([each for rule in found for each in rule.instruction_ids]))
        for rule in found:
            matches = [match for lesson_id in ids_of("lesson", [rule.ref]) for match in own[lesson_id]]
            matches += [match for each in rule.instruction_ids for match in theirs[each]]
            generality = (match.similarities[-1] for match in matches if match.similarities)
            evidence.generality[rule.ref] = max(generality, default=0.0)
            evidence.rules.append((rule, list(map(_without_the_last_probe, matches))))
        unread = {task_id for rule in found for task_id in rule.task_ids} - evidence.task_matches.keys()
        evidence.task_matches |= {match.item_id: match for match in similar.of_items(unread)}

    def read_playbooks(self, probes: list[Probe]) -> None:
        gists, texts = (self._compare(kind, probes) for kind in (gist_of("playbook"), "playbook"))
        if not texts.size:
            return
        table = tables.playbooks
        served = [task.playbook.removeprefix("playbook:") for task in self.evidence.past if task.playbook]
        wanted = table.c.id.in_({match.item_id for match in gists.best(PLAYBOOK_PASSAGES)}) | table.c.key.in_(served)
        found = playbooks.ranked(self.connection, self.request.scope, wanted, self.request.holding(table))
        ids = [playbook.id for playbook in found]
        of_gists, of_texts = gists.of_items(ids), _by_item(texts.of_items(ids))
        self._read_rows(of_gists)
        in_order = _by_item(sorted(of_gists, key=lambda match: self.evidence.rows[match.slot].group))
        self.evidence.playbooks = [(each, in_order[each.id], of_texts[each.id]) for each in found if in_order[each.id]]

    def read_events(self, probes: list[Probe]) -> None:
        request, table = self.request, tables.events
        # The outcomes of tasks come as precedents.
        types = frozenset(self.retriever.catalog.types.numbers) - events.OUTCOMES - events.OF_A_TRANSCRIPT - {""}
        texts, failures = self._compare("event", probes, types), self._compare(gist_of("event"), probes)
        if not texts.size:
            return
        weighty = table.c.significance.in_(range(WEIGHTY_FROM, 11)), table.c.at >= request.now - RECENT
        recent = *weighty, table.c.settled_by.is_(None), request.holding(table)
        found = {e.id: e for e in events.newest(self.connection, request.scope, *recent, limit=RECENT_EVENTS)}
        ids = {match.item_id for match in (*texts.best(EVENTS), *failures.best(EVENTS))}
        if request.about:
            own = table.c.about.in_(self._spellings()) & table.c.event_type.not_in(events.OF_A_TRANSCRIPT)
            ids.update(self._ids(table, own, limit=EVENTS))
        similar = events.newest(self.connection, request.scope, table.c.id.in_(ids), request.holding(table))
        found |= {event.id: event for event in similar}
        matches = _by_item(self._read_rows([*texts.of_items(found), *failures.of_items(found)]))
        self.evidence.events = [(event, matches[event.id]) for event in found.values()]

    def read_transcripts(self, probes: list[Probe]) -> None:
        request, table = self.request, tables.events
        if not (users := [request.user] if request.user else [*request.about, *self._spellings()]):
            return
        own = table.c.about.in_(users) & request.holding(table)
        drawn = self._ids(table, own & table.c.event_type.in_(events.FROM_A_TURN), limit=STANDING)
        turns = self._ids(table, own & (table.c.event_type == events.USER_MESSAGE), limit=TURNS)
        if not (drawn or turns):
            return
        texts = self._compare("event", probes, events.OF_A_TRANSCRIPT)
        nearest = sorted(texts.of_items(turns), key=lambda match: -max(match.similarities or match.coverages))[:EVENTS]
        matches = _by_item([*self._read_rows(nearest), *texts.of_items(drawn)])
        found = events.newest(self.connection, request.scope, table.c.id.in_([*drawn, *matches]))
        self.evidence.said = [(event, matches[event.id]) for event in found]

    def read_notes(self, probes: list[Probe]) -> None:
        request, table = self.request, tables.notes
        texts = self._compare("note", probes)
        if not texts.size:
            return
        best = texts.best(NOTES)
        profiles = [ref for ref, subject in request.subjects.profiles.items() if subject in request.about]
        named = table.c.name.in_([ref.removeprefix("note:") for ref in profiles])
        sorts = {
            table.c.id.in_({match.item_id for match in best}) | named: None,
            _MAY_BE_PINNED: STANDING,
            func.length(table.c.content) <= SHORT_NOTE_CHARS: STANDING,
        }
        found = {
            note.id: note
            for sort, limit in sorts.items()
            for note in notes.listed(self.connection, request.scope, sort, request.holding(table), limit=limit)
        }
        matches = _by_item(self._read_rows(best))
        self.evidence.notes = [(note, matches[note.id]) for note in found.values()]

    def read_plain(self, kind: Kind, probes: list[Probe]) -> None:
        request, table = self.request, kind.table
        if matches := _by_item(self._compare(kind.name, probes).best(PLAIN)):
            wanted = table.c.id.in_(matches) | table.c.about.in_(self._spellings())
            query = select(table).where(wanted, kind.seen_by(request.scope), request.holding(table))
            found = self.connection.execute(query.order_by(table.c.id.desc()).limit(STANDING))
            self.evidence.plain += [(kind, row, matches[row.id]) for row in found]

    def read_documents(self, probes: list[Probe]) -> None:
        request, evidence = self.request, self.evidence
        passages = self.retriever.compare(Filter({"document": request.bases}, request.now), probes)
        named = passages.holding(request.anchors, PASSAGES, ANCHOR)
        used = list({ref for task in evidence.past if task.success for ref in task.documents})
        if used:
            found = catalogue.by_refs(self.connection, Scope(bases=request.bases), used)
            evidence.titles = {ref: document.title for ref, document in found.items()}
        evidence.passages = self._read_rows(
            {match.slot: match for match in (*passages.best(PASSAGES), *named)}.values()
        )
        evidence.passages_in_scope = passages.size
        evidence.named_slots = frozenset(match.slot for match in named)
        aside = self.retriever.catalog.numbers["aside"]
        evidence.boilerplate_slots = frozenset(match.slot for match in evidence.passages if aside[match.slot])

    def read_trust(self) -> None:
        evidence = self.evidence
        refs = [rule.ref for rule, _ in evidence.rules] + [task.ref for task in evidence.past]
        for found in (evidence.events, evidence.notes):
            refs += [memory.ref for memory, _ in found]
        refs += [kind.ref(row) for kind, row, _ in evidence.plain]
        evidence.trust = contests.trusts(self.connection, refs)

    def _compare(self, kind: str, probes: Sequence[Probe], types: frozenset[str] | None = None) -> Comparison:
        wanted = Filter({kind: self.request.scope.departments}, self.request.now, types=types, as_of=self.request.as_of)
        return self.retriever.compare(wanted, probes)

    def _candidates(self, comparison: Comparison, count: int) -> set[int]:
        """Return the ids of the nearest, and of those that name the task's subjects."""
        names = (name for subject in self.request.about for name in self.request.subjects.names_of(subject))
        terms = self.retriever.index.analyser.terms(" ".join(names))
        return {match.item_id for match in (*comparison.best(count), *comparison.holding(terms, count))}

    def _spellings(self) -> list[str]:
        """Return each way in which the task's subjects have been stated."""
        subjects = self.request.subjects
        return [stated for stated in subjects.stated if subjects.called(stated) in self.request.about]

    def _ids(self, table: Table, condition: ColumnElement[bool], limit: int) -> Sequence[int]:
        query = select(table.c.id).where(condition, within(self.request.scope, table.c.department))
        return self.connection.scalars(query.order_by(table.c.id.desc()).limit(limit)).all()

    def _surest_lessons(self) -> Sequence[int]:
        table, request = tables.lessons, self.request
        query = select(table.c.id).where(within(request.scope, table.c.department), request.holding(table))
        return self.connection.scalars(query.order_by(table.c.confidence.desc(), table.c.id).limit(STANDING)).all()

    def _rules(self, instruction_ids: Collection[int], lesson_ids: Collection[int]) -> list[Rule]:
        request = self.request
        return rules.in_force(
            self.connection,
            request.scope,
            request.now,
            request.subjects,
            instruction_ids,
            lesson_ids,
            as_of=request.as_of,
            most_said=TIMES_SAID,
        )

    def _read_rows(self, matches: Iterable[Match]) -> list[Match]:
        found = list(matches)
        self.evidence.rows |= {row.id: row for row in self.retriever.rows([match.slot for match in found])}
        return found


def _without_the_last_probe(match: Match) -> Match:
    return match._replace(similarities=match.similarities and match.similarities[:-1], coverages=match.coverages[:-1])


def _by_item(matches: Iterable[Match]) -> ByItem:
    grouped: ByItem = defaultdict(list)
    for match in matches:
        grouped[match.item_id].append(match)
    return grouped


def _spread(text: str, limit: int) -> str:
    """Return the text or, if it is over the limit, stretches taken evenly from all of it."""
    if len(text) <= limit:
        return text
    count = max(limit // PART_CHARS, 2)
    starts = ((len(text) - PART_CHARS) * number // (count - 1) for number in range(count))
    return "\n".join(text[start : start + PART_CHARS] for start in starts)


def _output(number: object) -> ScalarSelect[str]:
    start = func.substr(attempts.c.output, 1, 2 * MAX_ANSWER_CHARS)
    return select(start).where(attempts.c.task_id == tasks.c.id, attempts.c.number == number).scalar_subquery()


# A task stands or falls with the event of its outcome, which people can supersede or date.
_PAST = (
    select(
        *(tasks.c[name] for name in ("id", "about", "agent", "success", "reviewed", "interrupted")),
        *(tasks.c[name] for name in ("playbook", "playbook_stated", "credited")),
        tasks.c.finished_at.label("at"),
        func.substr(tasks.c.description, 1, MAX_TASK_CHARS).label("description"),
        func.substr(tasks.c.resolution, 1, 2 * MAX_ANSWER_CHARS).label("resolution"),
        select(instructions.c.id).where(instructions.c.task_id == tasks.c.id).exists().label("has_instructions"),
        _output(1).label("first_output"),
        _output(tasks.c.attempt_count).label("last_output"),
    )
    .outerjoin_from(tasks, tables.events, tables.events.c.id == tasks.c.outcome_event)
    .order_by(tasks.c.finished_at.desc(), tasks.c.id.desc())
)


def _past_tasks(connection: Connection, request: Request, ids: Sequence[int]) -> list[PastTask]:
    standing = within(request.scope, tasks.c.department), holds(tables.events, request.now)
    found = []
    for row in connection.execute(_PAST.where(tasks.c.id.in_(ids), *standing)) if ids else ():
        values = row._asdict()
        used = [ref for ref, helped in values.pop("credited").items() if helped and kind_of(ref) == "document"]
        found.append(PastTask(**values, documents=used))
    return found
