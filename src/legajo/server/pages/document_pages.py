"""The pages of bases, documents and search, and of what is waiting for a person."""

from collections import Counter
from contextlib import suppress
from functools import partial
from typing import get_args

from fastapi import Response
from starlette.datastructures import UploadFile

from legajo.agent.chats import KEPT_TO_A_DEPARTMENT, Unanswered
from legajo.agent.profiles import AgentProfile
from legajo.config import Mode
from legajo.core.access import SEVERAL, base_name, seen_from
from legajo.core.text import digest
from legajo.documents.catalogue import Base, content_digest
from legajo.documents.library import SyncReport, add_to
from legajo.documents.sync import document_id
from legajo.errors import Conflict, Forbidden, InvalidInput, ModelError, NotFound
from legajo.search.feed import SearchResult
from legajo.server.context import server_of, without_places
from legajo.server.pages import formatting
from legajo.server.pages.formatting import check_of, url
from legajo.server.pages.routing import Visit, action, listed, page

CONTEXT_CHARS = 600
MAX_OUTLINE_ENTRIES = 400

DEFAULT_LIMIT = 10

SHOWN_OF_EACH = 10
# No base has a slash in its name.
NEW_BASE = "/new"


@page("/bases")
def bases(visit: Visit) -> Response:
    return visit.show("bases.html", bases=visit.ws.list_bases(department=visit.department))


@page("/bases/show")
def base(visit: Visit) -> Response:
    name = base_name(visit.query.text("name"))
    documents = visit.paged(partial(visit.ws.list_documents, name, failed=visit.query.flag("failed")))
    return visit.show("base.html", base=base_named(visit, name), documents=documents)


def base_named(visit: Visit, name: str) -> Base:
    for found in visit.ws.list_bases():
        if found.name == name:
            return found
    raise NotFound(f'No base "{name}".')


def create_base(visit: Visit, name: str, department: str) -> None:
    """Make an empty base, and refuse a name that is in use."""
    if name in [base.name for base in visit.ws.list_bases()]:
        raise Conflict(visit._("There is a base called {name}. Open it, or use another name.", name=name))
    visit.ws.add_texts(name, {}, department=department, wait=False)


@action
def upload(visit: Visit) -> Response:
    """Store files. A form with no target makes a new base, and one with a `path` replaces that document."""
    sent = visit.sent
    name, path = base_name(sent.text("base")), sent.optional("path")
    named = [(document_id(path or file.filename or ""), file) for file in sent.files("files")]
    if not named:
        raise InvalidInput(visit._("Choose at least one file."))
    if twice := [each for each, times in Counter(each for each, _ in named).items() if times > 1]:
        raise InvalidInput(visit._("Two files are called {name}. Rename one. Nothing was uploaded.", name=twice[0]))
    if not sent.optional("target"):
        create_base(visit, name, sent.text("department"))
    elif not path and not sent.flag("replace"):
        _refuse_to_replace(visit, name, dict(named))
    # Where something embeds in the background, the visitor need not wait for it.
    wait, report = server_of(visit.request).background is None, SyncReport()
    for each, file in named:
        add_to(report, visit.ws.upload(name, each, _content(file), wait=wait and file is named[-1][1]))
    return _told(visit, report, to=None if path else url("/bases/show", name=name))


@action
def sync(visit: Visit) -> Response:
    return _told(visit, visit.ws.sync())


@action
def save_base(visit: Visit) -> Response:
    sent = visit.sent
    found = visit.unchanged(base_named(visit, sent.text("target")))
    visit.ws.save_base(found.name, department=sent.text("department"), description=sent.text("description"))
    return visit.done(visit._("Base saved."))


@action
def remove_base(visit: Visit) -> Response:
    visit.ws.remove_base(visit.sent.text("target"))
    return visit.done(visit._("Base deleted."), to=url("/bases"))


def _refuse_to_replace(visit: Visit, base: str, files: dict[str, UploadFile]) -> None:
    held = visit.ws.memory._uploaded_digests(base, list(files))
    if others := [path for path, digest in held.items() if digest not in (None, content_digest(_content(files[path])))]:
        raise Conflict(
            visit._(
                "The base already has {names}, with other content. Nothing was uploaded. Rename it, or tick the box.",
                names=listed(others),
            )
        )


def _content(file: UploadFile) -> bytes:
    file.file.seek(0)
    return file.file.read()


