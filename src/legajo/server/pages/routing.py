"""How a page is served: its cookies, its forms, and one request for it.

Every form posts to the page that it is on, so a refusal is shown in place.
"""

import hmac
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from itertools import count
from math import isfinite
from typing import Generic, TypeVar
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData, ImmutableMultiDict, QueryParams, UploadFile
from starlette.exceptions import HTTPException

from legajo.core.access import Caller
from legajo.core.text import one_line, shorten, storable
from legajo.errors import Forbidden, InvalidInput, LegajoError, collecting
from legajo.memory.common import MemoryRecord
from legajo.operations.operation import OPERATIONS, Lane
from legajo.server.context import Identity, Unidentified, described, identify, server_of, status_of
from legajo.server.pages import formatting
from legajo.server.pages.formatting import preferred, url
from legajo.server.pages.rendering import render
from legajo.workspace import Workspace

LOGIN, BROWSER, MESSAGES = "legajo_login", "legajo_browser", "legajo_messages"
LANGUAGE, THEME = "legajo_language", "legajo_theme"
YEAR_SECONDS = 365 * 86_400
# Browsers drop a cookie of over 4 kB.
MAX_MESSAGES_CHARS = 3000
MAX_MESSAGE_CHARS = 500

_NOT_SHOWN_AGAIN = (
    "csrf",
    "do",
    "target",
    "key",
    "version",
    "seen",
    "latest",
    "asked_in",
    "leave",
    "success",
    "as_expected",
    "newer",
    "check",
    "typed",
    "useful",
    "passage",
    "undo",
)

T = TypeVar("T")
PAGE_SIZE = 25
NAMES_LISTED = 5
THEMES = ("light", "dark")

MAX_FIELD_BYTES = 32 << 20
MAX_FILES = 1000
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def keep(request: Request, response: Response, name: str, value: str, seconds: int | None = None) -> None:
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="lax", secure=secure)


def browser_secret(request: Request) -> str:
    if not hasattr(request.state, "browser"):
        request.state.browser = request.cookies.get(BROWSER) or secrets.token_urlsafe(32)
    secret: str = request.state.browser
    return secret


def form_token(request: Request, new_login: str | None = None) -> str:
    """Return the token of this browser's forms. It depends on the login too, so planting a cookie does not give it."""
    login = new_login or request.cookies.get(LOGIN, "")
    return hmac.new(login.encode(), browser_secret(request).encode(), "sha256").hexdigest()


def is_form_token(request: Request, given: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), form_token(request).encode())


def leave_messages(request: Request, response: Response, done: Sequence[str], warnings: Sequence[str]) -> None:
    """Keep messages for the page that a redirect leads to. An ellipsis stands for those that do not fit."""
    packed = ""
    for line in (*(f"+{text}" for text in done), *(f"!{text}" for text in warnings)):
        piece = quote(shorten(one_line(line), MAX_MESSAGE_CHARS) + "\n", safe="", errors="replace")
        if len(packed) + len(piece) > MAX_MESSAGES_CHARS:
            packed += quote("!…", safe="")
            break
        packed += piece
    keep(request, response, MESSAGES, packed, 60)


def left_messages(request: Request) -> tuple[list[str], list[str]]:
    """Return what was done, and the warnings."""
    lines = unquote(request.cookies.get(MESSAGES, "")).splitlines()
    return [line[1:] for line in lines if line[:1] == "+"], [line[1:] for line in lines if line[:1] == "!"]


class Fields:
    def __init__(self, given: ImmutableMultiDict[str, str | UploadFile] | ImmutableMultiDict[str, str]) -> None:
        self._given = given

    def texts(self, name: str) -> list[str]:
        # Browsers send each line break as CRLF, whatever was in the box.
        return [storable(text).replace("\r\n", "\n") for text in self._given.getlist(name) if isinstance(text, str)]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def optional(self, name: str) -> str | None:
        return self.text(name).strip() or None

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.text(name).splitlines() if line.strip()]

    def flag(self, name: str) -> bool:
        return self.text(name) == "yes"

    def decimal(self, name: str) -> float | None:
        if (text := self.optional(name)) is None:
            return None
        try:
            if isfinite(number := float(text.replace(",", "."))):
                return number
        except ValueError:
            pass
        raise InvalidInput(f'{name}: "{text[:40]}" is not a number.')

    def whole(self, name: str, default: int | None = None) -> int:
        number = self.decimal(name)
        if number is None and default is not None:
            return default
        if number is None or number % 1:
            raise InvalidInput(f"{name}: give a whole number.")
        return int(number)

    def files(self, name: str) -> list[UploadFile]:
        return [file for file in self._given.getlist(name) if isinstance(file, UploadFile) and file.filename]

    @property
    def typed(self) -> list[str]:
        """What a person would be sorry to lose."""
        return [text for name in self._given if name not in _NOT_SHOWN_AGAIN and (text := self.text(name).strip())]


