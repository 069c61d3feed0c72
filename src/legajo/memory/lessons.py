"""Lessons: beliefs with their evidence, their confidence and their house rules."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, Field, StringConstraints
from sqlalchemy import ColumnElement, Connection, select

from legajo.core.access import Scope
from legajo.core.records import Record, ref_of
from legajo.core.text import spelling_key
from legajo.memory.common import MemoryRecord, row_by_id
from legajo.storage.tables import lesson_evidence, lessons
from legajo.storage.transaction import Transaction, batches, within

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
Phrases = Annotated[list[Phrase], Field(max_length=100)]
Length = Annotated[int, Field(ge=1, lt=2**31)]

WHAT_IS_PROPOSED = (
    "A check is proposed for a rule that gives a figure, words in quotation marks, a currency, a language, a length or "
    "a layout, unless approved work breaks it."
)

ACTIVE_FROM = 0.3
PRIOR_OBSERVATIONS = 2
DISPUTED = "disputed"


class HouseRule(Record):
    """Every condition that is set must hold. Words are compared without case, accents or plural endings."""

    model_config = ConfigDict(extra="forbid")

    must_contain: Phrases = []
    """Each of these. Where several wordings will do, write `plus VAT | excluding VAT`."""
    must_not_contain: Phrases = []
    """None of these. A figure, such as `30 days`, is found by its value however it is written."""
    figure: Phrases = []
    """The names of the figure that `at_most` and `at_least` bound, such as `discount`."""
    at_most: Phrase | None = None
    """With its unit: `5 %`, `£1,500`, `30 días`."""
    at_least: Phrase | None = None
    max_words: Length | None = None
    min_words: Length | None = None
    max_characters: Length | None = None
    no_tables: bool = False
    no_emoji: bool = False
    language: Phrase | None = None
    """The code of the language to write in, such as `es`. A task that asks for another is an exception."""
    asked_for: Phrases = []
    """It applies only to this kind of work: the task, or the output's first words, must have one of these."""
    when: Phrases = []
    """It applies only if the task or the output has one of these words."""
    playbook: Phrase | None = None
    """It applies only to tasks that follow this playbook."""
    about: Phrase | None = None
    """It applies only to tasks about this client. A lesson about a client keeps to that client without it."""

    @property
    def bounds(self) -> str:
        """`at_least` and `at_most` in words."""
        if self.at_most and self.at_most == self.at_least:
            return self.at_most
        both = (("at least", self.at_least), ("at most", self.at_most))
        return " and ".join(f"{side} {limit}" for side, limit in both if limit)

    @property
    def conditions(self) -> list[str]:
        """What it requires, in words."""
        said = [f"must contain {quoted(phrase.split('|'))}" for phrase in self.must_contain]
        said += [f"must not contain {quoted(self.must_not_contain)}"] if self.must_not_contain else []
        said += [f"{quoted(self.figure)} must be {self.bounds}"] if self.figure else []
        said += [f"at most {self.max_words:,} words"] if self.max_words else []
        said += [f"at least {self.min_words:,} words"] if self.min_words else []
        said += [f"at most {self.max_characters:,} characters"] if self.max_characters else []
        said += [f'in the language "{self.language}"'] if self.language else []
        return said + ["no tables"] * self.no_tables + ["no emoji"] * self.no_emoji

    def __str__(self) -> str:
        where = [self.about and f"for {self.about}", self.playbook and f"in {self.playbook}"]
        where.append(f"when the task asks for {quoted(self.asked_for)}" if self.asked_for else None)
        where.append(f"when the task or the output says {quoted(self.when)}" if self.when else None)
        return ", ".join(filter(None, ["; ".join(self.conditions), *where]))


class Rejection(Record):
    task: str
    """The task's ref."""
    description: str
    finding: str


class HouseRuleTrial(Record):
    """A house rule, with the past outputs that it would have rejected."""

    ref: str
    """The lesson, or the instruction, that it comes from."""
    text: str
    department: str
    about: list[str]
    times: int
    """How many tasks were given this correction."""
    house_rule: HouseRule
    summary: str
    """The house rule in words."""
    outputs: int
    """How many past outputs are of its department, client and playbook."""
    failed: list[Rejection]
    """Those of them that a person failed or corrected, and that it rejects."""
    approved: list[Rejection]
    """Those that a person approved, and that it rejects. Some may be from before the rule."""


def quoted(phrases: list[str]) -> str:
    """Return `"a", "b" or "c"`."""
    *others, last = (f'"{phrase.strip()}"' for phrase in phrases)
    return f"{', '.join(others)} or {last}" if others else last


