"""The one shape in which the API reports an error."""

import logging
from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from legajo import errors
from legajo.errors import Forbidden, InvalidInput, LegajoError, LimitExceeded, NotFound, StorageError
from legajo.operations.replies import StillRunning
from legajo.text import storable

_log = logging.getLogger("legajo")


class Unidentified(Forbidden):
    """The request has no key, or one that does not work."""


_STATUS: dict[type, int] = {
    Unidentified: 401,
    Forbidden: 403,
    NotFound: 404,
    errors.Conflict: 409,
    errors.ConfigError: 409,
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
    return ErrorReply(error=Problem(type=public.__name__, message=message))


def refusal(error: LegajoError, status: int | None = None, headers: Mapping[str, str] | None = None) -> JSONResponse:
    if isinstance(error, Unidentified):
        headers = {"WWW-Authenticate": "Bearer"}
    elif isinstance(error, StillRunning | StorageError):
        headers = {"Retry-After": "1"}
    return JSONResponse(described(error).model_dump(), status or status_of(error), headers)


def install(app: FastAPI) -> None:
    @app.exception_handler(LegajoError)
    async def refused(request: Request, error: LegajoError) -> JSONResponse:
        return refusal(error)

    @app.exception_handler(HTTPException)
    async def not_routed(request: Request, error: HTTPException) -> JSONResponse:
        kind = {401: Forbidden, 403: Forbidden, 404: NotFound, 413: LimitExceeded}.get(error.status_code, InvalidInput)
        hint = " The routes and their methods are in /openapi.json." if error.status_code in (404, 405) else ""
        return refusal(kind(f"{str(error.detail).rstrip('.')}.{hint}"), error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
        return refusal(InvalidInput("; ".join(faults) + "."))

    @app.exception_handler(ClientDisconnect)
    async def cut_off(request: Request, error: ClientDisconnect) -> JSONResponse:
        return refusal(InvalidInput("The request ended before its body did. Send it again."))

    @app.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> JSONResponse:
        # Starlette raises it again after this reply, and so it reaches the log.
        return refusal(LegajoError("The server failed, and its log has the cause."))
