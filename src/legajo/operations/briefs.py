"""The brief for a task."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from legajo.brief.page import Brief
from legajo.core.access import Scope, department_name
from legajo.core.dates import When, parse_end
from legajo.core.text import estimate_tokens
from legajo.documents import catalogue
from legajo.errors import InvalidInput
from legajo.memory.intake import admit_subject, without_briefs
from legajo.operations.operation import About, Operations, operation

if TYPE_CHECKING:
    from legajo.brief.evidence import Evidence
    from legajo.search.retriever import Probe, Retriever

"""The newest instructions that a brief first compares with older rules. The rest wait for a sync."""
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
        about: About = None,
        as_of: When | None = None,
    ) -> Brief:
        """Return what an agent should know before `task`, in at most `budget` tokens. `str()` gives the prompt text.

        Tokens are a cautious estimate, unless the function `count_tokens` counts them. `bases` narrows the documents,
        and `memory=False` leaves only them. `as_of` takes the memories that held on that date.
        """
        if count_tokens is None:
            return self.build_brief(
                task, department=department, budget=budget, bases=bases, memory=memory, about=about, as_of=as_of
            )
        return self._build_counted_brief(task, department, budget, bases, memory, about, count_tokens, as_of)

    @operation(lane="search", span="search_memory", alias="brief")
    def build_brief(
        self,
        task: str,
        *,
        department: str | None = None,
        budget: Budget = 2000,
        bases: Bases = None,
        memory: bool = True,
        about: About = None,
        user: About = None,
        as_of: When | None = None,
    ) -> Brief:
        """Return the best of the four layers, past tasks and the bases for `task`, in at most `budget` tokens.

        `bases` narrows the documents, and `memory=false` leaves only them. `about` names the client whom the task is
        for, if the task does not. `user` names whose conversations it draws on, if not those of `about`. `as_of` takes
        the memories that held on that date, those since superseded included.
        """
        return self._assemble(task, department, budget, bases, memory, about, estimate_tokens, user, as_of)

    @operation(local=True, span="search_memory")
    def _build_counted_brief(
        self,
        task: str,
        department: str | None,
        budget: Budget,
        bases: Bases,
        memory: bool,
        about: About,
        count_tokens: Callable[[str], int],
        as_of: When | None,
    ) -> Brief:
        """`build_brief`, with the caller's own way of counting tokens."""
        return self._assemble(task, department, budget, bases, memory, about, count_tokens, as_of=as_of)

    def _assemble(
        self,
        task: str,
        department: str | None,
        budget: int,
        bases: Bases,
        memory: bool,
        about: str | None,
        count: Callable[[str], int],
        user: str | None = None,
        as_of: When | None = None,
    ) -> Brief:
        from legajo.brief.choice import assemble

        evidence, notices = self._evidence(task, department, bases, memory, about, user, as_of)
        brief = assemble(evidence, self._services.settings, department and department_name(department), budget, count)
        return brief.model_copy(update={"notices": self._notices_for_caller(notices)})

    def _evidence(
        self,
        task: str,
        department: str | None,
        bases: Bases,
        memory: bool,
        about: str | None,
        user: str | None = None,
        as_of: When | None = None,
    ) -> tuple["Evidence", list[str]]:
        from legajo.brief.evidence import Evidence, Request, gather, has_memories
        from legajo.memory import subjects
        from legajo.search.index.catalog import Filter
        from legajo.search.pool import Query

        task = without_briefs(task).strip()
        if not task:
            raise InvalidInput("The task is empty. Say in a sentence what is to be done.")
        services, scope, now = self._services, self._caller.scope(department), self._now()
        services.scan()
        with self._reading() as connection:
            named = [bases] if isinstance(bases, str) else bases
            visible = frozenset(row.name for row in catalogue.visible(connection, scope, named))
            known = subjects.known(connection, scope)
            is_empty = not (visible or (memory and has_memories(connection)))
        subject = known.of_task(about and about.strip(), task)
        request = Request(task, scope, visible, now, memory, known, subject, user=admit_subject(user or about))
        if as_of:
            request = replace(request, now=parse_end(as_of), as_of=True)
        if is_empty:  # so that an empty workspace loads no model
            return Evidence(request), []
        if memory:
            services.learn_for_a_brief()
        if visible:
            of_bases = services.extension.in_scope(services.database, Scope(bases=visible), services.settings.bases)
            query = of_bases.inform(Query(request.opening, Filter({}, now)))
            request = replace(request, synonyms=query.synonyms, anchors=query.named)

        def read(retriever: "Retriever", probes: list["Probe"]) -> Evidence:
            with self._reading() as connection:
                return gather(request, connection, retriever, probes)

        return services.searcher.retrieve(request.texts(), read)
