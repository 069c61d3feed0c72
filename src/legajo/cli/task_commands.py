"""Commands for briefs, tasks and the gate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from legajo.cli.output import About, AsJson, AsOf, Department, Limit, Seen, read_text, show, workspace
from legajo.core.text import one_line, shorten
from legajo.errors import InvalidInput, notify

if TYPE_CHECKING:
    from legajo.gate.verdict import Verdict
    from legajo.tasks.store import TaskRecord


commands = typer.Typer()

Output = Annotated[Path, typer.Argument(help="A document in any format that `add` reads, or - for standard input.")]
Sources = Annotated[
    list[Path] | None, typer.Option(help="The document that marker [1] stands for. Repeat it for [2], and so on.")
]


@commands.command()
def check(
    ctx: typer.Context,
    file: Output,
    base: Annotated[list[str] | None, typer.Option("--base", "-b", help="Look for laws only in this base.")] = None,
    department: Seen = None,
    task: Annotated[str, typer.Option(help="What was asked for. Its figures and names need no source.")] = "",
    source: Sources = None,
    about: About = None,
    playbook: Annotated[str | None, typer.Option(help="The playbook that was followed, for its house rules.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check a document's citations, figures and sums, and that it is finished. Exits with 1 if it is rejected."""
    ws, output = workspace(ctx), read_output(file)
    verdict = ws.check(
        output,
        bases=base or None,
        department=department,
        task=task,
        sources=read_sources(source),
        about=about,
        playbook=playbook,
    )
    show_verdict(verdict, as_json)


def read_output(file: Path) -> str:
    if not (output := _read(file)).strip():
        raise InvalidInput(f"There is no text to check in {file}. Check the path.")
    return output


def read_sources(files: list[Path] | None) -> dict[int, str] | None:
    return {number: _read(file) for number, file in enumerate(files, 1)} if files else None


def show_verdict(verdict: "Verdict", as_json: bool) -> None:
    show(verdict, as_json, str(verdict))
    if not verdict.passed:
        raise typer.Exit(1)


def _read(file: Path) -> str:
    """Plain text is taken as it is, so that a finding's offsets are those of the file."""
    from legajo.documents.convert import SUFFIXES, convert

    if file.suffix.lower() not in SUFFIXES - {".md", ".markdown", ".txt", ".text", ".json", ".xml"}:
        return read_text(file)
    try:
        return convert(file.name, file.read_bytes()).text
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}. Check the path.") from error


task_commands = typer.Typer(name="task", help="Start tasks, submit work and record outcomes.", no_args_is_help=True)
commands.add_typer(task_commands)


def _task_id(given: str) -> int:
    if not (number := given.lower().removeprefix("task:").strip()).isdecimal():
        raise typer.BadParameter("Give a task's number or its ref, such as task:12.")
    return int(number)


TaskId = Annotated[int, typer.Argument(metavar="TASK", parser=_task_id, help="Its number or its ref.")]
Budget = Annotated[int, typer.Option(help="The most tokens that the brief may take.")]
Bases = Annotated[list[str] | None, typer.Option("--base", "-b", help="Take documents from this base only.")]
Used = Annotated[list[str] | None, typer.Option(help="The ref of a memory that the work drew on.")]


@commands.command()
def brief(
    ctx: typer.Context,
    task: str,
    department: Seen = None,
    budget: Budget = 2000,
    base: Bases = None,
    about: About = None,
    as_of: AsOf = None,
    as_json: AsJson = False,
) -> None:
    """Print what an agent should know before a task."""
    made = workspace(ctx).brief(
        task, department=department, budget=budget, bases=base or None, about=about, as_of=as_of
    )
    for notice in made.notices:
        notify(notice)
    if not made.text:
        notify(f"A budget of {budget} tokens holds no brief. Raise --budget.")
    show(made, as_json, made.text)


