"""The pages of events, notes, playbooks and decisions."""

import re
from contextlib import suppress
from functools import partial

from fastapi import Response
from fastapi.responses import RedirectResponse

from legajo.core.access import department_name
from legajo.core.records import Ref, ids_of, kind_of, ref_of
from legajo.core.text import fold, one_line
from legajo.errors import Conflict, InvalidInput, NotFound
from legajo.memory.decisions import Decision, grounds_of
from legajo.memory.notes import department_of
from legajo.memory.playbooks import Playbook, playbook_key
from legajo.server.pages import formatting
from legajo.server.pages.formatting import EVENT_TYPES, LANGUAGES, Language, to_ref, url
from legajo.server.pages.routing import Listing, Visit, action, page

_NOT_IN_A_FILE_NAME = re.compile(r'[/\\<>:"|?*]')

MOST_OFFERED = 200


@page("/events")
def timeline(visit: Visit) -> Response:
    query = visit.query
    try:
        events = visit.paged(
            partial(
                visit.ws.memory.get_recent_events,
                min_significance=query.whole("significance", 1),
                department=visit.department,
                event_type=_stored_type(visit),
                since=query.optional("since"),
                until=query.optional("until"),
                unresolved=query.flag("unresolved"),
            )
        )
    except InvalidInput as error:
        visit.error, events = error, Listing([], 1, has_more=False)
    return visit.show("events.html", events=events)


@page("/events/{id}")
def event(visit: Visit) -> Response:
    found = visit.ws.memory.get_event(visit.params.whole("id"))
    return visit.show("event.html", event=found, history=visit.ws.memory.history(found.ref))


@action
def log_event(visit: Visit) -> Response:
    sent = visit.sent
    fields = sent.text("type"), sent.text("department"), sent.text("description"), sent.whole("significance", 5)
    visit.ws.memory.log_event(*fields, failure=sent.flag("failure") or None)
    return visit.done(visit._("Event recorded."), to=visit.here(page=None))


@action
def edit_event(visit: Visit) -> Response:
    memory, sent = visit.ws.memory, visit.sent
    old = visit.unchanged(memory.get_event(sent.whole("target")))
    significance = sent.whole("significance", old.significance)
    memory.edit_event(old.id, sent.text("description"), significance=significance, expected_version=old.version)
    return visit.done(visit._("Event saved."))


@action
def resolve_event(visit: Visit) -> Response:
    memory, resolution = visit.ws.memory, visit.sent.optional("resolution")
    old = visit.unchanged(memory.get_event(visit.sent.whole("target")))
    if not resolution and not old.resolution:
        raise InvalidInput(visit._("Write how it was put right."))
    memory.resolve_event(old.id, resolution, expected_version=old.version)
    return visit.done(visit._("Resolution saved.") if resolution else visit._("Resolution taken away."))


def _stored_type(visit: Visit) -> str | None:
    """Legajo's own types are shown in words, so that is how a visitor types them."""
    typed = visit.query.optional("type")
    if typed is None or visit.ws.memory.get_recent_events(1, 0, visit.department, event_type=typed):
        return typed
    stored = {fold(Language(code).label(shown)): name for code in LANGUAGES for name, shown in EVENT_TYPES.items()}
    return stored.get(fold(typed), typed)


@page("/notes")
def notes(visit: Visit) -> Response:
    memory, retired = visit.ws.memory, visit.query.flag("retired")
    found = visit.paged(partial(memory.list_retired_notes if retired else memory.list_notes, visit.department))
    return visit.show("notes.html", notes=found, retired=retired)


@page("/notes/show")
def note(visit: Visit) -> Response:
    memory, ref = visit.ws.memory, visit.query.text("ref")
    try:
        found = memory.read_note(ref)
    except NotFound:
        if visit.error or not memory.note_versions(ref):
            raise
        return RedirectResponse(url("/notes/history", ref=ref), 303)
    # Once the other person's text has been shown, saving again is a choice.
    stale = isinstance(visit.error, Conflict) and visit.sent.text("do") == "write_semantic"
    mine = visit.sent.text("content").splitlines()
    overwritten = formatting.differences(found.content.splitlines(), mine) if stale else []
    return visit.show("note.html", note=found, stale=stale, overwritten=overwritten)


