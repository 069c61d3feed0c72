"""Commands on events and decisions, and on any memory by its ref."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from legajo.cli.output import (
    AsJson,
    Department,
    IdOrRef,
    IfVersion,
    Limit,
    Offset,
    Seen,
    Supersedes,
    ValidFrom,
    ValidUntil,
    card,
    event_log,
    id_of,
    line,
    owner,
    show,
    typed_or_piped,
    workspace,
)

if TYPE_CHECKING:
    from legajo.memory.decisions import Decision
    from legajo.memory.events import Event
    from legajo.memory.history import Change


event_commands = typer.Typer(
    name="event", help="What happened: log, list, resolve and prune events.", no_args_is_help=True
)


@event_commands.command("add")
def add_event(
    ctx: typer.Context,
    description: Annotated[str, typer.Argument(help="What happened, or - to read it from standard input.")],
    event_type: Annotated[str, typer.Option("--type", "-t", help="Any word. `error` makes it a failure.")] = "info",
    department: Department = "",
    significance: Annotated[int, typer.Option("--significance", "-s", min=1, max=10)] = 5,
    data: Annotated[str | None, typer.Option(metavar="JSON", help="Details, as a JSON object.")] = None,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="When it happened. By default, now.")] = None,
    key: Annotated[str | None, typer.Option(help="A retry with the same key stores nothing.")] = None,
    failure: Annotated[bool | None, typer.Option(help="By default, its type tells.")] = None,
    resolution: Annotated[str | None, typer.Option("--resolution", "-r", help="How it was put right.")] = None,
    supersedes: Supersedes = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    as_json: AsJson = False,
) -> None:
    """Log an event.

    legajo event add "The court refused the filing" --type error -d legal -s 8
    """
    from legajo.core.records import ref_of

    fields = event_type, department, typed_or_piped(description), significance, _json_object(data)
    memory = event_log(ctx)
    event_id = memory.log_event(
        *fields,
        at=at,
        key=key,
        failure=failure,
        resolution=resolution,
        supersedes=supersedes,
        valid_from=valid_from,
        valid_until=valid_until,
    )
    show(memory.get_event(event_id) if as_json else None, as_json, ref_of("event", event_id))


@event_commands.command("list")
def list_events(
    ctx: typer.Context,
    department: Seen = None,
    limit: Limit = 20,
    min_significance: Annotated[int, typer.Option("--min-significance", "-s", help="1 lists them all.")] = 3,
    event_type: Annotated[str | None, typer.Option("--type", "-t", help="Only this type.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only this day or later.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Only this day or earlier.")] = None,
    unresolved: Annotated[bool, typer.Option("--unresolved", help="Only failures with no resolution.")] = False,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List the newest events."""
    events = workspace(ctx).memory.get_recent_events(
        limit,
        min_significance,
        department,
        event_type=event_type,
        since=since,
        until=until,
        unresolved=unresolved,
        offset=offset,
    )
    which = "such events" if event_type or since or until or unresolved else "events"
    minor = f" of significance {min_significance} or more (-s 1 lists them all)" if min_significance > 1 else ""
    nothing = f'No {which}{minor}. Log one with: legajo event add "What happened"'
    show(events, as_json, "\n".join(map(_event_summary, events)) or nothing)


@event_commands.command("show")
def show_event(ctx: typer.Context, event: IdOrRef, as_json: AsJson = False) -> None:
    """Show an event in full."""
    found = workspace(ctx).memory.get_event(id_of("event", event))
    fields = {
        "When": f"{found.at:%Y-%m-%d %H:%M} UTC" + (f", {found.repeats} times" if found.repeats > 1 else ""),
        "Type": f"{found.event_type}, significance {found.significance}",
        "Failure" if found.failure else "Description": found.description,
        "Resolution": found.resolution or ("none yet" if found.failure else None),
        "Data": json.dumps(found.data, ensure_ascii=False) if found.data else None,
        "Concerns": ", ".join(found.links),
    }
    show(found, as_json, card(found, fields))


