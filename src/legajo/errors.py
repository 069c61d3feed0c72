"""Every error that Legajo raises on purpose, and the notices that tell a caller of something that is no error.

A message names the cause and the fix.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

__all__ = [
    "ConfigError",
    "Conflict",
    "Forbidden",
    "InvalidInput",
    "LegajoError",
    "LegajoWarning",
    "LimitExceeded",
    "ModelError",
    "NotFound",
    "StorageError",
    "UnreadableDocument",
]

_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)


class LegajoError(Exception):
    """The root: catch this one to catch them all."""


class InvalidInput(LegajoError, ValueError):
    """An argument or a file cannot be used as given."""


class LimitExceeded(InvalidInput):
    """The input is past one of the stated limits."""


class UnreadableDocument(InvalidInput):
    """A file is scanned, encrypted, damaged or of an unknown kind."""


class NotFound(LegajoError, LookupError):
    """There is no such thing, or the caller may not see it. The two look alike on purpose."""


class Forbidden(LegajoError):
    """The caller's role or departments do not allow this."""


class Conflict(LegajoError):
    """What is stored changed since the caller read it."""


class ConfigError(LegajoError):
    """The settings are wrong, or an optional package is missing."""


class StorageError(LegajoError):
    """The database or the disk failed. What was stored before is whole."""


class ModelError(LegajoError):
    """A model could not be loaded, or failed to answer."""


class LegajoWarning(UserWarning):
    """The call went through, and there is something to know: a secret was masked, say."""


def notify(message: str) -> None:
    """Hand the message to whoever is collecting. For a plain Python caller it is a warning."""
    collected = _collected.get()
    if collected is None:
        warnings.warn(message, LegajoWarning, stacklevel=2)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Gather the notices that are given inside the block, in place of warning of them."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


class MissingExtra(ConfigError, ImportError):
    """Also an `ImportError`, which is what a program that tries an optional import catches."""


def install_line(extra: str) -> str:
    """Return a command that installs the extra's packages.

    It does not name Legajo, which is not on PyPI, so it works after an install from a clone, a wheel or a git URL.
    """
    from importlib.metadata import requires

    listed = (requirement.partition(";") for requirement in requires("legajo") or [])
    packages = [package for package, _, marker in listed if marker.strip() == f"extra == '{extra}'"]
    return "pip install " + " ".join(f'"{package}"' for package in packages)


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Turn an `ImportError` inside the block into one that says what to install."""
    try:
        yield
    except ImportError as error:
        raise MissingExtra(f"This adapter cannot import {error.name}. Run: {install_line(extra)}") from error
