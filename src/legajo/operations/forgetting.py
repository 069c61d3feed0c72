"""Deleting for good."""

from uuid import uuid4

from legajo.errors import StorageError
from legajo.operations import replies
from legajo.operations.copies import WholeOperations
from legajo.operations.core import Name, operation
from legajo.storage.queries import get_fact, set_fact
from legajo.storage.tables.core import facts
from legajo.upkeep.records import Forgotten, Mention


class ForgettingOperations(WholeOperations):
    @operation("admin", writes=False)
    def list_mentions(self, name: Name) -> list[Mention]:
        """The records that have this name in them or in their history, whatever its case and accents."""
        from legajo.upkeep import mentions

        self._services.scan()
        with self._services.database.snapshot() as connection:
            return mentions.find(connection, self._caller.scope(), mentions.Name(name))

    @operation("admin")
    def forget(self, *refs: str, mentioning: Name | None = None) -> Forgotten:
        """Delete memories, tasks or documents for good, with their history and what was derived from them.

        `mentioning` adds all that `list_mentions` finds. Older backups and your own source files still hold the text.
        With no arguments, it finishes a `forget` that was cut short.
        """
        from legajo.upkeep import forgetting, mentions
        from legajo.upkeep.place import writing_to

        place, mark = self._place(), str(uuid4())
        name = None if mentioning is None else mentions.Name(mentioning)
        found = [] if mentioning is None else [mention.ref for mention in self.list_mentions(mentioning)]
        with self._writing() as tx, writing_to(place.root):
            forgotten = forgetting.forget(tx, place, self._caller, [*refs, *found], name)
            replies.clear(tx.connection)
            set_fact(tx.connection, forgetting.UNSCRUBBED, mark)
        try:
            self._services.searcher.location.purge()
            place.database.scrub()
        except StorageError as error:
            raise StorageError(
                f"The records are deleted, but their text may still be on disk. {error} Then run `legajo forget --yes`."
            ) from error
        with self._writing() as tx:
            if get_fact(tx.connection, forgetting.UNSCRUBBED) == mark:
                tx.connection.execute(facts.delete().where(facts.c.name == forgetting.UNSCRUBBED))
        return forgotten