@event_commands.command()
def edit(
    ctx: typer.Context,
    event: IdOrRef,
    description: Annotated[str | None, typer.Argument(help="The new wording, or - for standard input.")] = None,
    significance: Annotated[int | None, typer.Option("--significance", "-s", min=1, max=10)] = None,
    failure: Annotated[bool | None, typer.Option(help="Whether it is a failure.")] = None,
    if_version: IfVersion = None,
    as_json: AsJson = False,
) -> None:
    """Change an event's wording, its significance or whether it is a failure."""
    if description is None and significance is None and failure is None:
        raise typer.BadParameter("Give the new wording, --significance, --failure or --no-failure.")
    event_id, text = id_of("event", event), description and typed_or_piped(description)
    edited = workspace(ctx).memory.edit_event(
        event_id, text, significance=significance, failure=failure, expected_version=if_version
    )
    show(edited, as_json, _event_summary(edited))


@event_commands.command()
def resolve(
    ctx: typer.Context,
    event: IdOrRef,
    resolution: Annotated[str | None, typer.Argument()] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the resolution away.")] = False,
    if_version: IfVersion = None,
    as_json: AsJson = False,
) -> None:
    """Say how a failure was put right, in place of what was said before."""
    if undo == (resolution is not None):
        raise typer.BadParameter("Give the resolution, or --undo.")
    memory, event_id = workspace(ctx).memory, id_of("event", event)
    memory.resolve_event(event_id, resolution and typed_or_piped(resolution), expected_version=if_version)
    resolved = memory.get_event(event_id)
    show(resolved, as_json, _event_summary(resolved))


