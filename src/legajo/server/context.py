"""What a route can reach: the running server, its threads, who is asking, and how errors are told."""

import logging
import os
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from ipaddress import ip_address
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import ColumnElement, select

from legajo import errors
from legajo.agent.profiles import DEFAULT_AGENT, agent_name
from legajo.config import AgentSettings, RetrievalPolicy, Share, describe_invalid
from legajo.core.access import Caller
from legajo.core.text import storable
from legajo.errors import Forbidden, InvalidInput, LegajoError, LimitExceeded, NotFound, StorageError
from legajo.models.encoder import Load, under
from legajo.operations.background import Background
from legajo.operations.keys import LIVE, Key, secret_digest, stored
from legajo.operations.operation import Lane, Operation
from legajo.operations.search import Limit
from legajo.storage.tables import keys, logins
from legajo.workspace import Workspace

T = TypeVar("T")

_THREADS: dict[Lane, int] = {
    "access": 4,
    "read": 8,
    "write": 8,
    "admin": 4,
    # More threads than cores only take turns, and each turn costs time.
    "search": min(max(os.cpu_count() or 1, 2), 16),
    "bulk": 2,
    "chat": 32,
}
# Requests that wait for each thread of the search lane.
HEAVY_FROM, EXTREME_FROM, REFUSED_FROM = 2, 6, 64

_PLACE = re.compile(
    r"""(?<=") (/|[A-Z]:\\) [^"]+                   # a path in quotes, which may have spaces
    | ( (?<![^\s(']) (/|[A-Z]:\\) | https?:// )     # or a bare path or address,
      [\w.\[] [^\s"')]* (?<![.,:;])                 # without the punctuation after it
    """,
    re.VERBOSE,
)

LOGIN_LASTS = timedelta(days=14)

_PROXY_MARKS = ("forwarded", "via", "x-real-ip")


class Overloaded(LimitExceeded):
    """The search lane's queue is full. Nothing of the request was done."""


class Lanes:
    def __init__(self) -> None:
        self.limiters = {lane: CapacityLimiter(threads) for lane, threads in _THREADS.items()}
        self._searches = 0

    async def run(self, lane: Lane, work: Callable[[], T]) -> T:
        """Run `work` when its lane has a thread. Raises `Overloaded` at once if too many searches wait."""
        if lane != "search":
            return await to_thread.run_sync(work, limiter=self.limiters[lane])
        if self._queue() >= REFUSED_FROM:
            raise Overloaded("The server has too many searches waiting. Try again in a few seconds.")
        self._searches += 1
        try:
            return await to_thread.run_sync(self._search, work, limiter=self.limiters[lane])
        finally:
            self._searches -= 1

    def _search(self, work: Callable[[], T]) -> T:
        """The load is judged when the work starts, since only those who still wait gain by its haste."""
        queue = self._queue()
        load: Load = "extreme" if queue >= EXTREME_FROM else "heavy" if queue >= HEAVY_FROM else "light"
        with under(load):
            return work()

    def _queue(self) -> float:
        """Return how many requests wait for each thread of the search lane."""
        return self._searches / _THREADS["search"] - 1


_log = logging.getLogger("legajo")


class Unidentified(Forbidden):
    """The request has no key, or one that does not work."""


_STATUS: dict[type, int] = {
    Unidentified: 401,
    Forbidden: 403,
    NotFound: 404,
    errors.Conflict: 409,
    errors.ConfigError: 409,
    Overloaded: 503,
    LimitExceeded: 413,
    InvalidInput: 422,
    errors.ModelError: 502,
    StorageError: 503,
    LegajoError: 500,
}


class Problem(BaseModel):
    type: str = Field(description="The name of the class in `legajo.errors`.")
    message: str = Field(description="The cause and the fix.")


class ErrorReply(BaseModel):
    error: Problem


def status_of(error: LegajoError) -> int:
    return next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)


def described(error: LegajoError) -> ErrorReply:
    public = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
    message = storable(str(error))
    if isinstance(error, StorageError):
        # The cause names the server's paths or its database's address.
        _log.error("%s", message)
        message = "The server could not use its storage, and its log says why. What was stored is whole. Try again."
    elif isinstance(error, errors.ConfigError | errors.ModelError) and _PLACE.search(message):
        _log.error("%s", message)
        message = without_places(message)
    return ErrorReply(error=Problem(type=public.__name__, message=message))


def without_places(message: str) -> str:
    """Take the server's paths and addresses out of a message about its settings or models."""
    return _PLACE.sub("…", message)


