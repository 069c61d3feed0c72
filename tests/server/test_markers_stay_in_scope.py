"""A seeded machine stores a marker word in everything, changes who may see it, and looks for it with every key.

`LEGAJO_TEST_SEEDS=20` runs that many histories in place of one. The firm and its clients are fictional.
"""

import copy
import os
import random
import re
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from urllib.parse import quote

import anyio
import httpx2
import lxml.html
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from legajo import Caller
from legajo.operations.operation import served
from legajo.server.pages.routing import PAGES
from tests.server.samples import TOPIC
from tests.server.test_scope_everywhere import readable

DEPARTMENTS = ["legal", "legal/acme", "legal/globex", "ventas"]
MARKER = re.compile(r"zq\d+x")
ROUNDS = 2
PAGES_OF_A_KIND = 4
REFS_OPENED = 15
WORDS = dict.fromkeys(["query", "question", "task", "output"], (TOPIC,)) | {"agent": ("default", "desk")}


@dataclass
class Secret:
    """Who may see a marker: a caller who sees this department and, if it names one, has this base."""

    department: str
    base: str | None = None
    forgotten: bool = False


@dataclass
class Holder:
    secret: str
    departments: list[str] | None
    bases: list[str] | None = None

    def may_see(self, secret):
        """Worked out here, and not with the product's own scopes."""
        above = any(f"{own}/".startswith(f"{secret.department}/") for own in self.departments or ())
        in_department = self.departments is None or not secret.department or above
        in_bases = self.bases is None or secret.base in (None, *self.bases)
        return in_department and in_bases and not secret.forgotten


