"""Walking folders that people edit, and replacing a file in one step."""

import os
import secrets
import shutil
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from legajo.core.text import storable

_SKIPPED_FOLDERS = {"node_modules", "__pycache__", "__MACOSX"}


@dataclass(frozen=True, slots=True)
class FoundFile:
    name: str
    """The path under the walked folder, with `/`, in NFC."""
    path: str
    signature: str
    """Changes whenever the file may have, so that an unchanged file is never read."""


def signature(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def portable_name(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", storable(name))


def is_skipped(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _SKIPPED_FOLDERS


def on_disk(root: Path, name: str) -> Path:
    """Where the file that `walk` calls `name` is, or would go. The disk may spell accents otherwise, as a Mac does."""
    path = root
    for part in name.split("/"):
        if not part.isascii() and not os.path.lexists(path / part):
            with suppress(OSError):
                part = next((entry.name for entry in path.iterdir() if portable_name(entry.name) == part), part)
        path /= part
    return path


def walk(root: Path, suffixes: Collection[str] | None, closed: list[str] | None = None) -> Iterator[FoundFile]:
    """The regular files under `root`, without hidden ones, editors' lock files or links that leave it.

    Folders that cannot be listed are added to `closed`, so that their files are not taken for deleted.
    """
    real_root = root.resolve()
    pending = [(str(root), "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            if closed is not None:
                closed.append(prefix)
            continue
        for entry in entries:
            if is_skipped(entry.name):
                continue
            name = prefix + portable_name(entry.name)
            if entry.is_dir(follow_symlinks=False):
                pending.append((entry.path, name + "/"))
            elif suffixes is None or name[name.rfind(".") :].lower() in suffixes:
                yield from _regular_file(entry, name, real_root)


def _regular_file(entry: os.DirEntry[str], name: str, root: Path) -> Iterator[FoundFile]:
    try:
        if entry.is_file() and (not entry.is_symlink() or Path(entry.path).resolve().is_relative_to(root)):
            yield FoundFile(name, entry.path, signature(entry.stat()))
    except OSError:
        return  # a link that loops, or a file removed since the folder was listed


def replace_file(path: Path, content: bytes) -> None:
    """Write `path` so that a crash leaves the old content or the new, and return once it is on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_name(path)


def sync_name(path: Path) -> None:
    """Write the file's folder to disk. Until then, a new or renamed file can be lost in a power cut."""
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
