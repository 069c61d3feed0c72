"""What a correction leaves in memory, and how it is withdrawn: instructions, lessons and resolutions."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Text, cast, select

from legajo.core.access import Scope
from legajo.core.records import ids_of, ref_of
from legajo.core.text import fold, one_line, spelling_key
from legajo.learning import rules
from legajo.memory import events, instructions, lessons, playbooks
from legajo.memory.events import Event
from legajo.storage import tables
from legajo.storage.tables import instructions as table
from legajo.storage.transaction import AnyRow, Transaction, batches

FIRST_CONFIDENCE = 0.7
"""Of a lesson that a person stated as a rule, or said twice."""
BETWEEN_WORDINGS = " / "
"""In a lesson that keeps two wordings, because they may not mean quite the same."""
ENOUGH_OUTCOMES = 20
"""Further successes would hardly move a lesson's confidence, and would only lengthen its evidence."""


def record(
    tx: Transaction, task_id: int, department: str, texts: Sequence[str], *, reviewed: bool, at: datetime
) -> None:
    """Make these the instructions of a task, in place of any that it had."""
    had = {row.text: row for row in tx.connection.execute(select(table).where(table.c.task_id == task_id))}
    kept = {text for text, row in had.items() if text in texts and row.reviewed >= reviewed}
    withdraw(tx, [row.id for text, row in had.items() if text not in kept])
    for text in texts:
        if text not in kept:
            _add(tx, task_id, department, text, reviewed, at)


def withdraw(tx: Transaction, instruction_ids: Collection[int], *, reinstate: bool = True) -> list[str]:
    """Delete instructions, and undo what followed from them. Returns the refs of all that was deleted.

    With `reinstate`, the rules that they superseded hold again.
    """
    rows = [
        row
        for batch in batches(sorted(instruction_ids))
        for row in tx.connection.execute(select(table).where(table.c.id.in_(batch)))
    ]
    if not rows:
        return []
    tx.erase("instruction", table, [row.id for row in rows])
    gone = [ref_of("instruction", row.id) for row in rows]
    for row in rows:
        copies = _lifted_copies(tx, row.lesson_id)
        if row.lesson_id and _leave(tx, row):
            gone.append(ref_of("lesson", row.lesson_id))
            for lesson_id in copies:
                lessons.retire(tx, lesson_id, "correction withdrawn")
    rules.drop(tx, gone, reinstate=reinstate)
    return gone


def repeat(tx: Transaction, instruction_id: int, earlier_ref: str) -> None:
    """Record that an instruction says again what an earlier instruction or lesson says. The two become one lesson."""
    said = _instruction(tx, instruction_id)
    earlier = rules.rule_row(tx.connection, earlier_ref)
    if said is None or earlier is None:
        return
    lesson_id = earlier.id if earlier.kind == "lesson" else earlier.lesson_id or _promote(tx, earlier.id)
    if said.lesson_id == lesson_id:
        return
    _join(tx, said, lesson_id)
    if said.lesson_id and _leave(tx, said):
        rules.redirect(tx, ref_of("lesson", said.lesson_id), ref_of("lesson", lesson_id))


def weigh_outcome(tx: Transaction, task_id: int, lesson_ids: Collection[int], success: bool) -> None:
    """Count a task's outcome for or against those of these lessons that came from corrections."""
    learned = select(tables.lessons).where(tables.lessons.c.id.in_(lesson_ids), tables.lessons.c.from_correction)
    for lesson in tx.connection.execute(learned).all() if lesson_ids else ():
        if not success:
            lessons.weigh(tx, lesson.id, counter=[_outcome(task_id)])
        elif lesson.validations < ENOUGH_OUTCOMES:
            lessons.weigh(tx, lesson.id, evidence=[_outcome(task_id)])


def weigh_override(tx: Transaction, task_id: int, lesson_ids: Collection[int]) -> None:
    """Count an approval against the lessons whose house rules had rejected the output."""
    for lesson_id in tx.connection.scalars(
        select(tables.lessons.c.id).where(tables.lessons.c.id.in_(lesson_ids))
    ).all():
        lessons.weigh(tx, lesson_id, counter=[_outcome(task_id)])


def withdraw_outcome(tx: Transaction, task_id: int) -> None:
    """Undo `weigh_outcome` and `weigh_override`."""
    weighed = select(tables.lesson_evidence.c.lesson_id).filter_by(key=spelling_key(_outcome(task_id)))
    for lesson_id in tx.connection.scalars(weighed).all():
        lessons.withdraw(tx, lesson_id, _outcome(task_id), "outcome withdrawn")


