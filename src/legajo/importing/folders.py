"""Reading a folder that a team brings, and taking its markdown as one department's notes.

A note's folder is its department, so the vault's own folders are dropped. History remembers which file each note
came from, and with what text: that is how a later import tells the vault's edits from those made here.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Literal

from sqlalchemy import Connection, select

from legajo.core.access import Scope, lineage
from legajo.core.files import portable_name, walk
from legajo.core.records import Record
from legajo.core.text import decode, digest, normalise, one_line
from legajo.errors import Conflict, InvalidInput, LimitExceeded, UnreadableDocument, notify
from legajo.memory import notes
from legajo.memory.intake import admit, mask_text
from legajo.memory.notebook import Notebook
from legajo.storage.tables import history
from legajo.storage.tables import notes as table
from legajo.storage.tombstones import IMPORTED, WAS_FORGOTTEN, Tombstones, note_keys
from legajo.storage.transaction import AnyRow, Transaction

Kind = Literal["events", "tasks", "notes", "skills", "transcripts"]

MAX_FILES = 20_000
MAX_BYTES = 200 << 20
_MARKDOWN = (".md", ".markdown")
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".ndjson")

_SHARED = ("id", "title", "description", "date", "finished", "status", "resolution", "department")
FIELDS = {
    "events": (*_SHARED, "type", "significance", "priority"),
    "tasks": (*_SHARED, "agent", "output", "attempts", "cost"),
}

# None is under 4, or consolidation would prune the history that was just brought in.
_PRIORITIES = {
    4: "lowest, low, minor, trivial, p4, p5, baja, bajo, muy baja, mas baja, menor, leve",
    5: "normal, medium, moderate, p3, media, medio, moderada",
    6: "high, major, p2, alta, alto, mayor, grave, importante",
    8: "urgent, highest, critical, blocker, p0, p1, urgente, muy alta, mas alta, critica, critico, bloqueante",
}

_ILLEGAL = re.compile(r'[\x00-\x1f<>:"|?*/\\]')
_MAX_STEM_BYTES = 90


class Skipped(Record):
    place: str
    """A line, a row or a file."""
    reason: str


class ImportReport(Record):
    kind: Kind
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: list[Skipped] = []
    columns: dict[str, str] = {}
    """For a table, the column that each field was read from."""
    other_columns: list[str] = []
    """Events keep these in their `data`. Tasks leave them out."""
    departments: dict[str, int] = {}
    """For a table, how many rows belong to each."""
    dry_run: bool = False


def kind_of(path: Path) -> Kind | None:
    """None where it is not plain."""
    if not path.is_dir():
        if path.suffix.lower() in _MARKDOWN:
            return "skills" if _is_skill(path.name) else "notes"
        if path.suffix.lower() in (".json", ".jsonl", ".ndjson") and _has_messages(path):
            return "transcripts"
        return "events" if path.suffix.lower() in _TABLES else None
    if (path / ".obsidian").is_dir() or (path / "MEMORY.md").is_file():
        return "notes"
    return "skills" if (path / "SKILL.md").is_file() or any(path.glob("*/SKILL.md")) else None


def _has_messages(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        opening = file.read(20_000).replace(b"\0", b"")  # UTF-16 too
        return all(re.search(rb'"%b"\s*:' % field, opening) for field in (b"role", b"content"))
    return False


def read_file(path: Path) -> bytes:
    if path.is_dir():
        raise InvalidInput(f"{path} is a folder. Events and tasks are read from a table: name one file.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LimitExceeded(f"{path} is larger than {MAX_BYTES >> 20} MB. Split it into smaller files.")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableDocument(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_texts(path: Path, kind: Kind, own_notes: Path | None) -> tuple[dict[str, str], list[Skipped]]:
    """The notes or skills by their paths, and the files that were left."""
    closed: list[str] = []
    if own_notes and kind == "notes" and path.is_relative_to(own_notes):
        raise InvalidInput(f"{path} is among this workspace's notes already. There is nothing to import.")
    if path.is_dir():
        files = _files_in(path, kind, own_notes, closed)
    elif path.suffix.lower() in (*_MARKDOWN, ".txt"):
        files = {portable_name(path.name): path}
    else:
        raise InvalidInput(f"{path} is not markdown, as {kind} are. `legajo add` puts documents in a base.")
    if len(files) > MAX_FILES:
        raise LimitExceeded(f"{path} has more than {MAX_FILES:,} {kind}. Add it to a base, or import a part of it.")
    texts, size = {}, 0
    skipped = [Skipped(place=folder, reason="The folder cannot be read. Check its permissions.") for folder in closed]
    # A skill with no name of its own takes its folder's.
    top = portable_name((path if path.is_dir() else path.parent).name) + "/" if kind == "skills" else ""
    for name, file in sorted(files.items()):
        try:
            texts[top + name] = decode(content := read_file(file))
        except InvalidInput as error:
            if file == path:
                raise
            skipped.append(Skipped(place=name, reason=str(error)))
            continue
        if (size := size + len(content)) > MAX_BYTES:
            raise LimitExceeded(f"{path} has more than {MAX_BYTES >> 20} MB of {kind}. Import a part of it.")
    return texts, skipped


def _files_in(folder: Path, kind: Kind, own_notes: Path | None, closed: list[str]) -> dict[str, Path]:
    found = {file.name: Path(file.path) for file in walk(folder, None, closed)}
    if own_notes and kind == "notes":  # a workspace inside the vault would import its own copies
        found = {name: file for name, file in found.items() if not file.is_relative_to(own_notes)}
    files = {name: file for name, file in found.items() if (_is_note if kind == "notes" else _is_skill)(file.name)}
    if not files:
        raise InvalidInput(f"{folder} has no {'markdown' if kind == 'notes' else 'SKILL.md'} file. Check the path.")
    if others := len(found) - len(files):
        notify(f"Files that are not {kind} were left out: {others:,}. `legajo add` puts documents in a base.")
    return files


def _is_note(name: str) -> bool:
    return name.lower().endswith(_MARKDOWN) and not name.lower().endswith(".excalidraw.md")


def _is_skill(name: str) -> bool:
    return name.lower() == "skill.md"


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

PRIORITIES = {word: significance for significance, words in _PRIORITIES.items() for word in _words(words)}


@dataclass(frozen=True)
class PlannedNote:
    path: str
    name: str
    text: str
    source: str
    version: int
    """The note's version when it was read, 0 if there is none."""
    outcome: str
    """The count in the report that it adds to."""


