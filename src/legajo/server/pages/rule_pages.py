"""The daily loop: tasks and their briefs, and the rules and lessons that corrections leave."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import get_args

from fastapi import Response
from pydantic import ValidationError

from legajo.config import describe_invalid
from legajo.core.records import Ref
from legajo.errors import InvalidInput, NotFound
from legajo.learning.rules import Conflict
from legajo.memory.lessons import HouseRule, HouseRuleTrial
from legajo.operations.learning import RuleInForce
from legajo.server.context import without_places
from legajo.server.pages.formatting import to_ref
from legajo.server.pages.rendering import Chart
from legajo.server.pages.routing import Visit, action, page
from legajo.tasks.store import Attempt, Status, TaskRecord

MOST_CONFLICTS = 1000

CHANGES_CHARTED = 60

DEFAULT_BUDGET = 2000
REVIEWED_TO_A_PAGE = 10


@page("/rules", lane="search")
def rules(visit: Visit) -> Response:
    memory, client = visit.ws.memory, visit.query.optional("client")
    view = visit.query.text("view")
    if view == "checks":
        return visit.show(
            "rules.html", view=view, checks=visit.sliced(memory.list_house_rules(department=visit.department))
        )
    if view == "proposed":
        proposed = visit.paged(lambda limit, offset: _proposals(visit, offset + limit)[offset:])
        return visit.show("rules.html", view=view, checks=proposed)
    conflicts = memory.list_conflicts(department=visit.department, limit=MOST_CONFLICTS)
    if view == "settled":
        settled = [conflict for conflict in conflicts if conflict.state != "unsure"]
        return visit.show("rules.html", view=view, settled=visit.sliced(settled))
    in_force = memory.list_rules(department=visit.department)
    # The general rules come first, under no name.
    by_client = [(name, rule) for rule in in_force for name in rule.about or [""]]
    shown = sorted((pair for pair in by_client if client in (None, pair[0])), key=lambda pair: pair[0].casefold())
    return visit.show(
        "rules.html",
        view=None,
        rules=visit.sliced(shown),
        client=client,
        clients=sorted(Counter(name for name, _ in by_client if name).items()),
        unsure=[conflict for conflict in conflicts if conflict.state == "unsure"],
    )


@page("/instructions/{id}")
def instruction(visit: Visit) -> Response:
    found = visit.ws.memory.get_instruction(visit.params.whole("id"))
    task = visit.ws.get_task(Ref.parse(found.task).id or 0)
    history, check = visit.ws.memory.history(found.ref), None if found.lesson else check_for(visit, found.ref)
    return visit.show("instruction.html", instruction=found, task=task, history=history, check=check)


def check_for(visit: Visit, ref: str, own: HouseRule | None = None) -> HouseRuleTrial | None:
    """Return a rule's own check, or else the one that is proposed for it, with what it would have rejected."""
    with suppress(InvalidInput, NotFound):
        if own:
            return visit.ws.memory.try_house_rule(ref, own)
        return next(iter(visit.ws.memory.propose_house_rules(only=[ref])), None)
    return None


@action
def accept_house_rule(visit: Visit) -> Response:
    """Accept the check that the form showed, or the one that was typed into it."""
    sent, ref = visit.sent, visit.sent.text("target")
    try:
        check = HouseRule.model_validate_json(sent.text("check") or "{}")
        if sent.flag("typed"):
            lists = {name: sent.lines(name) for name in ("must_contain", "must_not_contain", "figure", "when")}
            limits = {name: sent.optional(name) for name in ("at_most", "at_least", "max_words")}
            check = HouseRule.model_validate(dict(check) | lists | limits)
    except ValidationError as error:
        raise InvalidInput(describe_invalid(error)) from None
    if (lesson_id := Ref.parse(ref).id) is not None and Ref.parse(ref).kind == "lesson":
        visit.unchanged(visit.ws.memory.get_lesson(lesson_id))
    visit.ws.memory.accept_house_rule(ref, check)
    return visit.done(visit._("From now on the gate rejects work that breaks this rule."))


@action
def remove_house_rule(visit: Visit) -> Response:
    visit.ws.memory.remove_house_rule(visit.sent.text("target"))
    return visit.done(visit._("The gate does not check this rule. Agents are still told it."))


