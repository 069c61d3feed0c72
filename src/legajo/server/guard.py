"""What every request must pass, and the answer to one that is refused or fails."""

import time
from collections import Counter
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from legajo.config import ServerSettings
from legajo.errors import Forbidden, InvalidInput, LegajoError, LimitExceeded, NotFound, StorageError
from legajo.operations.keys import StillRunning
from legajo.server.context import (
    Overloaded,
    Unidentified,
    described,
    host_name,
    identify,
    is_for_programs,
    is_loopback,
    server_of,
    status_of,
)
from legajo.server.pages.routing import refusal_page

# Answering a request that is refused or fails: with a page for a person, and with JSON for a program.

_KINDS = {401: Forbidden, 403: Forbidden, 404: NotFound, 413: LimitExceeded}


def refusal(
    request: Request, error: LegajoError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    status = status or status_of(error)
    if isinstance(error, Unidentified):
        headers = {"WWW-Authenticate": "Bearer"}
    elif isinstance(error, StillRunning | StorageError):
        headers = {"Retry-After": "1"}
    elif isinstance(error, Overloaded):
        headers = {"Retry-After": "2"}
    if "text/html" in request.headers.get("accept", "") and not is_for_programs(request):
        return refusal_page(request, error, status, headers or {})
    return JSONResponse(described(error).model_dump(), status, headers)


def install(app: FastAPI) -> None:
    @app.exception_handler(LegajoError)
    async def refused(request: Request, error: LegajoError) -> Response:
        return refusal(request, error)

    @app.exception_handler(HTTPException)
    async def not_routed(request: Request, error: HTTPException) -> Response:
        kind = _KINDS.get(error.status_code, InvalidInput)
        hint = " The routes and their methods are in /openapi.json." if error.status_code in (404, 405) else ""
        return refusal(request, kind(f"{str(error.detail).rstrip('.')}.{hint}"), error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
        return refusal(request, InvalidInput("; ".join(faults) + "."))

    @app.exception_handler(ClientDisconnect)
    async def cut_off(request: Request, error: ClientDisconnect) -> Response:
        return refusal(request, InvalidInput("The request ended before its body did. Send it again."))

    @app.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> Response:
        # Starlette raises it again after this reply, and so it reaches the log.
        return refusal(request, LegajoError("The server failed, and its log has the cause."))


# What every request must pass before its body is read: Host, Origin, key, rate and size.

_PROBES = ("/healthz", "/readyz")


class Guard:
    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._settings = settings
        self._hosts = {host_name(host) for host in settings.allowed_hosts}
        self._max_bytes = settings.max_body_mb << 20
        self._too_large = f"A request can have {settings.max_body_mb} MB. Send less, or raise server.max_body_mb."
        self._minute = 0
        self._requests: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _PROBES:
            await self._app(scope, receive, send)
        elif refused := await self._refusal(Request(scope)):
            await refused(scope, receive, send)
        else:
            await self._app(scope, self._bounded(receive), send)

    async def _refusal(self, request: Request) -> Response | None:
        if not self._serves(request):
            unknown = Forbidden("This server does not answer to that host name. Add it to server.allowed_hosts.")
            return refusal(request, unknown)
        if self._is_cross_site(request):
            return refusal(request, Forbidden("This server refuses requests that another site's page makes."))
        asker, unidentified = request.client.host if request.client else "", None
        # The pages and the routes with an error shape of their own identify their callers themselves.
        if is_for_programs(request):
            try:
                asker = (await identify(request)).caller.name
            except LegajoError as error:
                unidentified = refusal(request, error)
        if wait := self._wait_for(asker):
            most = f"{self._settings.requests_per_minute:,} requests a minute is the most for one caller"
            slower = LimitExceeded(f"{most}. Wait {wait} seconds, or raise server.requests_per_minute.")
            return refusal(request, slower, 429, {"Retry-After": str(wait)})
        if int(request.headers.get("content-length", 0)) > self._max_bytes:
            return unidentified or refusal(request, LimitExceeded(self._too_large))
        return unidentified

    def _serves(self, request: Request) -> bool:
        """Another name that points at loopback is how a page gets round the browser's same-origin rule."""
        host = host_name(request.headers.get("host", ""))
        any_name = not server_of(request).loopback and not self._hosts
        return any_name or is_loopback(host) or host in self._hosts

    def _is_cross_site(self, request: Request) -> bool:
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        if site == "same-origin":
            return False
        if site not in (None, "none") and request.method not in ("GET", "HEAD"):
            return True
        if origin is None:
            return False
        address = origin.partition("://")[2].lower()
        return address != request.headers.get("host", "").lower() and address not in self._hosts

    def _wait_for(self, asker: str) -> int:
        """The seconds until `asker` may ask again, counting this request."""
        minute, second = divmod(int(time.monotonic()), 60)
        if minute != self._minute:
            self._minute, self._requests = minute, Counter()
        self._requests[asker] += 1
        return 60 - second if self._requests[asker] > self._settings.requests_per_minute else 0

    def _bounded(self, receive: Receive) -> Receive:
        """For a body that is sent in chunks, with no stated length."""
        received = 0

        async def bounded() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._max_bytes:
                raise HTTPException(413, self._too_large)
            return message

        return bounded
