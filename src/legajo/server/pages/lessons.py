"""Lessons, with their evidence and their confidence over time."""

from functools import partial

from fastapi import Response

from legajo.server.pages.charts import Chart
from legajo.server.pages.routing import action, page
from legajo.server.pages.visit import Visit

CHANGES_CHARTED = 60


@page("/lessons")
def lessons(visit: Visit) -> Response:
    proposed = visit.query.flag("proposed")
    found = visit.paged(partial(visit.ws.memory.get_lessons, 0, department=visit.department, proposed=proposed))
    return visit.show("lessons.html", lessons=found, proposed=proposed)


@page("/lessons/{id}")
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
    return visit.show("lesson.html", lesson=found, history=history, chart=chart)


@action
def add_lesson(visit: Visit) -> Response:
    sent = visit.sent
    lesson_id = visit.ws.memory.add_lesson(sent.text("lesson"), sent.lines("evidence"), sent.text("department"))
    return visit.done(visit._("Lesson saved."), to=f"/lessons/{lesson_id}")


@action
def update_lesson_confidence(visit: Visit) -> Response:
    evidence = visit.sent.text("evidence")
    sides = (evidence, None) if visit.sent.flag("supports") else (None, evidence)
    visit.ws.memory.update_lesson_confidence(visit.sent.whole("target"), *sides)
    return visit.done(visit._("Evidence weighed."))


@action
def accept_lesson(visit: Visit) -> Response:
    visit.ws.memory.accept_lesson(visit.sent.whole("target"))
    return visit.done(visit._("Lesson accepted. It will reach briefs."))


@action
def reject_lesson(visit: Visit) -> Response:
    visit.ws.memory.reject_lesson(visit.sent.whole("target"))
    return visit.done(visit._("Lesson turned down."))
