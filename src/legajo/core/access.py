"""Who is asking, and what they may see and change."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from legajo.core.text import as_list, one_line
from legajo.errors import Forbidden, InvalidInput, LimitExceeded

Role = Literal["reader", "agent", "admin"]
MAX_NAME_CHARS = 200
_ROLES: tuple[Role, ...] = get_args(Role)
SEVERAL = "(several departments)"
"""The department of what may draw on any other. It sees them all, and only a caller who has them all sees it."""


def department_name(name: str) -> str:
    """The one spelling of a department: `Legal / Acme/` is `legal/acme`."""
    if len(name) > MAX_NAME_CHARS:
        raise LimitExceeded(f"A department's name can have {MAX_NAME_CHARS} characters at most.")
    parts = (one_line(part) for part in unicodedata.normalize("NFKC", name).lower().split("/"))
    return "/".join(part for part in parts if part)


def base_name(name: str) -> str:
    """The one spelling of a base's name."""
    spelled = department_name(name)
    if not spelled or "/" in name:
        raise InvalidInput(f'"{name}" cannot name a base. Use a short name with no slash, such as "leyes".')
    return spelled


def lineage(department: str) -> frozenset[str]:
    """What a department sees: itself, the departments above it, and everyone's (`""`)."""
    if len(members := _members(department)) > 1:
        return frozenset({department}).union(*map(lineage, members))
    parts = department.split("/")
    return frozenset("/".join(parts[:depth]) for depth in range(len(parts) + 1))


def covering(departments: Iterable[str]) -> str:
    """Return the department for what draws on all of these: whoever sees it may see each of them.

    That is the deepest, if it sees the rest. Otherwise it is a joint one, such as `(legal·acme + ventas)`.
    """
    named = {"", *(member for department in departments for member in _members(department))}
    above = {wider for name in named for wider in lineage(name) - {name}}
    deepest = sorted(named - above)
    if len(deepest) == 1:
        return deepest[0]
    # With no slash, so that it is inside no other department, and its notes have one folder.
    joint = f"({' + '.join(deepest)})".replace("/", "·")
    usable = SEVERAL not in deepest and len(joint.encode()) <= MAX_NAME_CHARS and _members(joint) == deepest
    return joint if usable else SEVERAL


def _members(department: str) -> list[str]:
    if department.startswith("(") and department.endswith(")") and " + " in department and "/" not in department:
        return department[1:-1].replace("·", "/").split(" + ")
    return [department]


@dataclass(frozen=True)
class Scope:
    """The departments and bases that one query may touch. `None` sets no bound."""

    departments: frozenset[str] | None = None
    bases: frozenset[str] | None = None

    def sees(self, department: str) -> bool:
        return self.departments is None or department in self.departments


def seen_from(department: str) -> Scope:
    """Return what a record of this department may draw on."""
    return Scope(None if department == SEVERAL else lineage(department))


@dataclass(frozen=True)
class Caller:
    """Who is asking. With no `departments` they have all; with no `bases`, those of their departments."""

    name: str
    role: Role = "admin"
    departments: tuple[str, ...] | None = None
    bases: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.role not in _ROLES:
            raise InvalidInput(f'No role "{self.role}". Roles: {", ".join(_ROLES)}.')
        for field, spell in (("departments", department_name), ("bases", base_name)):
            if (names := getattr(self, field)) is not None:
                object.__setattr__(self, field, tuple(map(spell, as_list(names))))

    @property
    def unrestricted(self) -> bool:
        return self.departments is None and self.bases is None

    @property
    def runs_workspace(self) -> bool:
        """Only such a caller is told the machine's paths and addresses."""
        return self.role == "admin" and self.unrestricted

    def require(self, role: Role) -> None:
        if _ROLES.index(self.role) < _ROLES.index(role):
            raise Forbidden(f"This needs the role {role}, and {self.name} has the role {self.role}.")

    def scope(self, department: str | None = None) -> Scope:
        """What the caller may read, narrowed to what `department` sees."""
        visible = None if self.departments is None else frozenset({""}).union(*map(lineage, self._own))
        if department is not None and (department := department_name(department)) != SEVERAL:
            if visible is not None and department not in visible:
                raise self._outside(department, "read")
            visible = lineage(department)
        return Scope(visible, None if self.bases is None else frozenset(self.bases))

    def writable(self, department: str) -> str:
        """The department's one spelling, if it is the caller's own. Seeing a wider one gives no right to change it."""
        department = department_name(department)
        if not self.owns(department):
            raise self._outside(department, "write to")
        return department

    def owns(self, department: str) -> bool:
        return self.departments is None or department in self._own

    @property
    def owned(self) -> Scope:
        """The departments that the caller may change."""
        return Scope(None if self.departments is None else self._own)

    @property
    def home(self) -> str:
        """The department that covers all of the caller's."""
        return SEVERAL if self.departments is None else covering(self.departments)

    @cached_property
    def _own(self) -> frozenset[str]:
        """Its departments and, if it has several, their joint one."""
        if not self.departments:
            return frozenset()
        return frozenset(self.departments) | ({self.home} - {SEVERAL})

    def _outside(self, department: str, verb: str) -> Forbidden:
        own = ", ".join(f'"{name}"' for name in self.departments or ()) or "none"
        return Forbidden(f'{self.name} may not {verb} the department "{department}". Its departments: {own}.')


def folder_owner() -> Caller:
    """Return the caller for whoever can open the folder, who may see and change everything."""
    return Caller(os.environ.get("LEGAJO_AUTHOR") or "owner")
