"""How a hook reaches the workspace: through its server, whose models are loaded, or else by opening it."""

import json
import os
import urllib.request
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from legajo.errors import LegajoError, NotFound, StorageError

if TYPE_CHECKING:
    from legajo.workspace import Workspace

ADDRESS_FILE = ".server.json"
WAIT_SECONDS = 8
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class _Unavailable(StorageError):
    """No server of ours answers there, or not to this key."""


class Link(ExitStack):
    """`legajo.Client` would do, but importing it takes most of the time that a hook has."""

    def __init__(self, folder: Path, server: str | None) -> None:
        super().__init__()
        self._folder, self._server = folder, server
        self._url = server or _announced(folder)

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """An operation's result, as JSON."""
        if self._url:
            try:
                return _post(self._url, operation, arguments)
            except _Unavailable:
                if self._server:
                    raise
                self._url = None
        from pydantic_core import to_jsonable_python

        group = self._workspace if hasattr(self._workspace, operation) else self._workspace.memory
        return to_jsonable_python(getattr(group, operation)(**arguments))

    @cached_property
    def _workspace(self) -> "Workspace":
        from legajo.operations.services import is_workspace
        from legajo.workspace import Workspace

        if not is_workspace(self._folder):
            raise NotFound(f"There is no workspace in {self._folder}. Run `legajo install claude-code` again.")
        return self.enter_context(Workspace(self._folder))


def _announced(folder: Path) -> str | None:
    """The file outlives a server that was killed, and may come with a copied folder: prompts stay on this machine."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        address = json.loads((folder / ADDRESS_FILE).read_bytes())
        if os.name == "posix":
            os.kill(address["pid"], 0)  # sends nothing, and fails if the process is gone
        if urlsplit(address["url"]).hostname in _LOOPBACK:
            return str(address["url"])
    return None


def _post(url: str, operation: str, arguments: dict[str, Any]) -> Any:
    url = url.rstrip("/") if "://" in url else f"http://{url}"
    body, headers = json.dumps(arguments).encode(), {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/v1/{operation}", body, headers)
    if key := os.environ.get("LEGAJO_KEY", "").strip():
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    proxies = urllib.request.ProxyHandler({} if urlsplit(url).hostname in _LOOPBACK else None)
    try:
        with urllib.request.build_opener(proxies).open(request, timeout=WAIT_SECONDS) as response:
            return json.load(response)["result"]
    except HTTPError as refusal:
        raise _refused(url, refusal) from None
    except TimeoutError:
        raise StorageError(f"{url} did not answer in {WAIT_SECONDS} seconds. See its log.") from None
    except (URLError, ConnectionError) as error:
        raise _Unavailable(f"No answer from {url}: {error}. Check that `legajo serve` is running.") from None


def _refused(url: str, refusal: HTTPError) -> LegajoError:
    if refusal.code == 401:
        return _Unavailable(f"{url} needs a valid key. Put one in LEGAJO_KEY before starting Claude Code.")
    try:
        return LegajoError(json.load(refusal)["error"]["message"])
    except (ValueError, LookupError, TypeError):
        return _Unavailable(f"{url} answered {refusal.code}, and not as Legajo does. Check the URL.")
