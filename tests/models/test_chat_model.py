import asyncio
import sys

import pytest
from pydantic import BaseModel

from legajo.config import ChatSettings
from legajo.errors import ModelError
from legajo.models.chat import chat_model, complete
from tests.scripted_model import ScriptedModel, structured


class Score(BaseModel):
    value: float


def at(model, **more):
    return ChatSettings(model="llama3:8b", base_url=model.url, **more)


def test_text_and_typed_results_inside_or_outside_an_event_loop():
    async def inside():
        return complete(at(model), "Judge.", "This.", Score)

    with ScriptedModel("Fine.", structured(value=0.5)) as model:
        assert complete(at(model), "Judge.", "This.") == "Fine."
        assert asyncio.run(inside()) == Score(value=0.5)
    assert model.requests[0]["model"] == "llama3:8b"


def test_a_custom_address_gets_only_the_key_named_for_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-shared")
    monkeypatch.setenv("OWN_KEY", "made-up-own")
    with ScriptedModel("Yes.", repeat=True) as model:
        complete(at(model), "", "Hello")
        complete(at(model, api_key_env="OWN_KEY"), "", "Hello")
    assert "made-up" not in str(model.headers[0])
    assert model.headers[1]["authorization"] == "Bearer made-up-own"


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({}, r"\[llm\]"),
        ({"model": "llama3"}, "provider:name"),
        ({"model": "x", "base_url": "localhost:11434"}, "http://"),
        ({"model": "openai:x", "api_key_env": "LEGAJO_UNSET"}, "LEGAJO_UNSET"),
    ],
)
def test_wrong_settings_name_the_fix(settings, fix):
    with pytest.raises(ModelError, match=fix):
        chat_model(ChatSettings(**settings))


def test_a_missing_provider_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai.providers.anthropic", None)
    with pytest.raises(ModelError, match=r'pip install "pydantic-ai-slim\[anthropic\]'):
        chat_model(ChatSettings(model="anthropic:claude-sonnet-5-5"))