def _add(tx: Transaction, task_id: int, department: str, text: str, reviewed: bool, at: datetime) -> None:
    # "Their terms are 60 days" is another instruction for each client, so it waits to be compared with its subject.
    comparable = reviewed and not (instructions.is_about_its_client(text) or instructions.leans_on_its_task(text))
    key = lessons.key_of(text, None)
    same = select(table.c.id).where(table.c.department == department, table.c.key == key, table.c.reviewed)
    earlier = tx.connection.scalar(same.order_by(table.c.id.desc()).limit(1)) if comparable else None
    values = {"task_id": task_id, "department": department, "text": text, "reviewed": reviewed, "at": at}
    instruction_id = tx.create("instruction", table, key=key, compared=not reviewed, **values)
    written = select(tables.lessons.c.id).filter_by(department=department, key=key)
    if earlier:
        repeat(tx, instruction_id, ref_of("instruction", earlier))
    elif comparable and (instructions.is_stated_as_rule(text) or tx.connection.scalar(written)):
        _promote(tx, instruction_id)


def attribute(tx: Transaction, instruction_id: int, about: str | None) -> None:
    """Give an instruction the subject that it points at, and make it a lesson if it is stated as a rule."""
    if (said := _instruction(tx, instruction_id)) is not None:
        tx.update("instruction", table, said, "attributed", about=about)
        if not said.lesson_id and instructions.is_stated_as_rule(said.text):
            _promote(tx, instruction_id)


def as_lesson(tx: Transaction, instruction_id: int) -> int:
    """Return the lesson that an instruction has become, making it one if need be."""
    said = _instruction(tx, instruction_id)
    return (said and said.lesson_id) or _promote(tx, instruction_id)


def _promote(tx: Transaction, instruction_id: int) -> int:
    said = _instruction(tx, instruction_id)
    assert said is not None
    text = said.wording or said.text
    same = tables.lessons.c.department == said.department, tables.lessons.c.key == lessons.key_of(text, said.about)
    if (lesson_id := tx.connection.scalar(select(tables.lessons.c.id).where(*same))) is not None:
        _join(tx, said, lesson_id)
        return int(lesson_id)
    evidence = [_correction(said.task_id)]
    made = lessons.add(tx, text, evidence, said.department, FIRST_CONFIDENCE, about=said.about, from_correction=True)
    tx.update("instruction", table, said, "learned", lesson_id=made, superseded_by=None)
    rules.redirect(tx, ref_of("instruction", said.id), ref_of("lesson", made))
    return made


def _join(tx: Transaction, said: AnyRow, lesson_id: int) -> None:
    """A person has just said it, so it holds, even if it had been overtaken, doubted or only proposed."""
    tx.update("instruction", table, said, "learned", lesson_id=lesson_id)
    if (lesson := _lesson(tx, lesson_id)) is None:  # it was forgotten
        tx.update("instruction", table, _instruction(tx, said.id) or said, "learned", lesson_id=None)
        return
    ref = ref_of("lesson", lesson_id)
    rules.redirect(tx, ref_of("instruction", said.id), ref)
    if said.at >= lesson.created_at:
        rules.reverse(tx, ref, said.at)
        confidence = lesson.confidence if lesson.confidence >= lessons.ACTIVE_FROM else FIRST_CONFIDENCE
        # A lesson that was lifted goes on holding through its successor.
        lifted = lesson.superseded_by and rules.says_the_same(tx.connection, lesson.superseded_by, lesson.lesson)
        holding = {
            "superseded_by": lesson.superseded_by if lifted else None,
            "proposed": False,
            "reviewed": True,
            "confidence": confidence,
        }
        expired = lesson.valid_until is not None and lesson.valid_until < said.at
        tx.update("lesson", tables.lessons, lesson, "restated", **holding, **({"valid_until": None} if expired else {}))
    lessons.weigh(tx, lesson_id, [_correction(said.task_id)])


def _leave(tx: Transaction, said: AnyRow) -> bool:
    """Take an instruction's support from its lesson. Returns whether the lesson, with no other, was deleted."""
    if (lesson := _lesson(tx, said.lesson_id)) is None:
        return False
    others = tx.connection.execute(select(table).filter_by(lesson_id=lesson.id).order_by(table.c.id)).all()
    if lesson.from_correction and not others:
        tx.erase("lesson", tables.lessons, [lesson.id])
        return True
    if all(other.task_id != said.task_id for other in others):
        lessons.withdraw(tx, lesson.id, _correction(said.task_id), "correction withdrawn")
    wordings = lesson.lesson.split(BETWEEN_WORDINGS)
    if lesson.from_correction and {said.text, said.wording} & {lesson.lesson, *wordings}:
        left = [each for each in wordings if any(each in (other.text, other.wording) for other in others)]
        lessons.reword(tx, lesson.id, BETWEEN_WORDINGS.join(left) or others[0].wording or others[0].text)
    return False