@page("/notes/history")
def note_history(visit: Visit) -> Response:
    memory, ref = visit.ws.memory, visit.query.text("ref")
    newest_first = memory.note_versions(ref)[::-1]
    # A deleted note opens at its last text, which is what someone would want back.
    last_text = next((version for version in newest_first if version.content is not None), newest_first[0])
    chosen = visit.query.whole("version", last_text.version)
    compared = visit.query.whole("against", next((each.version for each in newest_first if each.version < chosen), 0))
    return visit.show(
        "note_history.html",
        ref=ref,
        latest=newest_first[0],
        versions=visit.sliced(newest_first),
        department=department_of(str(Ref.parse(ref).name or ref)),
        restorable=[version.version for version in newest_first[1:] if version.content is not None],
        chosen=chosen,
        compared=compared,
        differences=memory.diff_note(ref, compared, chosen).splitlines()[2:],
    )


@action
def write_semantic(visit: Visit) -> Response:
    memory, sent = visit.ws.memory, visit.sent
    name = sent.text("target") or _new_name(visit)
    try:
        memory.write_semantic(name, sent.text("content"), expected_version=sent.whole("version", 0))
    except Conflict:
        if sent.text("target"):
            raise formatting.Stale(visit.language, []) from None
        raise Conflict(visit._("There is a note with that name. Open it, or use another name.")) from None
    return visit.done(visit._("Note saved."), to=url("/notes/show", ref=memory.read_note(name).ref))


@action
def restore_note(visit: Visit) -> Response:
    ref = visit.sent.text("target")
    _latest_as_seen(visit, ref)
    visit.ws.memory.restore_note(ref, visit.sent.whole("version"))
    return visit.done(visit._("Version restored."), to=url("/notes/show", ref=ref))


@action
def delete_note(visit: Visit) -> Response:
    ref = visit.sent.text("target")
    visit.ws.memory.delete_note(ref, expected_version=_latest_as_seen(visit, ref))
    return visit.done(visit._("Note deleted. Its versions can be restored here."), to=url("/notes/history", ref=ref))


def _new_name(visit: Visit) -> str:
    """The department is the folder. A slash in the name, as in a date, must not make another."""
    name = one_line(_NOT_IN_A_FILE_NAME.sub("-", visit.sent.text("name"))).lstrip(". ")
    if not name:
        raise InvalidInput(visit._("Give the note a name."))
    return f"{department_name(visit.sent.text('department'))}/{name}".lstrip("/")


def _latest_as_seen(visit: Visit, ref: str) -> int:
    memory, seen = visit.ws.memory, visit.sent.whole("latest")
    if seen != (latest := memory.note_versions(ref)[-1].version):
        raise formatting.Stale(visit.language, memory.diff_note(ref, seen, latest).splitlines()[2:])
    return latest


@page("/playbooks")
def playbooks(visit: Visit) -> Response:
    found = visit.paged(partial(visit.ws.memory.list_playbooks, department=visit.department))
    return visit.show("playbooks.html", playbooks=found)


@page("/playbooks/show")
def playbook(visit: Visit) -> Response:
    return visit.show("playbook.html", playbook=visit.ws.memory.get_playbook(visit.query.text("ref")))


@action
def save_playbook(visit: Visit) -> Response:
    memory, sent = visit.ws.memory, visit.sent
    texts = sent.text("description"), sent.lines("steps")
    if sent.optional("target"):
        old = _as_seen(visit)
        ref = old.ref
        memory.save_playbook(
            old.name, *texts, old.department, expected_version=old.version, expected_description=old.description
        )
    else:
        name, department = sent.text("name"), department_name(sent.text("department"))
        ref = ref_of("playbook", playbook_key(department, name))
        try:
            memory.save_playbook(name, *texts, department, expected_version=0)
        except Conflict:
            raise Conflict(visit._("There is a playbook with that name. Open it, or use another name.")) from None
    return visit.done(visit._("Playbook saved."), to=to_ref(ref))


@action
def approve_revision(visit: Visit) -> Response:
    old = _as_seen(visit)
    return _now_in_use(
        visit, visit.ws.memory.approve_revision(old.ref, version=old.challenger, expected_version=old.version)
    )


@action
def roll_back_playbook(visit: Visit) -> Response:
    old, version = _as_seen(visit), visit.sent.whole("version")
    return _now_in_use(
        visit, visit.ws.memory.roll_back_playbook(old.ref, version=version, expected_version=old.version)
    )


