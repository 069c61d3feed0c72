"""The application: its routes, its health, MCP over HTTP, and running it until told to stop."""

import json
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from anyio import to_thread
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from sqlalchemy import select
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from legajo.agent.tools import Reply
from legajo.agent.toolset import Toolset
from legajo.core.files import replace_file
from legajo.errors import ConfigError, Forbidden
from legajo.integrations.claude_code import ADDRESS_FILE
from legajo.integrations.mcp import Context, build_server
from legajo.models.tokenizer import expect_much_text
from legajo.operations.background import Background
from legajo.server import api, guard
from legajo.server.context import Authenticator, ErrorReply, Overloaded, Server, identify, is_loopback, server_of
from legajo.server.guard import Guard
from legajo.server.pages import (  # noqa: F401 - importing a module lists its pages
    admin_pages,
    agent_pages,
    document_pages,
    memory_pages,
    rule_pages,
)
from legajo.server.pages.routing import PAGES, endpoint
from legajo.workspace import Workspace

_SEARCHING_TOOLS = ("knowledge_search", "recall", "start_task")

STOP_SECONDS = 10
KEEP_ALIVE_SECONDS = 75
_ADD_KEY = "legajo key add NAME --role admin"


def _add_pages(app: FastAPI) -> None:
    for page in PAGES:
        app.add_api_route(page.path, endpoint(page), methods=["GET", "HEAD", "POST"], include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("legajo.server.pages", "static")]), name="static")


router = APIRouter(tags=["health"])


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("legajo_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.seconds = Histogram("legajo_request_seconds", "Time to answer.", ["route"], registry=registry)
        self.running = Gauge("legajo_lane_running", "Requests that have a thread.", ["lane"], registry=registry)
        self.waiting = Gauge("legajo_lane_waiting", "Requests that wait for one.", ["lane"], registry=registry)


class Measuring:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            if scope["type"] == "http":
                # The route's pattern, never the path: that would name bases, and have no bound.
                route = getattr(scope.get("route"), "path", "/mcp" if scope["path"] == "/mcp" else "other")
                self._metrics.requests.labels(route, status).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - started)


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", operation_id="healthz")
async def alive() -> dict[str, str]:
    """The process answers. It needs no key."""
    return {"status": "ok"}


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz", operation_id="readyz", responses={503: {"description": "Not ready."}})
async def ready(request: Request) -> JSONResponse:
    """The database answers and the models have been loaded. It needs no key."""
    server = server_of(request)

    def ask_database() -> None:
        with server.workspace._reading() as connection:
            connection.execute(select(1))

    await server.lanes.run("access", ask_database)
    if server.background and not server.background.ready:
        return JSONResponse({"status": "loading the models"}, 503)
    return JSONResponse({"status": "ok"})


@router.get(
    "/metrics",
    operation_id="metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}, "4XX": {"model": ErrorReply}},
    openapi_extra={"security": [{"key": []}, {}]},
)
async def metrics(request: Request) -> Response:
    """Prometheus metrics. They count everyone's requests, so the key must have every department and base."""
    if not (await identify(request)).caller.unrestricted:
        raise Forbidden("Metrics cover every department. Use a key with no departments or bases.")
    measured: Metrics = request.app.state.metrics
    for lane, limiter in server_of(request).lanes.limiters.items():
        measured.running.labels(lane).set(limiter.borrowed_tokens)
        measured.waiting.labels(lane).set(limiter.statistics().tasks_waiting)
    return Response(generate_latest(measured.registry), media_type=CONTENT_TYPE_LATEST)


