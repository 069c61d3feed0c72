"""`Client`, a workspace that a server holds, and its requests, which are retried when that is safe."""

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import httpx2

from legajo import errors
from legajo.errors import ConfigError, Forbidden, InvalidInput, LegajoError, LimitExceeded, StorageError

if TYPE_CHECKING:
    from legajo.client.calls import RemoteWorkspace

    # Type checkers take the methods from here, and accept a client wherever a workspace is wanted.
    from legajo.workspace import Workspace as _Methods
else:
    _Methods = object


CONNECT_SECONDS = 10
FIRST_PAUSE_SECONDS = 0.2
MAX_PAUSE_SECONDS = 60
MAX_EVENT_BYTES = 1 << 28
LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PASSING = (httpx2.NetworkError, httpx2.RemoteProtocolError, httpx2.ConnectTimeout)


class NoServer(StorageError):
    """Nothing answers at the URL, or not as Legajo does."""


class RefusedKey(Forbidden):
    """The server needs a key, and was given none that it knows."""


class Transport:
    def __init__(self, url: str, key: str | None, timeout: float, retries: int) -> None:
        try:
            address = httpx2.URL(url.strip() if "://" in url else f"http://{url.strip()}")
        except httpx2.InvalidURL as error:
            raise ConfigError(f"The server's URL is not valid: {error}.") from error
        if address.scheme not in ("http", "https") or not address.host or not 0 <= (address.port or 0) < 2**16:
            raise ConfigError("The server's URL must look like http://127.0.0.1:8000.")
        key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ConfigError("That is not a key. Give the text that `legajo key add` printed, which starts with lgj_.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._retries = retries
        is_local = address.host in LOOPBACK
        self._http = httpx2.Client(
            base_url=address,
            headers={"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {}),
            timeout=httpx2.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)),
            # A proxy named in the environment cannot reach this machine's loopback.
            trust_env=not is_local,
            # Plain HTTP on this machine uses no certificates, and loading them is most of a hook's time.
            verify=not (is_local and address.scheme == "http"),
        )

    def post(self, route: str, arguments: Mapping[str, Any], *, writes: bool) -> bytes:
        body, headers = _encoded(arguments), {"Idempotency-Key": str(uuid.uuid4())} if writes else {}
        tries = 0
        while True:
            last, pause = tries >= self._retries, FIRST_PAUSE_SECONDS * 2**tries
            try:
                response = self._http.post(route, content=body, headers=headers)
            except httpx2.RequestError as error:
                if last or not isinstance(error, _PASSING):
                    raise self._unreachable(error) from error
            else:
                if response.is_success:
                    return response.content
                if last or not (wait := response.headers.get("retry-after", "")).isdecimal():
                    raise self._refusal(response)
                pause = max(pause, int(wait))
            time.sleep(min(pause, MAX_PAUSE_SECONDS))
            tries += 1

    def events(self, route: str, arguments: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        """Each server-sent event's name and data."""
        try:
            with self._http.sse(
                route, method="POST", content=_encoded(arguments), max_event_size=MAX_EVENT_BYTES
            ) as source:
                if not source.response.is_success:
                    source.response.read()
                    raise self._refusal(source.response)
                for event in source:
                    if event.event == "error":
                        raise _error_in(event.json())
                    yield event.event, event.data
        except httpx2.RequestError as error:
            raise self._unreachable(error) from error

    def close(self) -> None:
        self._http.close()

    def _unreachable(self, error: httpx2.RequestError) -> LegajoError:
        cause = str(error) or type(error).__name__
        kind = NoServer if isinstance(error, _PASSING) else StorageError
        return kind(f"No answer from {self.url}: {cause}. Check the URL, and that `legajo serve` is running.")

    def _refusal(self, response: httpx2.Response) -> LegajoError:
        try:
            error = _error_in(response.json())
        except (ValueError, LookupError, TypeError):
            return NoServer(f"{self.url} answered {response.status_code}, and not as Legajo does. Check the URL.")
        return RefusedKey(str(error)) if response.status_code == httpx2.codes.UNAUTHORIZED else error


def _error_in(reply: Any) -> LegajoError:
    kind = getattr(errors, reply["error"]["type"], None)
    known = kind if isinstance(kind, type) and issubclass(kind, LegajoError) else LegajoError
    return known(reply["error"]["message"])


def _encoded(arguments: Mapping[str, Any]) -> bytes:
    try:
        return json.dumps(arguments, default=_plain).encode()
    except RecursionError:
        raise LimitExceeded("The data is nested too deeply to be sent. Flatten it.") from None
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"An argument cannot be sent as JSON: {error}. Use text, numbers, lists or dicts.") from None


def _plain(value: object) -> object:
    from pydantic_core import to_jsonable_python

    return dict(value) if isinstance(value, Mapping) else to_jsonable_python(value)


class Client(_Methods):
    """The workspace of the server at `url`, as `key` may see it. Safe to share between threads.

    A request waits `timeout` seconds for its reply. One that meets a passing fault is sent again up to `retries`
    times, and a write is never applied twice.
    """

    def __init__(self, url: str, key: str | None = None, *, timeout: float = 600, retries: int = 4) -> None:
        self._transport = Transport(url, key, timeout, retries)

    def close(self) -> None:
        """Close the connections to the server."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @cached_property
    def _operations(self) -> "RemoteWorkspace":
        """Loaded by the first call: the operations and their records are most of Legajo."""
        from legajo.client.calls import RemoteWorkspace

        return RemoteWorkspace(self._transport)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *dir(self._operations)]

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(f"'Client' object has no attribute '{name}'")
            return getattr(self._operations, name)
