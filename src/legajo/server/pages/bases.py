"""Bases: what each holds, what could not be read, and uploads."""

from functools import partial

from fastapi import Response

from legajo.access import base_name
from legajo.errors import InvalidInput, NotFound
from legajo.knowledge.report import SyncReport
from legajo.server.context import server_of
from legajo.server.pages.links import url
from legajo.server.pages.routing import action, page
from legajo.server.pages.visit import Visit


@page("/bases")
def bases(visit: Visit) -> Response:
    return visit.show("bases.html", bases=visit.ws.list_bases(department=visit.department))


@page("/bases/show")
def base(visit: Visit) -> Response:
    name = base_name(visit.query.text("name"))
    documents = visit.paged(partial(visit.ws.list_documents, name, failed=visit.query.flag("failed")))
    if (found := next((base for base in visit.ws.list_bases() if base.name == name), None)) is None:
        raise NotFound(f'No base "{name}".')
    return visit.show("base.html", base=found, documents=documents)


@action
def upload(visit: Visit) -> Response:
    """A form that has a `path` replaces that document, and stays on its page."""
    sent = visit.sent
    name, path, files = base_name(sent.text("base")), sent.optional("path"), sent.files("files")
    if not files:
        raise InvalidInput(visit._("Choose at least one file."))
    # Where something embeds in the background, the visitor need not wait for it.
    wait = server_of(visit.request).background is None
    reports = [visit.ws.upload(name, path or file.filename or "", file.file.read(), wait=wait) for file in files]
    return visit.done(*_outcome(visit, reports), to=None if path else url("/bases/show", name=name))


@action
def sync(visit: Visit) -> Response:
    return visit.done(*_outcome(visit, [visit.ws.sync()]))


@action
def save_base(visit: Visit) -> Response:
    sent = visit.sent
    visit.ws.save_base(sent.text("target"), department=sent.text("department"), description=sent.text("description"))
    return visit.done(visit._("Base saved."))


@action
def remove_base(visit: Visit) -> Response:
    visit.ws.remove_base(visit.sent.text("target"))
    return visit.done(visit._("Base deleted."), to="/bases")


@action
def forget(visit: Visit) -> Response:
    visit.ws.forget(visit.sent.text("target"))
    return visit.done(visit._("Removed for good."))


def _outcome(visit: Visit, reports: list[SyncReport]) -> list[str]:
    _, _n = visit._, visit.language.counted
    indexed = sum(len(report.added) + len(report.updated) for report in reports)
    return [
        _n("{n} document indexed.", "{n} documents indexed.", indexed),
        *(
            _("{name} could not be read. {cause}", name=failure.document, cause=failure.cause)
            for report in reports
            for failure in report.failed
        ),
        *(warning for report in reports for warning in report.warnings),
    ]
