"""What all tools share: their shape, their arguments and replies, and what they may reach."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from legajo.agent.chats import Step
from legajo.agent.profiles import Grant
from legajo.config import ChatSettings
from legajo.core.access import covering, seen_from
from legajo.errors import Forbidden, InvalidInput, NotFound, collecting

if TYPE_CHECKING:
    from legajo.workspace import Workspace

Backend: TypeAlias = "Workspace"
"""What the tools call: a workspace that acts as the agent, or a client of a server."""

_CHANGED = "This agent's profile has changed, and no longer allows that. Tell the user to start it again."

MAX_REPLY_CHARS = 24_000
_FENCE_TAG = re.compile(r"<(?=\s*/?\s*passage)", re.IGNORECASE)
_STEP_TYPES: dict[str, Literal["search", "read", "tool"]] = {"knowledge_search": "search", "read_document": "read"}


class Reach:
    """Asked at each call. What is taken from the agent goes at once, and what it writes covers all that it has read."""

    def __init__(self, backend: Backend, grant: Grant) -> None:
        self._backend, self._grant = backend, grant
        self._writes = grant.writes

    def bases(self, *, required: bool = True) -> list[str]:
        """Return the bases that it still has. The backend's own refusal would name bases off the whitelist."""
        kept = [base for base in self._current().bases if base.name in self._grant.base_names]
        if required and not kept:
            raise NotFound("Your bases have been removed. Tell the user that there are no documents to look in.")
        self._writes = covering([self._writes, *(base.department for base in kept)])
        return [base.name for base in kept]

    def reads(self) -> str | None:
        """Return the department whose memory it reads, or None for all that its caller sees."""
        current = self._current()
        if current.memory == "off":
            raise Forbidden(_CHANGED)
        if self._grant.reads is None:
            self._writes = covering([self._writes, current.writes])
            return current.reads
        if current.reads is not None and not seen_from(current.reads).sees(self._grant.reads):
            raise Forbidden(_CHANGED)
        return self._grant.reads

    def writes(self) -> str:
        """Return the department that it writes to."""
        if self._current().memory != "write":
            raise Forbidden(_CHANGED)
        return self._writes

    def _current(self) -> Grant:
        try:
            with collecting():  # a notice about the profile is for its owner, not for the model
                return self._backend.get_grant(self._grant.agent)
        except NotFound:
            raise Forbidden(_CHANGED) from None


Given = Mapping[str, Any] | str | None


class Reply(str):
    """The text for the model. `summary` is a line for a person who is watching."""

    is_error: bool
    summary: str
    found: int | None
    effect: dict[str, Any]

    def __new__(
        cls, text: str, summary: str = "", *, found: int | None = None, is_error: bool = False, **effect: Any
    ) -> Self:
        reply = super().__new__(cls, text)
        reply.effect = effect
        reply.summary, reply.found, reply.is_error = summary or text.partition("\n")[0], found, is_error
        return reply


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    run: Callable[[Given], Reply]
    read_only: bool = True

    def __call__(self, **arguments: Any) -> Reply:
        return self.run(arguments)


class Arguments(BaseModel):
    """Models send null or "" for what they mean to leave out, and keys that they made up. Neither is an error."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in given.items() if value not in (None, []) and str(value).strip()}


def _as_list(value: object) -> object:
    return [name.strip("[]\"' ") for name in value.split(",") if name.strip("[] ")] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_as_list)]


def _as_conditions(value: object) -> object:
    if isinstance(value, Mapping):
        return "; ".join(f"{name}={each}" for name, each in value.items())
    return "; ".join(map(str, value)) if isinstance(value, list) else value


Conditions = Annotated[str, BeforeValidator(_as_conditions)]
"""`name=value; name=value`, which models also send as an object or a list."""


def parse_arguments(given: Given) -> dict[str, Any]:
    """Read a tool call's arguments as a dict, even if a small model encoded them twice."""
    value: object = given or {}
    try:
        for _ in range(2):
            value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, Mapping):
        raise InvalidInput('The arguments are not a JSON object. Send them again, as in {"name": "value"}.')
    return dict(value)


def schema(required: list[str], **properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required}


def field(kind: str, description: str, **more: Any) -> dict[str, Any]:
    return {"type": kind, "description": description, **more}


def fenced(text: str) -> str:
    """Put stored text between `<passage>` tags that it cannot close."""
    return f"<passage>\n{_FENCE_TAG.sub('&lt;', text.strip())}\n</passage>"


def reply_chars(model: ChatSettings) -> int:
    """The longest reply for this model: a character for each token of its context, so about a third of it."""
    return min(model.context or MAX_REPLY_CHARS, MAX_REPLY_CHARS)


def step_for(tool: str, arguments: dict[str, Any], reply: Reply) -> Step:
    kind = _STEP_TYPES.get(tool, "tool")
    return Step(
        type=kind,
        tool=tool,
        arguments=arguments,
        summary=reply.summary,
        is_error=reply.is_error,
        found=reply.found,
        effect=reply.effect,
    )
