"""The HTTP API: a route for each operation, uploads, `ask` as a stream, the OpenAPI document and the route for Dify."""

import difflib
import hashlib
import inspect
import json
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import anyio
from fastapi import APIRouter, FastAPI, Form, Request, Response, UploadFile
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import JsonSchemaMode, models_json_schema
from starlette.exceptions import HTTPException

from legajo.agent.chats import ChatState, Event
from legajo.agent.profiles import DEFAULT_AGENT
from legajo.brief.page import Brief
from legajo.config import Share, describe_invalid
from legajo.core.text import storable
from legajo.documents import sync
from legajo.documents.library import SyncReport, add_to
from legajo.errors import (
    Conflict,
    Forbidden,
    InvalidInput,
    LegajoError,
    LimitExceeded,
    NotFound,
    StorageError,
    collecting,
)
from legajo.operations import keys
from legajo.operations.operation import (
    DEFAULT_PAGE,
    JSON_BYTES,
    MAX_NESTING,
    MAX_PAGE,
    OPERATIONS,
    Lane,
    Name,
    Operation,
    is_paged,
    reply_model,
    served,
)
from legajo.operations.search import Limit
from legajo.search.feed import Hit, SearchResult
from legajo.server.context import ErrorReply, Identity, described, identify, server_of, status_of, without_places
from legajo.tasks.store import TaskRecord
from legajo.workspace import Memory, Workspace

_BASE64 = TypeAdapter(bytes, config=JSON_BYTES)

MAX_KEY_CHARS = 255
WAIT_SECONDS = 10
POLL_SECONDS = 0.1
# Kept in place of a reply, when nobody knows how much of the write was stored.
_BROKEN = b""

_UPLOAD = OPERATIONS["upload"]

ASK = OPERATIONS["ask"]
ROUTE = "/v1/ask/stream"

_SCHEMAS = "#/components/schemas/"

_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Send the same one with a retry, and the write is applied once.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_CHARS},
}

BAD_HEADER, REFUSED_KEY, UNKNOWN_BASE = 1001, 1002, 2001
_CITING = {"ref", "base", "document", "heading", "page", "line"}


def refuse_query(request: Request) -> None:
    """Refuse arguments in the address. Ignored, `?department=legal` would give every department."""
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
    """Return the arguments as Python passes them: a list under the name of a `*parameter` is spread."""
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


_log = logging.getLogger("legajo")


async def once(
    request: Request, lane: Lane, work: Callable[[], bytes], content: Callable[[], str], *, keep_reply: bool = True
) -> Response:
    """Run a write once, however often it is sent with one `Idempotency-Key`.

    `work` gives the reply. `content` gives a digest of what was asked, to tell a retry from a key used twice.
    """
    server, key = server_of(request), request.headers.get("idempotency-key")
    if key is None:
        return Response(await server.lanes.run(lane, work), media_type="application/json")
    if not 0 < len(key) <= MAX_KEY_CHARS:
        raise InvalidInput(f"An Idempotency-Key has 1 to {MAX_KEY_CHARS} characters. Use a UUID.")
    holder = (await identify(request)).key
    token = hashlib.sha256(f"{holder.id if holder else 0}:{key}".encode()).hexdigest()
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            return await server.lanes.run(lane, partial(_run, server.workspace, token, work, content, keep_reply))
        except keys.StillRunning:
            if time.monotonic() > deadline:
                raise
            await anyio.sleep(POLL_SECONDS)


