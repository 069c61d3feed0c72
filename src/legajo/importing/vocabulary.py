"""What help desks and spreadsheets call their columns, statuses and priorities, in lower case without accents."""

from typing import Literal

Status = Literal["succeeded", "failed", "open"]


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


# In each list the best name comes first.
COLUMNS = {
    "id": _words(
        "issue key, clave de incidencia, ticket id, id ticket, key, id, issue id, ticket number, numero ticket, "
        "no ticket, n ticket, no incidencia, n incidencia, numero incidencia, id incidencia, case number, task id, "
        "event id, identificador, clave, referencia, reference, ref, codigo, numero, number, num, no, n"
    ),
    "title": _words("subject, asunto, summary, resumen, title, titulo, ticket subject, short description, task name"),
    "description": _words(
        "description, descripcion, ticket description, details, detalle, detalles, task, tarea, incidencia, problem, "
        "problema, event, evento, consulta, message, mensaje, text, texto, body, concepto"
    ),
    "date": _words(
        "created at, created, created time, created date, date created, created on, creation date, creada, creado, "
        "fecha creacion, fecha alta, fecha apertura, fecha entrada, started at, start date, fecha inicio, inicio, "
        "opened, opened at, requested, date, fecha, fecha hora, date time, datetime, timestamp, at, dia, time"
    ),
    "finished": _words(
        "finished at, solved at, resolved at, resolved time, resolved, solved, resolutiondate, resolution date, "
        "resuelta, resuelto, fecha resolucion, closed at, closed time, closed, fecha cierre, completed at, "
        "completed, finished, end date, fecha fin, fin, cierre"
    ),
    "status": _words("success, exito, outcome, status, estado, ticket status, state, situacion, result, resultado"),
    "resolution": _words(
        "resolution notes, resolution note, solution, solucion, solucion aplicada, close notes, accion correctiva, "
        "fix, resolution, resolucion"
    ),
    "department": _words("department, departamento, depto, dpto"),
    "type": _words("event type, tipo evento, issue type, issuetype, tipo incidencia, ticket type, type, tipo"),
    "significance": _words("significance"),
    "priority": _words("priority, prioridad, ticket priority, severity, gravedad, urgency, urgencia, importancia"),
    "agent": _words(
        "agent, agente, assignee, assignee name, assigned to, asignado, responsable, persona asignada, tecnico, owner"
    ),
    "output": _words("output, answer, reply, response, respuesta"),
    "attempts": _words("attempts, intentos"),
    "cost": _words("cost, coste, costo"),
}
_SHARED = ("id", "title", "description", "date", "finished", "status", "resolution", "department")
FIELDS = {
    "events": (*_SHARED, "type", "significance", "priority"),
    "tasks": (*_SHARED, "agent", "output", "attempts", "cost"),
}

_STATUSES: dict[Status, str] = {
    "succeeded": "succeeded, success, successful, solved, resolved, closed, done, fixed, complete, completed, "
    "finished, passed, ok, true, yes, y, 1, resuelto, resuelta, cerrado, cerrada, hecho, hecha, listo, finalizado, "
    "finalizada, completado, completada, terminado, terminada, solucionado, solucionada, exito, correcto, si, "
    "verdadero",
    "failed": "failed, failure, fail, error, rejected, declined, false, no, n, 0, ko, "
    "fallido, fallida, fallo, fracaso, rechazado, rechazada, incorrecto, falso",
    # With no outcome, yet or ever.
    "open": "open, new, pending, hold, on hold, to do, todo, backlog, in progress, in review, reopened, blocked, "
    "unresolved, waiting on customer, waiting for customer, waiting for support, waiting on third party, "
    "selected for development, won t do, won t fix, wont fix, no se hara, "
    "cancelled, canceled, duplicate, cannot reproduce, deleted, spam, abierto, abierta, nuevo, nueva, pendiente, "
    "en espera, en curso, en proceso, en progreso, en revision, por hacer, tareas por hacer, reabierto, reabierta, "
    "sin resolver, cancelado, cancelada, anulado, anulada, duplicado, duplicada",
}
STATUSES: dict[str, Status] = {word: status for status, words in _STATUSES.items() for word in _words(words)}

# None is under 4, or consolidation would prune the history that was just brought in.
_PRIORITIES = {
    4: "lowest, low, minor, trivial, p4, p5, baja, bajo, muy baja, mas baja, menor, leve",
    5: "normal, medium, moderate, p3, media, medio, moderada",
    6: "high, major, p2, alta, alto, mayor, grave, importante",
    8: "urgent, highest, critical, blocker, p0, p1, urgente, muy alta, mas alta, critica, critico, bloqueante",
}
PRIORITIES = {word: significance for significance, words in _PRIORITIES.items() for word in _words(words)}
