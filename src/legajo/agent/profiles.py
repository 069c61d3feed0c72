"""Agents' profiles, from `legajo.toml` or the database, and what one may do on behalf of a caller."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal

from pydantic import ValidationError
from sqlalchemy import Connection, func, select

from legajo.config import AgentSettings, ChatSettings, Settings, describe_invalid
from legajo.core.access import SEVERAL, Caller, covering, lineage
from legajo.core.records import Record
from legajo.core.text import fold, one_line
from legajo.documents import catalogue
from legajo.documents.catalogue import Base
from legajo.errors import Forbidden, InvalidInput, NotFound
from legajo.memory.common import require_version
from legajo.storage.tables import agents, history
from legajo.storage.transaction import Transaction

DEFAULT_AGENT = "default"


class AgentProfile(Record):
    name: str
    settings: AgentSettings
    """As they take effect, defaults included."""
    given: dict[str, Any]
    """Only the keys that were set. To change a profile, edit these and save them."""
    editable: bool
    """False for a profile of `legajo.toml`."""
    version: int = 0
    """The one to name when saving it back. 0 for a profile that is not stored."""

    @property
    def every_base(self) -> bool:
        return self.name == DEFAULT_AGENT and "bases" not in self.given


class Grant(Record):
    """What a profile and a caller both allow."""

    agent: str
    settings: AgentSettings
    bases: list[Base]
    memory: Literal["off", "read", "write"]
    reads: str | None
    """The department whose memory it reads. None for all that the caller sees."""
    writes: str
    """Where its memories and tasks go: a department that sees all that it can read."""
    caller: str = ""
    """The name of whom it works for, who is the user of a chat that names no other."""

    @property
    def base_names(self) -> list[str]:
        return [base.name for base in self.bases]


def agent_name(name: str) -> str:
    return one_line(name).lower()


def visible(connection: Connection, settings: Settings, caller: Caller) -> list[AgentProfile]:
    """Return the profiles that the caller sees: `default` first, then those of its departments."""
    stored = {row.name: row.settings for row in connection.execute(select(agents).order_by(agents.c.name))}
    fixed = {agent_name(name): own.model_dump(exclude_unset=True) for name, own in settings.agents.items()}
    every: dict[str, dict[str, Any]] = {DEFAULT_AGENT: {}, **stored, **fixed}
    versions = _versions(connection)
    found = [
        AgentProfile(
            name=name,
            settings=_effective(given, settings.llm),
            given=given,
            editable=name not in fixed,
            version=0 if name in fixed else versions.get(name, 0),
        )
        for name, given in every.items()
    ]
    return [each for each in found if each.name == DEFAULT_AGENT or caller.scope().sees(each.settings.department)]


def named(connection: Connection, settings: Settings, caller: Caller, name: str) -> AgentProfile:
    found = visible(connection, settings, caller)
    for spell in (agent_name, lambda name: fold(agent_name(name))):
        if profile := next((each for each in found if spell(each.name) == spell(name)), None):
            return profile
    raise NotFound(f'No agent "{name}". Agents: {", ".join(each.name for each in found)}.')


def without_address(profile: AgentProfile) -> AgentProfile:
    """Return the profile without its model's address and key, which may hold a password."""
    given = {key: value for key, value in profile.given.items() if key not in ("base_url", "api_key_env")}
    settings = profile.settings.model_copy(update={"base_url": None, "api_key_env": None})
    return profile.model_copy(update={"settings": settings, "given": given})


def with_only(profile: AgentProfile, seen: Collection[str]) -> AgentProfile:
    """Return the profile without the names of bases other than those `seen`."""
    kept = [name for name in profile.settings.bases if name in seen]
    given = profile.given | ({"bases": kept} if "bases" in profile.given else {})
    return profile.model_copy(update={"settings": profile.settings.model_copy(update={"bases": kept}), "given": given})


def department_for(profile: AgentProfile, caller: Caller) -> str | None:
    """The profile's department, or as much of it as the caller sees. None if it names none."""
    if "department" not in profile.given:
        return None
    return max(filter(caller.scope().sees, lineage(profile.settings.department)), key=len)


def grant(profile: AgentProfile, caller: Caller, seen: list[Base], in_use: Callable[[], list[str]]) -> Grant:
    """Work out what the profile and the caller both allow.

    `seen` are the bases that the caller sees from the profile's department. `in_use` lists the departments.
    """
    given = [base for base in seen if profile.every_base or base.name in profile.settings.bases]
    memory = profile.settings.memory
    home = department_for(profile, caller)
    reads_all = home is None and profile.name == DEFAULT_AGENT
    if home is None and caller.departments is not None:
        home = caller.home
    elif home is None:
        readable = {base.department for base in given}.union(in_use() if reads_all and memory != "off" else ())
        home = covering(readable)
        if reads_all and home not in {"", *readable}:
            # A joint department would change with each new one, and leave the agent's corrections behind.
            home = SEVERAL
    may_write = caller.role != "reader" and caller.owns(home)
    return Grant(
        agent=profile.name,
        settings=profile.settings,
        bases=given,
        memory="read" if memory == "write" and not may_write else memory,
        reads=None if reads_all else home,
        writes=home,
        caller=caller.name,
    )


