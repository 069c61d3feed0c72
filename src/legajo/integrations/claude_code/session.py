"""What a Claude Code session was lately given, kept as digests, so that a brief does not repeat it."""

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from legajo.text import digest

# The user can rewind a conversation, and no hook is told, so nothing is taken as known for long.
PROMPTS_REMEMBERED = 10
KEPT_SECONDS = 7 * 24 * 3600
# Stored text is quoted line by line in a brief, so it can match neither.
_ENTRY = re.compile(r"^\[.*\n(?:> .*\n)*", re.MULTILINE)
_EMPTY_SECTION = re.compile(r"^\n## .*\n(?!\[)", re.MULTILINE)


class Session:
    """Its file only saves tokens, so a failure to read or write it is not an error."""

    def __init__(self, session_id: str | None) -> None:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        self._folder = state / "legajo" / "claude-code"
        self._file = self._folder / f"{digest(ascii(session_id))}.json" if session_id else None

    def only_new(self, brief: str) -> str:
        """The brief without the entries that were given lately, or nothing if that leaves none."""
        earlier = self._read()
        known = {each for prompt in earlier for each in prompt}
        rest = _ENTRY.sub(lambda entry: "" if digest(entry[0]) in known else entry[0], brief)
        given = [digest(entry) for entry in _ENTRY.findall(rest)]
        self._write([*earlier, given][-PROMPTS_REMEMBERED:])
        return _EMPTY_SECTION.sub("", rest) if given else ""

    def reset(self) -> None:
        with suppress(OSError):
            for file in self._folder.glob("*.json"):
                if file == self._file or file.stat().st_mtime < time.time() - KEPT_SECONDS:
                    file.unlink(missing_ok=True)

    def _read(self) -> list[list[str]]:
        with suppress(OSError, ValueError):
            return list(json.loads(self._file.read_bytes())) if self._file else []
        return []

    def _write(self, prompts: list[list[str]]) -> None:
        if self._file:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                self._file.write_text(json.dumps(prompts))