@action
def settle_conflict(visit: Visit) -> Response:
    memory, conflict_id, newer_wins = visit.ws.memory, visit.sent.whole("target"), visit.sent.flag("newer")
    found = [each for each in memory.list_conflicts(limit=MOST_CONFLICTS) if each.id == conflict_id]
    if not found:
        raise NotFound(visit._("One of the two rules has changed, so there is nothing left to settle."))
    memory.settle_conflict(visit.unchanged(found[0]).id, newer_wins)
    return visit.done(visit._("Agents are now given only the newer rule.") if newer_wins else visit._("Both hold."))


@action
def expire(visit: Visit) -> Response:
    """Withdraw a memory from now on or, with `undo`, take its end away."""
    ref = visit.sent.text("target")
    if visit.sent.flag("undo"):
        visit.ws.memory.expire(ref, None)
        return visit.done(visit._("It is in use again."))
    # A memory still holds at the very moment of its end.
    visit.ws.memory.expire(ref, visit.now - timedelta(seconds=1))
    return visit.done(visit._("Withdrawn."), to=to_ref(ref))


@action
def supersede(visit: Visit) -> Response:
    visit.ws.memory.supersede(visit.sent.text("target"), None)
    return visit.done(visit._("It is in use again."))


def _proposals(visit: Visit, limit: int) -> list[HouseRuleTrial]:
    return visit.ws.memory.propose_house_rules(department=visit.department, limit=limit)


@page("/lessons", lane="search")
def lessons(visit: Visit) -> Response:
    proposed = visit.query.flag("proposed")
    found = visit.paged(partial(visit.ws.memory.get_lessons, 0, department=visit.department, proposed=proposed))
    return visit.show("lessons.html", lessons=found, proposed=proposed, replaced=_replaced(visit, visit.department))


def _replaced(visit: Visit, department: str | None) -> dict[str, str]:
    """Map each rule that briefs leave out, though consolidation has not retired it yet, to the one that replaces it."""
    conflicts = visit.ws.memory.list_conflicts(department=department, limit=MOST_CONFLICTS)
    newer = {each.older: each.newer for each in conflicts if each.state == "replaces"}
    if newer:
        # An exception for one department or client leaves the rule in force for the rest.
        for rule in visit.ws.memory.list_rules(department=department):
            newer.pop(rule.ref, None)
    return newer


@page("/lessons/{id}", lane="search")
def lesson(visit: Visit) -> Response:
    found = visit.ws.memory.get_lesson(visit.params.whole("id"))
    history = visit.ws.memory.history(found.ref)
    moves = [
        (change.at, change.after["confidence"]) for change in history if change.after and "confidence" in change.after
    ]
    moves = moves[-CHANGES_CHARTED:]
    chart = Chart(
        "line",
        visit._("Confidence over time"),
        [visit.language.day(at) for at, _ in moves],
        {visit._("Confidence"): [confidence for _, confidence in moves]},
        partial(visit.language.number, decimals=2),
        least_top=1,
    )
    check = check_for(visit, found.ref, found.house_rule)
    replaced = _replaced(visit, found.department)
    return visit.show("lesson.html", lesson=found, history=history, chart=chart, check=check, replaced=replaced)


@action
def add_lesson(visit: Visit) -> Response:
    memory, sent = visit.ws.memory, visit.sent
    fields = sent.text("lesson"), sent.lines("evidence"), sent.text("department")
    added = memory.get_lesson(memory.add_lesson(*fields, about=sent.optional("about")))
    return visit.done(visit._("Lesson saved."), to=to_ref(added.ref))


@action
def edit_lesson(visit: Visit) -> Response:
    old = visit.unchanged(visit.ws.memory.get_lesson(visit.sent.whole("target")))
    visit.ws.memory.edit_lesson(old.id, visit.sent.text("lesson"), expected_version=old.version)
    return visit.done(visit._("Lesson saved."))


@action
def update_lesson_confidence(visit: Visit) -> Response:
    _n = visit.language.counted
    if not (evidence := visit.sent.lines("evidence")):
        raise InvalidInput(visit._("Write the evidence."))
    sides = (evidence, None) if visit.sent.flag("supports") else (None, evidence)
    weighed = visit.ws.memory.update_lesson_confidence(visit.sent.whole("target"), *sides)
    if weighed.repeated:
        visit.notices.append(
            _n(
                "{n} piece was there already, and does not count again.",
                "{n} pieces were there already, and do not count again.",
                len(weighed.repeated),
            )
        )
    if not weighed.counted:
        return visit.done()
    return visit.done(_n("{n} piece of evidence weighed.", "{n} pieces of evidence weighed.", len(weighed.counted)))


