"""MCP over standard input and output: one process is one conversation."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

import anyio
from mcp.server.stdio import stdio_server

from legajo.agent.toolset import Toolset
from legajo.integrations.mcp import build_server

TURN_SECONDS = 60
RESEND_AFTER_IDLE_SECONDS = 600


class TimedTurns:
    """MCP does not say when a user speaks, or when a host clears the model's context. Time stands in for both."""

    def __init__(self, toolset: Toolset, clock: Callable[[], float] = time.monotonic) -> None:
        self._toolset, self._clock = toolset, clock
        self._turn_began = self._last_call = -math.inf
        self._lock = threading.Lock()

    def for_call(self) -> Toolset:
        with self._lock:
            now = self._clock()
            if now - self._turn_began >= TURN_SECONDS:
                self._toolset.new_turn(resend=now - self._last_call >= RESEND_AFTER_IDLE_SECONDS)
                self._turn_began = now
            self._last_call = now
        return self._toolset


def serve(toolset: Toolset, background: AbstractContextManager[object]) -> None:
    """Until the client closes standard input."""
    turns = TimedTurns(toolset)
    server = build_server(
        lambda context: turns.for_call() if context.method == "tools/call" else toolset, toolset.instructions
    )

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            # Only now is a stray print kept off standard output.
            with background:
                await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)
