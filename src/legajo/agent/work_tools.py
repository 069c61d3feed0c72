"""The tools on memory and on tasks. Nothing that they write becomes the firm's rule until a person accepts it."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator

from legajo.agent.document_tools import ReadDocument
from legajo.agent.profiles import Grant
from legajo.agent.tools import Arguments, Backend, Names, Reach, Reply, fenced, field, schema
from legajo.core.access import seen_from
from legajo.core.records import Ref, name_in, ref_of
from legajo.core.text import normalise, one_line, shorten
from legajo.errors import Conflict, Forbidden, InvalidInput, NotFound
from legajo.lang import sentences
from legajo.memory.common import MemoryRecord
from legajo.memory.decisions import Decision
from legajo.memory.events import OUTCOMES, Event
from legajo.memory.kinds import decision_text, event_text
from legajo.memory.lessons import Lesson
from legajo.memory.notes import Note
from legajo.memory.playbooks import Playbook, playbook_key
from legajo.search.feed import Hit
from legajo.search.markdown import split_front_matter

_EVIDENCE_SHOWN = 10
_SIDES = {"For": "evidence", "Against": "counter_evidence"}
_STEP_MARK = re.compile(r"^(?:[-*•]|\d{1,3}[.)])\s+")

MAX_RECALLED = 10
RECALL_THRESHOLD = 0.2


class OpenArguments(Arguments):
    ref: str
    offset: int = 0


class OpenRef:
    name = "open_ref"
    read_only = True
    description = "Read in full what a brief or recall showed."
    schema = schema(
        ["ref"],
        ref=field("string", "Such as lesson:4 or note:prices.md."),
        offset={"type": "integer"},
    )

    def __init__(self, backend: Backend, reach: Reach, documents: ReadDocument, reply_chars: int) -> None:
        self._backend, self._reach, self._documents, self._room = backend, reach, documents, reply_chars * 3 // 4

    def __call__(self, given: dict[str, Any]) -> Reply:
        asked = OpenArguments.model_validate(given)
        ref = Ref.parse(asked.ref)
        if ref.kind == "document":
            return self._documents({"document": str(ref), "offset": asked.offset})
        heading, text = self._task(ref) if ref.kind == "task" else _described(_memory(self._backend, self._reach, ref))
        start = max(asked.offset, 0)
        more = f"\nThere is more: call again with offset={start + self._room}." if text[start + self._room :] else ""
        return Reply(f"{heading}\n{fenced(text[start : start + self._room])}{more}", f"Opened {shorten(str(ref), 100)}")

    def _task(self, ref: Ref) -> tuple[str, str]:
        """A wrong output is not shown: agents copy it."""
        reads = self._reach.reads()
        try:
            task = self._backend.get_task(ref.id or 0)
        except NotFound:
            raise _unknown(ref) from None
        if reads is not None and not seen_from(reads).sees(task.department):
            raise _unknown(ref)
        output = task.attempts[-1].output if task.success and task.attempts else None
        state = task.status + ("" if task.reviewed else ", unreviewed")
        return f"{task.ref}, {state}", _parts(Task=task.description, Output=output, Resolution=task.resolution)


def replace_passage(backend: Backend, reach: Reach, name: str, old: str, new: str) -> Reply:
    """Replace a passage of a note of the agent's own department."""
    name = name_in("note", name.strip("[] "))
    note = _own(backend, reach, Ref("note", name if "/" in name else f"{reach.writes()}/{name}".lstrip("/")))
    assert isinstance(note, Note)
    if (count := note.content.count(old := normalise(old))) != 1:
        raise InvalidInput(
            f"That text is in {note.ref} {count} times. Open the note, and copy a passage that is there once."
        )
    content = note.content.replace(old, new)
    if split_front_matter(content)[0] != split_front_matter(note.content)[0]:
        raise Forbidden("Only a person can change a note's front matter, which pins it or says whom it is about.")
    backend.memory.write_semantic(note.name, content, expected_version=note.version)
    return Reply(f"Edited {note.ref}. Its earlier version is kept.", ref=note.ref, department=note.department)


def weigh_lesson(backend: Backend, reach: Reach, name: str, evidence: str, *, supports: bool) -> Reply:
    """Give evidence for or against a lesson. It moves the confidence only of one that no person has accepted."""
    ref = Ref("lesson", name) if name.isdecimal() else Ref.parse(name)
    if ref.kind != "lesson":
        raise InvalidInput("Give the lesson's ref as the name, such as lesson:4. Only a lesson takes evidence.")
    lesson_id = _own(backend, reach, ref).id
    sides = ([evidence], []) if supports else ([], [evidence])
    backend.memory.update_lesson_confidence(lesson_id, *sides, reviewed=False)
    lesson = backend.memory.get_lesson(lesson_id)
    effect: dict[str, Any] = {"ref": lesson.ref, "department": lesson.department}
    if lesson.reviewed:
        return Reply(f"Noted for a person to weigh. {lesson.ref} is the firm's rule, and still holds.", **effect)
    return Reply(f"Recorded. The confidence of {lesson.ref} is {lesson.confidence:.2f}.", **effect)


