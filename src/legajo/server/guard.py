"""What every request must pass before its body is read: Host, Origin, key, rate and size."""

import time
from collections import Counter

from fastapi import Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from legajo.config import ServerSettings
from legajo.errors import Forbidden, LegajoError, LimitExceeded
from legajo.server.context import host_name, identify, is_for_programs, is_loopback, server_of
from legajo.server.refusals import refusal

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
