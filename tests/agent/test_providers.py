"""Where chat providers differ: how an answer ends, where the reasoning goes, and how much fits."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest
from pydantic_ai.models import KnownModelName
from pydantic_ai.providers import infer_provider_class

from legajo.agent.chats import ChatState
from legajo.config import ChatSettings, EmbedderSettings
from legajo.errors import LimitExceeded, ModelError
from legajo.models import chat
from legajo.models.cache import Recipe
from legajo.models.chat import complete
from legajo.models.encoder import load_encoder
from tests.agent.office import HOLIDAYS
from tests.scripted_model import Ending, Reasoning, ScriptedModel, call

HALF = "Puede despedirlo sin"
SEARCH = call("knowledge_search", query=HOLIDAYS, count=1)
PROJECT = Path(__file__).parents[2]


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(chat, "_reasons_in_its_text", {})  # a port may be given out again
    with ScriptedModel() as model:
        yield model


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("length", "limit of tokens"),
        ("content_filter", "content filter"),
        ("insufficient_system_resource", "resources"),
        (None, "connection ended"),
    ],
)
def test_a_cut_off_answer_is_an_error_and_no_precedent(open_workspace, model, reason, cause):
    model.steps += [[HALF, Ending(reason)]] * 2
    ws = open_workspace(model.toml())
    conversation = ws.agent().chat()
    with pytest.raises(ModelError, match=f"cut off.*{cause}"):
        conversation.ask("¿Puedo despedir a un empleado de baja?")
    assert conversation.state == ChatState()
    with pytest.raises(ModelError, match="cut off"):
        ws.agent().run("Di si puedo despedir a un empleado de baja")
    [task] = ws.list_tasks()
    assert task.status != "succeeded"
    assert HALF not in f"{ws.get_task(task.id)!r} {ws.memory.get_recent_events()!r}"


@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_so_is_a_cut_off_revision_or_lesson(model, reason):
    model.steps.append([HALF, Ending(reason)])
    with pytest.raises(ModelError, match="cut off"):
        complete(ChatSettings(model="scripted", base_url=model.url), "Reword.", "This.")


def test_a_tool_call_that_was_cut_off_is_not_run(open_workspace, model):
    model.steps.append([call("remember", text=HALF), Ending("length")])
    ws = open_workspace(model.toml() + '[agents.help]\nmemory = "write"\n')
    with pytest.raises(ModelError, match="cut off"):
        ws.agent("help").ask("Apunta la regla")
    assert ws.memory.get_recent_events() == []


def test_azures_version_follows_the_route(model):
    model.steps.append("Yes.")
    assert complete(ChatSettings(model="x", base_url=f"{model.url}/?api-version=2024-10-21"), "", "Hello") == "Yes."
    assert model.paths == ["/v1/chat/completions?api-version=2024-10-21"]


def test_reasoning_goes_back_on_a_follow_up_and_is_never_shown(office, model):
    model.steps += [[Reasoning("I should search."), SEARCH], [Reasoning("It says 23."), "23 [1]."], "Yes."]
    helper = office(rest=model.toml()).agent("help")
    answer = helper.ask("Holidays?")
    assert answer.text == "23 [1]."
    helper.chat(ChatState.model_validate_json(answer.state.model_dump_json())).ask("Sure?")
    returned = [
        [message.get("reasoning_content") for message in request["messages"] if message["role"] == "assistant"]
        for request in model.requests
    ]
    assert returned == [[], ["I should search."], ["I should search.", "It says 23."]]


def test_reasoning_with_only_its_closing_tag_is_not_the_answer(open_workspace, model):
    thought = "The user greets me, so...\n</think>\n\nHola."
    model.steps += [thought, "Adiós.", thought, thought]
    conversation = open_workspace(model.toml()).agent().chat()
    for expected in ("Hola.", "Adiós.", "Hola."):
        *events, answer = conversation.stream("Hola")
        assert "".join(event.text for event in events) == answer.text == expected
    assert model.said("assistant") == ["Hola.", "Adiós."]
    assert complete(ChatSettings(model="scripted", base_url=model.url), "", "Hola") == "Hola."


def test_nor_is_it_from_a_model_that_did_not_reason_at_first(open_workspace, model):
    model.steps += ["Hola.", "Let me see.</think>Tres."]
    conversation = open_workspace(model.toml()).agent().chat()
    assert [conversation.ask(question).text for question in ("Hola", "¿Cuántos?")] == ["Hola.", "Tres."]


@pytest.mark.parametrize(
    ("settings", "tokens"),
    [
        ({"model": "ollama:qwen3:8b"}, 4096),
        ({"model": "qwen3:8b", "base_url": "http://localhost:11434/v1"}, 4096),
        ({"model": "ollama:qwen3:8b", "context_tokens": 32_000}, 32_000),
        ({"model": "qwen3:8b", "base_url": "http://localhost:8080/v1"}, None),
    ],
)
def test_ollama_is_taken_to_have_its_default_context(settings, tokens):
    assert ChatSettings(**settings).context == tokens


def test_every_request_of_a_long_conversation_fits_a_small_context(open_workspace, model):
    ws = open_workspace(f'{model.toml()}context_tokens = 4096\n[search]\nmode = "keyword"\nrerank = false\n')
    clauses = (
        f"Cláusula {n}. El arrendatario pagará {n * 37} euros por el trastero de la calle Mayor." for n in range(400)
    )
    ws.add_texts("contratos", {"contrato.md": "\n\n".join(clauses)}, wait=False)
    conversation = ws.agent().chat()
    for turn in range(3):
        model.steps += [call("read_document", document="contrato.md", offset=turn * 8000 + n * 4000) for n in (0, 1)]
        model.steps.append("Lo he leído. " * 100)
        conversation.ask(f"Lee la parte {turn}")
    tokenizer = load_encoder(Recipe(EmbedderSettings().model, None, None)).tokenizer
    sent = [json.dumps([each["messages"], each["tools"]], ensure_ascii=False) for each in model.requests]
    assert 2000 < max(map(len, tokenizer.encode(sent))) < 4096
    assert model.said("system") == model.said("system", 0)
    assert model.said("user")[-1] == "Lee la parte 2"
    assert re.search(r"(?s)trastero.*offset=\d+", model.said("tool")[-1])
    with pytest.raises(LimitExceeded, match="context_tokens"):
        ws.ask("trastero " * 2200)


def test_every_hosted_model_that_we_name_is_current():
    files = [*PROJECT.glob("*.md"), PROJECT / "compose.yaml"]
    for folder in ("src", "docs", "examples"):
        files += [file for suffix in ("py", "md", "html", "toml") for file in (PROJECT / folder).rglob(f"*.{suffix}")]
    text = "\n".join(file.read_text(encoding="utf-8") for file in files if file.name != "CHANGELOG.md")
    names = set(re.findall(r"\b(?:claude-(?:sonnet|opus|haiku)|gpt)-\d[\w.-]*\w|\bgpt-\d\b", text))
    assert len(names) >= 2
    for name in names:
        provider = "anthropic" if name.startswith("claude") else "openai"
        assert f"{provider}:{name}" in get_args(KnownModelName.__value__)
        assert deprecation(provider, name) is None, name
    assert deprecation("anthropic", "claude-sonnet-4-5")


def deprecation(provider, name):
    return infer_provider_class(provider)(api_key="made-up").model_profile(name).get("deprecation")