def save_playbook(backend: Backend, reach: Reach, name: str, text: str) -> Reply:
    """Save a new playbook, or revise one that the agent wrote. The text has its purpose, and then a step to a line."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    purpose, steps = ("", lines) if _STEP_MARK.match(lines[0]) else (lines[0], lines[1:])
    if not (name and steps):
        raise InvalidInput("Give the playbook a name. As the text, say when to use it, and then one step to a line.")
    department = reach.writes()
    name = name_in("playbook", name).removeprefix(f"{department}/")
    backend.memory.save_playbook(name, purpose, [_STEP_MARK.sub("", step) for step in steps], department, only_own=True)
    said = f'Saved the playbook "{shorten(name, 100)}". Briefs show it as a draft until it has been tried.'
    return Reply(said, ref=ref_of("playbook", playbook_key(department, name)), department=department)


def log_decision(backend: Backend, reach: Reach, topic: str, text: str) -> Reply:
    """Write a choice in the journal. The text's first sentence is the choice, and the rest says why."""
    decision, *reasons = sentences(text) or [text]
    department = reach.writes()
    logged = backend.memory.log_decision(topic, [], decision, " ".join(reasons), department=department)
    return Reply(f"Stored as decision:{logged}.", ref=ref_of("decision", logged), department=department)


def _memory(backend: Backend, reach: Reach, ref: Ref) -> MemoryRecord:
    """Return the memory of a ref. One that the agent may not read looks like one that does not exist."""
    memory, reads = backend.memory, reach.reads()
    by_id = {
        "event": memory.get_event,
        "lesson": memory.get_lesson,
        "instruction": memory.get_instruction,
        "decision": memory.get_decision,
    }
    found: MemoryRecord
    try:
        if ref.kind == "note":
            found = memory.read_note(str(ref.name))
        elif ref.kind == "playbook":
            found = memory.get_playbook(str(ref))
        elif ref.kind in by_id and ref.id is not None:
            found = by_id[ref.kind](ref.id)
        else:
            raise _unknown(ref)
    except NotFound:
        raise _unknown(ref) from None
    if reads is not None and not seen_from(reads).sees(found.department):
        raise _unknown(ref)
    return found


def _own(backend: Backend, reach: Reach, ref: Ref) -> MemoryRecord:
    """Return a memory that the agent may change: one whose readers may all see what the agent has read."""
    found = _memory(backend, reach, ref)
    if found.department != reach.writes():
        raise Forbidden(
            f"{found.ref} is not of the department that you write to. Remember what you saw as an event, and tell "
            "the user what should change."
        )
    return found


def _unknown(ref: Ref) -> NotFound:
    return NotFound(f'No "{shorten(str(ref), 100)}". Copy a ref from the brief or from recall, such as lesson:4.')


def _described(memory: MemoryRecord) -> tuple[str, str]:
    """Return a line that says what state a memory is in, and its text."""
    state = [memory.ref, f"{memory.get('updated_at') or memory.get('at') or memory.created_at:%Y-%m-%d}"]
    state += [f"confidence {memory['confidence']:.2f}"] if "confidence" in memory else []
    state += [] if memory.get("reviewed", True) else ["no person has confirmed it"]
    state += [f"superseded by {memory.superseded_by}"] if memory.superseded_by else []
    state += [f"valid from {memory.valid_from:%Y-%m-%d}"] if memory.valid_from else []
    state += [f"valid until {memory.valid_until:%Y-%m-%d}"] if memory.valid_until else []
    if isinstance(memory, Note):
        return ", ".join(state), memory.content
    if isinstance(memory, Playbook):
        return ", ".join(state), memory.to_markdown()
    if isinstance(memory, Event | Decision):
        return ", ".join(state), event_text(memory) if isinstance(memory, Event) else decision_text(memory)
    sides = {name: "; ".join(memory.get(field, [])[-_EVIDENCE_SHOWN:]) for name, field in _SIDES.items()}
    text = memory["lesson"] if isinstance(memory, Lesson) else memory["wording"] or memory["text"]
    checked = memory.get("house_rule")
    return ", ".join(state), _parts(
        Rule=text, About=memory["about"], From=memory.get("task"), Check=checked and str(checked), **sides
    )


