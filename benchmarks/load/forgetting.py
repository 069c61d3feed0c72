"""How long forgetting one task keeps other writers out: python -m benchmarks.load.forgetting [TASKS ...]

One real task, with its brief and its attempt, is copied row by row.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

from sqlalchemy import select

from legajo import Workspace
from legajo.storage.database import SqliteDatabase
from legajo.storage.tables import attempts, history, tasks

ROUNDS = 2


def fill(ws: Workspace, count: int) -> None:
    for number in range(12):
        ws.memory.write_semantic(f"oferta-{number}.md", f"Preparar la oferta, regla {number}: revisar el margen. " * 8)
    with ws.task("Preparar la oferta y revisar el margen") as task:
        task.submit("Oferta preparada, con el margen revisado.")
        task.finish(True)
    with ws._services.database.write() as connection:
        model, attempt = (connection.execute(select(table)).one()._asdict() for table in (tasks, attempts))
        entries = connection.execute(select(*history.c[1:]).filter_by(kind="task")).all()
        numbers = range(2, count + 1)
        own = ({"id": n, "uuid": str(uuid4()), "description": f"Oferta {n}", "outcome_event": None} for n in numbers)
        connection.execute(tasks.insert(), [model | values for values in own])
        connection.execute(attempts.insert(), [attempt | {"task_id": n} for n in numbers])
        connection.execute(history.insert(), [entry._asdict() | {"item_id": n} for n in numbers for entry in entries])


def measure(ws: Workspace, ref: str) -> tuple[float, float]:
    """Return the CPU seconds that forgetting took, and those of its longest turn with the writers' lock."""
    database, turns = ws._services.database, []
    assert isinstance(database, SqliteDatabase)
    exclusive = database.exclusive

    @contextmanager
    def timed() -> Iterator[None]:
        with exclusive():
            taken = time.thread_time()
            yield
            turns.append(time.thread_time() - taken)

    with patch.object(database, "exclusive", timed):
        started = time.thread_time()
        ws.forget(ref)
        return time.thread_time() - started, max(turns)


def main() -> None:
    for count in map(int, sys.argv[1:] or ["1000", "10000"]):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "legajo.toml").write_text('[search]\nmode = "keyword"\nrerank = false\n')
            with Workspace(folder) as ws:
                fill(ws, count)
                for number in range(ROUNDS):
                    with ws.task(f"Reclamar la factura {number} a Xilofonte{number}") as task:
                        task.finish(True)
                    seconds, waited = measure(ws, f"task:{task.id}")
                    print(f"{count:,} tasks: forgetting {seconds:.2f} s, longest lock {waited:.2f} s", flush=True)


if __name__ == "__main__":
    main()