@action
def pin_playbook(visit: Visit) -> Response:
    old = _as_seen(visit)
    visit.ws.memory.pin_playbook(old.ref, expected_version=old.version)
    return visit.done(visit._("Pinned. It will not be revised."))


@action
def unpin_playbook(visit: Visit) -> Response:
    visit.ws.memory.unpin_playbook(_as_seen(visit).ref)
    return visit.done(visit._("Unpinned. It can be revised again."))


def _as_seen(visit: Visit) -> Playbook:
    return visit.unchanged(visit.ws.memory.get_playbook(visit.sent.text("target")))


def _now_in_use(visit: Visit, playbook: Playbook) -> Response:
    return visit.done(visit._("Version {n} is in use.", n=playbook.version))


@page("/decisions")
def decisions(visit: Visit) -> Response:
    memory = visit.ws.memory
    return visit.show(
        "decisions.html",
        decisions=visit.paged(partial(memory.list_decisions, department=visit.department)),
        due={decision.id for decision in memory.get_pending_reviews(department=visit.department)},
        grounds=_grounds(visit, visit.department),
    )


@page("/decisions/{id}")
def decision(visit: Visit) -> Response:
    memory = visit.ws.memory
    found = memory.get_decision(visit.params.whole("id"))
    due = any(each.id == found.id for each in memory.get_pending_reviews(department=found.department))
    grounds = _own_grounds(visit, found) | _grounds(visit, found.department)
    rests_on = grounds_of(found)
    history = memory.history(found.ref)
    return visit.show("decision.html", decision=found, due=due, history=history, grounds=grounds, rests_on=rests_on)


@action
def log_decision(visit: Visit) -> Response:
    sent = visit.sent
    lessons, playbooks = _chosen(visit)
    decision_id = visit.ws.memory.log_decision(
        sent.text("context"),
        sent.lines("options"),
        sent.text("decision"),
        sent.text("reasoning"),
        sent.text("reversibility") or "reversible",
        sent.text("information_level") or "high",
        expected_outcome=sent.text("expected_outcome"),
        review_date=sent.optional("review_date"),
        lessons=lessons,
        playbooks=playbooks,
        department=sent.text("department"),
    )
    return visit.done(visit._("Decision recorded."), to=url(f"/decisions/{decision_id}"))


@action
def review_decision(visit: Visit) -> Response:
    sent = visit.sent
    if not sent.optional("as_expected"):
        raise InvalidInput(visit._("Say whether it went as expected."))
    old = visit.unchanged(visit.ws.memory.get_decision(sent.whole("target")))
    visit.ws.memory.review_decision(
        old.id, sent.text("outcome"), sent.flag("as_expected"), expected_version=old.version
    )
    return visit.done(visit._("Review saved."))


@action
def link_decision(visit: Visit) -> Response:
    old = visit.unchanged(visit.ws.memory.get_decision(visit.sent.whole("target")))
    visit.ws.memory.link_decision(old.id, *_chosen(visit), expected_version=old.version)
    return visit.done(visit._("Saved. Its review counts for or against what it rests on."))


def _chosen(visit: Visit) -> tuple[list[int], list[str]]:
    refs = visit.sent.texts("grounds")
    return ids_of("lesson", refs), [ref for ref in refs if kind_of(ref) == "playbook"]


def _grounds(visit: Visit, department: str | None) -> dict[str, str]:
    """Return the lessons and playbooks that a decision could rest on, each in words, by ref."""
    memory = visit.ws.memory
    lessons = memory.get_lessons(department=department, limit=MOST_OFFERED)
    playbooks = memory.list_playbooks(department=department, limit=MOST_OFFERED)
    return {each.ref: each.lesson for each in lessons} | {each.ref: each.name for each in playbooks}


def _own_grounds(visit: Visit, decision: Decision) -> dict[str, str]:
    """Those that it has are offered even if they no longer hold, so that saving does not drop them unasked."""
    memory, found = visit.ws.memory, {}
    for ref in grounds_of(decision):
        with suppress(NotFound):
            is_playbook = kind_of(ref) == "playbook"
            found[ref] = (
                memory.get_playbook(ref).name if is_playbook else memory.get_lesson(*ids_of("lesson", [ref])).lesson
            )
    return found