class Lesson(MemoryRecord):
    lesson: str
    domain: str
    confidence: float
    evidence: list[str]
    counter_evidence: list[str]
    validations: int
    active: bool
    proposed: bool
    """Drawn up by Legajo, and left out of briefs until a person accepts it."""
    check: str | None
    flag: str | None
    updated_at: datetime
    about: str | None = None
    reviewed: bool = True
    """A person wrote or accepted it, so briefs give it as the firm's rule."""
    version: int = 1
    """It rises with each new wording."""
    house_rule: HouseRule | None = None
    """What the gate requires of an output because of it."""


class Weighing(Record):
    """What became of the evidence that was given."""

    counted: list[str]
    repeated: list[str]
    """The lesson had these already, so they moved nothing."""
    confidence: float


def succession(confidence: float, observations: int, validations: int, refutations: int) -> float:
    """Laplace's rule of succession, taken a step at a time so that it carries on from an explicit delta."""
    weight = PRIOR_OBSERVATIONS + observations
    return (confidence * weight + validations) / (weight + validations + refutations)


def key_of(lesson: str, about: str | None) -> str:
    """Return what tells one of a department's lessons from another. The same words about two clients are two."""
    return spelling_key(f"{about}: {lesson}" if about else lesson)


def add(
    tx: Transaction,
    lesson: str,
    evidence: Sequence[str],
    department: str,
    confidence: float = 0.5,
    *,
    proposed: bool = False,
    check: str | None = None,
    about: str | None = None,
    reviewed: bool = True,
    from_correction: bool = False,
) -> int:
    """Store a lesson. Saying one again keeps its new evidence, but is no validation."""
    key = key_of(lesson, about)
    row = tx.connection.execute(select(lessons).where(lessons.c.department == department, lessons.c.key == key)).first()
    if row is None:
        values = {"lesson": lesson, "department": department, "confidence": confidence, "check": check}
        values |= {"about": about, "reviewed": reviewed, "from_correction": from_correction}
        lesson_id = tx.insert(lessons, key=key, proposed=proposed, updated_at=tx.now, **values)
        kept = _keep_new(tx, lesson_id, evidence, supports=True)
        tx.record("lesson", lesson_id, "created", None, values | {"evidence": kept})
        return lesson_id
    standing = {"proposed": row.proposed and proposed, "reviewed": row.reviewed or (reviewed and not proposed)}
    standing["from_correction"] = row.from_correction and (proposed or not reviewed)
    tx.update("lesson", lessons, row, "restated", check=check or row.check, **standing)
    if kept := _keep_new(tx, row.id, evidence, supports=True):
        tx.record("lesson", row.id, "restated", None, {"evidence": kept})
    return int(row.id)


def weigh(
    tx: Transaction,
    lesson_id: int,
    evidence: Sequence[str] = (),
    counter: Sequence[str] = (),
    delta: float = 0.0,
    *,
    decision_id: int | None = None,
) -> list[str]:
    """Move the confidence by `delta` or, with none, by the evidence, and return the evidence that was new.

    Evidence given before moves nothing. `decision_id` says that it is that decision's review.
    """
    row = row_by_id(tx.connection, Scope(), "lesson", lessons, lesson_id)
    new_for = _keep_new(tx, lesson_id, evidence, supports=True, decision_id=decision_id)
    new_against = _keep_new(tx, lesson_id, counter, supports=False, decision_id=decision_id)
    if not (new_for or new_against) and (evidence or counter or not delta):
        return []
    if delta:
        confidence = min(1.0, max(0.0, row.confidence + delta))
    else:
        confidence = succession(row.confidence, row.validations + row.refutations, len(new_for), len(new_against))
    after = {
        "confidence": round(confidence, 12),  # so that 0.5 - 0.2 is not just under 0.3
        "validations": row.validations + len(new_for),
        "refutations": row.refutations + len(new_against),
    }
    # Evidence arrives with every task, and would clear a dispute before anyone had read it.
    unflagged = {} if row.flag_cause == DISPUTED else {"flag": None, "flag_cause": None}
    tx.connection.execute(lessons.update().filter_by(id=lesson_id).values(updated_at=tx.now, **unflagged, **after))
    before = {name: row._mapping[name] for name in after}
    tx.record("lesson", lesson_id, "weighed", before, after | {"evidence": new_for, "counter_evidence": new_against})
    return [*new_for, *new_against]


def note_unweighed(tx: Transaction, lesson_id: int, evidence: Sequence[str], counter: Sequence[str]) -> None:
    """Keep an agent's evidence for a person to read. It moves nothing, and what goes against the lesson flags it."""
    kept = {
        name: _keep_new(tx, lesson_id, [f"Unreviewed: {text}" for text in texts], supports=name == "evidence")
        for name, texts in (("evidence", evidence), ("counter_evidence", counter))
    }
    if any(kept.values()):
        tx.record("lesson", lesson_id, "noted", None, kept)
    if kept["counter_evidence"]:
        row = row_by_id(tx.connection, Scope(), "lesson", lessons, lesson_id)
        flag = "An agent has given evidence against it. Check that it still holds."
        tx.update("lesson", lessons, row, "flagged", flag=flag, flag_cause=DISPUTED)