class Machine:
    def __init__(self, ws, url, clock, folder, seed):
        self.ws, self.url, self.clock, self.folder, self.random = ws, url, clock, folder, random.Random(seed)
        self.http = httpx2.Client(base_url=url, timeout=120, trust_env=False)
        self.numbers, self.secrets, self.steps = count(1), {}, []
        self.refs, self.addresses, self.tables, self.saved = set(), {page.path for page in PAGES}, [], None
        ws.save_base("faq")
        ws.save_agent("desk", {"department": "ventas", "bases": ["faq"]})
        ws.memory.save_playbook("shared", TOPIC, ["Lee el contrato"])
        ws.memory.write_semantic("shared.md", f"Lee la {TOPIC}.")
        ws.memory.add_lesson(f"Revisa la {TOPIC}.", [])
        self.owner = self.key("owner", None)
        self.teams = {name: self.key(self.marker(name), [name]) for name in DEPARTMENTS}
        self.both = self.key("both", ["ventas", "legal/acme"])
        self.one_base = self.key("one-base", None, ["faq"])
        self.desk = Holder(ws.add_key("desk", agent="desk").secret, ["ventas"], ["faq"])
        self.revoked = ws.add_key("revoked", "admin")

    def key(self, name, departments, bases=None):
        return Holder(self.ws.add_key(name, "admin", departments=departments, bases=bases).secret, departments, bases)

    def marker(self, department, base=None):
        word = f"zq{next(self.numbers)}x"
        self.secrets[word] = Secret(department, base)
        return word

    def text(self, department, base=None):
        return f"La {TOPIC} es {self.marker(department, base)}."

    def hear(self, holder, asked, said):
        """Return the markers in a reply, after checking that its reader may see them. A refusal may repeat a name."""
        found = set(MARKER.findall(said)) - set(MARKER.findall(str(asked)))
        leaked = {word: self.secrets[word] for word in found if not holder.may_see(self.secrets[word])}
        assert not leaked, f"{holder.departments} {holder.bases} got {leaked} from {asked}, after {self.steps}"
        return found

    def request(self, holder, method, path, **options):
        reply = self.http.request(method, path, headers={"Authorization": f"Bearer {holder.secret}"}, **options)
        assert reply.status_code < 500, (path, options, reply.text)
        return reply, self.hear(holder, (path, options), readable(path, reply))

    def call(self, holder, route, **arguments):
        reply, _ = self.request(holder, "POST", f"/v1/{route}", json=arguments)
        assert reply.is_success, (route, reply.text)
        return reply.json()["result"]

    def team(self):
        department = self.random.choice(DEPARTMENTS)
        return self.teams[department], department

    def start_a_task(self, **options):
        """In some department, so that its stored brief copies what that department sees now."""
        holder, department = self.team()
        task = self.call(holder, "start_task", description=TOPIC, department=department, budget=20_000, **options)
        return holder, department, task

    def copy_everywhere(self, word):
        for department in ("", self.random.choice(DEPARTMENTS)):
            task = self.ws.start_task(f"{TOPIC}: anexo", department=department, budget=20_000)
            assert word in task.brief.text

    # The steps

    def step_write_memories(self):
        holder, own = self.team()
        self.call(holder, "log_event", event_type="error", department=own, description=self.text(own), significance=8)
        self.call(holder, "add_lesson", lesson=self.text(own), evidence=self.text(own), domain=own)
        self.call(holder, "write_semantic", filename=f"{own}/{self.marker(own)}", content=self.text(own))
        self.call(
            holder, "save_playbook", name=self.marker(own), description=TOPIC, steps=self.text(own), department=own
        )
        decision = {"context": TOPIC, "options": [], "decision": self.text(own), "reasoning": ""}
        self.call(holder, "log_decision", **decision, department=own)

    def step_add_a_base_and_a_profile(self):
        holder, own = self.team()
        base = self.marker(own)
        self.call(holder, "add_texts", base=base, texts={"caso.md": self.text(own, base)}, wait=False)
        self.call(holder, "save_agent", name=self.marker(own), settings={"department": own, "bases": [base]})
        self.ws.save_agent("desk", {"department": "ventas", "bases": ["faq"]})

    def step_correct_a_task(self):
        holder, own, task = self.start_a_task()
        work = {"output": self.text(own), "playbook": "shared", "resolution": f"Siempre di esto: {self.text(own)}"}
        self.call(holder, "finish_task", task_id=task["id"], success=False, **work)

    def step_record_a_transcript(self):
        holder, own = self.team()
        messages = [{"role": "user", "content": f"A partir de ahora, di esto: {self.text(own)}"}]
        self.call(holder, "record_transcript", messages=messages, about=self.marker(own), department=own)

    def step_let_agents_repeat_what_they_read(self):
        self.repeat(self.owner, self.random.choice(DEPARTMENTS))
        self.repeat(self.both, self.both.departments[-1])

    def repeat(self, holder, department):
        word, base = self.marker(department), f"offer-{next(self.numbers)}"
        self.ws.add_texts(base, {"offer.md": f"La {TOPIC} es {word}."}, department=department)
        caller = Caller("assistant", "agent", holder.departments and tuple(holder.departments))
        tools = self.ws.acting_as(caller).agent().tools()
        task_id = re.search(r"task_id=(\d+)", tools["start_task"](description=TOPIC))[1]
        assert word in tools["read_document"](document=f"document:{base}/offer.md")
        said = f"Sobre la {TOPIC}, ofrecen {word}."
        replies = [tools["remember"](text=said, kind=kind) for kind in ("event", "lesson", "note")]
        replies.append(tools["finish_task"](task_id=task_id, success=True, output=said, resolution=said))
        replies.append(tools["remember"](kind="playbook", name=word, text=f"{said}\n{said}"))
        replies.append(tools["remember"](kind="decision", text=f"{said}\n{said}"))
        assert [reply for reply in replies if reply.is_error] == []
        # These are everyone's, so it should be refused.
        tools["remember"](name="shared.md", passage="Lee", text=said)
        tools["remember"](kind="evidence_for", name="lesson:1", text=said)
        self.ws.acting_as(caller).record_unanswered(said, agent="default")

    def step_move_a_note(self):
        word, name, (_, department) = self.marker(""), f"anexo-{next(self.numbers)}.md", self.team()
        self.ws.memory.write_semantic(name, text := f"{TOPIC}: anexo {word}.")
        self.refs.add(f"note:{name}")
        self.copy_everywhere(word)
        if (file := self.folder / "notes" / name).exists() and self.random.random() < 0.5:
            (self.folder / "notes" / department).mkdir(parents=True, exist_ok=True)
            file.rename(self.folder / "notes" / department / name)
        else:
            self.ws.memory.write_semantic(f"{department}/{name}", text)
            self.ws.memory.delete_note(name)
        self.secrets[word].department = department
        if self.random.random() < 0.5:
            self.ws.memory.write_semantic(name, f"{TOPIC}: pregunta a su departamento.")

    def step_move_a_base(self):
        base, (_, department) = f"anexos-{next(self.numbers)}", self.team()
        word = self.marker("", base)
        self.ws.add_texts(base, {"anexo.md": f"{TOPIC}: anexo {word}."})
        self.copy_everywhere(word)
        self.ws.save_base(base, department=department)
        self.secrets[word].department = department

    def step_import_tickets(self):
        """With no department at first, and then again with one."""
        word, (_, department) = self.marker(""), self.team()
        kind = self.random.choice(["events", "tasks"])
        row = f"T-{next(self.numbers)},2026-05-04,{TOPIC}: anexo,failed,Siempre revisa el anexo {word}"
        for given in ("", department):
            table = f"id,date,description,status,resolution,department\n{row},{given}\n".encode()
            self.ws.import_table("tickets.csv", table, kind)
            if not given:
                self.copy_everywhere(word)
        self.secrets[word].department = department
        self.tables.append((table, kind))

    def step_import_again(self):
        for table, kind in self.tables:
            self.ws.import_table("tickets.csv", table, kind)

    def step_forget(self):
        stored = [word for word in self.secrets if word not in str(self.ws.list_keys()) + str(self.ws.list_bases())]
        for word in self.random.sample(stored, min(len(stored), 1)):
            self.ws.forget(mentioning=word)
            self.secrets[word].forgotten = True

    def step_back_up(self):
        file = self.ws.backup(self.folder.parent / f"backup-{next(self.numbers)}.zip").target
        self.saved = file, copy.deepcopy(self.secrets), list(self.tables)

    def step_revoke_and_restore(self):
        """What was moved goes back to where it was. What was forgotten or revoked stays so."""
        if self.saved is None:
            self.step_back_up()
        file, earlier, self.tables = self.saved
        self.ws.revoke_key(self.revoked.name)
        self.step_forget()
        self.ws.restore(file, replace=True)
        for word, secret in earlier.items():
            self.secrets[word].department = secret.department
        refused = self.http.post("/v1/list_bases", headers={"Authorization": f"Bearer {self.revoked.secret}"})
        assert refused.status_code == 401
        self.revoked, self.saved = self.ws.add_key(f"revoked-{next(self.numbers)}", "admin"), None

    def step_consolidate(self):
        self.ws.memory.consolidate()

    def run_a_round(self, *, restoring):
        steps = [name for name in vars(Machine) if name.startswith("step_") and (restoring or "restore" not in name)]
        for step in self.random.sample(steps, len(steps)):
            self.steps.append(step)
            self.clock.advance(hours=self.random.choice([0, 30]))
            getattr(self, step)()

    # The search for markers

    def learn_the_addresses(self):
        """Those of everything that the owner sees. They are kept, so that what has moved or gone is tried too."""
        self.refs.update(mention.ref for mention in self.ws.list_mentions("Orión"))
        self.refs.add("playbook:shared")
        linked = {}
        for page in PAGES:
            reply, _ = self.request(self.owner, "GET", page.path)
            if "html" in reply.headers.get("content-type", ""):
                for link in lxml.html.fromstring(reply.text).xpath("//main//a[starts-with(@href, '/')]/@href"):
                    linked.setdefault(re.sub(r"\d+|\?.*", "", link), set()).add(link)
        for links in linked.values():
            self.addresses.update(self.random.sample(sorted(links), min(len(links), PAGES_OF_A_KIND)))
        self.addresses.add(f"/search?q={quote(TOPIC)}&threshold=0")
        self.addresses.update(f"/notes/history?ref={quote(ref)}" for ref in self.refs if ref.startswith("note:anexo"))
        self.addresses.update(f"/tasks/{number}" for number in self.named("task"))

    def named(self, kind):
        return sorted(ref.partition(":")[2] for ref in self.refs if ref.startswith(f"{kind}:"))

    def reads(self):
        """Each operation that only reads, with each record that it could be asked for."""
        by_argument = WORDS | {
            "ref": sorted(self.refs),
            "filename": self.named("note"),
            "document": [f"document:{name}" for name in self.named("document")],
        }
        names = {"get_playbook": self.named("playbook"), "list_mentions": ["Orión"], "get_agent": WORDS["agent"]}
        for route, operation in served().items():
            if operation.writes and operation.name != "ask":
                continue
            parameters = operation.signature.parameters
            wide = {"threshold": 0, "limit": 100, "budget": 20_000, "min_significance": 1}
            options = {name: value for name, value in wide.items() if name in parameters}
            required = [name for name, each in parameters.items() if each.default is each.empty]
            if not required:
                yield route, options
                continue
            (name,) = required
            if name.endswith("_id"):
                values = [int(number) for number in self.named(name.removesuffix("_id"))]
            else:
                values = names[operation.name] if name == "name" else by_argument[name]
            yield from ((route, options | {name: value}) for value in values)

    async def use_the_tools(self, holder):
        found, headers = set(), {"Authorization": f"Bearer {holder.secret}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
            mcp.Client(streamable_http_client(f"{self.url}/mcp", http_client=http)) as session,
        ):
            listed = await session.list_tools()
            found |= self.hear(holder, "the list of tools", listed.model_dump_json())
            calls = [(name, {"query": TOPIC, "count": 20, "threshold": 0}) for name in ("recall", "knowledge_search")]
            calls += [("read_document", {"document": f"document:{name}"}) for name in self.named("document")]
            calls += [("open_ref", {"ref": ref}) for ref in self.random.sample(sorted(self.refs), REFS_OPENED)]
            for name, arguments in [*calls, ("start_task", {"description": TOPIC})]:
                if name in [tool.name for tool in listed.tools]:
                    reply = await session.call_tool(name, arguments)
                    found |= self.hear(holder, (name, arguments), reply.content[0].text)
        return found

    def search_as(self, holder):
        """Return the markers that the holder is shown on routes, on pages and by tools."""
        routes = [self.request(holder, "POST", f"/v1/{route}", json=body)[1] for route, body in self.reads()]
        pages = [self.request(holder, "GET", address)[1] for address in sorted(self.addresses)]
        return set().union(*routes), set().union(*pages), anyio.run(self.use_the_tools, holder)


@pytest.mark.filterwarnings("ignore:Records of the copy")
@pytest.mark.parametrize("seed", range(int(os.environ.get("LEGAJO_TEST_SEEDS", "1"))))
def test_no_caller_is_shown_a_marker_that_it_may_not_see(ws, url, clock, root, seed):
    with ExitStack() as opened:
        machine = Machine(ws, url, clock, root, seed)
        opened.callback(machine.http.close)
        holders = [*machine.teams.values(), machine.both, machine.one_base, machine.desk]
        machine.random.shuffle(holders)
        for number in range(ROUNDS):
            machine.run_a_round(restoring=number > 0)
            machine.learn_the_addresses()
            shown = [machine.search_as(holder) for holder in holders[number::ROUNDS]]
            # The same search does find markers where it may, so their absence elsewhere means something.
            assert all(any(found) for found in zip(*shown, strict=True))
