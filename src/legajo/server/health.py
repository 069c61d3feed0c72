"""For whoever runs the server: is it alive, is it ready, and how is it doing."""

import time

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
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
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from legajo.errors import Forbidden
from legajo.server.context import identify, server_of
from legajo.server.problems import ErrorReply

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