def _parts(**parts: str | None) -> str:
    return "\n".join(f"{label}: {text}" for label, text in parts.items() if text)


Kind = Literal["event", "lesson", "note", "playbook", "decision", "evidence_for", "evidence_against"]


class RecallArguments(Arguments):
    query: str
    count: int = 5


class Recall:
    name = "recall"
    read_only = True
    description = "Search the team's memory of its own work: past events, notes, playbooks, lessons and decisions."
    schema = schema(
        ["query"],
        query=field("string", "What you want to know."),
        count=field("integer", f"How many: 1 to {MAX_RECALLED}, default 5."),
    )

    def __init__(self, backend: Backend, grant: Grant, reach: Reach) -> None:
        self._backend, self._grant, self._reach = backend, grant, reach

    def __call__(self, given: dict[str, Any]) -> Reply:
        asked, policy = RecallArguments.model_validate(given), self._grant.settings.search
        hits = self._backend.find(
            asked.query,
            layers=["memory"],
            department=self._reach.reads(),
            limit=min(max(asked.count, 1), MAX_RECALLED),
            # The model cannot lower this one, and a memory is short enough to judge at a glance.
            threshold=max(min(RECALL_THRESHOLD, policy.threshold.default), policy.threshold.min),
            mode=policy.mode,
            rerank=policy.rerank,
            graph=policy.graph,
        ).hits
        nothing = "Nothing in memory matches. Try " + ("knowledge_search." if self._grant.bases else "other words.")
        summary = f'Recalled "{shorten(one_line(asked.query), 100)}": {len(hits)} found'
        return Reply("\n\n".join(map(_recalled, hits)) or nothing, summary, found=len(hits))


def _recalled(hit: Hit) -> str:
    about = (hit.ref, hit.title, hit.heading, f"{hit.at:%Y-%m-%d}" if hit.at else "", hit.dates_held())
    return f"{shorten(one_line(', '.join(dict.fromkeys(filter(None, about)))), 300)}\n{fenced(hit.text)}"


class RememberArguments(Arguments):
    text: str = ""
    kind: Kind | None = None
    name: str = ""
    passage: str | None = None
    resolution: str | None = None
    supersedes: str | None = None


class Remember:
    name = "remember"
    read_only = False
    description = "Store something new that later work should know. Not for what you were just given or told to cite."
    schema = schema(
        ["text"],
        text=field("string", "Complete in itself: who, what, when."),
        kind=field(
            "string",
            "event (default): it happened. lesson: advice for next time. note: a lasting fact. "
            "playbook: when to use it, then a step a line. decision: the choice, then why.",
            enum=list(get_args(Kind)),
        ),
        name=field("string", "The topic of a note or playbook. For evidence, the lesson's ref."),
        passage=field("string", "In that note, the exact text to replace. Otherwise the text is added at its end."),
        resolution=field("string", "For an event that was a failure, how it was put right."),
        supersedes=field("string", "The ref of an event, or of an agent's lesson, that this replaces: event:12."),
    )

    def __init__(self, backend: Backend, reach: Reach) -> None:
        self._backend, self._reach = backend, reach

    def __call__(self, given: dict[str, Any]) -> Reply:
        asked, memory = RememberArguments.model_validate(given), self._backend.memory
        department = self._reach.writes()
        if asked.passage and given.get("text") is not None:
            return replace_passage(self._backend, self._reach, asked.name, asked.passage, asked.text)
        if not asked.text:
            raise InvalidInput('Give the text to store. To delete a passage of a note, give "" as the text.')
        if asked.kind in ("evidence_for", "evidence_against"):
            supports = asked.kind == "evidence_for"
            return weigh_lesson(self._backend, self._reach, asked.name, asked.text, supports=supports)
        if asked.kind == "playbook":
            return save_playbook(self._backend, self._reach, asked.name, asked.text)
        if asked.kind == "decision":
            return log_decision(self._backend, self._reach, asked.name, asked.text)
        if asked.kind == "note" or (asked.name and not asked.kind):
            return self._note(asked, department)
        if asked.supersedes and not self._may_retire(Ref.parse(asked.supersedes)):
            raise Forbidden(
                "You can replace only an event, or a lesson that no person has accepted. A person retires the rest. "
                "Call remember again without supersedes, and tell the user what you think is out of date."
            )
        if asked.kind == "lesson":
            lesson_id = memory.add_lesson(asked.text, [], department, supersedes=asked.supersedes, reviewed=False)
            return Reply(f"Stored as lesson:{lesson_id}.", ref=ref_of("lesson", lesson_id), department=department)
        event_id = memory.log_event(
            "failure" if asked.resolution else "observation",
            department,
            asked.text,
            failure=bool(asked.resolution),
            resolution=asked.resolution,
            supersedes=asked.supersedes,
        )
        return Reply(f"Stored as event:{event_id}.", ref=ref_of("event", event_id), department=department)

    def _may_retire(self, ref: Ref) -> bool:
        if ref.kind == "lesson" and ref.id is not None:
            return not self._backend.memory.get_lesson(ref.id).reviewed
        if ref.kind == "event" and ref.id is not None:
            # A task's correction stands or falls with the event of its outcome.
            return self._backend.memory.get_event(ref.id).event_type not in OUTCOMES
        return False

    def _note(self, asked: RememberArguments, department: str) -> Reply:
        if asked.supersedes:
            raise InvalidInput("A note supersedes nothing. To change what it says, give the passage to replace.")
        topic = name_in("note", asked.name or "remembered").removeprefix(f"{department}/")
        if "/" in topic or "\\" in topic:
            raise InvalidInput('Give the note a name with no folder, such as "suppliers".')
        name = f"{department}/{topic}".lstrip("/")
        self._backend.memory.write_semantic(name, asked.text.rstrip() + "\n", append=True)
        return Reply(f'Added to the note "{name}".', ref=ref_of("note", name), department=department)


