import json
import os
import socket
import subprocess

import pytest

from legajo.integrations.claude_code import Setup
from legajo.server.app import _announced
from tests.agent.office import HOLIDAYS, SECRET, TAXIS
from tests.live_server import serving

TOKEN = "ghp_" + "a1B2" * 9
FAILURE = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}, "tool_use_id": "t1", "error": "No rule."}


@pytest.fixture
def hook(root, home, tmp_path):
    """Runs the installed command through a shell, as Claude Code does."""

    def run(name, *, agent="default", server=None, folder=root, env=None, stdin=None, more="", **fields):
        event = stdin or json.dumps({"hook_event_name": name, "session_id": "s1"} | fields)
        command = ["sh", "-c", Setup(folder, server, agent, local=False).hook["command"] + more]
        environment = os.environ | home | (env or {})
        done = subprocess.run(command, input=event, capture_output=True, text=True, env=environment, cwd=tmp_path)
        assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
        run.stderr = done.stderr
        reply = json.loads(done.stdout or "{}")
        return reply.get("systemMessage") or reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    return run


@pytest.fixture
def served(office, root):
    office.brief(HOLIDAYS)  # loads the models, as a running server has
    with serving(office) as url, _announced(root, url):
        yield url


def test_a_prompt_gets_only_what_its_session_lacks(office, served, hook):
    office.memory.add_lesson("Ask for holidays a month ahead.", "Two requests were refused.", confidence=0.9)
    first = hook("UserPromptSubmit", prompt=HOLIDAYS)
    assert "23 working days" in first
    assert "a month ahead" in first
    assert hook("UserPromptSubmit", prompt=HOLIDAYS) == ""
    office.add_texts("staff", {"taxis.md": "Taxi fares to the airport are refunded the same day."})
    later = hook("UserPromptSubmit", prompt=TAXIS)
    assert ("the same day" in later, "Lessons" in later, later.endswith("</legajo-brief>")) == (True, False, True)
    assert "a month ahead" in hook("UserPromptSubmit", prompt=HOLIDAYS, session_id="another")
    assert hook("SessionStart", source="compact") == ""
    assert "a month ahead" in hook("UserPromptSubmit", prompt=HOLIDAYS)


def test_a_standing_instruction_reaches_the_same_users_later_sessions(office, served, hook):
    office.save_agent("reader", {"memory": "read"})
    hook("UserPromptSubmit", prompt="From now on, write commits in Latin.", agent="reader")
    hook("UserPromptSubmit", prompt="Fix the build. From now on, run the linter first.")
    hook("UserPromptSubmit", prompt="Rename the module.")
    later = hook("UserPromptSubmit", prompt="Add a flag", session_id="later")
    assert ("run the linter first" in later, "Latin" in later) == (True, False)
    assert "linter" not in office.brief("Run the linter first").text
    assert len(office.memory.get_recent_events(event_type="user_message")) == 1


def test_with_a_server_it_imports_no_large_library_and_fits_claude_codes_limit(office, served, hook):
    for number in range(5):
        office.memory.write_semantic(f"holidays-{number}.md", f"Paid holiday for employees of grade {number}. " * 400)
    office.brief(HOLIDAYS)  # embeds the notes, as a running server does
    key = office.add_key("claude").secret
    told = hook("UserPromptSubmit", prompt=HOLIDAYS * 1000, env={"LEGAJO_KEY": key, "PYTHONPROFILEIMPORTTIME": "1"})
    assert 1000 < len(told) < 10_000
    imported = {line.rpartition("|")[2].strip() for line in hook.stderr.splitlines()}
    assert imported & {"json", "pydantic", "sqlalchemy", "typer", "numpy"} == {"json"}


def test_it_keeps_to_the_agents_profile(office, served, hook):
    office.save_agent("help", {"department": "legal", "bases": ["staff"], "memory": "read"})
    office.memory.write_semantic("board/merger.md", SECRET)
    assert "Zorblat" in hook("UserPromptSubmit", prompt=SECRET, session_id="owner")
    assert "Zorblat" not in hook("UserPromptSubmit", prompt=SECRET, agent="help")
    assert hook("PostToolUseFailure", agent="help", **FAILURE) == ""
    assert office.memory.get_recent_events() == []


def test_a_failure_is_logged_once_without_secrets_and_comes_back_in_a_brief(office, served, hook):
    command = f"DEPLOY_TOKEN=s3cr3t make deploy --password 'two words' {'x' * 205} {TOKEN}"
    failure = FAILURE | {"tool_input": {"command": command}, "error": "noise\n" * 5000 + "No rule to make deploy."}
    for fields in (failure, failure, FAILURE | {"tool_use_id": "t2", "is_interrupt": True}):
        assert hook("PostToolUseFailure", **fields) == ""
    [event] = office.memory.get_recent_events(unresolved=True)
    assert event.description.startswith("Bash failed: DEPLOY_TOKEN=[secret removed] make deploy")
    assert (event.description.endswith("No rule to make deploy."), len(event.description) < 1600) == (True, True)
    assert [secret for secret in ("s3cr3t", "two words", "ghp_") if secret in event.description] == []
    assert event.ref in hook("UserPromptSubmit", prompt="Run make deploy")


def test_it_opens_the_workspace_when_the_server_is_gone_or_wants_a_key(ws, root, hook):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with _announced(root, url):
            assert hook("PostToolUseFailure", **FAILURE) == ""
        assert "legajo serve" in hook("PostToolUseFailure", server=url, **FAILURE)
    ws.add_key("someone")
    with serving(ws) as url, _announced(root, url):
        assert hook("PostToolUseFailure", **FAILURE | {"tool_use_id": "t2"}) == ""
        assert "LEGAJO_KEY" in hook("UserPromptSubmit", server=url, prompt="Hello")
    assert len(ws.memory.get_recent_events()) == 2


@pytest.mark.folder_only
def test_whatever_is_wrong_the_user_is_told_and_the_prompt_goes_on(hook, tmp_path):
    assert "did nothing" in hook("UserPromptSubmit", stdin="not json")
    assert "--from-the-future" in hook("UserPromptSubmit", prompt="Hello", more=" --from-the-future")
    assert "no workspace" in hook("UserPromptSubmit", prompt="Hello", folder=tmp_path / "moved")
    assert not (tmp_path / "moved").exists()
    assert hook("SomeNewEvent") == hook("UserPromptSubmit", prompt=" ") == ""
