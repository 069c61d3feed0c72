"""How everyday reads slow down as a workspace grows: `python -m benchmarks.growth`.

Two fictional workspaces are made, one ten times the size of the other, with a note and a playbook for every ten tasks
and a lesson for every hundred. Each read is timed on both in turn, in CPU time, after a task has been written.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from legajo import Workspace
from legajo.core.access import folder_owner
from legajo.core.files import signature
from legajo.memory import notes, playbooks
from legajo.storage.tables import events
from legajo.storage.tables import tasks as task_table

DEPARTMENTS = ["legal", "legal/acme", "sales", "finance"]
START = datetime(2025, 1, 1, tzinfo=UTC)
READS: dict[str, Callable[[Workspace], object]] = {
    "read one note": lambda ws: ws.memory.read_note("legal/note-0"),
    "list 20 playbooks": lambda ws: ws.memory.list_playbooks(limit=20),
    "the report": lambda ws: ws.report(),
    "needs attention": lambda ws: ws.memory.needs_attention(),
}


def build(folder: Path, tasks: int) -> Workspace:
    """Make a workspace whose tasks are spread over one year."""
    ws, rng = Workspace(folder), random.Random(0)
    done, outcomes = [], []
    for number in range(tasks):
        day, success = START + timedelta(days=365 * number / tasks), rng.random() < 0.8
        shared = {"description": f"Review contract {number}", "department": rng.choice(DEPARTMENTS)}
        ending = {"success": success, "first_try": success, "rules": [f"lesson:{1 + rng.randrange(tasks // 100)}"]}
        done.append({**shared, **ending, "agent": "clerk", "started_at": day, "finished_at": day, "seconds": 60})
        kind = {"event_type": "task_completed" if success else "task_failed", "failure": not success}
        outcomes.append({**shared, **kind, "significance": 3, "data": {}, "at": day})
    with ws.memory._writing() as tx:  # In bulk, since making them is not what is measured.
        tx.create_many("task", task_table, done)
        tx.create_many("event", events, outcomes)
        for number in range(tasks // 10):
            department = DEPARTMENTS[number % len(DEPARTMENTS)]
            playbooks.save(tx, folder_owner(), f"review {number}", "Review a contract", ["Read", "Answer"], department)
            note = folder / "notes" / department / f"note-{number}.md"
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(text := f"What is known of matter {number}.")
            notes.store(tx, f"{department}/{note.name}", text, signature(note.stat()))
    for number in range(tasks // 100):
        ws.memory.add_lesson(f"Check clause {number}", [], rng.choice(DEPARTMENTS))
    return ws


def milliseconds(ws: Workspace, read: Callable[[Workspace], object]) -> float:
    ws.record_task("Review one more contract", True, department="legal", finished_at=START + timedelta(days=364))
    started = time.process_time()
    read(ws)
    return 1000 * (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000, help="in the smaller workspace")
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pair = [build(Path(folder, str(size)), size) for size in (options.tasks, 10 * options.tasks)]
        print(f"{'median ms':<18}{options.tasks:>8,}{10 * options.tasks:>8,}   ratio   first call")
        for name, read in READS.items():
            first, *rest = ([milliseconds(ws, read) for ws in pair] for _ in range(options.repeats + 1))
            small, large = map(median, zip(*rest, strict=True))
            print(f"{name:<18}{small:8.1f}{large:8.1f}{large / small:8.2f}   {first[0]:.0f}, {first[1]:.0f}")
        for ws in pair:
            ws.close()


if __name__ == "__main__":
    main()