def _run(ws: Workspace, token: str, work: Callable[[], bytes], content: Callable[[], str], keep: bool) -> Response:
    asked, bookkeeping = content(), partial(ws._services.database.write_apart, token)
    with bookkeeping() as connection:
        earlier = keys.claim_reply(connection, token, asked, ws._now())
    if earlier == _BROKEN:
        raise Conflict(
            "The server or its database failed in the middle of this write. "
            "Check whether it was stored before sending it under a new Idempotency-Key."
        )
    if earlier is not None:
        return Response(earlier, headers={"Idempotent-Replayed": "true"}, media_type="application/json")
    try:
        reply = work()
    except Exception as error:
        # A database can fail after its commit, or between two of an operation's commits.
        refused = isinstance(error, LegajoError) and not isinstance(error, StorageError)
        with suppress(StorageError), bookkeeping() as connection:
            if refused:
                keys.release_reply(connection, token)
            else:
                keys.keep_reply(connection, token, _BROKEN)
        raise
    try:
        with bookkeeping() as connection:
            keys.keep_reply(connection, token, reply if keep else None)
    except StorageError as error:
        # The write itself is stored, so the caller must hear that it went through.
        _log.error("A reply could not be kept for retries: %s", error)
    return Response(reply, media_type="application/json")


def install(app: FastAPI) -> None:
    for name, operation in served().items():
        app.add_api_route(f"/v1/{name}", _endpoint(operation), methods=["POST"], name=name, include_in_schema=False)


def reply_to(operation: Operation, result: object, notices: list[str], **paging: int | None) -> bytes:
    result = _without_places(result)
    reply = reply_model(operation).model_construct(None, result=result, notices=list(map(storable, notices)), **paging)
    return reply.model_dump_json().encode()


def _without_places(result: object) -> object:
    """A search's notices say why a model did not load, and a brief keeps those of its searches."""
    if isinstance(result, SearchResult | Brief):
        return result.model_copy(update={"notices": list(map(without_places, result.notices))})
    if isinstance(result, TaskRecord):
        return result.model_copy(update={"brief": _without_places(result.brief)})
    return result


def _endpoint(operation: Operation) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        identity = await identify(request)
        identity.caller.require(operation.role)
        body = await json_body(request)
        lane, work = operation.lane, partial(_call, identity, operation, body)
        if not operation.writes:
            return Response(await server_of(request).lanes.run(lane, work), media_type="application/json")

        def content() -> str:
            return f"{operation.name}:{hashlib.sha256(body).hexdigest()}"

        return await once(request, lane, work, content, keep_reply=not operation.secret_reply)

    return endpoint


def _call(identity: Identity, operation: Operation, body: bytes) -> bytes:
    arguments = identity.confine(operation, arguments_of(operation, body))
    if paged := is_paged(operation):
        arguments |= _page(operation, arguments)
    owner = identity.workspace.memory if hasattr(Memory, operation.name) else identity.workspace
    with collecting() as notices:
        result = operation.run(owner, *positioned(operation, arguments))
    if not paged:
        return reply_to(operation, result, notices)
    full = result and len(result) == arguments["limit"]
    return reply_to(operation, result, notices, next_offset=arguments["offset"] + len(result) if full else None)


def _page(operation: Operation, arguments: dict[str, Any]) -> dict[str, Any]:
    limit = arguments.get("limit", operation.signature.parameters["limit"].default)
    limit, offset = DEFAULT_PAGE if limit is None else limit, arguments.get("offset", 0)
    if type(limit) is not int or type(offset) is not int:
        raise InvalidInput("limit and offset must be whole numbers.")
    return {"limit": min(limit, MAX_PAGE), "offset": offset}


router = APIRouter()


@router.post("/v1/bases/{base}/documents", operation_id="upload_files", tags=["bases"])
async def upload_files(
    request: Request, base: str, files: list[UploadFile], wait: Annotated[bool, Form()] = True
) -> Response:
    """Keep files in a base and index them. A name used before is replaced.

    Without `wait` they are found by keyword at once, and get their vectors later.
    """
    identity = await identify(request)
    identity.caller.require(_UPLOAD.role)
    identity.confine(_UPLOAD, {})
    refuse_query(request)
    if unknown := (await request.form()).keys() - {"files", "wait"}:
        raise InvalidInput(
            f'No field "{min(unknown)[:80]}". An upload takes: files, wait. '
            "To give a base a department or a description, call save_base or add_texts first."
        )
    names = [sync.document_id(file.filename or "") for file in files]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InvalidInput(f'Two files are called "{repeated[0]}", so one would replace the other. Rename one.')

    def read(file: UploadFile) -> bytes:
        file.file.seek(0)
        return file.file.read()

    def content() -> str:
        digests = [hashlib.sha256(read(file)).hexdigest() for file in files]
        return hashlib.sha256(ascii((base, wait, names, digests)).encode()).hexdigest()

    def work() -> bytes:
        report = SyncReport()
        with collecting() as notices:
            for name, file in zip(names, files, strict=True):
                uploaded = identity.workspace.upload(base, name, read(file), wait=wait and file is files[-1])
                report = add_to(report, uploaded)
        return reply_to(_UPLOAD, report, notices)

    return await once(request, "bulk", work, content)


