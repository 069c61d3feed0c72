"""Follows a page of the manual as a reader would: block after block, in one empty folder.

| block | what is done with it |
|---|---|
| `sh` | bash runs it, and every command must succeed |
| `console` | bash runs each `$` line, which must print the lines under it. Only a rejection may exit with 1 |
| `python` | it is executed, with the names that the page's earlier blocks made |
| `toml` | it becomes the workspace's settings, and the models that it names are used |
| `text`, straight after one of those | that block must print it |

In what must be printed, `…` stands for anything, and spacing and dates are ignored. A block that cannot run has
`<!-- not run: REASON -->` on the line above it.
"""

import io
import os
import re
import subprocess
import sys
import tomllib
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from legajo import Workspace
from legajo.cli import main
from tests.live_server import serving

RUNNABLE = ("sh", "console", "python", "toml")
BLOCK = re.compile(
    r"(?:<!-- not run: (?P<excuse>[^\n]*) -->\n)?^```(?P<language>\w*)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<printed>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
SERVER = "http://127.0.0.1:8000"

# Starting Python and loading the models for each command would take minutes in all. So `legajo` is a shell function
# that hands its arguments, input and environment to this process, and waits for the exit code.
SHELL = r"""
trap 'env -0 > "$EXCHANGE/environment"' EXIT
legajo() {
  printf '%s\0' "$@" > "$EXCHANGE/arguments"
  cat > "$EXCHANGE/stdin"
  env -0 > "$EXCHANGE/environment"
  echo >&"$ASK"
  read -r code <&"$ANSWER"
  cat "$EXCHANGE/stdout"
  cat "$EXCHANGE/stderr" >&2
  return "$code"
}
"""


@dataclass(frozen=True)
class Block:
    excuse: str | None
    language: str
    code: str
    printed: str | None


def runnable_blocks(page):
    blocks = [Block(**found.groupdict()) for found in BLOCK.finditer(page.read_text(encoding="utf-8"))]
    return [block for block in blocks if block.language in RUNNABLE]


def shows(printed, expected):
    """Whether `printed` has the parts of `expected` between its ellipses, in order."""

    def plain(text):
        return re.sub(r"\d{4}-\d\d-\d\d", "DATE", " ".join(text.split()))

    parts = [re.escape(plain(part)) for part in expected.split("…")]
    return bool(re.search(".*".join(parts), plain(printed)))


class Reader:
    """Works in the current folder. `addresses` has a local server for each address that the page names."""

    def __init__(self, exchange, addresses, cleanup):
        self.exchange, self.addresses, self.cleanup = exchange, dict(addresses), cleanup
        self.names = {"__name__": "manual"}

    def follow(self, block):
        """Run a block, and return what it printed."""
        printed = getattr(self, block.language)(block.code)
        assert shows(printed, block.printed or ""), f"{block.code}\nprinted:\n{printed}"
        return printed

    def sh(self, code):
        status, printed = self._bash(code)
        assert status == 0, f"{code}\nprinted:\n{printed}"
        return printed

    def console(self, code):
        everything = ""
        for step in re.split(r"(?m)^\$ ", code)[1:]:
            command, expected = re.split(r"(?<!\\)\n", step, maxsplit=1)
            status, printed = self._bash(command)
            assert status == (1 if expected.startswith("Rejected") else 0), f"{command}\nprinted:\n{printed}"
            assert shows(printed, self._localised(expected)), f"{command}\nprinted:\n{printed}"
            everything += printed
        return everything

    def python(self, code):
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(self._localised(code), "<the manual>", "exec"), self.names)
        return printed.getvalue()

    def toml(self, code):
        # A hosted model is played by the scripted one.
        hosted = r'(?m)^model = "(anthropic|openai):.*'
        settings = re.sub(hosted, rf'\g<0>\nbase_url = "{os.environ["OPENAI_BASE_URL"]}"', self._localised(code))
        Path("legajo.toml").write_text(settings, encoding="utf-8")
        with Workspace(".") as ws:
            if tomllib.loads(code).keys() & {"embedder", "reranker"}:
                texts = {"leave": "Employees have 23 days of paid leave.", "sick": "Sick leave needs a doctor's note."}
                assert ws.add_texts("handbook", texts).warnings == []
                hits = ws.search("How many days of paid leave do employees have?")
                assert (hits[0].ref, list(hits.notices)) == ("document:handbook/leave", [])
        return ""

    def _localised(self, text):
        for named, local in self.addresses.items():
            text = text.replace(named, local)
        rest = re.sub(r"(?m)\s# .*", "", text)
        for local in self.addresses.values():
            rest = rest.replace(local, "")
        assert "://" not in rest, f"No local server stands for an address in:\n{text}"
        return text

    def _bash(self, code):
        (asked, ask), (answer, answered) = os.pipe(), os.pipe()
        pipes = {"EXCHANGE": str(self.exchange), "ASK": str(ask), "ANSWER": str(answer)}
        output = self.exchange / "output"
        with output.open("wb") as file, os.fdopen(asked) as requests, os.fdopen(answered, "w", buffering=1) as replies:
            command = ["bash", "-eo", "pipefail", "-c", SHELL + self._localised(code)]
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file, "pass_fds": (ask, answer)}
            shell = subprocess.Popen(command, env=os.environ | pipes, **streams)
            os.close(ask)
            os.close(answer)
            for _ in requests:
                print(self._legajo(), file=replies)
        status = shell.wait()
        self._take_exports()
        return status, output.read_text(encoding="utf-8")

    def _fields(self, name):
        return (self.exchange / name).read_text(encoding="utf-8").split("\0")[:-1]

    def _take_exports(self):
        os.environ.update(line.split("=", 1) for line in self._fields("environment") if line.startswith("LEGAJO_"))

    def _legajo(self):
        """Run the command that the shell has handed over, and return its exit code."""
        self._take_exports()
        with (
            (self.exchange / "stdin").open(encoding="utf-8") as stdin,
            (self.exchange / "stdout").open("w", encoding="utf-8") as stdout,
            (self.exchange / "stderr").open("w", encoding="utf-8") as stderr,
            patch.multiple(sys, argv=["legajo", *self._fields("arguments")], stdin=stdin, stdout=stdout, stderr=stderr),
            patch("legajo.cli.gc"),  # it tunes the collector for a process that is about to end
            patch("legajo.server.app.run", self._serve),
        ):
            try:
                main()
            except SystemExit as stop:
                return stop.code or 0
        return 0

    def _serve(self, workspace, host, port, tell, wait_for_key):
        """Start the real server on a free loopback port, and leave it running until the page ends."""
        served = self.cleanup.enter_context(Workspace(workspace.path))
        self.addresses[SERVER] = self.cleanup.enter_context(serving(served))
        tell(f"Legajo is at {self.addresses[SERVER]}")
