"""The real program: exit codes, messages and what it loads."""

import pytest


def test_a_refusal_exits_with_one_and_a_message(legajo):
    legajo("init")
    assert legajo("event", "show", "7", code=1).stderr == "Error: No event 7. See `legajo event list`.\n"


@pytest.mark.folder_only
def test_reading_does_not_make_a_workspace(legajo, root):
    assert "legajo init" in legajo("event", "list", code=1).stderr
    assert list(root.iterdir()) == []


def test_a_masked_secret_is_told_on_standard_error(legajo):
    done = legajo("event", "add", "Used sk-" + "q7Zx" * 9)
    assert done.stdout == "event:1\n"
    assert done.stderr.startswith("Note: Found what looks like an API key")


@pytest.mark.folder_only
@pytest.mark.parametrize("command", [("--help",), ("event", "add", "a")])
def test_help_and_logging_load_nothing_heavy(legajo, command):
    imports = legajo(*command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert loaded & {"numpy", "onnxruntime", "tokenizers", "pydantic_ai", "mcp", "fastapi", "markdown_it"} == set()
