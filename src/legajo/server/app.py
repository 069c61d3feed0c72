"""The application: its routes, what guards them, and what runs beside them."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI
from starlette.routing import Route

from legajo.operations.background import Background
from legajo.server import api, dify, health, openapi, refusals, streaming, uploads
from legajo.server.context import Server
from legajo.server.guard import Guard
from legajo.server.identity import Doorkeeper
from legajo.server.mcp import McpEndpoint
from legajo.server.pages import site
from legajo.workspace import Workspace


def create_app(workspace: Workspace, *, loopback: bool = True, background: bool = True) -> FastAPI:
    """`loopback` says that only this machine can connect. Without `background`, nothing runs between requests."""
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
    app.state.server = Server(workspace, Doorkeeper(workspace, loopback=loopback), loopback, upkeep)
    app.state.metrics = health.Metrics()
    refusals.install(app)
    api.install(app)
    app.include_router(health.router)
    app.include_router(uploads.router)
    app.include_router(streaming.router)
    app.include_router(dify.router)
    app.router.routes.append(Route("/mcp", mcp, methods=["POST"]))
    app.openapi = cache(partial(openapi.document, app))  # type: ignore[method-assign]
    site.install(app)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(health.Measuring, metrics=app.state.metrics)
    return app
