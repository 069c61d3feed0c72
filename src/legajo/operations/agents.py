"""Operations on agents: their profiles, their answers and tasks, and their kept chats."""

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import Field

from legajo.agent import chats, profiles
from legajo.agent.chats import Answer, ChatState, ConversationTitle, Event, KeptConversation, KeptTurn, Run, Unanswered
from legajo.agent.profiles import DEFAULT_AGENT, AgentProfile, Grant
from legajo.documents import catalogue
from legajo.errors import InvalidInput, collecting, notify
from legajo.memory.intake import admit
from legajo.operations.documents import BaseOperations
from legajo.operations.journal import HistoryOperations
from legajo.operations.operation import Count, Id, Name, Operations, operation
from legajo.storage.tables import conversations

if TYPE_CHECKING:
    from legajo.agent.tools import Backend
    from legajo.agent.toolset import Toolset


class Agent:
    """What `ws.agent(name)` returns: an agent to ask, to chat with, or to give a task."""

    def __init__(self, workspace: "AgentOperations", profile: AgentProfile) -> None:
        self._workspace = workspace
        self.profile = profile
        self.name = profile.name

    def tools(self, *, stateless: bool = False) -> "Toolset":
        """Return the tools for one conversation in a loop of your own.

        `stateless` is for a toolset that serves a single call: it does not ask the model to cite by number.
        """
        from legajo.agent.toolset import Toolset

        grant = self._workspace.get_grant(self.name)
        return Toolset(self._workspace._backend(grant), grant, stateless=stateless)

    def ask(self, question: str, *, about: str | None = None) -> Answer:
        """Answer `question`, in a conversation of its own. `about` names the user, if it is not the caller."""
        return self.chat(about=about).ask(question)

    def chat(self, state: ChatState | None = None, *, about: str | None = None) -> "Conversation":
        """Start a conversation, or carry on the one that `state` was taken from. `about` names its user."""
        state = state or ChatState()
        return Conversation(self._workspace, self.name, state.model_copy(update={"about": about}) if about else state)

    def run(self, task: str) -> Run:
        """Do the work that `task` describes: brief, work, gate, rework and outcome."""
        return self._workspace.run_task(task, agent=self.name)


class Conversation:
    """A turn that fails, or is not read to its end, leaves `state` as it was."""

    def __init__(self, workspace: "AgentOperations", agent: str, state: ChatState) -> None:
        self._workspace, self._agent = workspace, agent
        self.state = state

    def ask(self, question: str) -> Answer:
        """Answer `question`, with the earlier turns in mind."""
        answer = self._workspace.ask(question, agent=self._agent, state=self.state)
        self.state = answer.state
        return answer

    def stream(self, question: str) -> Iterator[Event]:
        """Ask `question`, and yield each step and each piece of text as it happens, then the answer."""
        for event in self._workspace._events(question, self._agent, self.state):
            if isinstance(event, Answer):
                self.state = event.state
            yield event