def _told(visit: Visit, report: SyncReport, to: str | None = None) -> Response:
    _ = visit._

    def names(refs: list[str]) -> str:
        return listed([ref.partition("/")[2] for ref in refs])

    messages = [
        report.added and _("Added: {names}.", names=names(report.added)),
        report.updated and _("Replaced: {names}.", names=names(report.updated)),
        report.renamed and _("Renamed: {names}.", names=names(report.renamed)),
        report.removed and _("Removed: {names}.", names=names(report.removed)),
        report.unchanged and _("Unchanged: {names}.", names=names(report.unchanged)),
    ]
    failures = [
        _("{name} could not be read. {cause}", name=failure.document, cause=visit.language.retold(failure.cause))
        for failure in report.failed
    ]
    visit.notices += [*failures, *report.warnings]
    done = [message for message in messages if message] or ([] if failures else [_("Nothing has changed.")])
    return visit.done(*done, to=to)


@page("/documents/show")
def document(visit: Visit) -> Response:
    query = visit.query
    start, end = query.whole("start", 0), query.whole("end", 0)
    keyword = query.optional("keyword")
    if moved := end > start and not _is_still_there(visit, start, end):
        start = end = 0
    offset = max(start - CONTEXT_CHARS, 0) if end > start else query.whole("offset", 0)
    reading = visit.ws.read(query.text("ref"), keyword=keyword, offset=offset)
    style = formatting.Style(reading.ref, frozenset(entry.title for entry in reading.outline))
    if end > start and not keyword:
        text = reading.text
        # The context begins at a line, not in the middle of a word.
        skipped = min(text.find("\n") + 1 or len(text), start - offset) if offset else 0
        bodies = [style.highlighted(text[skipped:], start - offset - skipped, end - offset - skipped)]
    else:
        bodies = [style.shown(excerpt.text, formatting.phrase_finder(keyword or "")) for excerpt in reading.excerpts]
    outline = reading.outline
    while len(outline) > MAX_OUTLINE_ENTRIES:
        deepest = max(entry.level for entry in outline)
        outline = [entry for entry in outline if entry.level < deepest] or outline[:MAX_OUTLINE_ENTRIES]
    return visit.show(
        "document.html",
        reading=reading,
        base=base_named(visit, reading.base),
        bodies=bodies,
        outline=outline,
        offset=offset,
        keyword=keyword,
        moved=moved,
    )


def _is_still_there(visit: Visit, start: int, end: int) -> bool:
    if not (check := visit.query.optional("check")):
        return True
    try:
        text = visit.ws.read(visit.query.text("ref"), offset=start).text
    except InvalidInput:  # the document is shorter now
        return False
    return check_of(text[: end - start]) == check


@page("/search", lane="search")
def search(visit: Visit) -> Response:
    result = None
    try:
        result = _find(visit) if visit.query.optional("q") else None
    except (InvalidInput, NotFound, ModelError) as error:
        visit.error = error
    visit.notices += map(without_places, result.notices if result else ())
    has_options = any(map(visit.query.optional, ("mode", "rerank", "graph", "threshold", "limit")))
    searched = formatting.word_finder(
        visit.query.text("q") if result else "", tuple(visit.ws._services.settings.languages)
    )
    bases = visit.ws.list_bases(department=visit.department)
    return visit.show("search.html", result=result, bases=bases, has_options=has_options, searched=searched)


@action
def mark_useful(visit: Visit) -> Response:
    sent, useful = visit.sent, visit.sent.flag("useful")
    query, ref = visit.query.text("q"), sent.text("target")
    visit.ws.mark_useful(query, ref, sent.text("passage"), department=visit.department, useful=useful)
    return visit.done(
        visit._("It will rise for questions like this one.") if useful else visit._("It no longer rises.")
    )


def _find(visit: Visit) -> SearchResult:
    query = visit.query
    kind, _, name = query.text("in").partition(":")
    return visit.ws.find(
        query.text("q"),
        bases=name if kind == "base" else None,
        layers=name if kind == "layer" else None,
        department=visit.department,
        limit=query.whole("limit", DEFAULT_LIMIT),
        threshold=query.decimal("threshold"),
        mode=next((mode for mode in get_args(Mode) if mode == query.text("mode")), None),
        rerank=query.flag("rerank") if query.optional("rerank") else None,
        graph=query.flag("graph") if query.optional("graph") else None,
    )


