"""One of Claude Code's JSON files, edited so that the rest of it stays as it was."""

import copy
import difflib
import json
import re
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from legajo.errors import ConfigError, StorageError
from legajo.files import replace_file

Container = TypeVar("Container", dict[str, Any], list[Any])


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
            found = json.loads(self._text if self._text.strip() else "{}")
        except OSError as error:
            self._refuse(f"it cannot be read: {error.strerror}")
        except (ValueError, RecursionError) as error:
            self._refuse(f"it is not valid JSON in UTF-8: {error}")
        if not isinstance(found, dict):
            self._refuse("it is not a JSON object")
        self._found: dict[str, Any] = found
        self.content = copy.deepcopy(self._found)

    @property
    def changed(self) -> bool:
        return self.content != self._found

    def part(self, parent: dict[str, Any], name: str, kind: type[Container]) -> Container:
        """The object or list under `name`, or a new one that is not yet attached."""
        value = parent.get(name, kind())
        if not isinstance(value, kind):
            self._refuse(f'"{name}" is not a JSON {"object" if kind is dict else "list"}')
        return value

    def diff(self) -> str:
        before, after = self._text.splitlines(), self._rendered().splitlines()
        return "\n".join(difflib.unified_diff(before, after, str(self.path), str(self.path), lineterm=""))

    def save(self) -> None:
        try:
            if self.content or self.path.is_symlink():
                # Through a link, which is how settings are kept with one's dotfiles.
                replace_file(self.path.resolve(), (self._rendered() or "{}\n").encode(errors="backslashreplace"))
            else:
                self.path.unlink()
        except OSError as error:
            raise StorageError(f"Cannot write {self.path}: {error.strerror}. Check its permissions.") from error

    def _rendered(self) -> str:
        if not self.content:
            return ""
        indent = re.search(r'^([ \t]+)"', self._text, re.MULTILINE)
        text = json.dumps(self.content, indent=indent[1] if indent else 2, ensure_ascii=False)
        text += "" if self._text.endswith("}") else "\n"
        return text.replace("\n", "\r\n") if "\r\n" in self._text else text

    def _refuse(self, cause: str) -> NoReturn:
        raise ConfigError(f"Nothing was changed. Fix {self.path} first: {cause}.")
