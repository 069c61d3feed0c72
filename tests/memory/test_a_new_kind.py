import json
import subprocess
import sys
from pathlib import Path


def test_a_kind_declared_in_one_module_is_stored_searched_briefed_exported_and_forgotten(tmp_path):
    # Kinds are declared once for a process, so the toy gets its own.
    program = Path(__file__).with_name("recipe_kind.py")
    done = subprocess.run([sys.executable, "-P", program, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["found"] == seen["found in its layer"] == seen["forgotten"] == ["recipe:1"]
    assert seen["found elsewhere"] == seen["found after"] == seen["exported after"] == []
    assert "## recipe\n[recipe:1]" in seen["brief"]
    assert seen["exported"] == ["Bake the sourdough bread for forty minutes."]
    assert "forty minutes.\n> cook: " in seen["brief"]
    assert seen["holding"] == seen["for its subject"] == ["Boil the quince for two hours."]
    assert "forty minutes" in (tmp_path / "before/records/tasks.jsonl").read_text()
    assert [file for file in (tmp_path / "after").rglob("*.jsonl") if "forty minutes" in file.read_text()] == []