class McpEndpoint:
    """It keeps no session, so any of several servers can take the next call. The guard has checked Host and Origin."""

    def __init__(self, max_body_bytes: int) -> None:
        self.sessions = StreamableHTTPSessionManager(
            build_server(_tools_for, _run), stateless=True, json_response=True, max_request_body_size=max_body_bytes
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        identity = await identify(request)
        agent = partial(identity.workspace.agent, identity.profile(request.query_params.get("agent")))
        request.state.agent = await server_of(request).lanes.run("read", agent)
        await self.sessions.handle_request(scope, receive, send)


async def _run(context: Context, tool: str, call: Callable[[], Reply]) -> Reply:
    if tool not in _SEARCHING_TOOLS:
        return await to_thread.run_sync(call)
    assert context.request is not None
    try:
        return await server_of(context.request).lanes.run("search", call)
    except Overloaded as error:
        return Reply(f"Error: {error}", is_error=True)


def _tools_for(context: Context) -> Toolset:
    assert context.request is not None
    tools: Toolset = context.request.state.agent.tools(stateless=True)
    return tools


def create_app(workspace: Workspace, *, loopback: bool = True, background: bool = True) -> FastAPI:
    """Make the application.

    `loopback` says that only this machine can connect. Without `background`, nothing runs between requests.
    """
    upkeep = Background(workspace) if background else None
    settings = workspace._services.settings.server
    mcp = McpEndpoint(settings.max_body_mb << 20)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as running:
            await running.enter_async_context(mcp.sessions.run())
            if upkeep:
                running.enter_context(upkeep)
            yield

    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(title="Legajo", version=version("legajo"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.server = Server(workspace, Authenticator(workspace, loopback=loopback), loopback, upkeep)
    app.state.metrics = Metrics()
    guard.install(app)
    api.install(app)
    app.include_router(router)
    app.include_router(api.router)
    app.router.routes.append(Route("/mcp", mcp, methods=["POST"]))
    app.openapi = cache(partial(api.openapi_document, app))  # type: ignore[method-assign]
    _add_pages(app)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(Measuring, metrics=app.state.metrics)
    return app


def run(workspace: Workspace, host: str, port: int, tell: Callable[[str], None], *, wait_for_key: bool = False) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("legajo").setLevel(logging.INFO)
    # Uvicorn raises the signal again once it has stopped, which by default would skip the cleaning up below.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if wait_for_key and not _has_key(workspace):
        tell(f"Waiting for a key. Make one with: {_ADD_KEY}")
        while not _has_key(workspace):
            time.sleep(1)
    with listen(workspace, host, port) as listener, suppress(KeyboardInterrupt):
        expect_much_text()
        server, url = web_server(workspace, listener), url_of(listener)
        with _announced(workspace.path, url):
            tell(f"Legajo is at {url}")
            server.run([listener])


def _has_key(workspace: Workspace) -> bool:
    return not all(key.revoked_at for key in workspace.list_keys())


def listen(workspace: Workspace, host: str, port: int) -> socket.socket:
    if not is_loopback(host) and not _has_key(workspace):
        raise ConfigError(f"Other machines could reach {host}, so make a key first: {_ADD_KEY}")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise ConfigError(f"Cannot listen on {host}, port {port}: {error}. Use another --port or --host.") from error
    # Connections inherit it. Without it each reply's body waits for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def web_server(workspace: Workspace, listener: socket.socket, *, background: bool = True) -> uvicorn.Server:
    app = create_app(workspace, loopback=is_loopback(listener.getsockname()[0]), background=background)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        lifespan="on",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=STOP_SECONDS,
    )
    return uvicorn.Server(config)


def url_of(listener: socket.socket) -> str:
    """Where this machine reaches it."""
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _announced(root: Path, url: str) -> Iterator[None]:
    """Lets a short-lived process in the same workspace use this one's warm models."""
    file, content = root / ADDRESS_FILE, json.dumps({"url": url, "pid": os.getpid()}).encode()
    # On PostgreSQL the folder may be read-only, and the server does not depend on this file.
    with suppress(OSError):
        replace_file(file, content)
    try:
        yield
    finally:
        with suppress(OSError):
            if file.read_bytes() == content:
                file.unlink()
