"""An agent's tools as LangChain tools, and search as a retriever."""

from collections.abc import Callable
from functools import partial
from typing import Any

from anyio import to_thread
from pydantic import ConfigDict, Field

from legajo.agent.tools import Given, Reply, Tool
from legajo.agent.toolset import Toolset
from legajo.client import Client
from legajo.errors import needing
from legajo.operations.agents import Agent
from legajo.search.feed import Hit
from legajo.workspace import Workspace

with needing("langchain"):
    from langchain_core.callbacks import CallbackManagerForRetrieverRun
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.tools import BaseTool, StructuredTool, ToolException

__all__ = ["Retriever", "tools"]
_CITING = {"ref", "layer", "base", "document", "title", "heading", "page", "line", "relevance"}


def tools(source: Agent | Toolset) -> list[BaseTool]:
    """Return LangChain tools. Given an agent, each call stands alone, so the tools can serve many users.

    Given an agent's `tools()`, the calls belong to one conversation, whose sources keep their numbers.
    """
    if isinstance(source, Toolset):
        return [_converted(tool, tool.run) for tool in source]

    def alone(name: str, arguments: Given) -> Reply:
        return source.tools(stateless=True).call(name, arguments)

    return [_converted(tool, partial(alone, tool.name)) for tool in source.tools(stateless=True)]


class Retriever(BaseRetriever):
    """`Workspace.search`, with `k` for its `limit`. A keyword argument of `invoke` goes to that one search."""

    model_config = ConfigDict(extra="forbid")

    workspace: Workspace | Client = Field(exclude=True, repr=False)
    bases: list[str] | str | None = None
    layers: list[str] | str | None = None
    department: str | None = None
    k: int = 5
    threshold: float | None = None

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        options = self.model_dump(include={"bases", "layers", "department", "k", "threshold"}) | given
        options.setdefault("limit", options.pop("k"))
        return [_document(hit) for hit in self.workspace.search(query, **options)]

    async def _aget_relevant_documents(self, query: str, *, run_manager: Any, **given: Any) -> list[Document]:
        # The inherited one takes no keyword arguments.
        search = partial(self._get_relevant_documents, query, run_manager=run_manager.get_sync(), **given)
        return await to_thread.run_sync(search)


def _converted(tool: Tool, run: Callable[[Given], Reply]) -> BaseTool:
    def call(**arguments: Any) -> str:
        reply = run(arguments)
        if reply.is_error:
            raise ToolException(str(reply))
        return str(reply)

    return StructuredTool(
        name=tool.name, description=tool.description, args_schema=tool.schema, func=call, handle_tool_error=True
    )


def _document(hit: Hit) -> Document:
    citing = hit.model_dump(include=_CITING, exclude_none=True)
    return Document(hit.text, id=f"{hit.ref}#{hit.start}", metadata=hit.metadata | citing | {"source": hit.ref})