def _lifted_copies(tx: Transaction, lesson_id: int | None) -> list[int]:
    """Return the ids of the lessons that repeat this one for wider departments, with no support of their own."""
    copies: list[int] = []
    lesson = _lesson(tx, lesson_id) if lesson_id else None
    while lesson and (heirs := ids_of("lesson", [lesson.superseded_by or ""])) and heirs[0] not in copies:
        heir = _lesson(tx, heirs[0])
        support = select(tables.lesson_evidence.c.id).filter_by(lesson_id=heirs[0], supports=True).limit(1)
        if heir is None or heir.key != lesson.key or tx.connection.scalar(support):
            break
        copies.append(heir.id)
        lesson = heir
    return copies


def _instruction(tx: Transaction, instruction_id: int) -> AnyRow | None:
    return tx.connection.execute(select(table).filter_by(id=instruction_id)).first()


def _lesson(tx: Transaction, lesson_id: int) -> AnyRow | None:
    return tx.connection.execute(select(tables.lessons).filter_by(id=lesson_id)).first()


def _correction(task_id: int) -> str:
    return f"{ref_of('task', task_id)} correction"


def _outcome(task_id: int) -> str:
    return f"{ref_of('task', task_id)} outcome"


# Changing a failure's resolution, and taking the old advice out of what was made from it.

_OPENING_CHARS = 100
_WITHDRAWN_STEP = "One of its steps came from the resolution of {}, which has been changed. Check the steps."


def resolve(tx: Transaction, event_id: int, resolution: str | None, settled_by: str | None = None) -> None:
    """Give a failure a resolution, or None. Revisions and proposed lessons that rested on its old one alone go."""
    before = events.get(tx.connection, Scope(), event_id)
    events.resolve(tx, event_id, resolution, settled_by)
    was_advice = before.resolution and before.settled_by != "attempt"
    if was_advice and spelling_key(before.resolution or "") != spelling_key(resolution or ""):
        _from_playbooks(tx, before)
        _from_lessons(tx, before)


def _from_playbooks(tx: Transaction, before: Event) -> None:
    """A challenger is retired. A version that is in use has a record of its own, so a person is asked to look."""
    version = tables.playbook_versions.c
    revised = select(version.playbook_id).where(cast(version.sources, Text).contains(f'"{before.ref}"'))
    for playbook in playbooks.ranked(tx.connection, Scope(), tables.playbooks.c.id.in_(revised.correlate(None))):
        for each in playbook.versions:
            if before.ref not in each.sources or _is_still_given(tx, before, ids_of("event", each.sources)):
                continue
            if each.standing == "challenger":
                playbooks.change_version(tx, playbook, each.version, "retired", standing="retired")
            elif each.standing == "current" and any(_opens_with(step, before) for step in each.steps):
                playbooks.mark(tx, playbook, "flagged", flag=_WITHDRAWN_STEP.format(before.ref), flag_cause=before.ref)


def _from_lessons(tx: Transaction, before: Event) -> None:
    """A proposal is deleted, so that the next consolidation makes it afresh. One that was accepted is retired."""
    evidence = tables.lesson_evidence.c
    citing = select(evidence.lesson_id).where(evidence.text.startswith(f"{before.ref} "))
    own = Scope(frozenset([before.department]))
    for lesson in lessons.surest(tx.connection, own, tables.lessons.c.id.in_(citing)):
        cited = ids_of("event", (text.partition(" ")[0] for text in lesson.evidence))
        if not lesson.confidence or _is_still_given(tx, before, cited):
            continue
        if lesson.proposed:
            tx.erase("lesson", tables.lessons, [lesson.id])
        elif _opens_with(lesson.lesson, before):
            lessons.retire(tx, lesson.id, "resolution withdrawn")


def _is_still_given(tx: Transaction, before: Event, event_ids: list[int]) -> bool:
    """Return whether one of these events has the resolution that `before` had."""
    texts = tx.connection.scalars(select(tables.events.c.resolution).where(tables.events.c.id.in_(event_ids)))
    return spelling_key(before.resolution or "") in {spelling_key(text) for text in texts if text}


def _opens_with(text: str, before: Event) -> bool:
    return fold(one_line(text)).startswith(fold(one_line(before.resolution or ""))[:_OPENING_CHARS].rstrip(". "))
