"""Store a fictional firm's tasks in this release's format: `python -m tests.upkeep.formats.make_tasks`.

It writes a workspace, its export and its backup, through the public API alone. Run it once for each format, when it
is released. What it stored is never changed afterwards.
"""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from legajo import Workspace
from legajo.storage.migrations import FORMAT_VERSION

SETTINGS = '[search]\nmode = "keyword"\nrerank = false\n\n[agents.comercial]\ndepartment = "ventas"\n'


def file_number(output):
    return None if "Exp." in output else "Falta el número de expediente."


def fill(ws):
    ws.add_check(file_number)
    ws.add_texts("tarifas", {"cursos": "# Cursos\n\nUn curso presencial cuesta 900 € por jornada."})
    ws.memory.save_playbook("Presupuesto", "Preparar un presupuesto de un curso", ["Mirar la tarifa"], "ventas")
    lesson = ws.memory.add_lesson("Un presupuesto caduca a los 30 días", "Lo pidió dirección", "ventas")

    # 1: corrected, with two instructions.
    with ws.task("Presupuesto de un curso para Cotopaxi", department="ventas") as task:
        task.submit("Curso: 900 € más IVA del 12 %. Exp. 1")
        task.finish(False, "El IVA es del 15 %. Y a Cotopaxi siempre se le incluye el viaje.")
    # 2: approved.
    with ws.task("Presupuesto de un curso para Almazara", department="ventas") as task:
        task.submit("Dos jornadas: 1.800 €, válido 30 días. Exp. 2", [f"lesson:{lesson}"], input_tokens=70)
        task.finish(True)
    # 3: rejected by the gate, and mended.
    with ws.task("Carta de bienvenida a Denby", department="ventas") as task:
        task.submit("Bienvenidos a la casa.")
        task.submit("Bienvenidos a la casa. Exp. 3")
        task.finish(True)
    # 4: a precedent that a person withdrew.
    ws.record_task("Oferta de auditoría a Harlow", True, department="ventas", output="Auditoría con rebaja del 40 %.")
    outcome = ws.memory.get_recent_events(limit=1, min_significance=1, event_type="task_completed")[0]
    ws.memory.expire(outcome.ref, "2026-05-01")
    # 5: called good only by the agent that did it.
    tools = ws.agent("comercial").tools()
    tools.call("start_task", {"description": "Recordatorio de pago a Zafiro"})
    tools.call("finish_task", {"task_id": 5, "success": True, "output": "Su factura venció ayer. Exp. 5"})
    # 6: approved, and corrected later.
    with ws.task("Renewal letter for Northgate", department="ventas") as task:
        task.submit("Your contract renews for two years. Exp. 6")
        task.finish(True)
    ws.finish_task(task.id, False, "Renewals are for one year only.")
    # 7: corrected through its event, in a client's department.
    ws.record_task("Factura de mantenimiento", False, department="ventas/acme", key="ticket-7")
    outcome = ws.memory.get_recent_events(limit=1, event_type="task_failed")[0]
    ws.memory.resolve_event(outcome.id, "Las facturas de Acme llevan su número de pedido.")
    # 8: still open, after an outage.
    with ws.task("Presupuesto de un curso en Quito", department="ventas") as task:
        task.log_error("El proveedor del modelo respondió 503")
        task.submit("Una jornada: 900 €. Exp. 8")


def make(stored):
    seconds, start = count(), datetime(2026, 5, 20, 9, tzinfo=UTC)
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "legajo.toml").write_text(SETTINGS)
        with Workspace(root, clock=lambda: start + timedelta(seconds=next(seconds))) as ws:
            fill(ws)
            ws.export(stored / "export")
            ws.backup(stored / "backup.zip")
        shutil.copytree(root, stored / "workspace", ignore=shutil.ignore_patterns(".*", "legajo.db*"))
        with closing(sqlite3.connect(root / "legajo.db")) as connection:
            (stored / "legajo.sql").write_text("\n".join(connection.iterdump()) + "\n", encoding="utf-8")


if __name__ == "__main__":
    make(Path(__file__).with_name(f"tasks-{FORMAT_VERSION}"))
