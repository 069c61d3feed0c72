import subprocess
import sys
from pathlib import Path

from benchmarks.faults import kills

# In a process of its own: forking one that has run models and threads is not safe.
RUN = """
import pathlib, sys
from benchmarks.faults import kills
result = kills.run(pathlib.Path(sys.argv[1]), kills=10, workers=4, seed=1, pause=0.1)
assert result.kills == 10 and result.acknowledged and not result.faults, result
"""


def test_writers_killed_at_random_lose_nothing(root):
    subprocess.run([sys.executable, "-c", RUN, root], check=True, cwd=Path(__file__).parents[2])


def test_the_audit_notices_lost_writes(ws, tmp_path):
    ws.memory.save_playbook(kills.PLAYBOOK, "Counts", ["Count"])
    ws.memory.write_semantic(kills.SHARED_NOTE, "Heading\n")
    journals = tmp_path / "journals"
    journals.mkdir()
    (journals / "0").write_text("begun event w0x0\ndone event w0x0\nbegun success w0x1\ndone success w0x1\n")
    result = kills.Result()
    kills.audit(ws, journals, result)
    assert result.faults == ["event w0x0 is lost", "0 of success, with 1 acknowledged of 1"]
