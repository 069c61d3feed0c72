"""Language models, through pydantic-ai, for callers that are not asynchronous."""

import os
import queue
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, TypeVar, cast, overload
from urllib.parse import parse_qsl, urlsplit

import pydantic_ai
from anyio.from_thread import BlockingPortal, start_blocking_portal
from pydantic_ai import exceptions as failures
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
)
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers import infer_provider_class
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from legajo.config import ChatSettings
from legajo.core.text import one_line, shorten
from legajo.errors import ModelError, install_line

T = TypeVar("T")
TIMEOUT_SECONDS = 300
_REQUEST_SETTINGS = ModelSettings(timeout=TIMEOUT_SECONDS)
_FIXES: dict[type[Exception], str] = {
    failures.ModelAuthenticationError: "Check the key, and that api_key_env names the variable that holds it.",
    failures.ModelNotFoundError: "Check the model's name, and that base_url ends in /v1.",
    failures.ModelRateLimitError: "It is limiting requests. Wait, and try again.",
    failures.ModelContextWindowExceededError: "Start a new conversation, or lower search.max_passages.",
    failures.ModelConnectionError: "Check that its server is running and can be reached.",
}

_CUT_OFF = {
    "length": "it reached its limit of tokens. Ask for less, or give the model a larger context or output limit",
    "content_filter": "its provider's content filter stopped it. Ask in other words, or use another model",
    "error": "its server failed midway. Try again",
    "abort": "its server gave up the request. Try again",
    "insufficient_system_resource": "its server ran short of resources. Try again",
    None: "the connection ended first. Try again",
}
_END_OF_REASONING = "</think>"
# Whether each model, by address and name, has been seen to put its reasoning before its answer.
_reasons_in_its_text: dict[tuple[str | None, str], bool] = {}

pydantic_ai.BANNER_ENABLED = False


def chat_model(settings: ChatSettings) -> Model:
    """A `base_url` is sent no key but the one that `api_key_env` names."""
    if not settings.model:
        raise ModelError('No language model is set. In legajo.toml, under [llm], write model = "provider:name".')
    key = os.environ.get(settings.api_key_env) if settings.api_key_env else None
    if settings.api_key_env and not key:
        raise ModelError(f"api_key_env names {settings.api_key_env}, which is empty. Set it to the model's key.")
    try:
        if settings.base_url:
            return _compatible_model(settings.model, settings.base_url, key)
        if key:
            with_key: dict[str, Any] = {"api_key": key}
            return infer_model(settings.model, lambda provider: infer_provider_class(provider)(**with_key))
        return infer_model(settings.model)
    except ImportError as error:
        provider = settings.model.partition(":")[0]
        fix = f"Run: {install_line('anthropic')}" if provider == "anthropic" else str(error)
        raise ModelError(f"The model {settings.model} needs a package that is not installed. {fix}") from error
    except (failures.UserError, ValueError) as error:
        raise ModelError(
            f'The model "{settings.model}" cannot be used: {str(error).rstrip(".")}. '
            'Write it as "provider:name" with that provider\'s key set, or give a base_url.'
        ) from error


def _compatible_model(name: str, base_url: str, key: str | None) -> Model:
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    address = urlsplit(base_url)
    if address.scheme not in ("http", "https"):
        raise ModelError('base_url must start with http:// or https://, as in "http://localhost:11434/v1".')
    root = address._replace(path=address.path.rstrip("/").removesuffix("/chat/completions"), query="")
    provider = OpenAICompatibleProvider("openai-compatible", base_url=root.geturl(), api_key=key)
    if address.query:  # such as Azure's ?api-version=, which must follow the route
        client = provider.client.with_options(default_query=dict(parse_qsl(address.query)))
        provider = OpenAICompatibleProvider("openai-compatible", openai_client=client)
    return OpenAIChatModel(name.removeprefix("openai:").removeprefix("openai-chat:"), provider=provider)


