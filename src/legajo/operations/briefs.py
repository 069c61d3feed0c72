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
from legajo.text import estimate_tokens, shorten

Budget = Annotated[int, Field(ge=0, le=1_000_000)]
Bases = Sequence[str] | str | None
SEARCHED_CHARS = 2000
MOST_PASSAGES = 3
# A passage seldom answers a task as it would a question, so it is held to a share of the search's threshold.
SHARE_OF_THRESHOLD = 0.25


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
        from legajo.tasks.brief.assembly import assemble
        from legajo.tasks.brief.labels import language_of
        from legajo.tasks.brief.recall import Recall

        task = shorten(without_briefs(task).strip(), SEARCHED_CHARS)
        if not task:
            raise InvalidInput("The task is empty. Say in a sentence what is to be done.")
        services, scope = self._services, self._caller.scope(department)
        documents = self._passages(task, department, bases)
        language = language_of(task, services.settings.languages)
        recall = Recall(task, scope, self._now(), language, services.settings, services.database, services.searcher)
        return assemble(recall, department and department_name(department), documents, budget, count, memory=memory)

    def _passages(self, task: str, department: str | None, bases: Bases) -> SearchResult:
        """Notices the files edited by hand, too."""
        with self._reading() as connection:
            named = [bases] if isinstance(bases, str) else bases
            visible = [row.name for row in base_records.visible(connection, self._caller.scope(department), named)]
        if not visible:
            self._services.notebook.scan()
            return SearchResult(hits=[])
        threshold = SHARE_OF_THRESHOLD * self._services.settings.search.threshold
        search = SearchOperations(self._services, self._caller)
        return search.find(task, bases=visible, department=department, limit=MOST_PASSAGES, threshold=threshold)
