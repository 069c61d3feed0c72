import os
import shutil
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.folder_only, pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits")]

# Past the limit on a file's size, writes fail as they do on a full disk.
FILL = """
import resource, sys
from legajo import Workspace
from legajo.errors import StorageError

ws = Workspace(sys.argv[1])
ws.memory.write_semantic("rules.md", "The old rules")

def refused(call, *args, **options):
    try:
        call(*args, **options)
    except StorageError as error:
        assert "disk has room" in str(error), error
        return True

resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, resource.RLIM_INFINITY))
assert refused(ws.memory.write_semantic, "rules.md", "ñ€ " * 150_000)
written = 0
while not refused(ws.memory.log_event, "step", "", f"marker{written} " + "filler " * 500):
    written += 1
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
assert refused(ws.search, "marker0", mode="keyword", rerank=False)
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
ws.memory.log_event("step", "", "There is room again")
print(written)
"""

READ_ONLY = """
import pathlib, sys
from legajo import Workspace
from legajo.errors import StorageError

root = pathlib.Path(sys.argv[1])
live = Workspace(root)
for path in (root, *root.rglob("*")):
    path.chmod(0o555 if path.is_dir() else 0o444)
calls = [
    lambda: live.memory.write_semantic("rules.md", "New rules"),
    lambda: live.search("rules", mode="keyword", rerank=False),
    lambda: live.close() or Workspace(root).memory.log_event("step", "", "Not stored"),
]
for call in calls:
    try:
        call()
    except StorageError as error:
        print(error)
"""


def run(script, root, *before):
    done = subprocess.run([*before, sys.executable, "-c", script, root], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(open_workspace, root):
    written = int(run(FILL, root))
    ws = open_workspace()
    assert len(ws.memory.get_recent_events(1000)) == written + 1 > 1
    assert ws.memory.read_note("rules.md").content.strip() == "The old rules"
    assert ws.search(f"marker{written - 1}", mode="keyword", rerank=False, threshold=0)[0].ref == f"event:{written}"


def test_a_read_only_folder_gives_a_clear_error_and_loses_nothing(open_workspace, root):
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root ignores permissions")
    with open_workspace() as ws:
        ws.memory.write_semantic("rules.md", "The old rules")
    bound_by_permissions = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
    try:
        errors = run(READ_ONLY, root, *bound_by_permissions).splitlines()
    finally:
        for path in (root, *root.rglob("*")):
            path.chmod(0o755)
    assert ["can be written to" in error for error in errors] == [True] * 3, errors
    ws = open_workspace()
    assert ws.memory.read_note("rules.md").content.strip() == "The old rules"
    assert ws.memory.get_recent_events() == []
