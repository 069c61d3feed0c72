"""A fictional firm's workspace with a row in every table, and ways to compare two workspaces."""

from legajo.agent import chats
from legajo.errors import collecting
from legajo.upkeep import place

KEYWORDS_ONLY = '[search]\nmode = "keyword"\nrerank = false\n'
STATUTE = "# Ley de ejemplo\n\n## Artículo 1. Plazo\n\nEl plazo para recurrir es de veinte días hábiles.\n"
UPLOAD = "Tarifas de mensajería: 12 € por envío urgente.".encode("cp1252")


def fill(ws):
    with collecting():
        _fill_memory(ws.memory)
        _fill_bases(ws)
        _fill_tasks(ws)
        ws.save_agent("ayuda", {"persona": "Eres el asistente del despacho.", "department": "legal"})
        ws.add_key("recepcion", departments=["ventas"])
        with ws._writing() as tx:
            chats.record(tx, "ayuda", "legal", "horario del registro mercantil")
        ws.mark_useful("¿qué salió mal?", "event:1", "Se citó un artículo derogado", department="legal")
        ws._begin_turn(None, "ayuda", "¿Cuándo abre el registro?")
        ws.memory.consolidate()
        last = ws.memory.log_event("meeting", "legal", "Este evento se olvida, y su número no vuelve a usarse.")
        ws.forget(f"event:{last}", "document:leyes/borrador.md")
    return last


def _fill_memory(memory):
    memory.log_event("error", "legal", "Se citó un artículo derogado", 8, {"importe": 1.5}, resolution="Ver vigencia")
    memory.log_event("sale", "ventas", "Descuento reservado para el cliente Zafiro", 6, key="venta-1")
    memory.log_event("meeting", "", "La oficina cierra en agosto")
    memory.log_event("meeting", "", "La oficina abre en agosto", supersedes="event:3")
    memory.write_semantic("legal/plazos.md", "Los plazos se cuentan en días naturales.")
    memory.write_semantic("legal/plazos.md", "Los plazos se cuentan en días hábiles. 期限 ✓")
    memory.write_semantic("ventas/márgenes.md", "El margen mínimo con Zafiro es del 12 %.")
    memory.write_semantic("antigua.md", "Una nota que se borró.")
    memory.delete_note("antigua.md")
    memory.save_playbook("Recurso", "Presentar un recurso", ["Leer la resolución"], "legal")
    memory.save_playbook("Recurso", "Presentar un recurso", ["Leer la resolución", "Contar el plazo"], "legal")
    memory.save_playbook("Oferta", "Ofertas a Zafiro", ["Calcular el margen"], "ventas")
    lesson = memory.add_lesson("Confirmar siempre el plazo del recurso", "Un recurso llegó tarde", "legal")
    memory.add_lesson("Zafiro paga tarde", "Tres facturas de Zafiro", "ventas")
    memory.log_decision(
        "Elegir procurador", ["Interno", "Externo"], "Externo", "Más rápido", review_date="2026-09-01",
        lessons=[lesson], playbooks=["playbook:legal/recurso"], department="legal",
    )  # fmt: skip


def _fill_bases(ws):
    folder = ws.path / "leyes"
    folder.mkdir()
    (folder / "ley.md").write_text(STATUTE, encoding="utf-8")
    (folder / "borrador.md").write_text("Un borrador que se olvida.", encoding="utf-8")
    ws.add("leyes", folder)
    ws.save_base("precios", department="ventas")
    ws.add_texts("precios", {"zafiro": "Zafiro tiene precio especial."}, wait=False)
    ws.upload("precios", "tarifas.txt", UPLOAD, wait=False)


def _fill_tasks(ws):
    with ws.task("Presentar un recurso y confirmar el plazo", department="legal") as task:
        task.submit("Recurso presentado dentro del plazo.", used=["lesson:1", "playbook:legal/recurso"])
        task.finish(True)
    ws.record_task("Oferta para Zafiro", False, department="ventas", resolution="Revisar el margen de Zafiro")
    for days in (30, 15):
        ws.record_task("Oferta de marzo", False, department="ventas", resolution=f"Las ofertas valen {days} días.")
    ws.memory.needs_attention()


def contents(ws, without=()):
    """Every carried row, by table, apart from what describes the files of one disk."""
    with ws._services.database.snapshot() as connection:
        return {
            table.name: sorted(place.as_json(_portable(table, row)) for row in place.stream(connection, table))
            for table in place.CARRIED
            if table.name not in without
        }


def _portable(table, row):
    local = {"notes": "signature", "history": "id"}.get(table.name)
    return {name: value for name, value in row.items() if name != local}


def found(ws, query):
    with collecting():
        hits = ws.search(query, mode="keyword", rerank=False, graph=False, threshold=0)
    return [hit.ref for hit in hits if hit.signals["coverage"]]


def files_holding(folder, text):
    """In any letter case, since the index keeps words in lower case."""
    files = (file for file in folder.rglob("*") if file.is_file())
    wanted = text.lower().encode()
    return [file.name for file in files if wanted in file.read_bytes().lower() or text.lower() in str(file).lower()]