def plan_notes(
    connection: Connection, texts: Mapping[str, str], department: str, origin: str
) -> tuple[list[PlannedNote], ImportReport]:
    """What there is to write or to remember, and the report if all of it is."""
    folder = notes.stored_name(connection, Scope(), f"{department}/new.md".lstrip("/")).removesuffix("new.md")
    rows = {row.name.lower(): row for row in connection.execute(select(table).where(table.c.department == department))}
    earlier = _earlier(connection, department)
    sources = {path: digest(f"{origin}\n{path}") for path in texts}
    taken = {earlier[source][0].lower() for source in sources.values() if source in earlier}
    entries, skipped = [], []
    counts: Counter[str] = Counter()
    for path in sorted(texts, key=lambda path: (path.count("/"), path)):
        name, imported = earlier.get(sources[path], ("", None))
        try:
            text = normalise(admit(texts[path], "note", limit=notes.MAX_NOTE_CHARS))
            keys = note_keys(sources[path], path, text)
            if imported != digest(text) and Tombstones(connection, keys).keep_out(keys, text, department, path):
                raise InvalidInput(WAS_FORGOTTEN)
            name = name or next(folder + each for each in _names(path) if (folder + each).lower() not in taken)
            taken.add(name.lower())
            row = rows.get(name.lower())
            outcome = _outcome(row, text, imported)
        except InvalidInput as error:
            skipped.append(Skipped(place=path, reason=str(error)))
            continue
        counts[outcome] += 1
        if imported != digest(text):
            version = row.version if row and row.content is not None else 0
            entries.append(PlannedNote(path, row.name if row else name, text, sources[path], version, outcome))
    return entries, ImportReport.model_validate({"kind": "notes", "skipped": skipped, **counts})


def write_notes(
    entries: list[PlannedNote],
    report: ImportReport,
    notebook: Notebook,
    author: str,
    writing: Callable[[], AbstractContextManager[Transaction]],
) -> ImportReport:
    def put(entry: PlannedNote) -> None:
        if entry.outcome != "unchanged":
            notebook.change(author, entry.name, lambda _: entry.text, entry.version)
        with writing() as tx:
            if row := notes.row_named(tx.connection, entry.name):
                tx.record("note", row.id, IMPORTED, None, {"source": entry.source, "digest": digest(entry.text)})

    for entry in entries:
        try:
            put(entry)
        except (Conflict, InvalidInput) as error:
            report.skipped.append(Skipped(place=entry.path, reason=str(error)))
            report = report.model_copy(update={entry.outcome: report[entry.outcome] - 1})
    return report


def wider_copies(connection: Connection, texts: Mapping[str, str], department: str, origin: str) -> list[AnyRow]:
    """Return the notes that these files became in a wider department, if they are now in this one and unedited."""
    sources = {digest(f"{origin}\n{path}") for path in texts} & _earlier(connection, department).keys()
    copies = []
    for wider in sorted(lineage(department) - {department}):
        for source, (name, imported) in _earlier(connection, wider).items():
            row = notes.row_named(connection, name) if source in sources else None
            if row and row.content is not None and digest(row.content) == imported:
                copies.append(row)
    return copies


def _earlier(connection: Connection, department: str) -> dict[str, tuple[str, str | None]]:
    """For each file that was imported, its note's name and the digest of the text that it last had."""
    query = (
        select(table.c.name, history.c.after)
        .join(history, history.c.item_id == table.c.id)
        .where(history.c.kind == "note", history.c.action == IMPORTED, table.c.department == department)
    )
    rows = connection.execute(query.order_by(history.c.id))
    return {row.after["source"]: (row.name, row.after["digest"]) for row in rows if row.after}


def _outcome(row: AnyRow | None, text: str, imported: str | None) -> str:
    if row is None or (row.content is None and imported is None):
        return "added"
    if row.content == text or imported == digest(text):
        return "unchanged"
    if imported is None:
        raise InvalidInput(f"There is another note called {row.name}. Rename one of the two.")
    if row.content is None or digest(row.content) != imported:
        raise InvalidInput(f"{row.name} was edited or deleted here since it was imported, and stays as it is.")
    return "updated"


def _names(path: str) -> Iterator[str]:
    """The file's own name, which wiki links use; then with its folder's; then numbered."""
    file = PurePosixPath(normalise(mask_text(path)))
    stem, folder = _legal(file.stem) or "note", _legal(str(file.parent))
    yield f"{stem}.md"
    if folder:
        yield f"{stem} ({folder}).md"
    yield from (f"{stem} ({number}).md" for number in count(2))


def _legal(part: str) -> str:
    text = one_line(_ILLEGAL.sub(" ", part)).lstrip(".~$ ")
    return text.encode()[:_MAX_STEM_BYTES].decode(errors="ignore").rstrip(". ")
