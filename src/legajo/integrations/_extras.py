"""Saying which extra brings a library that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from legajo.errors import ConfigError


class MissingExtra(ConfigError, ImportError):
    """Also an `ImportError`, which is what a program that tries an optional import catches."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtra(f'This adapter cannot import {error.name}. Run: pip install "legajo[{extra}]"') from error
