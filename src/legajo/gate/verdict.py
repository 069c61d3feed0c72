"""What the gate says of an output, and what its findings do to lessons."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from legajo.core.access import Scope
from legajo.core.records import Record, ref_of
from legajo.core.text import fold
from legajo.memory import lessons
from legajo.memory.common import holds
from legajo.storage.tables import lessons as table
from legajo.storage.transaction import AnyRow, Transaction, within

Severity = Literal["error", "warning", "not checked"]

_LEFT_BY_AN_ERROR = 0.3
_LEFT_BY_A_WARNING = 0.8
_LEAST_WITHOUT_ERRORS = 0.5

PRIORITY_OVER = 0.7


class Finding(Record):
    message: str
    """What is wrong, and what to do about it."""
    severity: Severity = "error"
    check: str = ""
    text: str = ""
    """The words that it is about: `output[start:end]`."""
    start: int | None = None
    end: int | None = None
    suggestion: str | None = None
    """The provision that fits better, such as `article 147`."""
    lesson: str | None = None
    """The ref of the lesson whose house rule the output breaks."""
    lesson_text: str | None = None
    """That lesson's words. They are not stored with an attempt, where they would outlive forgetting the lesson."""

    def __str__(self) -> str:
        words = f" It says: «{self.lesson_text}»" if self.lesson_text else ""
        return f"{self.severity} ({self.check}): {self.message}{words}"


class Checked(NamedTuple):
    """What a check yields for words that it held to something: a source, a law or their own arithmetic."""

    start: int
    end: int


class Verdict(Record):
    score: float
    passed: bool
    """Whether the score reaches the gate's threshold. By default one error rejects, and warnings never do."""
    findings: list[Finding] = []
    sentences: int = 0
    """How many the output has."""
    checked: int = 0
    """How many of them were held to a source, a law or their own arithmetic. The score says nothing of the rest."""

    def __str__(self) -> str:
        head = f"{'Passed' if self.passed else 'Rejected'}, with a score of {self.score:.2f}."
        if self.sentences:
            head += f" Sentences checked against a source, a law or a sum: {self.checked} of {self.sentences}."
        return "\n".join([head, *(f"- {finding}" for finding in self.findings)])


def decide(findings: Sequence[Finding], threshold: float, *, sentences: int = 0, checked: int = 0) -> Verdict:
    """Score the findings. One error rejects at the default threshold, and warnings alone never do."""
    severities = [finding.severity for finding in findings]
    sure = _LEFT_BY_A_WARNING ** severities.count("warning")
    score = _LEAST_WITHOUT_ERRORS + (1 - _LEAST_WITHOUT_ERRORS) * sure
    score = round(score * _LEFT_BY_AN_ERROR ** severities.count("error"), 4)
    return Verdict(
        score=score, passed=score >= threshold, findings=list(findings), sentences=sentences, checked=checked
    )


def priorities(connection: Connection, scope: Scope, now: datetime) -> dict[str, str]:
    """The checks with priority, by folded name and surest first, each with the ref of the lesson that gives it."""
    found: dict[str, str] = {}
    for row in _tied(connection, scope, now):
        if row.confidence > PRIORITY_OVER and not row.proposed:
            found.setdefault(fold(row.check), ref_of("lesson", row.id))
    return found


def any_house_rule(connection: Connection, scope: Scope, but: Scope | None = None) -> bool:
    """Return whether a lesson in `scope`, and outside `but`, carries one. If none does, their reader need not load."""
    carried = select(table.c.id).where(table.c.house_rule.is_not(None), within(scope, table.c.department))
    if but is not None:
        carried = carried.where(~within(but, table.c.department))
    return connection.scalar(carried.limit(1)) is not None


def confirm(tx: Transaction, scope: Scope, findings: Iterable[Finding], evidence_ref: str) -> list[int]:
    """Count confirmed findings as evidence for the lessons tied to their checks, and return those lessons' ids.

    One `evidence_ref` is one piece of evidence, however many findings it has and however often it is confirmed.
    """
    checks = {fold(finding.check) for finding in findings if finding.severity != "not checked"}
    tied = [row for row in _tied(tx.connection, scope, tx.now) if fold(row.check) in checks] if checks else []
    for row in tied:
        # The finding's words stay out: a lesson may be seen by departments that may not see the output.
        lessons.weigh(tx, row.id, [f'The check "{row.check}" found a real fault in {evidence_ref}'])
    return [row.id for row in tied]


def _tied(connection: Connection, scope: Scope, now: datetime) -> list[AnyRow]:
    query = select(table.c.id, table.c.check, table.c.confidence, table.c.proposed).where(
        table.c.check.is_not(None), within(scope, table.c.department), holds(table, now)
    )
    return list(connection.execute(query.order_by(table.c.confidence.desc(), table.c.id)))
