"""Operations on playbooks."""

from legajo.errors import InvalidInput
from legajo.memory import playbooks
from legajo.memory.common import holds
from legajo.memory.intake import admit, admit_all
from legajo.memory.playbooks import Playbook
from legajo.operations.core import Count, Name, Operations, operation
from legajo.storage.tables.memory import playbooks as table


class PlaybookOperations(Operations):
    @operation("agent")
    def save_playbook(self, name: Name, description: str, steps: list[str] | str, department: str = "") -> None:
        """Save a way of doing something. New steps make a new version; the old one keeps its record."""
        department = self._caller.writable(department)
        kept = admit_all(steps.splitlines() if isinstance(steps, str) else steps, "steps")
        if not kept:
            raise InvalidInput("A playbook needs at least one step.")
        name, description = admit(name, "name"), admit(description, "description", required=False)
        with self._writing() as tx:
            playbooks.save(tx, name, description, kept, department)

    @operation("agent")
    def record_playbook_outcome(
        self, name: str, success: bool, department: str | None = None, version: Count | None = None
    ) -> None:
        """Count a success or a failure for a version, by default the current one."""
        with self._writing() as tx:
            playbook = playbooks.find(tx.connection, self._caller.scope(department), name, department)
            playbooks.record_outcome(tx, playbook, success, version)

    @operation()
    def list_playbooks(
        self, *, department: str | None = None, limit: Count | None = None, offset: Count = 0
    ) -> list[Playbook]:
        """Best first, by successes minus failures."""
        with self._reading() as connection:
            return playbooks.ranked(connection, self._caller.scope(department), holds(table, self._now()))[offset:][
                :limit
            ]

    @operation()
    def get_playbook(self, name: str, department: str | None = None) -> Playbook:
        """A playbook with all its versions, by its name or its ref."""
        with self._reading() as connection:
            return playbooks.find(connection, self._caller.scope(department), name, department)
