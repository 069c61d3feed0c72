"""Commands on what was learned: lessons, house rules, consolidation and the report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from legajo.cli.output import (
    About,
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
    id_of,
    line,
    owner,
    say,
    show,
    typed_or_piped,
    workspace,
)
from legajo.errors import ConfigError, InvalidInput

if TYPE_CHECKING:
    from legajo.memory.lessons import HouseRuleTrial, Lesson
    from legajo.tasks.report import Report


house_rule_commands = typer.Typer(
    name="house-rule", help="Checks that lessons carry, which the gate applies.", no_args_is_help=True
)
Rule = Annotated[str, typer.Argument(metavar="REF", help="A lesson or an instruction, such as lesson:4.")]
_REJECTIONS_SHOWN = 3


@house_rule_commands.command()
def propose(
    ctx: typer.Context,
    department: Seen = None,
    repeated: Annotated[bool, typer.Option("--repeated", help="Only for corrections that were given twice.")] = False,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """Propose checks, each with the past outputs that it would have rejected."""
    from legajo.memory.lessons import WHAT_IS_PROPOSED

    found = workspace(ctx).memory.propose_house_rules(department=department, least_times=2 * repeated, limit=limit)
    cards = [*map(_card, found), "Accept one with: legajo house-rule accept REF"] if found else ["Nothing to propose."]
    show(found, as_json, "\n\n".join([*cards, f"{WHAT_IS_PROPOSED} Write any other with: legajo house-rule set"]))


@house_rule_commands.command("list")
def list_house_rules(ctx: typer.Context, department: Seen = None, as_json: AsJson = False) -> None:
    """List the house rules that the gate applies."""
    found = workspace(ctx).memory.list_house_rules(department=department)
    show(found, as_json, "\n\n".join(map(_card, found)) or "No house rules. See: legajo house-rule propose")


@house_rule_commands.command("accept")
def accept_house_rule(ctx: typer.Context, ref: Rule, as_json: AsJson = False) -> None:
    """Have the gate apply the house rule that is proposed for a lesson or an instruction."""
    lesson = workspace(ctx).memory.accept_house_rule(ref)
    show(lesson, as_json, f"The gate now applies {lesson.ref}: {lesson.house_rule}.")


@house_rule_commands.command("set")
def set_house_rule(
    ctx: typer.Context,
    ref: Rule,
    must_contain: Annotated[list[str] | None, typer.Option(help='Repeatable. "a | b" takes either.')] = None,
    must_not_contain: Annotated[list[str] | None, typer.Option(help="Repeatable.")] = None,
    figure: Annotated[list[str] | None, typer.Option(help="A name of the figure to limit. Repeatable.")] = None,
    at_most: Annotated[str | None, typer.Option(help='The figure\'s ceiling, such as "5 %".')] = None,
    at_least: Annotated[str | None, typer.Option(help="The figure's floor.")] = None,
    max_words: int | None = None,
    min_words: int | None = None,
    max_characters: int | None = None,
    no_tables: Annotated[bool, typer.Option("--no-tables")] = False,
    no_emoji: Annotated[bool, typer.Option("--no-emoji")] = False,
    language: Annotated[str | None, typer.Option(help="The code of the language to write in, such as es.")] = None,
    asked_for: Annotated[list[str] | None, typer.Option(help="Only if the task asks for this. Repeatable.")] = None,
    when: Annotated[
        list[str] | None, typer.Option(help="Only if the task or the output says this. Repeatable.")
    ] = None,
    playbook: Annotated[str | None, typer.Option(help="Only for tasks that follow this playbook.")] = None,
    about: About = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what it would reject, and change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Give a lesson or an instruction a house rule of your own.

    legajo house-rule set lesson:4 --figure discount --at-most "5 %"
    """
    from pydantic import ValidationError

    from legajo.config import describe_invalid
    from legajo.memory.lessons import HouseRule

    try:
        own = HouseRule(
            must_contain=must_contain or [],
            must_not_contain=must_not_contain or [],
            figure=figure or [],
            at_most=at_most,
            at_least=at_least,
            max_words=max_words,
            min_words=min_words,
            max_characters=max_characters,
            no_tables=no_tables,
            no_emoji=no_emoji,
            language=language,
            asked_for=asked_for or [],
            when=when or [],
            playbook=playbook,
            about=about,
        )
    except ValidationError as error:
        raise InvalidInput(describe_invalid(error)) from None
    memory = workspace(ctx).memory
    trial = memory.try_house_rule(ref if dry_run else memory.accept_house_rule(ref, own).ref, own)
    show(trial, as_json, _card(trial))


@house_rule_commands.command()
def remove(ctx: typer.Context, ref: Rule, as_json: AsJson = False) -> None:
    """Take a house rule off, or turn down the one that is proposed."""
    lesson = workspace(ctx).memory.remove_house_rule(ref)
    show(lesson, as_json, f"{lesson.ref} has no house rule, and none will be proposed for it.")


