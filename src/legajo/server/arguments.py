"""From a request's JSON body to an operation's arguments. The operation itself checks their values."""

import difflib
import json
from typing import Any

from fastapi import Request
from pydantic import TypeAdapter, ValidationError
from starlette.exceptions import HTTPException

from legajo.errors import InvalidInput, LimitExceeded
from legajo.operations.core import MAX_NESTING, Operation
from legajo.operations.wire import JSON_BYTES

_BASE64 = TypeAdapter(bytes, config=JSON_BYTES)


def refuse_query(request: Request) -> None:
    """Ignored, `?offset=100` would give the first page for ever, and `?department=legal` every department."""
    if request.query_params:
        raise InvalidInput("Send the arguments in the request's body, not in its address.")


async def json_body(request: Request) -> bytes:
    refuse_query(request)
    body = await request.body()
    if body and request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send the arguments as JSON, with `Content-Type: application/json`.")
    return body


def arguments_of(operation: Operation, body: bytes) -> dict[str, Any]:
    try:
        given = json.loads(body or b"{}")
    except RecursionError:
        raise LimitExceeded(f"Data can be nested {MAX_NESTING} levels deep at most. Flatten it.") from None
    except ValueError as error:
        raise InvalidInput(f"The body is not JSON in UTF-8: {error}.") from None
    parameters = operation.signature.parameters
    known = f"{operation.name} takes: {', '.join(parameters) or 'nothing'}."
    if not isinstance(given, dict):
        raise InvalidInput(f"The body must be a JSON object of arguments by name. {known}")
    for name in given:
        if name not in parameters:
            nearest = "".join(
                f' Did you mean "{near}"?' for near in difflib.get_close_matches(name[:80], parameters, 1)
            )
            raise InvalidInput(f'No argument "{name[:80]}".{nearest} {known}')
        if parameters[name].annotation is bytes:
            given[name] = _decoded(name, given[name])
    required = (name for name, p in parameters.items() if p.default is p.empty and p.kind is not p.VAR_POSITIONAL)
    if missing := [name for name in required if name not in given]:
        raise InvalidInput(f"Missing: {', '.join(missing)}. {known}")
    return given


def positioned(operation: Operation, arguments: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """As Python passes them: a list under the name of a `*parameter` is spread."""
    bound = operation.signature.bind_partial()
    bound.apply_defaults()
    for name, value in arguments.items():
        parameter = operation.signature.parameters[name]
        spread = parameter.kind is parameter.VAR_POSITIONAL
        bound.arguments[name] = [value] if spread and not isinstance(value, list) else value
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in operation.signature.parameters.values()):
        return bound.args, bound.kwargs
    return (), arguments


def _decoded(name: str, value: object) -> bytes:
    try:
        return _BASE64.validate_json(json.dumps(value))
    except ValidationError:
        raise InvalidInput(f"{name}: send the bytes as base64 text.") from None
