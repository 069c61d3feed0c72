"""The `manifest.json` of a backup or an export."""

import codecs
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from legajo.errors import InvalidInput
from legajo.storage.schema import FORMAT_VERSION

NAME = "manifest.json"
MAX_BYTES = 100_000_000
Kind = Literal["backup", "export"]
Entry = Path | zipfile.Path
_COMMANDS = {"backup": "restore", "export": "import"}


class Manifest(BaseModel):
    legajo: Kind
    format: str
    created_at: datetime
    counts: dict[str, int]
    last_ids: dict[str, Annotated[int, Field(ge=0, lt=2**31)]] = {}
    sha256: dict[str, str] = {}


def read(top: Entry, source: Path, kind: Kind) -> Manifest:
    try:
        with (top / NAME).open("rb") as file:
            manifest = Manifest.model_validate_json(file.read(MAX_BYTES).removeprefix(codecs.BOM_UTF8))
    except (FileNotFoundError, ValidationError) as error:
        raise InvalidInput(
            f"{source} is not a Legajo {kind}: it has no readable {NAME}. Name what `legajo {kind}` wrote."
        ) from error
    if manifest.legajo != kind:
        raise InvalidInput(
            f"{source} was made by `legajo {manifest.legajo}`. Use `legajo {_COMMANDS[manifest.legajo]}`."
        )
    if manifest.format > FORMAT_VERSION:
        raise InvalidInput(
            f"{source} has format {manifest.format}, from a newer Legajo; this one reads up to {FORMAT_VERSION}. "
            "Nothing was changed. Upgrade Legajo to read it."
        )
    return manifest


@contextmanager
def opened_zip(source: Path, kind: Kind) -> Iterator[zipfile.ZipFile]:
    try:
        archive = zipfile.ZipFile(source)
    except OSError as error:
        raise InvalidInput(f"Cannot read {source}: {error.strerror}. Name what `legajo {kind}` wrote.") from error
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise damaged(source, kind, "it is cut short, or is no zip file") from error
    with archive:
        if any(entry.flag_bits & 1 for entry in archive.infolist()):
            raise InvalidInput(f"{source} is encrypted. Pack it again without a password.")
        try:
            yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise damaged(source, kind, str(error)) from error


def damaged(source: Path, kind: Kind, cause: str) -> InvalidInput:
    return InvalidInput(f"{source} is not a whole Legajo {kind}: {cause}. Nothing was changed. Use another {kind}.")
