"""What came from other tools' files is carried and forgotten like the rest."""

import pytest

from tests.upkeep.everything import contents, files_holding, found

TICKETS = """\
Id,Asunto,Estado,Fecha,Asignado,Solución,Respuesta
1,Cobro doble a Xilofonte,Resuelto,2026-01-14,Mara Quill,Devolver el cargo a Xilofonte,Estimado Xilofonte
2,Envío perdido,Resuelto,2026-02-14,Zenobio Quintanar,Reenviar,Reenviado
"""
VAULT = {"clientes/Xilofonte.md": "Paga tarde.", "tarifas.md": "La tarifa es de 40 €."}
SKILLS = {"alta/SKILL.md": "---\nname: alta\ndescription: Altas como la de Xilofonte\n---\n1. Pedir el NIF\n"}


def import_all(ws):
    """How many records of each kind were new."""
    reports = [
        ws.import_table("tickets.csv", TICKETS.encode(), "events", department="soporte"),
        ws.import_table("tickets.csv", TICKETS.encode(), "tasks", department="ventas"),
        ws.import_notes(VAULT, department="soporte"),
        ws.import_skills(SKILLS),
    ]
    assert [(report.updated, report.skipped) for report in reports] == [(0, [])] * 4
    return [report.added for report in reports]


@pytest.mark.parametrize("how", ["export", "backup", "migrate"])
def test_a_copy_is_the_same_and_knows_what_was_imported(ws, open_other, tmp_path, how):
    assert import_all(ws) == [2, 2, 2, 1]
    other = open_other(on="folder")
    if how == "export":
        other.import_export(ws.export(tmp_path / "export").target)
    elif how == "backup":
        other.restore(ws.backup(tmp_path / "backup.zip").target)
    else:
        ws.migrate(other.path)
    assert contents(other) == contents(ws)
    assert import_all(other) == [0, 0, 0, 0]
    assert other.import_notes({"tarifas.md": "La tarifa es de 45 €."}, department="soporte").updated == 1


@pytest.mark.parametrize("name", ["Xilofonte", "Zenobio Quintanar"], ids=["client", "assignee"])
def test_a_person_is_forgotten_from_all_of_it(ws, root, name):
    import_all(ws)
    assert found(ws, "Xilofonte")
    ws.forget(mentioning=name)
    rows = b"".join(row for held in contents(ws).values() for row in held)
    assert (name.encode() in rows, files_holding(root, name[:7])) == (False, [])
    assert found(ws, "tarifa") == ["note:soporte/tarifas.md"]
