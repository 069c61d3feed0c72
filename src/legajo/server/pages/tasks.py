"""Tasks: what the agent was told, what it produced, and what the gate said."""

from functools import partial
from typing import get_args

from fastapi import Response

from legajo.errors import InvalidInput
from legajo.server.pages.routing import action, page
from legajo.server.pages.visit import Visit
from legajo.tasks.records import Attempt, Status


@page("/tasks")
def tasks(visit: Visit) -> Response:
    status = next((status for status in get_args(Status) if status == visit.query.text("status")), None)
    found = visit.paged(partial(visit.ws.list_tasks, department=visit.department, status=status))
    return visit.show("tasks.html", tasks=found, status=status)


@page("/tasks/{id}")
def task(visit: Visit) -> Response:
    found = visit.ws.get_task(visit.params.whole("id"))
    return visit.show("task.html", task=found, pieces=_pieces, currency=visit.ws._services.settings.tasks.currency)


@action
def finish_task(visit: Visit) -> Response:
    sent = visit.sent
    if not sent.optional("success"):
        raise InvalidInput(visit._("Say whether it succeeded."))
    visit.ws.finish_task(sent.whole("target"), sent.flag("success"), sent.optional("resolution"))
    return visit.done(visit._("Outcome saved."))


def _pieces(attempt: Attempt) -> list[tuple[str, bool]]:
    """The output in order, each piece with whether a finding points at it."""
    pieces, position = [], 0
    for start, end in sorted((finding.start or 0, finding.end) for finding in attempt.findings if finding.end):
        if end > position:
            start = max(start, position)
            pieces += [(attempt.output[position:start], False), (attempt.output[start:end], True)]
            position = end
    return [*pieces, (attempt.output[position:], False)]
