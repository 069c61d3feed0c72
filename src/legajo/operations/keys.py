"""What a workspace keeps for its server: the keys, and the replies to writes that may be retried."""

import difflib
import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, select

from legajo.core.access import Caller, Role
from legajo.core.records import Record
from legajo.core.text import as_list, one_line
from legajo.errors import Conflict, Forbidden, InvalidInput, NotFound, notify
from legajo.operations.operation import Name, Operations, operation
from legajo.storage.database import Database
from legajo.storage.tables import keys, replies

REPLIES_KEPT_FOR = timedelta(hours=24)

PREFIX = "lgj_"
LIVE = keys.c.revoked_at.is_(None)


class StillRunning(Conflict):
    """An earlier request with this idempotency key has not been answered."""


def claim_reply(connection: Connection, token: str, request: str, now: datetime) -> bytes | None:
    """The reply given earlier, or None when this request is the first and must now be run."""
    row = connection.execute(
        select(replies).where(replies.c.token == token, replies.c.at > now - REPLIES_KEPT_FOR)
    ).first()
    if row is None:
        connection.execute(replies.delete().where(replies.c.token == token))
        connection.execute(replies.insert().values(token=token, request=request, at=now))
        return None
    if row.request is None:
        raise Conflict("The request with this Idempotency-Key has already run, and its reply is not kept.")
    if row.request != request:
        raise InvalidInput("This Idempotency-Key was used for another request. Use a new one for each write.")
    if row.reply is None:
        raise StillRunning(
            "The request with this Idempotency-Key is still running, or the server stopped during it. "
            "Try again; if this lasts, check whether it was stored before sending it under a new key."
        )
    return bytes(row.reply)


def keep_reply(connection: Connection, token: str, reply: bytes | None) -> None:
    """Store the reply for a retry. With None, only the fact that the request ran is kept."""
    # One that `forget` reached while it ran may hold forgotten text, and stays empty.
    running = replies.update().where(replies.c.token == token, replies.c.request.is_not(None))
    connection.execute(running.values(request=None) if reply is None else running.values(reply=reply))


def release_reply(connection: Connection, token: str) -> None:
    connection.execute(replies.delete().where(replies.c.token == token))


def expire_replies(database: Database, now: datetime) -> None:
    old = replies.c.at <= now - REPLIES_KEPT_FOR
    with database.read() as connection:
        if connection.scalar(select(replies.c.token).where(old).limit(1)) is None:
            return
    with database.write() as connection:
        connection.execute(replies.delete().where(old))


class Key(Record):
    """With no `departments` it has all; with no `bases`, those of its departments. An `agent` sets both."""

    id: int
    name: str
    role: Role
    departments: tuple[str, ...] | None
    bases: tuple[str, ...] | None
    agent: str | None
    author: str
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    secret: str
    """Shown this once. Only its hash is stored."""


