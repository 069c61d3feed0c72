"""The commands run in this process, for speed; test_process.py runs the real program."""

import json

import pytest
from typer.testing import CliRunner

from legajo.cli import app
from legajo.errors import Conflict, NotFound


@pytest.fixture
def run(root):
    def invoke(*args, stdin=None, code=0):
        result = CliRunner().invoke(app, ["-C", str(root), *args], input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in args else result.output

    return invoke


@pytest.mark.parametrize("layer", ["event", "note", "playbook", "lesson", "decision"])
def test_an_empty_list_says_how_to_start(run, layer):
    run("init")
    assert f"legajo {layer} add" in run(layer, "list")
    assert run(layer, "list", "--json") == []


def test_events(run):
    assert (
        run("event", "add", "Refused", "--type", "error", "-d", "legal", "-s", "8", "--data", '{"a": 1}') == "event:1\n"
    )
    assert "Resolution: none yet" in run("event", "list", "--unresolved")
    run("event", "resolve", "event:1", "-", stdin="Sign it")
    assert "Refused\n    Resolution: Sign it" in run("event", "list", "-d", "legal")
    assert 'Failure: Refused\nResolution: Sign it\nData: {"a": 1}' in run("event", "show", "1")
    assert run("event", "add", "Old", "-s", "1", "--at", "1 de marzo de 2020", "--json")["at"].startswith("2020-03-01")
    assert run("event", "prune", "--json") == {"pruned": 1}


def test_notes(run, tmp_path):
    (tmp_path / "text").write_text("three\n")
    assert run("note", "add", "año", "one", "-d", "legal") == "note:legal/año.md is at version 1.\n"
    with pytest.raises(Conflict, match="legajo note append"):
        run("note", "add", "legal/año", "again")
    run("note", "append", "legal/año", "-", stdin="two\n")
    assert run("note", "show", "note:legal/año.md") == "one\ntwo\n"
    with pytest.raises(Conflict, match="at version 2"):
        run("note", "write", "legal/año", "stale", "--if-version", "1")
    run("note", "write", "legal/año", "--file", str(tmp_path / "text"))
    assert run("note", "diff", "legal/año").endswith("-one\n-two\n+three\n")
    assert "restore 'legal/año.md' 3" in run("note", "delete", "legal/año")
    assert run("note", "versions", "legal/año").endswith("deleted\n")
    assert run("note", "show", "legal/año", "-v", "1") == "one\n"
    with pytest.raises(NotFound, match="from 1 to 4"):
        run("note", "show", "legal/año", "-v", "9")
    assert run("note", "restore", "legal/año", "3", "--json")["content"] == "three\n"
    assert "note:legal/año.md  v5" in run("note", "list")


def test_playbooks(run):
    assert "draft" in run("playbook", "add", "Alta", "New client", "-f", "-", "-d", "legal", stdin="1. One\n\n- Two\n")
    assert "1 succeeded, 0 failed" in run("playbook", "outcome", "alta", "success")
    assert "# Alta\n\nNew client\n\n1. One\n2. Two\n" in run("playbook", "export")
    assert run("playbook", "add", "Alta", "New client", "-s", "Three", "-d", "legal", "--json")["version"] == 2
    assert "v1, retired: 1 succeeded" in run("playbook", "show", "playbook:legal/alta")
    assert run("playbook", "rollback", "alta", "--json")["steps"] == ["One", "Two"]
    assert "pinned" in run("playbook", "pin", "alta")
    assert "pinned" not in run("playbook", "unpin", "alta")
    assert run("playbook", "unflag", "alta", "--json")["flag"] is None


def test_lessons_and_decisions(run):
    run("lesson", "add", "Check twice", "-e", "A miss")
    assert "0.75" in run("lesson", "evidence", "1", "--for", "one", "--for", "two")
    assert run("lesson", "evidence", "lesson:1", "--against", "three", "--json")["confidence"] == 0.6
    assert "Counter-evidence:\n    three" in run("lesson", "show", "1")
    run("decision", "add", "Flat fee", "--why", "Asked for", "--review", "2020-03-01", "--lesson", "lesson:1")
    assert "Flat fee  (review: due 2020-03-01)" in run("decision", "pending")
    run("decision", "review", "1", "Margins fell", "--not-as-expected")
    assert "Review: not as expected\nOutcome: Margins fell" in run("decision", "show", "1")
    assert run("decision", "pending") == "No reviews are due.\n"


def test_a_proposed_lesson_is_accepted_or_rejected(run):
    for name in ("Flat fee", "Night shift"):
        decision = run("decision", "add", name, "--json")
        run("decision", "review", decision["ref"], f"The {name} lost money", "--not-as-expected")
    first, second = (lesson["ref"] for lesson in run("lesson", "list", "--proposed", "--json"))
    run("lesson", "accept", first)
    run("lesson", "reject", second)
    assert [lesson["ref"] for lesson in run("lesson", "list", "--json")] == [first]
    assert run("lesson", "list", "--proposed") == "No proposed lessons.\n"


def test_superseding_expiry_and_history(run):
    def current():
        return [event["description"] for event in run("event", "list", "--json")]

    run("event", "add", "Ana")
    run("event", "add", "Luis")
    run("supersede", "event:1", "event:2")
    assert current() == ["Luis"]
    assert 'superseded_by: null -> "event:2"' in run("history", "event:1")
    run("supersede", "event:1", "--undo")
    run("expire", "event:2")
    assert current() == ["Ana"]
    run("expire", "event:2", "--undo")
    assert current() == ["Luis", "Ana"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("event add a --data [1]", "JSON object"),
        ("event add a --data {", "JSON object"),
        ("event add a -s 11", "--significance"),
        ("event show lesson:1", "12 or event:12"),
        ("note write a", "Give the text"),
        ("playbook add a b", "--step"),
        ("lesson evidence 1", "--for, --against or --delta"),
        ("supersede event:1", "--undo"),
    ],
)
def test_wrong_usage_says_what_to_type(run, command, message):
    run("init")
    assert message in run(*command.split(), code=2)


def test_stored_text_cannot_drive_the_terminal(run):
    run("event", "add", "a\x1b]0;title\x07b")
    assert "a\ufffd]0;title\ufffdb" in run("event", "show", "1")
