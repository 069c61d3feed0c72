"""Logging in, the overview, and what only an admin does."""

import difflib
import re
from datetime import UTC, datetime

from fastapi import Response
from fastapi.responses import RedirectResponse

from legajo.core.access import Caller, Role, department_name
from legajo.core.records import Ref
from legajo.errors import InvalidInput, collecting
from legajo.operations.keys import NewKey
from legajo.server.context import Unidentified, server_of
from legajo.server.pages import routing
from legajo.server.pages.formatting import LANGUAGES, url
from legajo.server.pages.rendering import report_html
from legajo.server.pages.routing import THEMES, Visit, action, for_a_person, listed, page
from legajo.tasks.reporting import as_csv

_OWN_ADDRESS = re.compile(r"/[a-z?][!-\[\]-~]*")

_ROLES: dict[str, Role] = {"reader": "reader", "agent": "agent", "admin": "admin"}


@page("/login", public=True)
def login(visit: Visit) -> Response:
    if visit.identity and not visit.error:
        return RedirectResponse(_destination(visit), 303)
    return visit.show("login.html")


@action
def log_in(visit: Visit) -> Response:
    authenticator, secret = server_of(visit.request).authenticator, visit.sent.text("key").strip()
    try:
        for_a_person(authenticator.identify(secret))
    except Unidentified:
        raise Unidentified(visit._("This key is unknown or revoked.")) from None
    response = visit.done(to=_destination(visit))
    routing.keep(visit.request, response, routing.LOGIN, authenticator.open_login(secret))
    return response


@action
def log_out(visit: Visit) -> Response:
    server_of(visit.request).authenticator.close_login(visit.request.cookies.get(routing.LOGIN, ""))
    response = visit.done(to="/login")
    response.delete_cookie(routing.LOGIN)
    return response


@action
def prefer(visit: Visit) -> Response:
    response = visit.done()
    for field, cookie, choices in (("language", routing.LANGUAGE, LANGUAGES), ("theme", routing.THEME, THEMES)):
        if (choice := visit.sent.text(field)) in choices:
            routing.keep(visit.request, response, cookie, choice, routing.YEAR_SECONDS)
        elif choice:
            response.delete_cookie(cookie)
    return response


def _destination(visit: Visit) -> str:
    """Only a page of this server, so that a link to the login cannot lead elsewhere."""
    wanted = visit.query.text("next")
    return wanted if _OWN_ADDRESS.fullmatch(wanted) else "/"


@page("/keys")
def keys(visit: Visit) -> Response:
    return _keys_page(visit, None)


@action
def add_key(visit: Visit) -> Response:
    """Make a key, and show it with no redirect, so that the secret is in no address and no cookie."""
    sent = visit.sent
    if visit.identity is not None and visit.identity.key is None:
        return _first_key(visit)
    role = _ROLES.get(sent.text("role"), "reader")
    if agent := sent.optional("agent"):
        return _keys_page(visit, visit.ws.add_key(sent.text("name"), role, agent=agent))
    departments = _departments(visit)
    # The form has asked about a new department already, so the notice would only repeat it.
    with collecting():
        made = visit.ws.add_key(sent.text("name"), role, departments=departments, bases=_bases(visit, departments))
    return _keys_page(visit, made)


@action
def revoke_key(visit: Visit) -> Response:
    visit.ws.revoke_key(visit.sent.text("target"))
    return visit.done(visit._("Key revoked."))


@page("/forget", lane="search")
def mentions(visit: Visit) -> Response:
    visit.caller.require("admin")
    name, found = visit.query.optional("name"), []
    try:
        found = visit.ws.list_mentions(name) if name else []
    except InvalidInput as error:
        visit.error, name = error, None
    return visit.show("forget.html", name=name, mentions=found, listing=visit.sliced(found))


