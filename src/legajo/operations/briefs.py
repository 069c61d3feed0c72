"""The brief for a task."""

from collections.abc import Callable, Sequence
from typing import Annotated

from pydantic import Field

from legajo.access import department_name
from legajo.errors import InvalidInput
from legajo.knowledge import bases as base_records
from legajo.memory.intake import without_briefs
from legajo.operations.core import Operations, operation
from legajo.operations.search import SearchOperations
from legajo.search.hits import SearchResult
from legajo.tasks.brief.records import Brief
from legajo.text import estimate_tokens

Budget = Annotated[int, Field(ge=0, le=1_000_000)]
Bases = Sequence[str] | str | None


class BriefOperations(Operations):
    def brief(
        self,
        task: str,
        *,
        department: str | None = None,
        budget: int = 2000,
        count_tokens: Callable[[str], int] | None = None,
        bases: Bases = None,
        memory: bool = True,
    ) -> Brief:
        """What an agent should know before `task`, in at most `budget` tokens. `str()` gives the prompt text.

        Tokens are a cautious estimate, unless `count_tokens` counts them.
        """
        if count_tokens is None:
            return self.build_brief(task, department=department, budget=budget, bases=bases, memory=memory)
        return self._build_counted_brief(task, department, budget, bases, memory, count_tokens)

    @operation()
    def build_brief(
        self,
        task: str,
        *,
        department: str | None = None,
        budget: Budget = 2000,
        bases: Bases = None,
        memory: bool = True,
    ) -> Brief:
        """The best of the four layers, past tasks and the bases for `task`, in at most `budget` tokens.

        `bases` narrows the documents, and `memory=false` leaves only them. Nothing is stored.
        """
        return self._assemble(task, department, budget, bases, memory, estimate_tokens)

    @operation(local=True)
    def _build_counted_brief(
        self,
        task: str,
        department: str | None,
        budget: Budget,
        bases: Bases,
        memory: bool,
        count_tokens: Callable[[str], int],
    ) -> Brief:
        """`build_brief`, with the caller's own way of counting tokens."""
        return self._assemble(task, department, budget, bases, memory, count_tokens)

    def _assemble(
        self, task: str, department: str | None, budget: int, bases: Bases, memory: bool, count: Callable[[str], int]
    ) -> Brief:
        from legajo.tasks.brief import documents, parts
        from legajo.tasks.brief.assembly import assemble
        from legajo.tasks.brief.labels import language_of
        from legajo.tasks.brief.recall import Recall

        task = parts.abridged(without_briefs(task).strip())
        if not task:
            raise InvalidInput("The task is empty. Say in a sentence what is to be done.")
        services, scope = self._services, self._caller.scope(department)
        with self._reading() as connection:
            named = [bases] if isinstance(bases, str) else bases
            visible = [row.name for row in base_records.visible(connection, scope, named)]
        if visible:
            search = SearchOperations(services, self._caller)
            searched = search.find(task, bases=visible, department=department, limit=documents.SEARCHED, threshold=0)
        else:
            services.notebook.scan()  # a search would have noticed the notes edited by hand
            searched = SearchResult(hits=[])
        settings = services.settings
        language = language_of(task, settings.languages)
        recall = Recall(
            task, scope, frozenset(visible), self._now(), language, settings, services.database, services.searcher
        )
        brief = assemble(recall, department and department_name(department), searched, budget, count, memory=memory)
        return brief.model_copy(update={"notices": self._notices_for_caller(brief.notices)})
