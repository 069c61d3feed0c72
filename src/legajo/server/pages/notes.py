"""Notes: the list, the editor, and each version's differences."""

import difflib
from functools import partial

from fastapi import Response

from legajo.errors import Conflict
from legajo.server.pages.links import url
from legajo.server.pages.routing import action, page
from legajo.server.pages.visit import Visit


@page("/notes")
def notes(visit: Visit) -> Response:
    return visit.show("notes.html", notes=visit.paged(partial(visit.ws.memory.list_notes, visit.department)))


@page("/notes/show")
def note(visit: Visit) -> Response:
    found = visit.ws.memory.read_note(visit.query.text("ref"))
    # Once the other person's text has been shown, saving again is a choice.
    stale = isinstance(visit.error, Conflict) and visit.sent.text("do") == "write_semantic"
    mine = visit.sent.text("content").splitlines()
    overwritten = list(difflib.unified_diff(found.content.splitlines(), mine, lineterm=""))[2:] if stale else []
    return visit.show("note.html", note=found, stale=stale, overwritten=overwritten)


@page("/notes/history")
def note_history(visit: Visit) -> Response:
    memory, ref = visit.ws.memory, visit.query.text("ref")
    newest_first = memory.note_versions(ref)[::-1]
    chosen = visit.query.whole("version", newest_first[0].version)
    compared = visit.query.whole("against", max(chosen - 1, 0))
    return visit.show(
        "note_history.html",
        ref=ref,
        latest=newest_first[0],
        versions=visit.paged(lambda limit, offset: newest_first[offset : offset + limit]),
        chosen=chosen,
        compared=compared,
        differences=memory.diff_note(ref, compared, chosen).splitlines()[2:],
    )


@action
def write_semantic(visit: Visit) -> Response:
    memory, sent = visit.ws.memory, visit.sent
    name = sent.text("target") or sent.text("name")
    memory.write_semantic(name, sent.text("content"), expected_version=sent.whole("version", 0))
    return visit.done(visit._("Note saved."), to=url("/notes/show", ref=memory.read_note(name).ref))


@action
def restore_note(visit: Visit) -> Response:
    ref = visit.sent.text("target")
    visit.ws.memory.restore_note(ref, visit.sent.whole("version"))
    return visit.done(visit._("Version restored."), to=url("/notes/show", ref=ref))


@action
def delete_note(visit: Visit) -> Response:
    ref = visit.sent.text("target")
    visit.ws.memory.delete_note(ref, expected_version=visit.sent.whole("version"))
    return visit.done(visit._("Note deleted. Its versions can be restored here."), to=url("/notes/history", ref=ref))
