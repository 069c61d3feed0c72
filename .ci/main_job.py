"""The main job, for an installed Legajo, in the current folder: documents in, a task, a correction and the next brief.

With --extras it also loads every module, and does the job again through a server.
"""

import asyncio
import importlib
import lzma
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import httpx2
import mcp

import legajo

CHECKOUT = Path(__file__).resolve().parents[1]
COMMAND = str(Path(sys.executable).with_name("legajo"))
QUESTION = "How much of a taxi to the airport is refunded?"
PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 55>> stream
BT /F 12 Tf 72 700 Td (The garage opens at seven.) Tj ET
endstream endobj
trailer <</Root 1 0 R>>"""
sys.path.append(str(CHECKOUT))  # for the tests' helpers; the package itself is under src/


def add_documents():
    handbook = Path("handbook")
    handbook.mkdir()
    (handbook / "travel.md").write_text("# Travel\n\nTaxis to the airport are refunded up to 40 euros.\n")
    (handbook / "prices.csv").write_text("item;price\nbadge;12\n")
    (handbook / "canteen.html").write_text("<h1>Canteen</h1><p>Lunch is served from one.</p>")
    (handbook / "parking.pdf").write_bytes(PDF)
    sample = CHECKOUT / "tests/documents/convert/samples/lease.doc.xz"
    (handbook / "lease.doc").write_bytes(lzma.decompress(sample.read_bytes()))
    assert "5 added" in subprocess.check_output([COMMAND, "add", "handbook", "handbook"], text=True)


def work(ws, correction):
    found = ws.search(QUESTION)
    assert (found[0].document, found.notices) == ("travel.md", []), found
    with ws.task("Refund a taxi to the airport") as task:
        assert "40 euros" in task.brief.text
        assert task.submit("Taxis to the airport are refunded up to 40 euros.").passed
        task.finish(False, correction)
    assert correction in ws.brief("Refund Ana's taxi to the airport").text
    answer = ws.agent().ask(QUESTION)
    assert answer.text == "Up to 40 euros [1].", answer


async def recall_over_mcp():
    started = mcp.StdioServerParameters(command=COMMAND, args=["mcp"], env=dict(os.environ))
    async with mcp.Client(started) as client:
        reply = await client.call_tool("recall", {"query": "Do I ask for the receipt of a taxi?"})
    assert "receipt" in reply.content[0].text, reply


def main():
    from tests.scripted_model import ScriptedModel, call

    assert Path(legajo.__file__).is_relative_to(sys.prefix), legajo.__file__
    add_documents()
    steps = [call("knowledge_search", query=QUESTION), "Up to 40 euros [1]."] * 2
    with ScriptedModel(*steps) as model:
        # The gate's own model is a further download, which the tests cover.
        Path("legajo.toml").write_text(f"{model.toml('agents.default')}[entailment]\nenabled = false\n")
        with legajo.Workspace() as ws:
            work(ws, "Always ask for the receipt of a taxi.")
            asyncio.run(recall_over_mcp())
            if "--extras" in sys.argv:
                through_a_server(ws)
    print("The main job ran.")


def through_a_server(ws):
    from tests.live_server import serving

    for module in pkgutil.walk_packages(legajo.__path__, "legajo."):
        if not module.name.endswith(("__main__", "migrations.env")):
            importlib.import_module(module.name)
    with serving(ws) as url, legajo.Client(url) as client:
        work(client, "Never refund a taxi in cash.")
        assert "Legajo" in httpx2.get(url, follow_redirects=True, trust_env=False).raise_for_status().text


main()