class StartArguments(Arguments):
    description: str


class StartTask:
    name = "start_task"
    read_only = False
    description = (
        "Begin a piece of work, such as a draft or a fix; a question needs none. "
        "Returns the task's id and a brief of what the team knows about such work."
    )
    schema = schema(["description"], description=field("string", "The work, in a sentence or two."))

    def __init__(self, backend: Backend, grant: Grant, reach: Reach) -> None:
        self._backend, self._grant, self._reach = backend, grant, reach

    def __call__(self, given: dict[str, Any]) -> Reply:
        bases = self._reach.bases(required=False)
        task = self._backend.start_task(
            StartArguments.model_validate(given).description,
            department=self._reach.writes(),
            agent=self._grant.agent,
            bases=bases,
        )
        opening = f"Started task {task.id}. When it is done, call finish_task with task_id={task.id}."
        return Reply(f"{opening}\n\n{task.brief or ''}".strip(), f"Started task {task.id}")


class FinishArguments(Arguments):
    task_id: Annotated[int, BeforeValidator(lambda given: name_in("task", str(given)))]
    success: bool
    output: str | None = None
    resolution: str | None = None
    used: Names | None = None


class FinishTask:
    name = "finish_task"
    read_only = False
    description = "Record how a task ended. Its output is checked first: if it is rejected, correct it and call again."
    schema = schema(
        ["task_id", "success"],
        task_id=field("integer", "From start_task."),
        success=field("boolean", "Whether the work was done right."),
        output=field("string", "The text that you produced."),
        resolution=field("string", "If something went wrong, what put it right."),
        used=field("array", "The refs of the memories and documents that you drew on.", items={"type": "string"}),
    )

    def __init__(
        self, backend: Backend, grant: Grant, reach: Reach, cited: Callable[[], dict[int, str] | None]
    ) -> None:
        self._backend, self._grant, self._reach, self._cited = backend, grant, reach, cited

    def __call__(self, given: dict[str, Any]) -> Reply:
        asked = FinishArguments.model_validate(given)
        self._require_own(asked)
        findings = ""
        if asked.output:
            verdict = self._backend.submit_attempt(asked.task_id, asked.output, asked.used, sources=self._cited())
            findings = f"\n{verdict}" if verdict.findings else ""
            if asked.success and not verdict.passed:
                return Reply(
                    f"The output was rejected, and task {asked.task_id} is still open.{findings}\n"
                    "Correct it and call finish_task again, or finish with success=false."
                )
        self._backend.finish_task(asked.task_id, asked.success, asked.resolution, used=asked.used, reviewed=False)
        return Reply(f"Task {asked.task_id} is recorded as a {'success' if asked.success else 'failure'}.{findings}")

    def _require_own(self, asked: FinishArguments) -> None:
        department = self._reach.writes()
        unknown = NotFound(f"No task {asked.task_id}. Use the id that start_task gave you.")
        try:
            task = self._backend.get_task(asked.task_id)
        except NotFound:
            raise unknown from None
        if task.department == department:
            return
        if task.agent != self._grant.agent or not seen_from(department).sees(task.department):
            raise unknown
        if asked.output or asked.resolution:
            raise Conflict(
                f"More people can read task {task.id} than may see what you have been given since. "
                "Finish it with no output or resolution, or call start_task again and finish that one."
            )