@action
def forget(visit: Visit) -> Response:
    """Forget the target or, with none, all that mentions a name."""
    _, ws, ref = visit._, visit.ws, visit.sent.text("target")
    if ref:
        forgotten, after = ws.forget(ref), _list_of(Ref.parse(ref)) if visit.sent.flag("leave") else None
    else:
        name = visit.sent.text("name")
        visit.unchanged(ws.list_mentions(name))
        forgotten, after = ws.forget(mentioning=name), url("/forget")
    if forgotten.remaining:
        visit.notices.append(
            _("These have some of the same text, and were kept: {refs}.", refs=listed(forgotten.remaining))
        )
    if forgotten.source_files:
        visit.notices.append(_("These files are still on the server: {names}.", names=listed(forgotten.source_files)))
    return visit.done(_("Deleted for good: {refs}.", refs=listed(forgotten.refs)), to=after)


def _list_of(ref: Ref) -> str:
    if ref.kind == "document":
        return url("/bases/show", name=ref.base)
    return url("/rules" if ref.kind == "instruction" else f"/{ref.kind}s")


def _keys_page(visit: Visit, made: NewKey | None) -> Response:
    ws = visit.ws
    newest_first = sorted(ws.list_keys(), key=lambda key: (key.revoked_at is not None, -key.id))
    return visit.show(
        "keys.html", keys=visit.sliced(newest_first), made=made, bases=ws.list_bases(), agents=ws.list_agents()
    )


def _first_key(visit: Visit) -> Response:
    """Any key ends the open access. So the first is an admin's, and its maker is logged in with it."""
    made, authenticator = visit.ws.add_key(visit.sent.text("name"), "admin"), server_of(visit.request).authenticator
    login = authenticator.open_login(made.secret)
    visit.identity, visit.csrf = authenticator.identify_login(login), routing.form_token(visit.request, login)
    response = _keys_page(visit, made)
    routing.keep(visit.request, response, routing.LOGIN, login)
    return response


def _departments(visit: Visit) -> list[str] | None:
    _, sent = visit._, visit.sent
    chosen = [name for name in map(department_name, [*sent.texts("departments"), sent.text("another")]) if name]
    if sent.flag("every_department") == bool(chosen):
        raise InvalidInput(_("Choose either all departments or some of them."))
    for name in chosen:
        if name not in visit.departments and not sent.flag("is_new"):
            nearest = difflib.get_close_matches(name, visit.departments, n=1)
            problem = _("Nothing belongs to a department called {name}. If it is new, tick the box.", name=name)
            raise InvalidInput(f"{problem} {_('Did you mean {name}?', name=nearest[0])}" if nearest else problem)
    return list(dict.fromkeys(chosen)) or None


def _bases(visit: Visit, departments: list[str] | None) -> list[str] | None:
    scope = Caller("", departments=None if departments is None else tuple(departments)).scope()
    usable = [base.name for base in visit.ws.list_bases() if scope.sees(base.department)]
    for name in (chosen := visit.sent.texts("bases")):
        if name not in usable:
            raise InvalidInput(visit._("The departments of this key have no base called {name}.", name=name))
    return chosen or None


@page("/")
def overview(visit: Visit) -> Response:
    report, bases = visit.ws.report(visit.department), visit.ws.list_bases(department=visit.department)
    return visit.show(
        "overview.html",
        report=report,
        bases=bases,
        is_first_run=not visit.ws.list_tasks(limit=1),
        has_memory=bool(report.growth or report.total.tasks_started),
        uptime=(datetime.now(UTC) - server_of(visit.request).started_at).total_seconds() // 1,
    )


@page("/report.csv")
def report_as_csv(visit: Visit) -> Response:
    # Without the byte order mark, Excel misreads accents.
    return _download(as_csv(visit.ws.report(visit.department)).encode("utf-8-sig"), "csv")


@page("/report.html")
def report_as_html(visit: Visit) -> Response:
    return _download(report_html(visit.ws.report(visit.department), visit.language.code).encode(), "html")


def _download(content: bytes, kind: str) -> Response:
    disposition = f'attachment; filename="legajo-report.{kind}"'
    return Response(content, media_type=f"text/{kind}", headers={"Content-Disposition": disposition})
