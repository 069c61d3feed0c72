"""From a key to the workspace as its holder sees it."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select

from legajo.access import Caller
from legajo.errors import Forbidden, NotFound
from legajo.operations.core import Operation
from legajo.operations.keys import LIVE, Key, secret_digest, stored
from legajo.server.problems import Unidentified
from legajo.storage.tables.keys import keys
from legajo.workspace import Workspace

_WITHOUT_MEMORY = {"ask", "find", "read", "list_bases", "list_documents", "get_agent"}


@dataclass(frozen=True)
class Identity:
    workspace: Workspace
    """Acting as the key's holder."""
    key: Key | None = None
    """None on a loopback server that has no keys."""
    reads_memory: bool = True

    @property
    def caller(self) -> Caller:
        return self.workspace._caller

    @property
    def agent(self) -> str | None:
        """The profile that the key is bound to."""
        return self.key.agent if self.key else None

    def profile(self, asked: object = None) -> Any:
        """The profile to act as: the key's own, or else the one asked for."""
        if self.agent and asked not in (None, "default", self.agent):
            raise Forbidden(f'{self.caller.name} acts as the agent "{self.agent}", and as no other.')
        return self.agent or ("default" if asked is None else asked)

    def confine(self, operation: Operation, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments, held to what a profile sets and a caller's scope cannot express."""
        parameter = operation.signature.parameters.get("agent")
        if self.agent and parameter and parameter.default == "default":
            arguments = arguments | {"agent": self.profile(arguments.get("agent"))}
        if self.reads_memory:
            return arguments
        if operation.name not in _WITHOUT_MEMORY:
            raise Forbidden(f'The agent "{self.agent}" has its memory off, so its key can only ask, search and read.')
        if operation.name == "find":
            return arguments | {"layers": ["documents"] if arguments.get("bases") is None else None}
        return arguments


class Doorkeeper:
    """Each answer comes from the database, so a key that any process revokes stops working at once."""

    def __init__(self, workspace: Workspace, *, loopback: bool) -> None:
        self._workspace = workspace
        self._database = workspace._services.database
        self._loopback = loopback

    def identify(self, secret: str | None) -> Identity:
        if secret is not None:
            return self._holder(keys.c.digest == secret_digest(secret))
        if not self._loopback or self._has_keys():
            raise Unidentified("This server needs a key, as `Authorization: Bearer KEY`. Make one: legajo key add NAME")
        return Identity(self._workspace)

    def identify_by_digest(self, digest: str) -> Identity:
        """For a login that was made earlier with the secret itself."""
        return self._holder(keys.c.digest == digest)

    def _has_keys(self) -> bool:
        # Revoked ones count: a proxy may stand in front of loopback, and revoking must never let more people in.
        with self._database.read() as connection:
            return connection.scalar(select(keys.c.id).limit(1)) is not None

    def _holder(self, condition: ColumnElement[bool]) -> Identity:
        with self._database.read() as connection:
            found = stored(connection, LIVE, condition)
        if not found:
            raise Unidentified("This key is unknown or revoked. Make one: legajo key add NAME")
        (key,) = found
        name = f"key:{key.name}"
        if key.agent is None:
            return Identity(self._workspace.acting_as(Caller(name, key.role, key.departments, key.bases)), key)
        try:
            profile = self._workspace.get_agent(key.agent).settings
        except NotFound:
            raise Unidentified(f'This key is for the agent "{key.agent}", which no longer exists.') from None
        role = key.role if profile.memory == "write" else "reader"
        caller = Caller(name, role, (profile.department,), tuple(profile.bases))
        return Identity(self._workspace.acting_as(caller), key, profile.memory != "off")
