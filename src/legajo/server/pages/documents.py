"""Reading a document, with the passage that was cited or found."""

from fastapi import Response

from legajo.server.pages import prose
from legajo.server.pages.routing import page
from legajo.server.pages.visit import Visit

CONTEXT_CHARS = 600
MAX_OUTLINE_ENTRIES = 400


@page("/documents/show")
def document(visit: Visit) -> Response:
    query = visit.query
    start, end = query.whole("start", 0), query.whole("end", 0)
    keyword = query.optional("keyword")
    offset = max(start - CONTEXT_CHARS, 0) if end > start else query.whole("offset", 0)
    reading = visit.ws.read(query.text("ref"), keyword=keyword, offset=offset)
    if end > start and not keyword:
        text = reading.text
        # The context begins at a line, not in the middle of a word.
        skipped = min(text.find("\n") + 1 or len(text), start - offset) if offset else 0
        bodies = [prose.highlighted(text[skipped:], start - offset - skipped, end - offset - skipped)]
    else:
        bodies = [prose.with_matches(excerpt.text, keyword or "") for excerpt in reading.excerpts]
    outline = reading.outline
    while len(outline) > MAX_OUTLINE_ENTRIES:
        deepest = max(entry.level for entry in outline)
        outline = [entry for entry in outline if entry.level < deepest] or outline[:MAX_OUTLINE_ENTRIES]
    return visit.show("document.html", reading=reading, bodies=bodies, outline=outline, offset=offset, keyword=keyword)