class AgentOperations(Operations):
    def agent(self, name: str = DEFAULT_AGENT) -> Agent:
        """Return the agent of the profile called `name`, to `ask`, `chat` with, `run` a task, or take `tools` of."""
        return Agent(self, self.get_agent(name))

    @operation()
    def list_agents(self) -> list[AgentProfile]:
        """List the profiles of `legajo.toml` and the stored ones. `default` always exists."""
        with self._reading() as connection:
            found = profiles.visible(connection, self._services.settings, self._caller)
        return list(map(self._shown, found))

    @operation(needs_memory=False)
    def get_agent(self, name: Name) -> AgentProfile:
        """Return the profile called `name`."""
        return self._shown(self._profile(name))

    @operation("admin")
    def save_agent(
        self, name: Name, settings: dict[str, Any], *, expected_version: Count | None = None
    ) -> AgentProfile:
        """Store a profile, in place of any called `name`. `settings` has the keys of `[agents.NAME]` in `legajo.toml`.

        With `expected_version` (0 for one that should not exist yet), it is refused if the profile has changed since.
        """
        if not (name := profiles.agent_name(name)) or "/" in name:
            raise InvalidInput('Give the agent a short name with no slash, such as "ayuda".')
        with self._writing() as tx:
            profiles.save(tx, self._services.settings, self._caller, name, settings, expected_version)
        return self.get_agent(name)

    @operation("admin")
    def delete_agent(self, name: Name, *, expected_version: Count | None = None) -> None:
        """Delete the stored profile called `name`. `default` goes back to its defaults."""
        with self._writing() as tx:
            profiles.delete(tx, self._services.settings, self._caller, name, expected_version)

    @operation(needs_memory=False, as_agent=True)
    def get_grant(self, agent: Name) -> Grant:
        """Return the bases, departments and policy that `agent` has when it works for this caller."""
        return self._grant(self.get_agent(agent))

    @operation(writes=True, lane="chat", span="invoke_agent", needs_memory=False, as_agent=True)
    def ask(self, question: str, *, agent: Name = DEFAULT_AGENT, state: ChatState | None = None) -> Answer:
        """Have the profile called `agent` answer `question`, with its sources.

        To carry the conversation on, pass the last answer's `state`.
        """
        *_, answer = self._events(question, agent, state or ChatState())
        assert isinstance(answer, Answer)
        return answer

    @operation("agent", lane="chat", span="invoke_agent", as_agent=True)
    def run_task(self, task: str, *, agent: Name = DEFAULT_AGENT) -> Run:
        """Have the profile called `agent` do the work that `task` describes.

        It is briefed, works, goes through the gate, reworks with the findings up to a limit, and records the outcome.
        """
        from legajo.agent import conversation

        grant = self._grant(self._profile(agent))
        return conversation.run(self._backend(grant), grant, task, self._services.settings.tasks.max_attempts)

    @operation(writes=True, needs_memory=False, as_agent=True)
    def record_unanswered(self, question: Annotated[str, Field(max_length=20_000)], *, agent: Name) -> None:
        """Note that `agent` searched for `question` and found nothing. `knowledge_search` does so by itself."""
        with collecting():
            grant = self._grant(self._profile(agent))
        # A question is never shown to those who could not have asked it.
        department = grant.writes if self._caller.owns(grant.writes) else self._caller.home
        with self._writing() as tx:
            chats.record(tx, grant.agent, department, question)

    @operation()
    def list_unanswered(self, department: str | None = None, limit: Count = 50) -> list[Unanswered]:
        """List what agents searched for and did not find, commonest first."""
        with self._reading() as connection:
            return chats.commonest(connection, self._caller, department, limit)

    @operation("admin")
    def dismiss_unanswered(self, search_id: Id) -> None:
        """Take a search off the list of those that found nothing, until it finds nothing again."""
        with self._writing() as tx:
            chats.dismiss(tx, self._caller, search_id)

    def _profile(self, name: str) -> AgentProfile:
        with self._reading() as connection:
            return profiles.named(connection, self._services.settings, self._caller, name)

    def _shown(self, profile: AgentProfile) -> AgentProfile:
        if not self._caller.unrestricted:
            with self._reading() as connection:
                profile = profiles.with_only(
                    profile, {row.name for row in catalogue.visible(connection, self._caller.scope())}
                )
        return profile if self._caller.role == "admin" else profiles.without_address(profile)

    def _grant(self, profile: AgentProfile) -> Grant:
        department = profiles.department_for(profile, self._caller)
        seen = BaseOperations(self._services, self._caller).list_bases(department=department)
        in_use = HistoryOperations(self._services, self._caller).list_departments
        grant = profiles.grant(profile, self._caller, seen, in_use)
        if self._caller.unrestricted:
            for name in sorted(set(profile.settings.bases) - set(grant.base_names)):
                notify(f'The agent "{profile.name}" lists the base "{name}", but its department has none so named.')
        return grant

    def _backend(self, grant: Grant) -> "Backend":
        """The whole workspace, as the agent. A server knows a client by its key alone."""
        view = copy.copy(self)
        if hasattr(self, "_caller"):
            view._caller = profiles.narrowed(self._caller, grant)
        return cast("Backend", view)

    def _events(self, question: str, agent: str, state: ChatState) -> Iterator[Event]:
        """A client overrides this: the model and its key are the server's."""
        from legajo.agent.conversation import Exchange

        grant = self._grant(self._profile(agent))
        return Exchange(self._backend(grant), grant, state).stream(question)


class ConversationOperations(Operations):
    @operation(local=True)
    def _list_conversations(self, *, limit: Count | None = None, offset: Count = 0) -> list[ConversationTitle]:
        """List the caller's own conversations, the last used first."""
        with self._reading() as connection:
            return chats.newest(connection, self._caller)[offset:][:limit]

    @operation(local=True)
    def _get_conversation(self, conversation_id: Id) -> KeptConversation:
        """Return one of the caller's own conversations, with its turns."""
        with self._reading() as connection:
            return chats.get(connection, self._caller, conversation_id)

    @operation(writes=True, local=True)
    def _begin_turn(self, conversation_id: Id | None, agent: Name, question: str) -> KeptConversation:
        """Keep a question before it is answered, so that leaving the page cannot lose it."""
        from legajo.agent.conversation import MAX_QUESTION_CHARS

        question = admit(question, "question", limit=MAX_QUESTION_CHARS)
        with self._writing() as tx:
            begun = chats.begin_turn(tx, self._caller, conversation_id, agent, question)
            return chats.get(tx.connection, self._caller, begun)

    @operation(writes=True, local=True)
    def _end_turn(self, conversation_id: Id, position: Count, turn: KeptTurn, state: ChatState | None) -> None:
        """Keep what came of a question."""
        with self._writing() as tx:
            chats.end_turn(tx, self._caller, conversation_id, position, turn, state)

    @operation(writes=True, local=True)
    def _delete_conversation(self, conversation_id: Id) -> None:
        """Delete one of the caller's own conversations."""
        with self._writing() as tx:
            chats.get(tx.connection, self._caller, conversation_id)
            tx.connection.execute(conversations.delete().filter_by(id=conversation_id))
