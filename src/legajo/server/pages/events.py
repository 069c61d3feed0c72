"""The timeline of events."""

from functools import partial

from fastapi import Response

from legajo.errors import InvalidInput
from legajo.server.pages.routing import action, page
from legajo.server.pages.visit import Listing, Visit


@page("/events")
def timeline(visit: Visit) -> Response:
    query = visit.query
    try:
        events = visit.paged(
            partial(
                visit.ws.memory.get_recent_events,
                min_significance=query.whole("significance", 1),
                department=visit.department,
                event_type=query.optional("type"),
                since=query.optional("since"),
                until=query.optional("until"),
                unresolved=query.flag("unresolved"),
            )
        )
    except InvalidInput as error:
        visit.error, events = error, Listing([], 1, has_more=False)
    return visit.show("events.html", events=events)


@page("/events/{id}")
def event(visit: Visit) -> Response:
    found = visit.ws.memory.get_event(visit.params.whole("id"))
    return visit.show("event.html", event=found, history=visit.ws.memory.history(found.ref))


@action
def log_event(visit: Visit) -> Response:
    sent = visit.sent
    fields = sent.text("type"), sent.text("department"), sent.text("description"), sent.whole("significance", 5)
    visit.ws.memory.log_event(*fields, failure=sent.flag("failure") or None)
    return visit.done(visit._("Event recorded."), to="/events")


@action
def resolve_event(visit: Visit) -> Response:
    visit.ws.memory.resolve_event(visit.sent.whole("target"), visit.sent.text("resolution"))
    return visit.done(visit._("Resolution saved."))