@dataclass(frozen=True)
class Identity:
    workspace: Workspace
    """Acting as the key's holder."""
    key: Key | None = None
    """None on a loopback server that has no keys."""
    settings: AgentSettings | None = None
    """Those of the profile that the key is bound to."""

    @property
    def caller(self) -> Caller:
        return self.workspace._caller

    @property
    def agent(self) -> str | None:
        """The profile that the key is bound to."""
        return self.key.agent if self.key else None

    def profile(self, asked: object = None) -> Any:
        """The profile to act as: the key's own, or else the one asked for."""
        if self.agent and asked is not None and agent_name(str(asked)) not in (DEFAULT_AGENT, self.agent):
            raise Forbidden(f'{self.caller.name} acts as the agent "{self.agent}", and as no other.')
        return self.agent or (DEFAULT_AGENT if asked is None else asked)

    def confine(self, operation: Operation, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments, held to what a profile sets and a caller's scope cannot express."""
        if self.settings is None:
            return arguments
        reads_memory = self.settings.memory != "off"
        if not reads_memory and operation.needs_memory:
            raise Forbidden(f'The agent "{self.agent}" has its memory off, so its key can only ask, search and read.')
        if operation.as_agent:
            return arguments | {"agent": self.profile(arguments.get("agent"))}
        if operation.name != "find":
            return arguments
        if not reads_memory:
            arguments = arguments | {"layers": ["documents"] if arguments.get("bases") is None else None}
        return arguments | _within(self.settings.search, arguments)


class _Bounded(BaseModel):
    limit: Limit | None = None
    threshold: Share | None = None


def _within(policy: RetrievalPolicy, arguments: dict[str, Any]) -> dict[str, Any]:
    """A search's options, as `knowledge_search` would set them."""
    try:
        asked = _Bounded.model_validate(arguments)
    except ValidationError as error:
        raise InvalidInput(describe_invalid(error)) from None
    threshold = policy.threshold.default if asked.threshold is None else asked.threshold
    return {
        "limit": min(asked.limit or policy.count.default, policy.count.max),
        "threshold": max(threshold, policy.threshold.min),
        **policy.model_dump(include={"mode", "rerank", "graph"}),
    }


class Authenticator:
    """Each answer comes from the database, so a key that any process revokes stops working at once."""

    def __init__(self, workspace: Workspace, *, loopback: bool) -> None:
        self._workspace = workspace
        self._database = workspace._services.database
        self._loopback = loopback

    def identify(self, secret: str | None) -> Identity:
        if secret is not None:
            return self._holder(self._key(keys.c.digest == secret_digest(secret)))
        if not self._loopback or self._has_keys():
            raise Unidentified("This server needs a key, as `Authorization: Bearer KEY`. Make one: legajo key add NAME")
        return Identity(self._workspace)

    def open_login(self, secret: str) -> str:
        """A token for a cookie, which stands for the key until it is closed or expires, or the key is revoked."""
        key, token = self._key(keys.c.digest == secret_digest(secret)), secrets.token_urlsafe(32)
        with self._workspace._writing() as tx:
            tx.connection.execute(logins.delete().where(logins.c.expires_at <= tx.now))
            login = {"digest": secret_digest(token), "key_id": key.id, "expires_at": tx.now + LOGIN_LASTS}
            tx.connection.execute(logins.insert(), login)
        return token

    def identify_login(self, token: str) -> Identity:
        current = (logins.c.digest == secret_digest(token)) & (logins.c.expires_at > self._workspace._now())
        return self._holder(self._key(keys.c.id.in_(select(logins.c.key_id).where(current))))

    def close_login(self, token: str) -> None:
        with self._database.write() as connection:
            connection.execute(logins.delete().where(logins.c.digest == secret_digest(token)))

    def _has_keys(self) -> bool:
        # Revoked ones count: a proxy may stand in front of loopback, and revoking must never let more people in.
        with self._database.read() as connection:
            return connection.scalar(select(keys.c.id).limit(1)) is not None

    def _key(self, condition: ColumnElement[bool]) -> Key:
        with self._database.read() as connection:
            found = stored(connection, LIVE, condition)
        if not found:
            raise Unidentified("This key is unknown or revoked. Make one: legajo key add NAME")
        return found[0]

    def _holder(self, key: Key) -> Identity:
        name = f"key:{key.name}"
        if key.agent is None:
            return Identity(self._workspace.acting_as(Caller(name, key.role, key.departments, key.bases)), key)
        try:
            profile = self._workspace.get_agent(key.agent)
        except NotFound:
            raise Unidentified(f'This key is for the agent "{key.agent}", which no longer exists.') from None
        settings = profile.settings
        every_department = profile.name == DEFAULT_AGENT and "department" not in profile.given
        caller = Caller(
            name,
            key.role if settings.memory == "write" else "reader",
            None if every_department else (settings.department,),
            None if profile.every_base else tuple(settings.bases),
        )
        return Identity(self._workspace.acting_as(caller), key, settings)


@dataclass(frozen=True)
class Server:
    workspace: Workspace
    """The owner's. A route acts on `Identity.workspace` instead."""
    authenticator: Authenticator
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
        request.state.identity = await server.lanes.run("access", partial(server.authenticator.identify, secret))
    identity: Identity = request.state.identity
    return identity


def is_for_programs(request: Request) -> bool:
    """Return whether the route takes a bearer key, and answers an error with the API's JSON."""
    return request.scope["path"].partition("/")[2].partition("/")[0] in ("v1", "mcp", "metrics")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def host_name(header: str) -> str:
    """Return a Host header's name: `[::1]:8000` is `::1`, and `Example.org:80` is `example.org`."""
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