@dataclass(frozen=True)
class Form:
    """One form on a page. It has `sent` only if it has something to show again, as after a refusal."""

    id: str
    sent: Fields | None = None
    error: LegajoError | None = None

    def value(self, name: str, default: object = "") -> object:
        return self.sent.text(name) if self.sent else "" if default is None else default

    def checked(self, name: str, value: str, default: bool) -> bool:
        return value in self.sent.texts(name) if self.sent else default


@dataclass(frozen=True)
class Listing(Generic[T]):
    items: Sequence[T]
    number: int
    has_more: bool


def listed(names: Sequence[str]) -> str:
    """Return the first few names, and how many more there are."""
    more = len(names) - NAMES_LISTED
    return ", ".join(names[:NAMES_LISTED]) + (f" (+{more})" if more > 0 else "")


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.path: str = request.scope["path"]
        self.identity: Identity | None = None
        self.query, self.params = Fields(request.query_params), Fields(QueryParams(request.path_params))
        self.sent = Fields(FormData())
        self.language = preferred(request.cookies.get(LANGUAGE), request.headers.get("accept-language", ""))
        self._ = self.language.text
        self.theme = theme if (theme := request.cookies.get(THEME)) in THEMES else None
        self.csrf = form_token(request)
        self.messages, self.warnings = left_messages(request)
        self.notices: list[str] = []
        self.error: LegajoError | None = None
        self.error_is_placed = False
        self._forms = count(1)

    @property
    def ws(self) -> Workspace:
        """As the visitor sees it."""
        if self.identity is None:
            raise Unidentified("Log in with a key.")
        return self.identity.workspace

    @property
    def caller(self) -> Caller:
        return self.ws._caller

    @property
    def now(self) -> datetime:
        return self.ws._now()

    @property
    def department(self) -> str | None:
        return self.query.optional("department")

    @cached_property
    def departments(self) -> list[str]:
        return self.ws.memory.list_departments()

    @property
    def own_department(self) -> str:
        """Where something new goes, unless they say otherwise."""
        own = self.identity and self.identity.caller.departments
        return self.department or (own[0] if own else "")

    def may(self, operation: str, department: str | None = None) -> bool:
        """Whether to offer it. The operation itself is what refuses."""
        if self.identity is None:
            return False
        try:
            self.identity.caller.require(OPERATIONS[operation].role)
            if department is not None:
                self.identity.caller.writable(department)
        except Forbidden:
            return False
        return True

    def may_make_base(self, department: str | None = None) -> bool:
        """A key that is held to some bases can make no other."""
        return self.may("upload", department) and self.caller.bases is None

    def holds(self, memory: MemoryRecord) -> bool:
        return not memory.superseded_by and not (memory.valid_until and memory.valid_until < self.now)

    def unchanged(self, record: T) -> T:
        """Return the record that the form is about, if it is still as the form showed it."""
        formatting.require_unchanged(self.language, self.sent.text("seen"), record)
        return record

    def login_address(self) -> str:
        return url("/login", next=None if self.here() == "/" else self.here())

    def here(self, **changes: object) -> str:
        """This page's address, with some of its query changed. None takes a parameter out."""
        kept = [pair for pair in self.request.query_params.multi_items() if pair[0] not in changes]
        query = urlencode([*kept, *(pair for pair in changes.items() if pair[1] is not None)])
        return f"{self.path}?{query}" if query else self.path

    def paged(self, fetch: Callable[..., Sequence[T]], size: int = PAGE_SIZE) -> Listing[T]:
        number = max(self.query.whole("page", 1), 1)
        found = fetch(limit=size + 1, offset=(number - 1) * size)
        return Listing(found[:size], number, len(found) > size)

    def sliced(self, items: Sequence[T]) -> Listing[T]:
        return self.paged(lambda limit, offset: items[offset : offset + limit])

    def form(self, action: str, target: object = "") -> Form:
        """The form that was refused gets back its error and what was typed into it."""
        form_id = f"form{next(self._forms)}"
        was_sent = (self.sent.text("do"), self.sent.text("target")) == (action, str(target))
        if self.error and was_sent and not self.error_is_placed:
            self.error_is_placed = True
            return Form(form_id, self.sent, self.error)
        return Form(form_id)

    @property
    def filters(self) -> Form:
        return Form("filter", self.query)

    def explain(self, error: LegajoError) -> str:
        return self.language.retold(described(error).error.message)

    def show(self, template: str, /, **values: object) -> Response:
        html = render(template, self.language, page=self, **values)
        response = HTMLResponse(html, status_of(self.error) if self.error else 200)
        if self.messages or self.warnings:
            response.delete_cookie(MESSAGES)
        return response

    def done(self, *messages: str, to: str | None = None) -> Response:
        """After an action: on to a page that can be reloaded without repeating it."""
        response = RedirectResponse(to or self.here(), 303)
        if messages or self.notices:
            leave_messages(self.request, response, messages, self.notices)
        return response


