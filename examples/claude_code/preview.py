"""See what Claude Code would be told for a prompt, without touching any project of yours.

    python examples/claude_code/preview.py WORKSPACE "Quote the renewal for Norwick Labs"

It installs into a temporary project, and runs the prompt's hook as Claude Code does.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("workspace")
parser.add_argument("prompt")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as project:
    install = ["-C", options.workspace, "install", "claude-code", "--project", project]
    subprocess.run([sys.executable, "-m", "legajo", *install], check=True)
    settings = json.loads(Path(project, ".claude", "settings.json").read_bytes())
    command = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": options.prompt, "cwd": project})
    printed = subprocess.run(["sh", "-c", command], input=event, capture_output=True, text=True, check=True).stdout

reply = json.loads(printed or "{}")
if "systemMessage" in reply:
    raise SystemExit(reply["systemMessage"])
print("\nClaude Code is told:")
print(reply["hookSpecificOutput"]["additionalContext"] if reply else "Nothing: no record bears on this prompt.")
