import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.agent.office import HOLIDAYS
from tests.integrations.scripted_claude import ScriptedClaude
from tests.live_server import serving
from tests.scripted_model import ScriptedModel, call

EXAMPLES = Path(__file__).parents[2] / "examples"
SEARCH = call("knowledge_search", query=HOLIDAYS, count=1)
ANSWER = "They have 23 days [1] [7]."
CITED = "They have 23 days [1].\n[1] "


def run(example, *arguments, **environment):
    command = [sys.executable, EXAMPLES / example, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("library", "name"), [("openai", "m"), ("pydantic_ai", "openai-chat:m"), ("langchain", "openai:m")]
)
def test_an_agent_searches_and_cites(office, root, library, name):
    with ScriptedModel(SEARCH, ANSWER) as model:
        access = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none", "LANGSMITH_TRACING": "false"}
        printed = run(f"{library}/ask.py", root, HOLIDAYS, "--model", name, **access)
    assert "23 working days" in model.said("tool")[0]
    assert printed.startswith(CITED)


def test_claude_searches_and_keeps_a_note(office, root):
    note = call("memory", command="create", path="/memories/leave.md", file_text="They asked about leave.")
    with ScriptedClaude([SEARCH, note], ANSWER) as model:
        access = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "none"}
        printed = run("anthropic/ask.py", root, HOLIDAYS, "--model", "m", **access)
    assert "23 working days" in str(model.results()[0]["content"])
    assert printed.startswith(CITED)
    assert office.memory.read_note("assistant/leave.md").content == "They asked about leave."


def test_claude_code_is_told_the_brief(office, root, home):
    assert "23 working days" in run("claude_code/preview.py", root, HOLIDAYS, **home)


def test_difys_request_finds_the_passage(office):
    key = office.add_key("dify", "reader").secret
    with serving(office) as url:
        printed = run("dify/retrieve.py", f"{url}/dify", "staff", HOLIDAYS, LEGAJO_KEY=key, NO_PROXY="127.0.0.1")
    assert "23 working days" in printed
