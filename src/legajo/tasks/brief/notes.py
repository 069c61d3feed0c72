"""Notes in a brief: all of them while they fit, since a standing rule matches no query."""

from sqlalchemy import and_, func

from legajo.memory import notes
from legajo.memory.common import holds
from legajo.memory.notes import Note
from legajo.search.markdown import split_front_matter
from legajo.storage.tables.memory import notes as table
from legajo.tasks.brief import parts
from legajo.tasks.brief.labels import wording
from legajo.tasks.brief.packing import Candidate
from legajo.tasks.brief.recall import Recall, attribution, fit, names_in
from legajo.tasks.brief.records import BriefItem
from legajo.text import fold, one_line

MOST_READ = 100
SEARCHED = 20
LEAST_FIT = 0.25
CHARS_OF_A_NOTE = 2000
_SHORT_RULE_CHARS = 400
_YES = ("true", "yes", "si")
_MAY_BE_PINNED = and_(
    func.substr(table.c.content, 1, 4).contains("---"),
    func.lower(func.substr(table.c.content, 1, 4000)).contains("pinned"),
)


def choose(recall: Recall) -> list[Candidate]:
    hits = recall.search("note", SEARCHED, parts.topics(recall.task))
    relevant = list(recall.fitting(hits, LEAST_FIT))
    standing = holds(table, recall.now)
    with recall.reading() as connection:
        found = notes.listed(connection, recall.scope, standing, limit=MOST_READ + 1)
        all_read = len(found) <= MOST_READ
        if not all_read:
            found = notes.listed(connection, recall.scope, standing, _MAY_BE_PINNED, limit=MOST_READ)
            found += notes.listed(connection, recall.scope, standing, table.c.name.in_(names_in(hits)))
    found.sort(key=lambda note: (-fit(hits[note.ref]) if note.ref in hits else 0, -len(note.department)))
    candidates = []
    for rank, note in enumerate(found):
        fields, body = split_front_matter(note.content)
        if not body.strip():
            continue
        item = _item(recall, note, body, hits[note.ref].text if note.ref in relevant else "")
        if fold(fields.get("pinned", "")) in _YES:
            candidates.append(Candidate(item, 0.1))
        elif note.ref in relevant:
            candidates.append(Candidate(item, 0.4 + 1.5 * relevant.index(note.ref)))
        elif all_read:
            place = 2 + rank / 2 if len(item.text) <= _SHORT_RULE_CHARS else 6 + rank
            candidates.append(Candidate(item, place, whole=True))
    return candidates


def _item(recall: Recall, note: Note, body: str, passage: str) -> BriefItem:
    limit, notice = recall.settings.note_limit(note.department, CHARS_OF_A_NOTE), wording(recall.language, "truncated")
    text = notes.excerpt(note.ref, body, limit, notice)
    if one_line(passage) not in one_line(text):
        # What bears on the task lies past the cut, so it takes the place of the beginning.
        text = "… " + notes.excerpt(note.ref, passage, limit, notice)
    source = attribution(note.updated_by, note.updated_at)
    return BriefItem(ref=note.ref, kind="note", text=text, source=source, advice=passage or text)
