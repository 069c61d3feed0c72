"""Playbooks, with their competing versions."""

from functools import partial

from fastapi import Response

from legajo.server.pages.links import url
from legajo.server.pages.routing import action, page
from legajo.server.pages.visit import Visit


@page("/playbooks")
def playbooks(visit: Visit) -> Response:
    found = visit.paged(partial(visit.ws.memory.list_playbooks, department=visit.department))
    return visit.show("playbooks.html", playbooks=found)


@page("/playbooks/show")
def playbook(visit: Visit) -> Response:
    return visit.show("playbook.html", playbook=visit.ws.memory.get_playbook(visit.query.text("ref")))


@action
def save_playbook(visit: Visit) -> Response:
    memory, sent = visit.ws.memory, visit.sent
    name, department = sent.text("name"), sent.text("department")
    memory.save_playbook(name, sent.text("description"), sent.lines("steps"), department)
    saved = memory.get_playbook(name, department)
    return visit.done(visit._("Playbook saved."), to=url("/playbooks/show", ref=saved.ref))


@action
def approve_revision(visit: Visit) -> Response:
    return _now_in_use(visit, visit.ws.memory.approve_revision(visit.sent.text("target")).version)


@action
def roll_back_playbook(visit: Visit) -> Response:
    version = visit.sent.whole("version")
    return _now_in_use(visit, visit.ws.memory.roll_back_playbook(visit.sent.text("target"), version=version).version)


@action
def pin_playbook(visit: Visit) -> Response:
    visit.ws.memory.pin_playbook(visit.sent.text("target"))
    return visit.done(visit._("Pinned. It will not be revised."))


@action
def unpin_playbook(visit: Visit) -> Response:
    visit.ws.memory.unpin_playbook(visit.sent.text("target"))
    return visit.done(visit._("Unpinned. It can be revised again."))


def _now_in_use(visit: Visit, version: int) -> Response:
    return visit.done(visit._("Version {n} is in use.", n=version))
