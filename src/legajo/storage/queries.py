"""Pieces of SQL that every area uses."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, select, true

from legajo.access import Scope
from legajo.storage.tables.core import facts

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]


def within(scope: Scope, department: ColumnElement[str]) -> ColumnElement[bool]:
    return true() if scope.departments is None else department.in_(sorted(scope.departments))


def batches(items: Sequence[T], size: int = 5000) -> Iterator[Sequence[T]]:
    """By default, slices small enough to bind in one `IN (…)`."""
    return (items[start : start + size] for start in range(0, len(items), size))


def get_fact(connection: Connection, name: str) -> Any:
    return connection.scalar(select(facts.c.value).where(facts.c.name == name))


def set_fact(connection: Connection, name: str, value: object) -> None:
    connection.execute(facts.delete().where(facts.c.name == name))
    connection.execute(facts.insert().values(name=name, value=value))