class KeyOperations(Operations):
    @operation("admin", secret_reply=True)
    def add_key(
        self,
        name: Name,
        role: Role = "agent",
        *,
        departments: Sequence[str] | str | None = None,
        bases: Sequence[str] | str | None = None,
        agent: str | None = None,
    ) -> NewKey:
        """Make a key called `name`, with a `role`, `departments` and `bases`, or for the profile called `agent`.

        A key cannot make one that reaches further than itself. If it has only some departments, the new key's
        department goes before its name: `ventas/bot`. The secret is shown only now. A department or base
        that does not exist yet is allowed, with a notice.
        """
        if not (name := one_line(name)):
            raise InvalidInput('A key needs a name, such as "ventas-bot".')
        holder = Caller(name, role, _names(departments), _names(bases))
        if agent is not None:
            if role == "admin" or not holder.unrestricted:
                raise InvalidInput("A key for an agent takes its department and bases from the profile. Give no more.")
            if not self._caller.unrestricted:
                raise Forbidden("A profile can be widened later, so only an admin of everything makes its key.")
            agent = self._profile_name(agent)
        if not self._reaches(holder.departments, holder.bases):
            raise Forbidden(f"{self._caller.name} cannot make a key wider than itself. Name its departments and bases.")
        if self._caller.departments is not None and holder.home:
            # Otherwise the refusal of a name that is taken would tell of another department's keys.
            name = f"{holder.home}/{name.removeprefix(f'{holder.home}/')}"
        unknown = self._unknown_names(holder)
        secret = PREFIX + secrets.token_urlsafe(32)
        with self._writing() as tx:
            if stored(tx.connection, LIVE, keys.c.name == name):
                raise Conflict(f'There is a key called "{name}". Revoke it, or use another name.')
            scope = {"departments": holder.departments, "bases": holder.bases, "agent": agent}
            key_id = tx.insert(keys, name=name, digest=secret_digest(secret), role=role, **scope)
            (key,) = stored(tx.connection, keys.c.id == key_id)
        self._save_safeguards()
        for notice in unknown:
            notify(notice)
        return NewKey(**dict(key), secret=secret)

    @operation("admin", writes=False)
    def list_keys(self) -> list[Key]:
        """List the keys that reach no further than the caller, revoked ones included, without their secrets."""
        with self._reading() as connection:
            return [key for key in stored(connection) if self._reaches(key.departments, key.bases)]

    @operation("admin")
    def revoke_key(self, name: Name) -> None:
        """Make the key called `name` stop working at once. What it wrote stays."""
        with self._writing() as tx:
            live = [key for key in stored(tx.connection, LIVE) if self._reaches(key.departments, key.bases)]
            name = one_line(name)
            found = [key for key in live if key.name == name] or [key for key in live if key.name.endswith(f"/{name}")]
            if not found:
                raise NotFound(f'No key in use is called "{name}". See `legajo key list`.')
            if len(found) > 1:
                raise InvalidInput(f"Give the key's whole name: {', '.join(key.name for key in found)}.")
            tx.connection.execute(keys.update().where(keys.c.id == found[0].id).values(revoked_at=tx.now))
        self._save_safeguards()

    def _unknown_names(self, holder: Caller) -> list[str]:
        """Return a notice for each of the key's departments and bases that may be mistyped."""
        from legajo.operations.documents import BaseOperations
        from legajo.operations.journal import HistoryOperations

        notices = []
        if holder.departments:
            departments = HistoryOperations(self._services, self._caller).list_departments()
            for name in holder.departments:
                if name and name not in departments:
                    notices.append(f'Nothing belongs to a department called "{name}" yet.{_guess(name, departments)}')
        if holder.bases:
            bases = BaseOperations(self._services, self._caller).list_bases()
            usable = [base.name for base in bases if holder.scope().sees(base.department)]
            for name in holder.bases:
                if name not in usable:
                    notices.append(f'The departments of this key have no base called "{name}".{_guess(name, usable)}')
        return notices

    def _save_safeguards(self) -> None:
        from legajo.upkeep import restoring
        from legajo.upkeep.place import Place

        restoring.save_safeguards(Place(self._services.root, self._services.database, self._services.notes_folder))

    def _reaches(self, departments: Sequence[str] | None, bases: Sequence[str] | None) -> bool:
        pairs = ((self._caller.departments, departments), (self._caller.bases, bases))
        return all(own is None or (other is not None and set(other) <= set(own)) for own, other in pairs)

    def _profile_name(self, agent: str) -> str:
        from legajo.operations.agents import AgentOperations

        return AgentOperations(self._services, self._caller).get_agent(agent).name


def secret_digest(secret: str) -> str:
    # 32 random bytes cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def stored(connection: Connection, *conditions: ColumnElement[bool]) -> list[Key]:
    return [Key(**row._mapping) for row in connection.execute(select(keys).where(*conditions).order_by(keys.c.id))]


def _guess(name: str, known: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(name, known, n=1)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""


def _names(names: Sequence[str] | str | None) -> tuple[str, ...] | None:
    return None if names is None else tuple(as_list(names))