def _card(trial: "HouseRuleTrial") -> str:
    whose = ", ".join([trial.department or "everyone", *trial.about])
    times = f"  corrected {trial.times} times" if trial.times > 1 else ""
    lines = [f"{trial.ref}  [{whose}]{times}  {trial.text}", f"  Check: {trial.summary}"]
    lines.append(
        f"  Of {trial.outputs} past outputs it rejects {len(trial.failed)} failed and {len(trial.approved)} approved."
    )
    for outcome, rejections in (("failed", trial.failed), ("approved", trial.approved)):
        lines += [f"    {outcome}  {each.task}  {each.finding}" for each in rejections[:_REJECTIONS_SHOWN]]
    return "\n".join(lines)


commands = typer.Typer()
instruction_commands = typer.Typer(name="instruction", help="What corrections have told agents.", no_args_is_help=True)
conflict_commands = typer.Typer(name="conflict", help="Rules that seem to disagree.", no_args_is_help=True)
commands.add_typer(instruction_commands)
commands.add_typer(conflict_commands)
commands.add_typer(house_rule_commands)


@instruction_commands.command("list")
def list_instructions(ctx: typer.Context, department: Seen = None, limit: Limit = 100, as_json: AsJson = False) -> None:
    """List the instructions, newest first, each with its task and the lesson that it became."""
    found = workspace(ctx).memory.list_instructions(department=department, limit=limit)
    lines = []
    for each in found:
        state = [
            each.lesson,
            not each.reviewed and "unreviewed",
            each.superseded_by and f"superseded by {each.superseded_by}",
        ]
        lines.append("  ".join([each.ref, each.task, *(part for part in state if part), each.text]))
    show(
        found,
        as_json,
        "\n".join(lines) or 'No instructions. Give one with: legajo task finish TASK --failure --resolution "…"',
    )


@conflict_commands.command("list")
def list_conflicts(ctx: typer.Context, department: Seen = None, limit: Limit = 100, as_json: AsJson = False) -> None:
    """List the conflicts, newest first."""
    found = workspace(ctx).memory.list_conflicts(department=department, limit=limit)
    cards = (
        f"{each.id}  {each.state}\n  newer  {each.newer}  {each.newer_text}\n  older  {each.older}  {each.older_text}"
        for each in found
    )
    show(found, as_json, "\n".join(cards) or "No conflicts.")


@conflict_commands.command()
def settle(
    ctx: typer.Context,
    conflict: Annotated[int, typer.Argument(help="Its number in the list.")],
    newer_wins: Annotated[
        bool, typer.Option("--newer/--both", help="The newer rule replaces the older, or both hold.")
    ],
) -> None:
    """Say which rule of a conflict holds."""
    workspace(ctx).memory.settle_conflict(conflict, newer_wins)
    say("The newer rule replaces the older." if newer_wins else "Both hold.")