@action
def accept_lesson(visit: Visit) -> Response:
    visit.ws.memory.accept_lesson(visit.sent.whole("target"))
    return visit.done(visit._("Lesson accepted. It will reach briefs."))


@action
def reject_lesson(visit: Visit) -> Response:
    visit.ws.memory.reject_lesson(visit.sent.whole("target"))
    return visit.done(visit._("Lesson turned down."))


@dataclass(frozen=True)
class Effect:
    """What a task's outcome changes for later tasks."""

    task: TaskRecord
    rules: list[RuleInForce]
    conflicts: list[Conflict]
    checks: list[HouseRuleTrial]
    """Those that are proposed for its rules."""


@page("/tasks")
def tasks(visit: Visit) -> Response:
    status = next((status for status in get_args(Status) if status == visit.query.text("status")), None)
    found = visit.paged(partial(visit.ws.list_tasks, department=visit.department, status=status))
    return visit.show("tasks.html", tasks=found, status=status)


@page("/tasks/{id}", lane="search")
def task(visit: Visit) -> Response:
    found = visit.ws.get_task(visit.params.whole("id"))
    currency = visit.ws._services.settings.tasks.currency
    return visit.show("task.html", task=found, effect=_effect(visit, found), pieces=_pieces, currency=currency)


@page("/review", lane="search")
def review(visit: Visit) -> Response:
    ws = visit.ws
    waiting = visit.paged(partial(ws.list_tasks, department=visit.department, reviewed=False), REVIEWED_TO_A_PAGE)
    effect = _effect(visit, ws.get_task(visit.query.whole("done"))) if visit.query.optional("done") else None
    whole = [ws.get_task(task.id) for task in waiting.items]
    return visit.show("review.html", waiting=waiting, tasks=whole, effect=effect, pieces=_pieces)


@page("/brief", lane="search")
def brief(visit: Visit) -> Response:
    query, found = visit.query, None
    if description := query.optional("task"):
        try:
            budget, about = query.whole("budget", DEFAULT_BUDGET), query.optional("about")
            found = visit.ws.build_brief(description, department=visit.own_department, budget=budget, about=about)
            visit.notices += map(without_places, found.notices)
        except InvalidInput as error:
            visit.error = error
    return visit.show("brief.html", brief=found, budget=DEFAULT_BUDGET)


@action
def start_task(visit: Visit) -> Response:
    """Start the task whose brief is on the page."""
    query = visit.query
    budget, about = query.whole("budget", DEFAULT_BUDGET), query.optional("about")
    started = visit.ws.start_task(query.text("task"), department=visit.own_department, budget=budget, about=about)
    return visit.done(visit._("Task started. When the work is done, give its outcome here."), to=to_ref(started.ref))


@action
def finish_task(visit: Visit) -> Response:
    sent = visit.sent
    if not sent.optional("success"):
        raise InvalidInput(visit._("Say whether it succeeded."))
    found, success = visit.unchanged(visit.ws.get_task(sent.whole("target"))), sent.flag("success")
    finish = partial(visit.ws.finish_task, found.id, success, expected_version=found.version)
    if visit.path != "/review":
        # The box shows the earlier correction, so emptying it withdraws that.
        finish(sent.text("resolution").strip(), output=sent.optional("output"))
        return visit.done(visit._("Outcome saved."))
    if not success and not sent.optional("resolution"):
        raise InvalidInput(visit._("Write what was wrong, or what should be done instead."))
    finish(sent.optional("resolution"))
    return visit.done(to=visit.here(done=found.id))


def _effect(visit: Visit, task: TaskRecord) -> Effect:
    if not task.resolution:
        return Effect(task, [], [], [])
    memory = visit.ws.memory
    # This comes first, since it is what compares a new instruction with the earlier rules.
    conflicts = memory.list_conflicts(department=task.department)
    rules = memory.list_rules(department=task.department, task_id=task.id)
    own = {rule.ref for rule in rules}
    conflicts = [each for each in conflicts if each.newer in own and each.state != "both hold"]
    proposed = memory.propose_house_rules(department=task.department, only=list(own)) if own else []
    return Effect(task, rules, conflicts, proposed)


def _pieces(attempt: Attempt) -> list[tuple[str, bool]]:
    """The output in order, each piece with whether a finding points at it."""
    pieces, position = [], 0
    for start, end in sorted((finding.start or 0, finding.end) for finding in attempt.findings if finding.end):
        if end > position:
            start = max(start, position)
            pieces += [(attempt.output[position:start], False), (attempt.output[start:end], True)]
            position = end
    return [*pieces, (attempt.output[position:], False)]
