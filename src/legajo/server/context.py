"""What a route can reach: the running server, and who is asking."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from ipaddress import ip_address

from fastapi import Request

from legajo.operations.background import Background
from legajo.server.identity import Doorkeeper, Identity
from legajo.server.lanes import Lanes
from legajo.server.problems import Unidentified
from legajo.workspace import Workspace

_PROXY_MARKS = ("forwarded", "via", "x-real-ip")


@dataclass(frozen=True)
class Server:
    workspace: Workspace
    """The owner's. A route acts on `Identity.workspace` instead."""
    doorkeeper: Doorkeeper
    loopback: bool
    background: Background | None
    lanes: Lanes = field(default_factory=Lanes)
    started_at: datetime = field(default_factory=partial(datetime.now, UTC))


def server_of(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


async def identify(request: Request) -> Identity:
    """The holder of the request's bearer key; with none, the owner of a loopback server that has no keys."""
    if not hasattr(request.state, "identity"):
        server, secret = server_of(request), _bearer(request)
        if secret is None and not _is_direct(request):
            raise Unidentified("From another machine this server needs a key, as `Authorization: Bearer KEY`.")
        request.state.identity = await server.lanes.run("access", partial(server.doorkeeper.identify, secret))
    identity: Identity = request.state.identity
    return identity


def is_for_programs(request: Request) -> bool:
    """The routes that take a bearer key and answer an error with the API's JSON."""
    return request.scope["path"].partition("/")[2].partition("/")[0] in ("v1", "mcp", "metrics")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def host_name(header: str) -> str:
    """`[::1]:8000` is `::1`, and `Example.org:80` is `example.org`."""
    return (header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]).lower()


def _is_direct(request: Request) -> bool:
    forwarded = any(name in _PROXY_MARKS or name.startswith("x-forwarded-") for name in request.headers)
    return not forwarded and is_loopback(host_name(request.headers.get("host", "")))


def _bearer(request: Request) -> str | None:
    if (header := request.headers.get("authorization")) is None:
        return None
    scheme, _, secret = header.partition(" ")
    if scheme.lower() != "bearer":
        raise Unidentified("Send the key as `Authorization: Bearer KEY`.")
    return secret.strip()
