"""The operations and uploads, each sent to a server and its reply read into the library's own records."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from pydantic import TypeAdapter, ValidationError

from legajo.agent.chats import Answer, ChatState, Event
from legajo.client import Transport
from legajo.core.access import Caller, base_name
from legajo.core.text import storable
from legajo.documents import sync
from legajo.documents.convert import documents_among
from legajo.documents.library import FailedDocument, SyncReport, add_to
from legajo.errors import Forbidden, InvalidInput, StorageError, notify
from legajo.operations.operation import Operation, Operations, is_paged, reply_model
from legajo.search.feed import Progress
from legajo.workspace import Memory, WorkspaceOperations


class _Remote(Operations):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def _invoke(self, operation: Operation, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if operation.local:
            _refuse("A call with a function or a path" if operation.name.startswith("_") else operation.name)
        arguments = {
            name: _base64(name, value) if operation.signature.parameters[name].annotation is bytes else value
            for name, value in operation.signature.bind(*args, **kwargs).arguments.items()
        }
        return self._pages(operation, arguments) if is_paged(operation) else self._call(operation, arguments).result

    def _pages(self, operation: Operation, arguments: dict[str, Any]) -> list[Any]:
        """As many as were asked for, however many pages the server makes of them."""
        limit = arguments.get("limit", operation.signature.parameters["limit"].default)
        found: list[Any] = []
        while True:
            reply = self._call(operation, arguments)
            found += reply.result
            if reply.next_offset is None or (limit is not None and len(found) >= limit):
                return found
            arguments |= {"offset": reply.next_offset, "limit": None if limit is None else limit - len(found)}

    def _call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        content = self._transport.post(f"/v1/{operation.name}", arguments, writes=operation.writes)
        try:
            reply: Any = reply_model(operation).model_validate_json(content)
        except ValidationError as error:
            raise StorageError(
                f"{self._transport.url} gave a reply that this release cannot read. "
                "Check the URL, and that both sides run the same release of Legajo."
            ) from error
        for notice in reply.notices:
            notify(notice)
        return reply


class _RemoteMemory(_Remote, Memory):
    pass


class RemoteWorkspace(_Remote, WorkspaceOperations):
    @property
    def memory(self) -> Memory:
        """The four layers."""
        return _RemoteMemory(self._transport)

    @property
    def path(self) -> NoReturn:
        """Refuse: the folder is the server's."""
        _refuse("What uses the workspace's folder")

    def acting_as(self, caller: Caller) -> NoReturn:
        """Refuse any `caller`: a server knows a client by its key alone."""
        raise Forbidden("A server knows a client by its key alone. Make a key for that caller: legajo key add NAME")

    def _invoke(self, operation: Operation, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if operation.name == "add":
            return add_by_upload(self, *args, **kwargs)
        return super()._invoke(operation, args, kwargs)

    def _events(self, question: str, agent: str, state: ChatState) -> Iterator[Event]:
        events: TypeAdapter[Event | str] = TypeAdapter(Event | str)
        arguments = {"question": question, "agent": agent, "state": state}
        for _, data in self._transport.events("/v1/ask/stream", arguments):
            if isinstance(event := events.validate_json(data), str):
                notify(event)
                continue
            yield event
            if isinstance(event, Answer):
                return
        raise StorageError(f"{self._transport.url} stopped before the answer was whole. Ask again.")


def _base64(name: str, content: object) -> str:
    """Text is taken as its UTF-8, as a workspace takes it."""
    if isinstance(content, str):
        content = storable(content).encode()
    if not isinstance(content, bytes | bytearray):
        raise InvalidInput(f"{name}: give bytes, not {type(content).__name__}.")
    return base64.urlsafe_b64encode(content).decode()


def _refuse(what: str) -> NoReturn:
    raise Forbidden(f"{what} works only on the machine that has the workspace. Run it there, without a server's URL.")


def add_by_upload(
    client: WorkspaceOperations,
    base: str,
    *paths: str | Path,
    department: str | None = None,
    description: str | None = None,
    country: str | None = None,
    progress: Progress | None = None,
) -> SyncReport:
    if not paths:
        raise InvalidInput("Name at least one file or folder to add.")
    report = SyncReport()
    files = _named_files([sync.checked_path(path) for path in paths], report)
    client.add_texts(base, {}, department=department, description=description, country=country, wait=False)
    for done, (name, path) in enumerate(files.items(), 1):
        try:
            uploaded = client.upload(base, name, path.read_bytes(), wait=done == len(files))
        except (OSError, InvalidInput) as error:
            report.failed.append(FailedDocument(base=base_name(base), document=name, cause=str(error)))
        else:
            report = add_to(report, uploaded)
        if progress:
            progress("Uploading", done, len(files))
    notify("The server has copies of the files, and does not follow them. Add them again after they change.")
    return report


def _named_files(paths: Sequence[Path], report: SyncReport) -> dict[str, Path]:
    """Under the names that `add` gives them in a workspace."""
    files: dict[str, Path] = {}
    for path in dict.fromkeys(paths):
        found = sync.files_of(path, None)
        wanted = documents_among([file.name for file in found])
        readable = [file for file in found if path.is_file() or file.name in wanted]
        prefix = sync.free_prefix(path, [file.name for file in readable], files)
        files |= {prefix + file.name: Path(file.path) for file in readable}
        report.skipped.extend(sorted({file.name for file in found} - {file.name for file in readable}))
    return files