@task_commands.command()
def add(
    ctx: typer.Context,
    description: str,
    department: Department = "",
    agent: Annotated[str | None, typer.Option(help="Who does it.")] = None,
    budget: Budget = 2000,
    base: Bases = None,
    key: Annotated[str | None, typer.Option(help="A retry with the same key starts nothing new.")] = None,
    about: About = None,
    as_json: AsJson = False,
) -> None:
    """Start a task, and print its ref and its brief."""
    ws = workspace(ctx, create=True)
    task = ws.start_task(
        description, department=department, agent=agent, budget=budget, bases=base or None, key=key, about=about
    )
    show(task, as_json, f"{task.ref}\n{task.brief or ''}")


@task_commands.command("list")
def list_(
    ctx: typer.Context,
    department: Seen = None,
    status: Annotated[Literal["open", "succeeded", "failed"] | None, typer.Option(case_sensitive=False)] = None,
    agent: Annotated[str | None, typer.Option(help="Only this agent's.")] = None,
    unreviewed: Annotated[bool, typer.Option("--unreviewed", help="Only those that await a person.")] = False,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List the newest tasks."""
    found = workspace(ctx).list_tasks(
        department=department, status=status, agent=agent, reviewed=False if unreviewed else None, limit=limit
    )
    show(found, as_json, "\n".join(map(_line, found)) or "No tasks.")


@task_commands.command("show")
def show_(ctx: typer.Context, task_id: TaskId, as_json: AsJson = False) -> None:
    """Show a task with its brief, its attempts and its outcome."""
    task = workspace(ctx).get_task(task_id)
    facts = {
        "Task": task.description,
        "About": task.about,
        "Agent": task.agent,
        "Holdout": task.holdout and "given no memory",
        "Playbook": task.playbook and f"{task.playbook}, version {task.playbook_version}",
        "Drew on": ", ".join(task.credited),
        "Resolution": task.resolution,
        "Tokens": task.input_tokens + task.output_tokens,
        "Cost": task.cost and f"{task.cost:.4f}",
    }
    parts = ["\n".join([_head(task), *(f"{name}: {value}" for name, value in facts.items() if value)])]
    for attempt in task.attempts:
        head = f"Attempt {attempt.number}: "
        if attempt.score is None:
            head += "done elsewhere, and not checked"
        else:
            head += f"{'passed' if attempt.passed else 'rejected'}, score {attempt.score:.2f}"
        parts.append("\n".join([head, *(f"- {finding}" for finding in attempt.findings), attempt.output]))
    show(task, as_json, "\n\n".join([*parts, str(task.brief or "")]).rstrip())


@task_commands.command()
def submit(
    ctx: typer.Context,
    task_id: TaskId,
    file: Output,
    used: Used = None,
    source: Sources = None,
    model: Annotated[str | None, typer.Option(help="The model that wrote it, for its price.")] = None,
    input_tokens: int = 0,
    output_tokens: int = 0,
    as_json: AsJson = False,
) -> None:
    """Put an output through the gate, and record the attempt. Exits with 1 if it is rejected."""
    verdict = workspace(ctx).submit_attempt(
        task_id,
        read_output(file),
        used or None,
        sources=read_sources(source),
        model=model,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
    )
    show_verdict(verdict, as_json)


@task_commands.command()
def finish(
    ctx: typer.Context,
    task_id: TaskId,
    success: Annotated[bool, typer.Option("--success/--failure", help="How it ended.")],
    resolution: Annotated[str | None, typer.Option(help="What was right, or how it was put right.")] = None,
    used: Used = None,
    playbook: Annotated[str | None, typer.Option(help='The one followed, if not the brief\'s. "" for none.')] = None,
    as_json: AsJson = False,
) -> None:
    """Record a task's outcome, or correct it."""
    task = workspace(ctx).finish_task(task_id, success, resolution, used=used or None, playbook=playbook)
    show(task, as_json, _line(task))


def _head(task: "TaskRecord") -> str:
    status = task.status + ("" if task.reviewed or task.interrupted else ", unreviewed")
    return f"{task.ref}  {task.started_at:%Y-%m-%d %H:%M}  {task.department or 'everyone'}  {status}"


def _line(task: "TaskRecord") -> str:
    return f"{_head(task)}  {shorten(one_line(task.description), 80)}"
