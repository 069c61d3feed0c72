"""What the memory has done for the work."""

from legajo.access import department_name
from legajo.operations.core import Operations, operation
from legajo.tasks.metrics import Report


class ReportOperations(Operations):
    @operation()
    def report(self, department: str | None = None) -> Report:
        """How tasks went, by month and department; how memory has grown; and the holdout's verdict."""
        from legajo.tasks.metrics_queries import build_report

        scope, name = self._caller.scope(department), department and department_name(department)
        self._services.notebook.scan()
        with self._reading() as connection:
            return build_report(connection, scope, name, self._services.settings.tasks, self._now())