def withdraw(tx: Transaction, lesson_id: int, text: str, action: str) -> None:
    """Take back a piece of evidence, for or against, and undo the step of the rule of succession that it took."""
    _withdraw(tx, lesson_id, lesson_evidence.c.key == spelling_key(text), action)


def withdraw_review(tx: Transaction, lesson_id: int, decision_id: int) -> None:
    """Take back what the review of a decision said of a lesson."""
    _withdraw(tx, lesson_id, lesson_evidence.c.decision_id == decision_id, "review withdrawn")


def _withdraw(tx: Transaction, lesson_id: int, which: ColumnElement[bool], action: str) -> None:
    same = lesson_evidence.c.lesson_id == lesson_id, which
    for supports in tx.connection.scalars(
        lesson_evidence.delete().where(*same).returning(lesson_evidence.c.supports)
    ).all():
        row = row_by_id(tx.connection, Scope(), "lesson", lessons, lesson_id)
        count = "validations" if supports else "refutations"
        if row._mapping[count]:
            weight = PRIOR_OBSERVATIONS + row.validations + row.refutations
            confidence = min(1.0, max(0.0, (row.confidence * weight - supports) / (weight - 1)))
            after = {"confidence": round(confidence, 12), count: row._mapping[count] - 1}
            tx.update("lesson", lessons, row, action, **after)
        tx.touch("lesson", [lesson_id])


def retire(tx: Transaction, lesson_id: int, action: str) -> None:
    """Leave a lesson with no confidence, and so out of briefs, because what it rested on was withdrawn."""
    tx.update(
        "lesson", lessons, row_by_id(tx.connection, Scope(), "lesson", lessons, lesson_id), action, confidence=0.0
    )


def reword(tx: Transaction, lesson_id: int, lesson: str) -> bool:
    """Change a lesson's words. Returns False, and changes nothing, if its department has another that says them."""
    row = row_by_id(tx.connection, Scope(), "lesson", lessons, lesson_id)
    key = key_of(lesson, row.about)
    if tx.connection.scalar(select(lessons.c.id).filter_by(department=row.department, key=key)) not in (None, row.id):
        return False
    if lesson != row.lesson:
        tx.update("lesson", lessons, row, "reworded", lesson=lesson, key=key, version=row.version + 1)
    return True


def pass_on_house_rule(tx: Transaction, old_id: int, new_id: int) -> None:
    """Give a lesson the house rule of one that it takes the place of, unless it has its own."""
    old, new = (row_by_id(tx.connection, Scope(), "lesson", lessons, each) for each in (old_id, new_id))
    tx.update("lesson", lessons, new, "house rule accepted", house_rule=new.house_rule or old.house_rule)


def get(connection: Connection, scope: Scope, lesson_id: int) -> Lesson:
    row_by_id(connection, scope, "lesson", lessons, lesson_id)
    return surest(connection, scope, lessons.c.id == lesson_id)[0]


def surest(
    connection: Connection, scope: Scope, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> list[Lesson]:
    query = select(lessons).where(within(scope, lessons.c.department), *conditions)
    rows = connection.execute(
        query.order_by(lessons.c.confidence.desc(), lessons.c.id).limit(limit).offset(offset)
    ).all()
    texts: dict[tuple[int, bool], list[str]] = defaultdict(list)
    for batch in batches([row.id for row in rows]):
        entries = select(lesson_evidence).where(lesson_evidence.c.lesson_id.in_(batch)).order_by(lesson_evidence.c.id)
        for entry in connection.execute(entries):
            texts[entry.lesson_id, entry.supports].append(entry.text)
    return [
        Lesson(
            ref=ref_of("lesson", row.id),
            domain=row.department,
            evidence=texts[row.id, True],
            counter_evidence=texts[row.id, False],
            active=row.confidence >= ACTIVE_FROM and not row.proposed,
            **row._mapping,
        )
        for row in rows
    ]


def _keep_new(
    tx: Transaction, lesson_id: int, texts: Sequence[str], *, supports: bool, decision_id: int | None = None
) -> list[str]:
    """Store the evidence that the lesson does not have yet, and return it."""
    same_side = (lesson_evidence.c.lesson_id == lesson_id, lesson_evidence.c.supports == supports)
    kept = []
    for text in texts:
        key = spelling_key(text)
        if tx.connection.scalar(select(lesson_evidence.c.id).where(*same_side, lesson_evidence.c.key == key)) is None:
            entry = {"lesson_id": lesson_id, "supports": supports, "text": text, "key": key, "decision_id": decision_id}
            tx.connection.execute(lesson_evidence.insert(), entry | {"author": tx.author, "at": tx.now})
            kept.append(text)
    return kept