def narrowed(caller: Caller, granted: Grant) -> Caller:
    """The caller, under the agent's name, with no more than the agent's role, bases and department."""
    role: Literal["reader", "agent"] = "reader" if caller.role == "reader" else "agent"
    # A Caller can write to its departments, so one that the real caller can only read is not made its own.
    own = granted.reads not in (None, SEVERAL) and caller.owns(granted.writes)
    departments = (granted.writes,) if own else caller.departments
    return Caller(f"{granted.agent} (for {caller.name})", role, departments, tuple(granted.base_names))


def save(
    tx: Transaction, settings: Settings, caller: Caller, name: str, given: Mapping[str, Any], expected: int | None
) -> None:
    try:
        new = AgentSettings.model_validate(dict(given))
    except ValidationError as error:
        raise InvalidInput(f'The agent "{name}": {describe_invalid(error)}') from None
    _require_editable(settings, caller, name, new.department)
    row = tx.connection.execute(select(agents).filter_by(name=name)).first()
    if row is not None:
        _require_editable(settings, caller, name, row.settings.get("department", ""))
    _require_known_address(settings, caller, new)
    _require_version(tx.connection, name, expected)
    values = new.model_dump(exclude_unset=True)
    if row is not None and "bases" in values:
        # The caller was not shown these, so leaving them out was no choice.
        seen = {base.name for base in catalogue.visible(tx.connection, caller.scope())}
        hidden = [
            base for base in row.settings.get("bases", ()) if base not in seen and catalogue.named(tx.connection, base)
        ]
        values["bases"] = list(dict.fromkeys([*values["bases"], *hidden]))
    if row is None:
        tx.create("agent", agents, name=name, settings=values)
    else:
        tx.update("agent", agents, row, "changed", settings=values)


def delete(tx: Transaction, settings: Settings, caller: Caller, name: str, expected: int | None) -> None:
    profile = named(tx.connection, settings, caller, name)
    _require_editable(settings, caller, profile.name, profile.settings.department)
    _require_version(tx.connection, profile.name, expected)
    tx.erase("agent", agents, tx.connection.scalars(select(agents.c.id).filter_by(name=profile.name)).all())


def _versions(connection: Connection) -> dict[str, int]:
    """Return each stored profile's version: 1, and one more for each change."""
    own = history.c.kind == "agent", history.c.item_id == agents.c.id, history.c.action == "changed"
    changes = select(func.count()).where(*own).scalar_subquery()
    return {name: count + 1 for name, count in connection.execute(select(agents.c.name, changes))}


def _require_version(connection: Connection, name: str, expected: int | None) -> None:
    require_version(f'The agent "{name}"', _versions(connection).get(name, 0), expected, None)


def _require_editable(settings: Settings, caller: Caller, name: str, department: str) -> None:
    if name in map(agent_name, settings.agents):
        raise Forbidden(f'The agent "{name}" is set in legajo.toml. Change it there.')
    if not caller.scope().sees(department):
        raise Forbidden(f"{caller.name} may not change an agent of that name or department. Use others.")
    caller.writable("" if name == DEFAULT_AGENT else department)


def _require_known_address(settings: Settings, caller: Caller, new: ChatSettings) -> None:
    """Otherwise a profile could have any variable of the server's environment sent to any address."""
    known = {(each.base_url, each.api_key_env) for each in (settings.llm, *settings.agents.values())}
    if (new.base_url, new.api_key_env) in known:
        return
    if new.api_key_env:
        raise Forbidden("A stored profile can use api_key_env only as legajo.toml does, with the same base_url.")
    if new.base_url and not caller.unrestricted:
        raise Forbidden("Only an admin of the whole workspace can give a base_url that legajo.toml does not have.")


def _effective(given: Mapping[str, Any], llm: ChatSettings) -> AgentSettings:
    own = AgentSettings.model_validate(given)
    values = own.model_dump()
    if not own.model:
        # The shared key goes only to the shared address.
        values |= {"model": llm.model} if own.base_url else llm.model_dump()
        values["context_tokens"] = own.context_tokens or values["context_tokens"]
    count, threshold = values["search"]["count"], values["search"]["threshold"]
    count["default"] = min(count["default"], count["max"])
    if "min" not in own.search.threshold.model_fields_set:
        threshold["min"] = min(threshold["min"], threshold["default"])
    threshold["default"] = max(threshold["default"], threshold["min"])
    return AgentSettings.model_validate(values)