def _events(
    workspace: Workspace, question: str, *, agent: Name = DEFAULT_AGENT, state: ChatState | None = None
) -> Iterator[Event]:
    return workspace._events(question, agent, state or ChatState())


# As an operation, so that its arguments are checked as those of `ask` are.
_STREAMED = replace(ASK, function=_events)


@router.post(ROUTE, include_in_schema=False)
async def ask_stream(request: Request) -> StreamingResponse:
    """`ask` as it happens: the events `search`, `read`, `tool`, `text` and `notice`, then `answer` or `error`."""
    lanes = server_of(request).lanes
    frames = _frames(await identify(request), await json_body(request))
    following = partial(lanes.run, "chat", lambda: next(frames, ""))
    # What fails before the first event is an ordinary error, with its status.
    first = await following()

    async def stream() -> AsyncIterator[str]:
        try:
            yield first
            while frame := await following():
                yield frame
        except LegajoError as error:
            yield _frame("error", described(error).model_dump_json())
        finally:
            # When the reader leaves, the model must stop too.
            with anyio.CancelScope(shield=True):
                await lanes.run("chat", frames.close)

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(stream(), headers=headers, media_type="text/event-stream")


def _frames(identity: Identity, body: bytes) -> Generator[str, None, None]:
    arguments = identity.confine(ASK, arguments_of(ASK, body))
    with collecting() as notices:
        events = _STREAMED.run(identity.workspace, (), arguments)
    while True:
        # Each step may run in another thread, so no context is held across a yield.
        with collecting() as more:
            event = next(events, None)
        if event is None:
            return
        told, notices = "".join(_frame("notice", json.dumps(notice)) for notice in notices + more), []
        yield told + _frame(event.type, event.model_dump_json())


def _frame(name: str, data: str) -> str:
    return f"event: {name}\ndata: {data}\n\n"


Json = dict[str, Any]
_SECURITY: list[Json] = [{"key": []}, {}]


def openapi_document(app: FastAPI) -> Json:
    routes = served()
    arguments = {operation: _arguments_model(operation) for operation in set(routes.values())}
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(ErrorReply, "serialization")]
    for operation, model in arguments.items():
        models += [(model, "validation"), (reply_model(operation), "serialization")]
    refs, definitions = models_json_schema(models, ref_template=_SCHEMAS + "{model}")
    refused = _json_reply("Refused or failed.", refs[ErrorReply, "serialization"])

    def responses(operation: Operation) -> Json:
        done = _json_reply("Done.", refs[reply_model(operation), "serialization"])
        return {"200": done, "4XX": refused, "5XX": refused}

    def described(name: str, operation: Operation) -> Json:
        return {
            "operationId": name,
            "tags": [operation.function.__module__.rpartition(".")[2]],
            "summary": name,
            "description": _description(operation),
            "security": _SECURITY,
            "parameters": [_IDEMPOTENCY_KEY] if operation.writes else [],
            "requestBody": {"content": {"application/json": {"schema": refs[arguments[operation], "validation"]}}},
            "responses": responses(operation),
        }

    whole = get_openapi(title=app.title, version=app.version, routes=app.routes)
    paths = whole["paths"]
    paths |= {f"/v1/{name}": {"post": described(name, operation)} for name, operation in routes.items()}
    paths["/v1/bases/{base}/documents"]["post"] |= {"security": _SECURITY, "responses": responses(routes["upload"])}
    paths["/v1/bases/{base}/documents"]["post"]["parameters"].append(_IDEMPOTENCY_KEY)
    stream = described("ask_stream", ASK)
    stream["description"] = ask_stream.__doc__
    stream["responses"]["200"] = {"description": "The events.", "content": {"text/event-stream": {}}}
    paths[ROUTE] = {"post": stream}
    whole["components"]["schemas"] |= definitions["$defs"]
    whole["components"].setdefault("securitySchemes", {})["key"] = {"type": "http", "scheme": "bearer"}
    return whole


