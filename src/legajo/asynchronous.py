"""A workspace and a client whose methods are awaited.

Each call runs the ordinary method in a worker thread, so an operation is written once and never blocks the event loop.
"""

import inspect
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from contextvars import copy_context
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Self

from anyio import CancelScope, to_thread

from legajo.client import Client
from legajo.core.dates import Clock, system_clock

if TYPE_CHECKING:
    from legajo.agent.chats import ChatState, Event
    from legajo.core.access import Caller
    from legajo.operations.agents import Agent, Conversation
    from legajo.operations.tasks import Task
    from legajo.tasks.store import TaskRecord
    from legajo.workspace import Workspace


class _Awaited:
    """Has each public method of `blocking` as a coroutine function, and its other attributes as they are."""

    def __init__(self, blocking: Any) -> None:
        self.blocking = blocking

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "blocking":
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        member = getattr(self.blocking, name)
        if not inspect.ismethod(member):
            return member

        @wraps(member)
        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await to_thread.run_sync(partial(member, *args, **kwargs))

        return awaited

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in dir(self.blocking) if not name.startswith("_"))]


class AsyncTask(_Awaited):
    """A task in hand. In `async with`, it logs an exception and fails the task."""

    blocking: "Task"

    @property
    def record(self) -> Awaitable["TaskRecord"]:
        """The task as it is stored now."""
        return to_thread.run_sync(lambda: self.blocking.record)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: Any) -> None:
        await _even_if_cancelled(partial(self.blocking.__exit__, *exception))


class _StartingTask:
    """Starts a task when it is awaited, or entered with `async with`."""

    def __init__(self, start: Callable[[], "Task"]) -> None:
        self._start = start

    def __await__(self) -> Generator[Any, None, AsyncTask]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncTask:
        self._task = AsyncTask(await to_thread.run_sync(self._start))
        return self._task

    async def __aexit__(self, *exception: Any) -> None:
        await self._task.__aexit__(*exception)


class AsyncConversation(_Awaited):
    blocking: "Conversation"

    async def stream(self, question: str) -> AsyncIterator["Event"]:
        """Ask `question`, and yield each step and each piece of text as it happens, then the answer."""
        # The pieces may be fetched by different threads, and a generator must stay in one context.
        context, events = copy_context(), self.blocking.stream(question)
        try:
            while event := await to_thread.run_sync(context.run, lambda: next(events, None)):
                yield event
        finally:
            # After a cancellation a thread may still be fetching. The generator is then closed when it is collected.
            if inspect.isgenerator(events) and not events.gi_running:
                await _even_if_cancelled(partial(context.run, events.close))


class AsyncAgent(_Awaited):
    blocking: "Agent"

    def chat(self, state: "ChatState | None" = None, *, about: str | None = None) -> AsyncConversation:
        """Start a conversation, or carry on the one that `state` was taken from. `about` names its user."""
        return AsyncConversation(self.blocking.chat(state, about=about))


class _AsyncOperations(_Awaited):
    blocking: "Workspace"

    @property
    def memory(self) -> _Awaited:
        """The four layers."""
        return _Awaited(self.blocking.memory)

    def task(self, description: str, **options: Any) -> _StartingTask:
        """Start the task in `description`, with the `options` of `Workspace.task`. Await it, or use `async with`."""
        return _StartingTask(partial(self.blocking.task, description, **options))

    async def agent(self, *args: str, **kwargs: str) -> AsyncAgent:
        """Return an agent by its profile's name. `args` and `kwargs` go to `Workspace.agent`."""
        return AsyncAgent(await to_thread.run_sync(partial(self.blocking.agent, *args, **kwargs)))

    def acting_as(self, caller: "Caller") -> "_AsyncOperations":
        """Return the same open workspace, limited to what `caller` may see and change."""
        return _AsyncOperations(self.blocking.acting_as(caller))

    async def __aenter__(self) -> Self:
        # A client loads the operations on first use, which is too slow for the event loop.
        await to_thread.run_sync(lambda: self.blocking.memory)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await _even_if_cancelled(self.blocking.close)


class AsyncWorkspace(_AsyncOperations):
    """A `Workspace` whose methods are awaited. `blocking` is the ordinary one, for adapters that want it."""

    def __init__(
        self, path: str | os.PathLike[str] = ".", *, caller: "Caller | None" = None, clock: Clock = system_clock
    ) -> None:
        from legajo.workspace import Workspace

        super().__init__(Workspace(path, caller=caller, clock=clock))


class AsyncClient(_AsyncOperations):
    """A `Client` whose methods are awaited. `blocking` is the ordinary one, for adapters that want it."""

    def __init__(self, url: str, key: str | None = None, *, timeout: float = 600, retries: int = 4) -> None:
        super().__init__(Client(url, key, timeout=timeout, retries=retries))


async def _even_if_cancelled(cleanup: Callable[[], object]) -> None:
    with CancelScope(shield=True):
        await to_thread.run_sync(cleanup)