class Chat:
    """An open model. Its event loop has a thread of its own, so any thread can use it, inside a loop or not."""

    def __init__(self, model: Model, portal: BlockingPortal) -> None:
        self._model, self._portal = model, portal

    def stream(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition]
    ) -> Generator[str | ModelResponse, None, None]:
        """One request: the pieces of its text as they come, then the whole response.

        Raises `ModelError` in place of a response that was cut off.
        """
        # Some chat templates open the reasoning themselves, so that only its closing tag tells it from the answer.
        # Text is held back until one response has shown that this model's is not like that.
        speaker = (self._model.base_url, self._model.model_name)
        holding = isinstance(self._model, OpenAIChatModel) and _reasons_in_its_text.get(speaker, True)
        texts: list[str] = []
        with closing(self._pieces(self._signed(messages), tools)) as pieces:
            for piece in pieces:
                if isinstance(piece, ModelResponse):
                    response = piece
                    continue
                texts.append(piece)
                if not holding:
                    yield piece
        self._require_whole(response, streamed=True)
        said = "".join(texts)
        if (answer := after_reasoning(said)) != said:
            texts = [answer]
            _reasons_in_its_text[speaker] = True
            calls = [part for part in response.parts if not isinstance(part, TextPart)]
            response = replace(response, parts=[TextPart(answer), *calls] if answer else calls)
        else:
            _reasons_in_its_text.setdefault(speaker, False)
        if holding:
            yield from texts
        yield response

    def _pieces(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition]
    ) -> Generator[str | ModelResponse, None, None]:
        pieces: queue.SimpleQueue[str | None] = queue.SimpleQueue()

        async def request() -> ModelResponse:
            parameters = ModelRequestParameters(function_tools=list(tools))
            async with model_request_stream(
                self._model, messages, model_settings=_REQUEST_SETTINGS, model_request_parameters=parameters
            ) as stream:
                async for event in stream:
                    if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
                        pieces.put(event.part.content)
                    elif isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
                        pieces.put(event.delta.content_delta)
                return stream.get()

        response = self._portal.start_task_soon(request)
        response.add_done_callback(lambda _: pieces.put(None))
        try:
            yield from iter(pieces.get, None)
            yield response.result()
        finally:
            response.cancel()

    def complete(self, instructions: str, prompt: str, output_type: type[T]) -> T:
        agent = pydantic_ai.Agent(
            self._model, instructions=instructions, output_type=output_type, model_settings=_REQUEST_SETTINGS
        )
        result = self._portal.call(lambda: agent.run(prompt))
        self._require_whole(result.response, streamed=False)
        return cast(T, after_reasoning(result.output)) if isinstance(result.output, str) else result.output

    def _signed(self, messages: Sequence[ModelMessage]) -> list[ModelMessage]:
        """Mark the reasoning of earlier turns as this provider's, so that it goes back in the field that it came in."""
        signed = list(messages)
        for index, message in enumerate(messages):
            if isinstance(message, ModelResponse):
                parts = []
                for part in message.parts:
                    if not isinstance(part, ThinkingPart) or part.provider_name:
                        parts.append(part)
                    elif isinstance(self._model, OpenAIChatModel):
                        parts.append(replace(part, provider_name=self._model.system))
                signed[index] = replace(message, parts=parts)
        return signed

    def _require_whole(self, response: ModelResponse, *, streamed: bool) -> None:
        # Where a Chat Completions stream names no reason, pydantic-ai fills one in.
        stated = (response.provider_details or {}).get("finish_reason")
        unended = not stated and (isinstance(self._model, OpenAIChatModel) or not response.finish_reason)
        reason = response.finish_reason or stated
        if reason and reason in _CUT_OFF:
            cause = _CUT_OFF[reason]
        elif streamed and unended:
            cause = _CUT_OFF[None]
        else:
            return
        raise ModelError(f"The answer of the model {self._model.model_name} was cut off: {cause}.")


def after_reasoning(text: str) -> str:
    """The text after reasoning that has only its closing tag."""
    reasoning, tag, answer = text.partition(_END_OF_REASONING)
    return answer.lstrip() if tag and "<think>" not in reasoning else text


@contextmanager
def open_chat(settings: ChatSettings) -> Iterator[Chat]:
    """A failure of the model inside the block comes out as `ModelError`."""
    model = chat_model(settings)
    try:
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(model):
            yield Chat(model, portal)
    except (failures.AgentRunError, failures.UserError) as error:
        fix = next((fix for kind, fix in _FIXES.items() if isinstance(error, kind)), "Try again, or use another model.")
        cause = shorten(one_line(str(error)), 300).rstrip(".")
        raise ModelError(f"The model {settings.model} failed: {cause}. {fix}") from error


@overload
def complete(settings: ChatSettings, instructions: str, prompt: str) -> str: ...
@overload
def complete(settings: ChatSettings, instructions: str, prompt: str, output_type: type[T]) -> T: ...
def complete(settings: ChatSettings, instructions: str, prompt: str, output_type: type[Any] = str) -> Any:
    """One answer, as text or as a pydantic model."""
    with open_chat(settings) as chat:
        return chat.complete(instructions, prompt, output_type)