@commands.command()
def consolidate(
    ctx: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Prune, fold repeats, flag what is stale and propose lessons."""
    text = workspace(ctx).memory.consolidate(dry_run=dry_run)
    show({"dry_run": dry_run, "report": text}, as_json, text)


@commands.command()
def report(
    ctx: typer.Context,
    department: Seen = None,
    as_json: AsJson = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV: by month and department, with totals.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one HTML file with the charts.")] = None,
    language: Annotated[str, typer.Option(help="Of the HTML file: en or es.")] = "en",
) -> None:
    """Show how tasks went, by month and department, and whether memory helps."""
    from legajo.tasks.reporting import as_csv, as_text

    if as_json + csv + (html is not None) > 1:
        raise typer.BadParameter("Choose --json or --csv or --html.")
    figures = workspace(ctx).report(department)
    if html is not None:
        _write_html(figures, html, language)
    elif csv:
        say(as_csv(figures), nl=False)
    else:
        show(figures, as_json, as_text(figures))


def _write_html(figures: "Report", file: Path, language: str) -> None:
    try:
        from legajo.server.pages.rendering import report_html
    except ModuleNotFoundError as error:
        raise ConfigError("An HTML report needs Jinja. Run: pip install jinja2") from error
    try:
        file.write_text(report_html(figures, language), encoding="utf-8")
    except OSError as error:
        raise InvalidInput(f"Cannot write {file}: {error.strerror}. Check the path.") from error
    say(f"Wrote {file}.")


lesson_commands = typer.Typer(
    name="lesson", help="What is believed, with evidence and a confidence.", no_args_is_help=True
)


@lesson_commands.command("add")
def add_lesson(
    ctx: typer.Context,
    lesson: str,
    evidence: Annotated[list[str] | None, typer.Option("--evidence", "-e", help="What shows it. Repeatable.")] = None,
    department: Department = "",
    confidence: Annotated[float, typer.Option("--confidence", "-c", min=0, max=1)] = 0.5,
    check: Annotated[str | None, typer.Option(help="The gate's check to tie it to.")] = None,
    about: About = None,
    supersedes: Supersedes = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    as_json: AsJson = False,
) -> None:
    """Record a lesson.

    legajo lesson add "Check article numbers against the text" -e "event:12" -d legal
    """
    memory = workspace(ctx, create=True).memory
    fields = typed_or_piped(lesson), evidence or [], department, confidence
    lesson_id = memory.add_lesson(
        *fields, check=check, about=about, supersedes=supersedes, valid_from=valid_from, valid_until=valid_until
    )
    added = memory.get_lesson(lesson_id)
    show(added, as_json, _summary(added))


@lesson_commands.command("list")
def list_lessons(
    ctx: typer.Context,
    department: Seen = None,
    min_confidence: Annotated[float, typer.Option("--min-confidence", "-c", help="0 lists inactive ones too.")] = 0.3,
    proposed: Annotated[bool, typer.Option("--proposed", help="Those that wait for a person to accept them.")] = False,
    limit: Limit = 100,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List the lessons, surest first."""
    lessons = workspace(ctx).memory.get_lessons(
        min_confidence, department=department, proposed=proposed, limit=limit, offset=offset
    )
    nothing = f'No lessons of confidence {min_confidence:g} or more. Add one with: legajo lesson add "The lesson"'
    show(lessons, as_json, "\n".join(map(_summary, lessons)) or ("No proposed lessons." if proposed else nothing))


@lesson_commands.command("show")
def show_lesson(ctx: typer.Context, lesson: IdOrRef, as_json: AsJson = False) -> None:
    """Show a lesson with its evidence."""
    found = workspace(ctx).memory.get_lesson(id_of("lesson", lesson))
    fields = {
        "Lesson": found.lesson,
        "About": found.about,
        "Confidence": _confidence(found),
        "Validations": str(found.validations),
        "Evidence": found.evidence,
        "Counter-evidence": found.counter_evidence,
        "Check": found.check,
        "House rule": str(found.house_rule or ""),
        "Flag": found.flag,
    }
    show(found, as_json, card(found, fields))


@lesson_commands.command()
def evidence(
    ctx: typer.Context,
    lesson: IdOrRef,
    supporting: Annotated[list[str] | None, typer.Option("--for", help="What bears it out. Repeatable.")] = None,
    against: Annotated[list[str] | None, typer.Option(help="What goes against it. Repeatable.")] = None,
    delta: Annotated[float, typer.Option(help="Move the confidence by this, instead of by the evidence.")] = 0.0,
    as_json: AsJson = False,
) -> None:
    """Weigh evidence for or against a lesson."""
    if not (supporting or against or delta):
        raise typer.BadParameter("Give --for, --against or --delta.")
    memory, lesson_id = workspace(ctx).memory, id_of("lesson", lesson)
    repeated = memory.update_lesson_confidence(lesson_id, supporting, against, delta).repeated
    weighed = memory.get_lesson(lesson_id)
    remarks = (f"It had this evidence already, which counts once: {line(text)}" for text in repeated)
    show(weighed, as_json, "\n".join([_summary(weighed), *remarks]))


@lesson_commands.command()
def edit(
    ctx: typer.Context, lesson: IdOrRef, wording: str, if_version: IfVersion = None, as_json: AsJson = False
) -> None:
    """Change a lesson's wording. It keeps its evidence."""
    lesson_id = id_of("lesson", lesson)
    edited = workspace(ctx).memory.edit_lesson(lesson_id, typed_or_piped(wording), expected_version=if_version)
    show(edited, as_json, _summary(edited))


@lesson_commands.command()
def accept(ctx: typer.Context, lesson: IdOrRef, as_json: AsJson = False) -> None:
    """Make a proposed lesson, or one that an agent wrote, a rule of the firm."""
    accepted = workspace(ctx).memory.accept_lesson(id_of("lesson", lesson))
    show(accepted, as_json, _summary(accepted))


@lesson_commands.command()
def reject(ctx: typer.Context, lesson: IdOrRef, as_json: AsJson = False) -> None:
    """Turn down a proposed lesson. It is not proposed again."""
    rejected = workspace(ctx).memory.reject_lesson(id_of("lesson", lesson))
    show(rejected, as_json, f"Rejected {rejected.ref}.")


@lesson_commands.command()
def lift(
    ctx: typer.Context,
    lesson: IdOrRef,
    to: Annotated[
        str | None, typer.Option(help='The wider department, or "" for everyone. By default, the one above.')
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a lesson hold in a wider department."""
    lifted = workspace(ctx).memory.lift_lesson(id_of("lesson", lesson), to)
    show(lifted, as_json, _summary(lifted))


@lesson_commands.command()
def unflag(ctx: typer.Context, lesson: IdOrRef, as_json: AsJson = False) -> None:
    """Clear a lesson's flag, once it has been looked at."""
    memory, lesson_id = workspace(ctx).memory, id_of("lesson", lesson)
    memory.clear_flag(memory.get_lesson(lesson_id).ref)
    cleared = memory.get_lesson(lesson_id)
    show(cleared, as_json, _summary(cleared))


def _confidence(lesson: "Lesson") -> str:
    return (
        f"{lesson.confidence:.2f}"
        + ("" if lesson.reviewed else ", unreviewed")
        + (", proposed" if lesson.proposed else "" if lesson.active else ", inactive")
    )


def _summary(lesson: "Lesson") -> str:
    return f"{lesson.ref}  {_confidence(lesson)}  {owner(lesson)}  {line(lesson.lesson)}"


commands.add_typer(lesson_commands)