def _arguments_model(operation: Operation) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, parameter in operation.signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            fields[name] = (list.__class_getitem__(parameter.annotation), [])
        else:
            fields[name] = (parameter.annotation, ... if parameter.default is parameter.empty else parameter.default)
    return create_model(f"{operation.name}_arguments", __config__=ConfigDict(extra="forbid", **JSON_BYTES), **fields)


def _description(operation: Operation) -> str:
    paging = f" A null `limit` gives a page of {DEFAULT_PAGE}, and a page has {MAX_PAGE:,} at most."
    return f"{inspect.getdoc(operation.function)}\n\nLeast role: {operation.role}.{paging * is_paged(operation)}"


def _json_reply(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


class _Setting(BaseModel):
    top_k: Limit = 5
    score_threshold: Share | None = None


class _Condition(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str | Annotated[list[str], Field(min_length=1, max_length=1)]
    comparison_operator: str
    value: str | list[str] | None = None


class _Conditions(BaseModel):
    logical_operator: Literal["and", "or"] | None = None
    conditions: list[_Condition] | None = None


class _Retrieval(BaseModel):
    knowledge_id: str
    query: str
    retrieval_setting: _Setting = _Setting()
    metadata_condition: _Conditions | None = None


@router.post("/dify/retrieval", include_in_schema=False)
async def retrieval(request: Request) -> JSONResponse:
    try:
        identity = await identify(request)
        search = partial(_search, identity, await request.body())
        return JSONResponse({"records": await server_of(request).lanes.run("search", search)})
    except LegajoError as error:
        status = code = status_of(error)
        if isinstance(error, Forbidden):
            is_bearer = request.headers.get("authorization", "").lower().startswith("bearer ")
            status, code = 403, REFUSED_KEY if is_bearer else BAD_HEADER
        elif isinstance(error, NotFound):
            code = UNKNOWN_BASE
        return JSONResponse({"error_code": code, "error_msg": described(error).error.message}, status)


def _search(identity: Identity, body: bytes) -> list[dict[str, Any]]:
    if not body:  # a check of the address and the key
        return []
    try:
        asked = _Retrieval.model_validate_json(body)
    except ValidationError as error:
        raise InvalidInput(describe_invalid(error)) from None
    if not asked.knowledge_id:  # the same check, as later releases of Dify make it
        return []
    arguments = {
        "bases": [asked.knowledge_id],
        "limit": asked.retrieval_setting.top_k,
        "threshold": asked.retrieval_setting.score_threshold,
        "metadata": _wanted(asked.metadata_condition or _Conditions()),
    }
    with collecting():
        found = identity.workspace.find(asked.query, **identity.confine(OPERATIONS["find"], arguments))
    return [_record(hit) for hit in found.hits]


def _wanted(given: _Conditions) -> dict[str, str]:
    """A condition that search cannot apply is refused: dropping it would return what was ruled out."""
    conditions, wanted = given.conditions or [], {}
    for each in conditions:
        if each.comparison_operator in ("is", "=") and isinstance(each.value, str):
            wanted[(each.name if isinstance(each.name, str) else each.name[0]).lower()] = each.value
    if len(wanted) < len(conditions) or (given.logical_operator == "or" and len(conditions) > 1):
        raise InvalidInput('metadata_condition can only use "is" or "=", once for each name, joined by "and".')
    return wanted


def _record(hit: Hit) -> dict[str, Any]:
    metadata = hit.metadata | hit.model_dump(include=_CITING, exclude_none=True)
    return {"content": hit.text, "score": hit.relevance, "title": hit.title, "metadata": metadata}
