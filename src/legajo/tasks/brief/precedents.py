"""What was right in the past tasks most like this one. A wrong answer is never shown: agents copy it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, ScalarSelect, func, select

from legajo.learning import credit
from legajo.memory.common import holds
from legajo.storage.queries import within
from legajo.storage.tables.memory import events
from legajo.storage.tables.tasks import attempts, tasks
from legajo.tasks.brief.packing import Candidate
from legajo.tasks.brief.recall import Recall, attribution, fit, ids_in
from legajo.tasks.brief.records import BriefItem
from legajo.tasks.brief.support import Precedent, by_support
from legajo.text import one_line, shorten

WEIGHED = 24
LEAST_SIMILARITY = 0.35
WEIGHT_OF_KEYWORDS = 0.1
EXAMPLES_OF_THE_BEST = 3
OTHER_ANSWERS = 3
LEAST_SHARE_OF_THE_BEST = 0.1
MAX_ANSWER_CHARS = 1200
MAX_TASK_CHARS = 240
_SHORT_ANSWER_WORDS, _BARE_CORRECTION_WORDS = 6, 2


@dataclass(frozen=True)
class _Past:
    ref: str
    description: str
    source: str
    approved: str | None
    resolution: str | None
    wrong: str | None
    failed: bool


def choose(recall: Recall) -> list[Candidate]:
    similarities = {ref: fit(hit, WEIGHT_OF_KEYWORDS) for ref, hit in recall.search("task", WEIGHED).items()}
    similarities = {ref: value for ref, value in similarities.items() if value >= LEAST_SIMILARITY}
    if not similarities:
        return []
    with recall.reading() as connection:
        past = {task.ref: task for task in _newest_first(connection, recall, ids_in(similarities))}
        trusts = credit.trusts(connection, list(past))
    short = _short_answers(past.values())
    groups = by_support([_precedent(task, similarities[ref], trusts[ref], short) for ref, task in past.items()])
    if not groups:
        unresolved = sorted((task for task in past.values() if task.failed), key=lambda task: -similarities[task.ref])
        return [Candidate(_item(recall, task), 4) for task in unresolved[:1]]
    (most, best), *others = groups
    rivals = [group[0] for support, group in others[:OTHER_ANSWERS] if support >= LEAST_SHARE_OF_THE_BEST * most]
    shown = [*best[:EXAMPLES_OF_THE_BEST], *rivals]
    return [Candidate(_item(recall, past[precedent.ref]), 0.2 + rank) for rank, precedent in enumerate(shown)]


def _short_answers(past: Iterable[_Past]) -> set[str]:
    """Those that are a label or little more, and so can be recognised inside a sentence."""
    found = set()
    for task in past:
        outputs = [(task.approved, _SHORT_ANSWER_WORDS), (task.wrong, _SHORT_ANSWER_WORDS)]
        for answer, most in (*outputs, (task.resolution, _BARE_CORRECTION_WORDS)):
            if answer and 0 < len((words := credit.phrase(answer)).split()) <= most:
                found.add(words)
    return found


def _precedent(task: _Past, similarity: float, trust: float, short_answers: set[str]) -> Precedent:
    wrong = task.wrong and credit.phrase(task.wrong)
    answer = task.approved or task.resolution
    right = credit.phrase(answer) if answer else None
    if right and not task.approved and right not in short_answers:
        # "It should have gone to billing" says the same as an approved "billing".
        named = [known for known in short_answers if known in right and known != wrong]
        right = named[0] if len(named) == 1 else right
    return Precedent(task.ref, similarity, trust, right, wrong)


def _item(recall: Recall, task: _Past) -> BriefItem:
    description = shorten(one_line(task.description), MAX_TASK_CHARS)
    answers = {"correction" if task.failed else "resolution": task.resolution, "approved": task.approved}
    lines = [recall.say(name, shorten(answer, MAX_ANSWER_CHARS)) for name, answer in answers.items() if answer]
    if not lines:
        return BriefItem(ref=task.ref, kind="failure", text=recall.say("unresolved", description), source=task.source)
    text = "\n".join([*lines, recall.say("task", description)])
    advice = shorten(task.approved or task.resolution or "", MAX_ANSWER_CHARS)
    return BriefItem(ref=task.ref, kind="precedent", text=text, source=task.source, advice=advice)


def _output(number: object) -> ScalarSelect[str]:
    start = func.substr(attempts.c.output, 1, 2 * MAX_ANSWER_CHARS)
    return select(start).where(attempts.c.task_id == tasks.c.id, attempts.c.number == number).scalar_subquery()


# A task stands or falls with the event of its outcome, which people can resolve, supersede or date.
_PAST = (
    select(
        *(tasks.c[name] for name in ("id", "agent", "success", "finished_at")),
        func.substr(tasks.c.description, 1, 2 * MAX_TASK_CHARS).label("description"),
        func.substr(func.coalesce(events.c.resolution, tasks.c.resolution), 1, 2 * MAX_ANSWER_CHARS).label("said"),
        _output(1).label("first"),
        _output(tasks.c.attempt_count).label("last"),
    )
    .outerjoin_from(tasks, events, events.c.id == tasks.c.outcome_event)
    .order_by(tasks.c.finished_at.desc(), tasks.c.id.desc())
)


def _newest_first(connection: Connection, recall: Recall, ids: Sequence[int]) -> list[_Past]:
    query = _PAST.where(tasks.c.id.in_(ids), within(recall.scope, tasks.c.department), holds(events, recall.now))
    return [
        _Past(
            ref=f"task:{row.id}",
            description=row.description,
            source=attribution(row.agent, row.finished_at),
            approved=row.last if row.success else None,
            resolution=row.said,
            wrong=(row.first if row.first != row.last else None) if row.success else row.last,
            failed=not row.success,
        )
        for row in connection.execute(query)
    ]