@event_commands.command()
def prune(
    ctx: typer.Context,
    days: Annotated[int, typer.Option(help="Only events older than this.")] = 90,
    max_significance: Annotated[int, typer.Option(help="Only events of this significance or less.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Delete the events that are old, minor and not in use."""
    pruned = workspace(ctx).memory.prune_old_events(days, max_significance)
    text = f"Events pruned: {pruned} (significance {max_significance} or less, older than {days} days)."
    show({"pruned": pruned}, as_json, text)


def _event_summary(event: "Event") -> str:
    facts = f"{event.ref}  {event.at:%Y-%m-%d}  {owner(event)}  {event.event_type} ({event.significance})"
    facts += f" x{event.repeats}" if event.repeats > 1 else ""
    resolution = f"\n    Resolution: {line(event.resolution or 'none yet')}" if event.failure else ""
    return f"{facts}  {line(event.description)}{resolution}"


def _json_object(text: str | None) -> dict[str, Any] | None:
    try:
        data = {} if text is None else json.loads(text)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise typer.BadParameter("""Write a JSON object, such as '{"matter": 12}'.""", param_hint="--data")
    return data


decision_commands = typer.Typer(
    name="decision", help="What was chosen, why, and how it turned out.", no_args_is_help=True
)


@decision_commands.command("add")
def add_decision(
    ctx: typer.Context,
    decision: Annotated[str, typer.Argument(help="What was chosen.")],
    context: Annotated[str, typer.Option("--context", "-c", help="What called for a decision.")] = "",
    option: Annotated[list[str] | None, typer.Option("--option", "-o", help="An option weighed. Repeatable.")] = None,
    reasoning: Annotated[str, typer.Option("--reasoning", "--why", help="Why this one.")] = "",
    reversibility: str = "reversible",
    information_level: Annotated[str, typer.Option(help="How much was known.")] = "high",
    expected: Annotated[str, typer.Option("--expected", "--expected-outcome", help="The expected outcome.")] = "",
    review_date: Annotated[
        str, typer.Option("--review", "--review-date", metavar="DATE", help="When to look back.")
    ] = "",
    lesson: Annotated[list[str] | None, typer.Option(help="A lesson that it rests on. Repeatable.")] = None,
    playbook: Annotated[list[str] | None, typer.Option(help="A playbook that it rests on. Repeatable.")] = None,
    department: Department = "",
    as_json: AsJson = False,
) -> None:
    """Write a decision in the journal.

    legajo decision add "Charge a flat fee" --why "Clients ask for it" --review 2027-03-01
    """
    lessons = [id_of("lesson", each) for each in lesson or ()]
    memory = workspace(ctx, create=True).memory
    fields = context, option or [], typed_or_piped(decision), reasoning, reversibility, information_level, expected
    added = memory.get_decision(
        memory.log_decision(*fields, review_date, lessons, playbook or (), department=department)
    )
    show(added, as_json, _decision_summary(added))


@decision_commands.command("list")
def list_decisions(
    ctx: typer.Context, department: Seen = None, limit: Limit = 20, offset: Offset = 0, as_json: AsJson = False
) -> None:
    """List the journal, newest first."""
    decisions = workspace(ctx).memory.list_decisions(department=department, limit=limit, offset=offset)
    nothing = 'No decisions. Write one with: legajo decision add "What was chosen" --why "The reason"'
    show(decisions, as_json, "\n".join(map(_decision_summary, decisions)) or nothing)


@decision_commands.command("show")
def show_decision(ctx: typer.Context, decision: IdOrRef, as_json: AsJson = False) -> None:
    """Show a decision in full."""
    found = workspace(ctx).memory.get_decision(id_of("decision", decision))
    fields = {
        "Decision": found.decision,
        "Context": found.context,
        "Options": found.options,
        "Reasoning": found.reasoning,
        "Reversibility": found.reversibility,
        "Information": found.information_level,
        "Rests on": _grounds(found),
        "Expected": found.expected_outcome,
        "Review": _review(found),
        "Outcome": found.actual_outcome,
    }
    show(found, as_json, card(found, fields))


@decision_commands.command()
def pending(ctx: typer.Context, department: Seen = None, as_json: AsJson = False) -> None:
    """List the decisions that are due for review."""
    due = workspace(ctx).memory.get_pending_reviews(department=department)
    show(due, as_json, "\n".join(map(_decision_summary, due)) or "No reviews are due.")


@decision_commands.command()
def review(
    ctx: typer.Context,
    decision: IdOrRef,
    outcome: Annotated[str, typer.Argument(help="How it turned out.")],
    as_expected: Annotated[bool, typer.Option("--as-expected/--not-as-expected")],
    if_version: IfVersion = None,
    as_json: AsJson = False,
) -> None:
    """Record how a decision turned out."""
    memory, decision_id = workspace(ctx).memory, id_of("decision", decision)
    memory.review_decision(decision_id, typed_or_piped(outcome), as_expected, expected_version=if_version)
    reviewed = memory.get_decision(decision_id)
    show(reviewed, as_json, _decision_summary(reviewed))


@decision_commands.command()
def link(
    ctx: typer.Context,
    decision: IdOrRef,
    lesson: Annotated[list[str] | None, typer.Option(help="A lesson that it rests on. Repeatable.")] = None,
    playbook: Annotated[list[str] | None, typer.Option(help="A playbook that it rests on. Repeatable.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the links that it had.")] = False,
    as_json: AsJson = False,
) -> None:
    """Link a decision to the lessons and playbooks that it rests on, so that its review reaches them."""
    if not (lesson or playbook or replace):
        raise typer.BadParameter("Give --lesson or --playbook.")
    memory = workspace(ctx).memory
    found = memory.get_decision(id_of("decision", decision))
    lessons, playbooks = [id_of("lesson", each) for each in lesson or ()], playbook or []
    if not replace:
        lessons, playbooks = found.lessons + lessons, found.playbooks + playbooks
    linked = memory.link_decision(found.id, lessons, playbooks, expected_version=found.version)
    show(linked, as_json, f"{_decision_summary(linked)}\n    Rests on: {_grounds(linked) or 'nothing'}")


def _grounds(decision: "Decision") -> str:
    from legajo.memory.decisions import grounds_of

    return ", ".join(grounds_of(decision))


def _review(decision: "Decision") -> str:
    if decision.actual_outcome is not None:
        return "as expected" if decision.as_expected else "not as expected"
    return f"due {decision.review_date}" if decision.review_date else "no date"


def _decision_summary(decision: "Decision") -> str:
    facts = f"{decision.ref}  {decision.created_at:%Y-%m-%d}  {owner(decision)}"
    return f"{facts}  {line(decision.decision)}  (review: {_review(decision)})"


commands = typer.Typer()

Ref = Annotated[str, typer.Argument(help="Such as event:12, note:legal/plazos.md or playbook:legal/alta.")]


@commands.command()
def history(
    ctx: typer.Context,
    ref: Ref,
    limit: Annotated[int | None, typer.Option("--limit", "-n", help="How many at most.")] = None,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """Show every change to a memory: who, when, before and after."""
    changes = workspace(ctx).memory.history(ref, limit=limit, offset=offset)
    show(changes, as_json, "\n".join(map(_change_text, changes)) or "No changes.")


@commands.command()
def supersede(
    ctx: typer.Context,
    old: Ref,
    new: Annotated[str | None, typer.Argument(help="The memory that replaces it.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let OLD hold again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take a memory out of briefs and search in favour of a newer one."""
    if (new is None) != undo:
        raise typer.BadParameter("Name the newer memory, or give --undo; only one of them.", param_hint="NEW")
    workspace(ctx).memory.supersede(old, new)
    show({"ref": old, "superseded_by": new}, as_json, f"{old} holds again." if undo else f"{new} supersedes {old}.")


@commands.command()
def expire(
    ctx: typer.Context,
    ref: Ref,
    date: Annotated[str | None, typer.Argument(help="The last day on which it holds. By default it ends now.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let it hold with no end.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set the date after which a memory no longer holds."""
    from legajo.core.dates import parse_end, system_clock

    if undo and date is not None:
        raise typer.BadParameter("Give a date or --undo; only one of them.", param_hint="DATE")
    end = None if undo else system_clock() if date is None else parse_end(date)
    workspace(ctx).memory.expire(ref, end)
    text = f"{ref} has no end date." if end is None else f"{ref} does not hold after {end:%Y-%m-%d %H:%M} UTC."
    show({"ref": ref, "valid_until": end}, as_json, text)


@commands.command("valid-from")
def valid_from(
    ctx: typer.Context,
    ref: Ref,
    date: Annotated[str | None, typer.Argument(help="The first day on which it holds.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take its first day away.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set the date from which a memory holds."""
    from legajo.core.dates import parse_time

    if (date is None) != undo:
        raise typer.BadParameter("Give a date or --undo; only one of them.", param_hint="DATE")
    start = None if date is None else parse_time(date)
    workspace(ctx).memory.set_valid_from(ref, start)
    text = f"{ref} has no first day." if start is None else f"{ref} holds from {start:%Y-%m-%d %H:%M} UTC."
    show({"ref": ref, "valid_from": start}, as_json, text)


def _change_text(change: "Change") -> str:
    before, after = change.before or {}, change.after or {}
    lines = [f"{change.at:%Y-%m-%d %H:%M}  {change.action} by {change.author}"]
    for field in before | after:
        if field in before and before[field] != after.get(field):
            lines.append(f"    {field}: {_value(before[field])} -> {_value(after.get(field))}")
        elif after.get(field):
            lines.append(f"    {field}: {_value(after[field])}")
    return "\n".join(lines)


def _value(value: object) -> str:
    return line(json.dumps(value, ensure_ascii=False))


commands.add_typer(event_commands)
commands.add_typer(decision_commands)
