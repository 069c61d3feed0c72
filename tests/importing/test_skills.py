import re

import pytest
import yaml

from legajo import Client
from legajo.errors import LegajoWarning
from tests.live_server import serving

PLAYBOOKS = [
    ("Revisión: «año»", 'Úsalo: "siempre" # sí --- no', ["Uno\n\n1. dentro\n   más", "```\nabierto", "Fin"], "legal"),
    ("revision ano", "Larga. " * 300 + "\n## Steps\n\n1. no", [f"Paso {n}\n  sigue" for n in range(12)], "legal"),
    ("Revisión: «año»", "", ["- viñeta"], "ventas"),
    ("契約", "no", ["a"], ""),
    ("x-" * 90, "null", ["a"], ""),
]
PROSE = """---
name: release
description: Use when: a version ships
---
# Releasing

Read the log first.

## Steps
1. Run the tests:
   ```sh
   make test
   ```
2. Tag it.

## If it fails
Check these:
- the key
- the clock
"""


@pytest.fixture
def exported(ws, tmp_path):
    for playbook in PLAYBOOKS:
        ws.memory.save_playbook(*playbook)
    return ws.export_skills(tmp_path / "skills")


def stored(ws, *fields):
    return sorted(tuple(playbook[field] for field in fields) for playbook in ws.memory.list_playbooks())


def test_every_skill_is_valid_and_has_its_own_folder(exported):
    assert len(set(exported)) == len(PLAYBOOKS)
    for file in exported:
        front = yaml.safe_load(file.read_text(encoding="utf-8").split("---")[1])
        assert front["name"] == file.parent.name
        assert re.fullmatch(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*", front["name"])
        assert 1 <= len(front["description"]) <= 1024
        assert all(isinstance(value, str) for value in front["metadata"].values())


def test_a_round_trip_changes_nothing(ws, exported, tmp_path):
    assert ws.import_path(tmp_path / "skills").unchanged == len(PLAYBOOKS)
    assert set(stored(ws, "version")) == {(1,)}
    assert ws.export_skills(tmp_path / "skills") == exported


def test_another_department_gets_the_same_playbook(ws, exported):
    for number, (file, (name, description, steps, _)) in enumerate(zip(exported, PLAYBOOKS, strict=True)):
        ws.import_path(file, department=f"d{number}")
        copy = ws.memory.get_playbook(name, f"d{number}")
        assert (copy.department, copy.name, copy.description, copy.steps) == (f"d{number}", name, description, steps)


def test_an_old_export_does_not_undo_a_newer_version(ws, exported):
    ws.memory.save_playbook("契約", "no", ["b"])
    assert "version 1" in ws.import_path(exported[3]).skipped[0].reason
    assert ws.memory.get_playbook("契約").steps == ["b"]


def test_an_edited_skill_is_not_overwritten_and_imports_as_a_version(ws, exported, tmp_path):
    exported[3].write_text(exported[3].read_text(encoding="utf-8") + "2. b\n", encoding="utf-8")
    with pytest.warns(LegajoWarning, match="was edited"):
        ws.export_skills(tmp_path / "skills")
    assert ws.import_path(tmp_path / "skills").updated == 1
    assert ws.memory.get_playbook("契約").steps == ["a", "b"]


def test_a_skill_in_prose_loses_no_instruction_and_is_never_overwritten(ws, tmp_path):
    (file := tmp_path / "skills" / "release" / "SKILL.md").parent.mkdir(parents=True)
    file.write_text(PROSE)
    with serving(ws, background=False) as url, Client(url) as client:
        assert [client.import_path(tmp_path / "skills").added for _ in range(2)] == [1, 0]
        assert client.export_skills(tmp_path / "skills") != [file]
    steps = [
        "Read the log first.",
        "Run the tests:\n```sh\nmake test\n```",
        "Tag it.",
        "If it fails: Check these:\n- the key\n- the clock",
    ]
    assert stored(ws, "name", "description", "steps") == [("release", "Use when: a version ships", steps)]
    assert file.read_text() == PROSE


@pytest.mark.parametrize(("typed", "pasted"), [(" ", "\xa0"), ("\n", " \r\n")])
def test_a_pasted_skill_is_the_same_playbook(ws, typed, pasted):
    ws.import_skills({"a/SKILL.md": PROSE}, department="a")
    ws.import_skills({"a/SKILL.md": PROSE.replace(typed, pasted)}, department="b")
    first, second = stored(ws, "name", "description", "steps")
    assert first == second
