"""Agents' profiles, from `legajo.toml` or the database, and what one may do on behalf of a caller."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ValidationError
from sqlalchemy import Connection, select

from legajo.access import Caller, lineage
from legajo.config import AgentSettings, ChatSettings, Settings, describe_invalid
from legajo.errors import Forbidden, InvalidInput, NotFound
from legajo.knowledge.bases import Base
from legajo.records import Record
from legajo.storage.tables.agents import agents
from legajo.storage.transaction import Transaction
from legajo.text import fold, one_line

DEFAULT_AGENT = "default"


class AgentProfile(Record):
    name: str
    settings: AgentSettings
    """As they take effect, defaults included."""
    given: dict[str, Any]
    """Only the keys that were set. To change a profile, edit these and save them."""
    editable: bool
    """False for a profile of `legajo.toml`."""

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
    """The department that its memories and tasks go to."""

    @property
    def base_names(self) -> list[str]:
        return [base.name for base in self.bases]

    @property
    def task_bases(self) -> list[str]:
        """A task's brief and gate use only what the task's department sees."""
        return [base.name for base in self.bases if base.department in lineage(self.writes)]


def agent_name(name: str) -> str:
    return one_line(name).lower()


def visible(connection: Connection, settings: Settings, caller: Caller) -> list[AgentProfile]:
    """`default` first, then those of the departments that the caller sees."""
    stored = {row.name: row.settings for row in connection.execute(select(agents).order_by(agents.c.name))}
    fixed = {agent_name(name): own.model_dump(exclude_unset=True) for name, own in settings.agents.items()}
    every: dict[str, dict[str, Any]] = {DEFAULT_AGENT: {}, **stored, **fixed}
    found = [
        AgentProfile(name=name, settings=_effective(given, settings.llm), given=given, editable=name not in fixed)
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
    """A model's address may hold a password, and only the owner has a use for it."""
    given = {key: value for key, value in profile.given.items() if key not in ("base_url", "api_key_env")}
    settings = profile.settings.model_copy(update={"base_url": None, "api_key_env": None})
    return profile.model_copy(update={"settings": settings, "given": given})


def department_for(profile: AgentProfile, caller: Caller) -> str | None:
    """The profile's department, or as much of it as the caller sees. None if it names none."""
    if "department" not in profile.given:
        return None
    return max(filter(caller.scope().sees, lineage(profile.settings.department)), key=len)


def grant(profile: AgentProfile, caller: Caller, seen: list[Base]) -> Grant:
    """`seen` are the bases that the caller sees from the profile's department."""
    stated = department_for(profile, caller)
    home = stated if stated is not None else caller.departments[0] if caller.departments else ""
    may_write = caller.role != "reader" and (caller.departments is None or home in caller.departments)
    memory = profile.settings.memory
    return Grant(
        agent=profile.name,
        settings=profile.settings,
        bases=[base for base in seen if profile.every_base or base.name in profile.settings.bases],
        memory="read" if memory == "write" and not may_write else memory,
        reads=stated if profile.name == DEFAULT_AGENT else home,
        writes=home,
    )


def narrowed(caller: Caller, granted: Grant) -> Caller:
    """The caller, under the agent's name, with no more than the agent's role, bases and department."""
    role: Literal["reader", "agent"] = "reader" if caller.role == "reader" else "agent"
    departments = caller.departments
    # A Caller can write to its departments, so one that the real caller can only read is not made its own.
    if granted.task_bases == granted.base_names:
        own = granted.reads is not None and (departments is None or granted.writes in departments)
        departments = (granted.writes,) if own else departments
    return Caller(f"{granted.agent} (for {caller.name})", role, departments, tuple(granted.base_names))


def save(tx: Transaction, settings: Settings, caller: Caller, name: str, given: Mapping[str, Any]) -> None:
    try:
        new = AgentSettings.model_validate(dict(given))
    except ValidationError as error:
        raise InvalidInput(f'The agent "{name}": {describe_invalid(error)}') from None
    _require_editable(settings, caller, name, new.department)
    row = tx.connection.execute(select(agents).filter_by(name=name)).first()
    if row is not None:
        _require_editable(settings, caller, name, row.settings.get("department", ""))
    _require_known_address(settings, caller, new)
    values = new.model_dump(exclude_unset=True)
    if row is None:
        tx.create("agent", agents, name=name, settings=values)
    else:
        tx.update("agent", agents, row, "changed", settings=values)


def delete(tx: Transaction, settings: Settings, caller: Caller, name: str) -> None:
    profile = named(tx.connection, settings, caller, name)
    _require_editable(settings, caller, profile.name, profile.settings.department)
    tx.erase("agent", agents, tx.connection.scalars(select(agents.c.id).filter_by(name=profile.name)).all())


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
    count, threshold = values["search"]["count"], values["search"]["threshold"]
    count["default"] = min(count["default"], count["max"])
    if "min" not in own.search.threshold.model_fields_set:
        threshold["min"] = min(threshold["min"], threshold["default"])
    threshold["default"] = max(threshold["default"], threshold["min"])
    return AgentSettings.model_validate(values)
