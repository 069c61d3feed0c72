"""The journal of decisions."""

from functools import partial

from fastapi import Response

from legajo.errors import InvalidInput
from legajo.server.pages.routing import action, page
from legajo.server.pages.visit import Visit


@page("/decisions")
def decisions(visit: Visit) -> Response:
    memory = visit.ws.memory
    return visit.show(
        "decisions.html",
        decisions=visit.paged(partial(memory.list_decisions, department=visit.department)),
        due={decision.id for decision in memory.get_pending_reviews(department=visit.department)},
    )


@page("/decisions/{id}")
def decision(visit: Visit) -> Response:
    memory = visit.ws.memory
    found = memory.get_decision(visit.params.whole("id"))
    due = any(each.id == found.id for each in memory.get_pending_reviews(department=found.department))
    return visit.show("decision.html", decision=found, due=due, history=memory.history(found.ref))


@action
def log_decision(visit: Visit) -> Response:
    sent = visit.sent
    decision_id = visit.ws.memory.log_decision(
        sent.text("context"),
        sent.lines("options"),
        sent.text("decision"),
        sent.text("reasoning"),
        sent.text("reversibility") or "reversible",
        sent.text("information_level") or "high",
        expected_outcome=sent.text("expected_outcome"),
        review_date=sent.optional("review_date"),
        department=sent.text("department"),
    )
    return visit.done(visit._("Decision recorded."), to=f"/decisions/{decision_id}")


@action
def review_decision(visit: Visit) -> Response:
    sent = visit.sent
    if not sent.optional("as_expected"):
        raise InvalidInput(visit._("Say whether it went as expected."))
    visit.ws.memory.review_decision(sent.whole("target"), sent.text("outcome"), sent.flag("as_expected"))
    return visit.done(visit._("Review saved."))
