"""What makes a method an operation: checked arguments, a role, and how it travels between a server and its client."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property, partial, wraps
from typing import Annotated, Any, Concatenate, Literal, ParamSpec, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from sqlalchemy import Connection

from legajo.config import describe_invalid
from legajo.core.access import Caller, Role
from legajo.core.dates import parse_time
from legajo.core.telemetry import SpanName, traced_operation
from legajo.core.text import storable
from legajo.errors import InvalidInput, LimitExceeded
from legajo.operations.services import Services
from legajo.storage.transaction import Transaction

P = ParamSpec("P")
R = TypeVar("R")
Owner = TypeVar("Owner", bound="Operations")

Lane = Literal["access", "read", "write", "admin", "search", "bulk", "chat"]

MAX_NESTING = 50
Id = Annotated[int, Field(ge=0, lt=2**31)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
About = Annotated[str, Field(max_length=200)] | None

DEFAULT_PAGE = 100
MAX_PAGE = 1000
JSON_BYTES = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Any]
    role: Role
    writes: bool
    local: bool
    """It takes or gives this machine's paths or Python objects, so it is not served over HTTP."""
    lane: Lane
    """The server's threads that run it, so that slow work queues behind its own kind."""
    span: SpanName | None
    """The name under which it is traced."""
    alias: str | None
    """A second route: the name of the method that wraps it."""
    needs_memory: bool
    """The key of an agent whose memory is off cannot call it."""
    as_agent: bool
    """It acts as the profile in its `agent` argument, which for an agent's key is always that agent."""
    secret_reply: bool
    """Its reply is never kept for a repeated request."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def signature(self) -> inspect.Signature:
        """Without `self`."""
        whole = inspect.signature(self.function)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    def run(self, owner: "Operations", args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        owner._caller.require(self.role)
        bound = self.signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            try:
                bound.arguments[name] = self._adapter(name).validate_python(_storable(value))
            except ValidationError as error:
                raise InvalidInput(f"{name}: {describe_invalid(error)}") from None
        return traced_operation(self.span, bound.arguments, partial(self.function, owner, *bound.args, **bound.kwargs))

    def _adapter(self, name: str) -> TypeAdapter[Any]:
        if name not in self._adapters:
            parameter = self.signature.parameters[name]
            kind = parameter.annotation
            kind = tuple.__class_getitem__((kind, ...)) if parameter.kind is parameter.VAR_POSITIONAL else kind
            plain = not (isinstance(kind, type) and hasattr(kind, "model_config"))
            self._adapters[name] = TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False) if plain else None)
        return self._adapters[name]

    @cached_property
    def _adapters(self) -> dict[str, TypeAdapter[Any]]:
        return {}


OPERATIONS: dict[str, Operation] = {}


class Operations:
    """A group of operations, bound to a workspace and a caller."""

    def __init__(self, services: Services, caller: Caller) -> None:
        self._services = services
        self._caller = caller

    def _invoke(self, operation: Operation, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A client of a server overrides this, and so has every operation under the same name."""
        return operation.run(self, args, kwargs)

    def _now(self) -> datetime:
        return parse_time(self._services.clock())

    def _notices_for_caller(self, notices: Iterable[str]) -> list[str]:
        """A notice's first sentence is its effect. The rest is the cause, which may name paths and addresses."""
        told = notices if self._caller.runs_workspace else ("".join(each.partition(". ")[:2]) for each in notices)
        return list(dict.fromkeys(each.strip() for each in told))

    def _reading(self) -> AbstractContextManager[Connection]:
        return self._services.database.read()

    @contextmanager
    def _writing(self) -> Iterator[Transaction]:
        """Never nest it, and run no model inside it: every other writer is waiting."""
        with self._services.database.write() as connection:
            yield Transaction(connection, self._caller.name, self._now())

    @contextmanager
    def _appending(self, key: str | None) -> Iterator[Transaction]:
        """For a write that only adds records. Others like it may run meanwhile, unless they have the same key."""
        database = self._services.database
        with database.append(key and f"key {key}") as connection:
            yield Transaction(connection, self._caller.name, self._now(), database.number_in_order)


def operation(
    role: Role = "reader",
    *,
    writes: bool | None = None,
    local: bool = False,
    lane: Lane | None = None,
    span: SpanName | None = None,
    alias: str | None = None,
    needs_memory: bool = True,
    as_agent: bool = False,
    secret_reply: bool = False,
) -> Callable[[Callable[Concatenate[Owner, P], R]], Callable[Concatenate[Owner, P], R]]:
    """Make a method an operation. `role` is the least that may call it, and `Operation` explains the rest.

    Unless told, one that needs more than a reader is taken to write, and its lane follows from that and from its role.
    """
    does_write = role != "reader" if writes is None else writes
    ordinary: Lane = "admin" if role == "admin" else "write" if does_write else "read"

    def register(function: Callable[Concatenate[Owner, P], R]) -> Callable[Concatenate[Owner, P], R]:
        entry = Operation(
            function, role, does_write, local, lane or ordinary, span, alias, needs_memory, as_agent, secret_reply
        )
        if OPERATIONS.setdefault(entry.name, entry) is not entry:
            raise TypeError(f"Two operations are called {entry.name}.")

        @wraps(function)
        def method(self: Owner, /, *args: P.args, **kwargs: P.kwargs) -> R:
            result: R = self._invoke(entry, args, kwargs)
            return result

        return method

    return register


def _storable(value: Any, depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise LimitExceeded(f"Data can be nested {MAX_NESTING} levels deep at most. Flatten it.")
    if type(value) is str:
        return storable(value)
    if isinstance(value, dict):
        return {_storable(key): _storable(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(inner, depth + 1) for inner in value]
    return value


def served() -> dict[str, Operation]:
    """Return the operations that go over HTTP, by the last part of their route. Some also answer to an alias."""
    routes = {name: entry for name, entry in OPERATIONS.items() if not entry.local}
    return routes | {entry.alias: entry for entry in routes.values() if entry.alias}


def is_paged(operation: Operation) -> bool:
    signature = operation.signature
    return get_origin(signature.return_annotation) is list and {"limit", "offset"} <= signature.parameters.keys()


@cache
def reply_model(operation: Operation) -> type[BaseModel]:
    fields: dict[str, Any] = {
        "result": (operation.signature.return_annotation, ...),
        "notices": (list[str], Field(description="What there is to know about a call that went through.")),
    }
    if is_paged(operation):
        fields["next_offset"] = (int | None, Field(description="The `offset` of the next page; null after the last."))
    return create_model(f"{operation.name}_reply", __config__=JSON_BYTES, **fields)
