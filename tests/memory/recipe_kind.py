"""A toy kind of memory, whole in one module. Run as a program, it prints what a workspace does with a recipe."""

import json
import sys
from pathlib import Path

from legajo.memory.intake import admit, admit_subject
from legajo.memory.kinds import Kind, Shown, declare, plain_items
from legajo.storage.tables import memory_table, required, subject

recipes = memory_table("recipes", required("method"), subject())


def shown(row):
    return Shown(row.method, {"cook": row.author})


declare(Kind("recipe", recipes, plain_items("recipe", lambda row: row.method), layer="procedural", shown=shown))


def add_recipe(memory, method, department, about=None):
    """What the kind's operation does."""
    values = {"method": admit(method, "method"), "about": admit_subject(about)}
    with memory._writing() as tx:
        recipes.create(tx.connection, checkfirst=True)  # a real kind has a migration
        return tx.create("recipe", recipes, department=memory._caller.writable(department), **values)


def exported(ws, folder, **options):
    ws.export(folder, **options)
    return [json.loads(line)["method"] for line in (folder / "records/recipes.jsonl").read_text().splitlines()]


def main(folder):
    from legajo import Workspace

    with Workspace(folder / "workspace") as ws:
        add_recipe(ws.memory, "Bake the sourdough bread for forty minutes.", "kitchen")
        task = ws.task("Bake the sourdough bread", department="kitchen")
        seen = {
            "found": [hit.ref for hit in ws.search("sourdough bread")],
            "found in its layer": [hit.ref for hit in ws.search("sourdough bread", layers="recipes")],
            "found elsewhere": [hit.ref for hit in ws.search("sourdough bread", department="sales")],
            "brief": str(task.brief),
            "exported": exported(ws, folder / "before"),
            "forgotten": ws.forget("recipe:1").refs,
            "found after": [hit.ref for hit in ws.search("sourdough bread")],
            "exported after": exported(ws, folder / "after"),
        }
        for method in ("Boil the quince for an hour.", "Boil the quince for two hours."):
            newer = add_recipe(ws.memory, method, "kitchen", about="Olmo")
        ws.memory.supersede(f"recipe:{newer - 1}", f"recipe:{newer}")
        seen["holding"] = [hit.text for hit in ws.search("boil quince", since="2020-01-01")]
        seen["for its subject"] = [item.advice for item in ws.brief("Write to Olmo", department="kitchen").items]
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