Handler = Callable[[Visit], Response]


@dataclass(frozen=True)
class Page:
    path: str
    view: Handler
    lane: Lane
    public: bool


PAGES: list[Page] = []
ACTIONS: dict[str, Handler] = {}


def page(path: str, *, lane: Lane = "read", public: bool = False) -> Callable[[Handler], Handler]:
    def register(view: Handler) -> Handler:
        PAGES.append(Page(path, view, lane, public))
        return view

    return register


def action(handler: Handler) -> Handler:
    """Register what a form names in its field `do`. One that stands for an operation has that operation's name."""
    ACTIONS[handler.__name__] = handler
    return handler


def endpoint(served: Page) -> Callable[[Request], Awaitable[Response]]:
    async def serve(request: Request) -> Response:
        try:
            response = await _respond(served, Visit(request))
        finally:
            await request.close()
        response.headers.update(HEADERS)
        if not request.cookies.get(BROWSER):
            keep(request, response, BROWSER, browser_secret(request), YEAR_SECONDS)
        return response

    return serve


def refusal_page(request: Request, error: LegajoError, status: int, headers: Mapping[str, str]) -> Response:
    """Return the page for a request that reached no page, or broke one. It asks the database nothing."""
    visit = Visit(request)
    visit.error = error
    response = visit.show("refusal.html", status=status)
    response.status_code = status
    response.headers.update({**HEADERS, **headers})
    return response


async def _respond(served: Page, visit: Visit) -> Response:
    request, lanes = visit.request, server_of(visit.request).lanes
    try:
        visit.identity = await _identity(request)
        if request.method == "POST":
            visit.sent = await _sent(request, identified=visit.identity is not None)
        if visit.identity is None and not served.public:
            if not visit.sent.typed:
                return RedirectResponse(visit.login_address(), 303)
            raise Unidentified(visit._("Your login has ended. Copy your text, and log in again."))
        if request.method == "POST":
            name = visit.sent.text("do")
            lane = OPERATIONS[name].lane if name in OPERATIONS else "write"
            try:
                return await lanes.run(lane, partial(_run, _checked_action(visit, name), visit))
            except LegajoError as error:
                visit.error = error
        return await lanes.run(served.lane, partial(_run, served.view, visit))
    except LegajoError as error:
        visit.error = error
        return visit.show("error.html")


async def _identity(request: Request) -> Identity | None:
    server = server_of(request)
    if token := request.cookies.get(LOGIN):
        with suppress(Unidentified):
            return await server.lanes.run("access", partial(server.authenticator.identify_login, token))
    with suppress(Unidentified):
        return for_a_person(await identify(request))
    return None


def for_a_person(identity: Identity) -> Identity:
    if identity.agent:
        raise Forbidden(f'This key is for the agent "{identity.agent}". Make one for a person: legajo key add NAME')
    return identity


async def _sent(request: Request, *, identified: bool) -> Fields:
    """A stranger cannot make the server keep a file."""
    try:
        form = await (
            request.form(max_files=MAX_FILES, max_part_size=MAX_FIELD_BYTES)
            if identified
            else request.form(max_files=0)
        )
    except HTTPException as error:
        raise InvalidInput(f"The form could not be read. {error.detail}") from error
    return Fields(form)


def _checked_action(visit: Visit, name: str) -> Handler:
    if not is_form_token(visit.request, visit.sent.text("csrf")):
        raise Forbidden(visit._("The form had expired, and nothing was changed. Send it again."))
    if name not in ACTIONS:
        raise InvalidInput(visit._("The form names no action. Reload the page."))
    if name in OPERATIONS:
        visit.caller.require(OPERATIONS[name].role)
    return ACTIONS[name]


def _run(handler: Handler, visit: Visit) -> Response:
    with collecting() as visit.notices, formatting.within(visit.department):
        return handler(visit)
