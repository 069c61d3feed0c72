"""A toy kind of memory, whole in one module. Run as a program, it prints what a workspace does with a recipe."""

import json
import sys
from pathlib import Path

from sqlalchemy import select

from legajo.memory.kinds import Kind, Shown, declare
from legajo.search.feed import Item, Passage
from legajo.storage.tables import memory_table, required, subject

recipes = memory_table("recipes", required("method"), subject())


def items(connection, ids):
    for row in connection.execute(select(recipes).where(recipes.c.id.in_(ids))):
        yield Item(row.id, f"recipe:{row.id}", row.department, [Passage(row.method)])


declare(Kind("recipe", recipes, items, layer="procedural", shown=lambda row: Shown(row.method, {})))


def exported(ws, folder, **options):
    ws.export(folder, **options)
    return [json.loads(line)["method"] for line in (folder / "records/recipes.jsonl").read_text().splitlines()]


def main(folder):
    from legajo import Workspace

    with Workspace(folder / "workspace") as ws:
        with ws.memory._writing() as tx:
            recipes.create(tx.connection, checkfirst=True)  # a real kind has a migration
            tx.create("recipe", recipes, department="kitchen", method="Bake the sourdough bread for forty minutes.")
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
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