@page("/attention")
def attention(visit: Visit) -> Response:
    ws, department, limit = visit.ws, visit.department, SHOWN_OF_EACH + 1
    unreadable = []
    for base in ws.list_bases(department=department):
        failed = ws.list_documents(base.name, failed=True, limit=limit) if base.failed else []
        uploads = ws.memory._uploaded_digests(base.name, [document.path for document in failed]) if failed else {}
        unreadable += [(base, document, document.path in uploads) for document in failed]
    return visit.show(
        "attention.html",
        waiting=ws.memory.needs_attention(department, limit=limit),
        unreviewed=ws.list_tasks(department=department, reviewed=False, limit=limit),
        checks=ws.memory.propose_house_rules(department=department, least_times=2, limit=limit),
        unreadable=unreadable,
        unanswered=ws.list_unanswered(department, limit),
        places_for=partial(_places_for, visit, ws.list_bases(), ws.list_agents()),
        shown=SHOWN_OF_EACH,
    )


@action
def clear_flag(visit: Visit) -> Response:
    visit.ws.memory.clear_flag(visit.sent.text("target"))
    return visit.done(visit._("Marked as checked."))


@action
def dismiss_unanswered(visit: Visit) -> Response:
    visit.ws.dismiss_unanswered(visit.sent.whole("target"))
    return visit.done(visit._("Question dismissed."))


@action
def add_texts(visit: Visit) -> Response:
    """Answer a question that found nothing, with a document of its own."""
    ws, sent = visit.ws, visit.sent
    if not (answer := sent.optional("answer")):
        raise InvalidInput(visit._("Write the answer."))
    if not (base := sent.optional("base")):
        raise InvalidInput(visit._("Choose a base. Its department decides who can read the answer."))
    search = _waiting(visit, sent.whole("target"), sent.optional("asked_in"))
    if base == NEW_BASE:
        base = _new_base_name(visit, ws.list_bases(), search)
        create_base(visit, base, search.department)
        _let_the_agent_search(visit, search.agent, base)
    text = f"# {search.question}\n\n{answer}"
    # Named by all that it says and for whom, so that no answer takes another's place.
    visit.notices += ws.add_texts(base, {f"answers/{digest(search.department + text)[:12]}.md": text}).warnings
    if visit.may("dismiss_unanswered", search.department):
        ws.dismiss_unanswered(search.id)
    return visit.done(visit._("The answer is in the base {name}.", name=base))


def _waiting(visit: Visit, search_id: int, department: str | None) -> Unanswered:
    for search in visit.ws.list_unanswered(department, 100 * KEPT_TO_A_DEPARTMENT):
        if search.id == search_id:
            return search
    raise NotFound(visit._("Someone has already answered or dismissed that question."))


def _places_for(
    visit: Visit, bases: list[Base], agents: list[AgentProfile], search: Unanswered
) -> list[tuple[str, str]]:
    """Return the bases in which the asker would find an answer. The first is the default: none wider than theirs."""
    _, asker = visit._, seen_from(search.department)
    agent = next((agent for agent in agents if agent.name == search.agent), None)
    own, wider = [], []
    for base in bases:
        is_searched = agent is None or agent.every_base or base.name in agent.settings.bases
        if is_searched and asker.sees(base.department) and visit.may("add_texts", base.department):
            place = base.name, _("{name}, read by: {readers}", name=base.name, readers=base.department or _("Everyone"))
            if base.department == search.department:
                own.append(place)
            else:
                wider.append(place)
    if not own and search.department != SEVERAL and visit.may_make_base(search.department):
        own.append((NEW_BASE, _("A new base, read by: {readers}", readers=search.department or _("Everyone"))))
    return [*own, *wider] if own or not wider else [("", _("Choose…")), *wider]


def _new_base_name(visit: Visit, bases: list[Base], search: Unanswered) -> str:
    name = base_name(f"{visit._('answers')} {search.department[:150].replace('/', ' ')}")
    taken = {base.name for base in bases}
    return next(each for each in (name, *(f"{name} {n}" for n in range(2, len(taken) + 2))) if each not in taken)


def _let_the_agent_search(visit: Visit, name: str, base: str) -> None:
    with suppress(NotFound):
        agent = visit.ws.get_agent(name)
        if not agent.every_base:
            try:
                settings = agent.given | {"bases": [*agent.settings.bases, base]}
                visit.ws.save_agent(name, settings, expected_version=agent.version)
            except Forbidden:
                visit.notices.append(
                    visit._(
                        "Add {base} to the bases of the agent {agent}, or it will not look there.",
                        base=base,
                        agent=name,
                    )
                )
