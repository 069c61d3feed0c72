import shutil
from contextlib import ExitStack
from itertools import count

import httpx2
import lxml.html
import pytest

from benchmarks.postgres.schemas import fresh_schema
from legajo import Workspace
from tests.conftest import POSTGRES
from tests.live_server import serving

_TEAMS = count(1)


class Visitor:
    """A browser with no scripts: it keeps cookies, follows redirects, and sends a form as the page has it."""

    def __init__(self, http):
        self.http = http

    def open(self, address, **options):
        return self._shown(self.http.get(address, **options))

    def forms(self, action):
        return self.page.xpath("//form[input[@name='do'][@value=$action]]", action=action)

    def send(self, action, files=None, **typed):
        form = self.forms(action)[0]
        fields = {}
        for name, value in form.form_values():
            fields.setdefault(name, []).append(value)
        return self._shown(self.http.post(form.action, data=fields | typed, files=files))

    def log_in(self, key):
        self.open("/login")
        return self.send("log_in", key=key.secret)

    def said(self, role):
        return " ".join(element.text_content().strip() for element in self.page.xpath(f"//*[@role='{role}']"))

    @property
    def text(self):
        return " ".join(self.page.find(".//main").text_content().split())

    def _shown(self, response):
        self.response, self.status = response, response.status_code
        self.page = lxml.html.fromstring(response.text)
        return self


@pytest.fixture
def ws(open_workspace):
    """With the default settings, where the tests of the API search by keyword only."""
    return open_workspace()


@pytest.fixture
def serve():
    with ExitStack() as running:
        yield lambda workspace: running.enter_context(serving(workspace))


@pytest.fixture
def address(serve, ws):
    return serve(ws)


@pytest.fixture
def new_visitor(address):
    with ExitStack() as clients:
        options = {"base_url": address, "follow_redirects": True, "timeout": 120, "trust_env": False}
        yield lambda: Visitor(clients.enter_context(httpx2.Client(**options)))


@pytest.fixture
def visitor(new_visitor):
    return new_visitor()


@pytest.fixture(scope="module")
def chromium():
    """It ends with its module: while Playwright runs, no other event loop can start in this thread."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def tab_at(chromium):
    """A tab on a server. A console error, a policy violation or an outside request fails the test."""
    faults, contexts = [], []

    def open_(address, *, refusals=False, **options):
        context = chromium.new_context(base_url=address, **options)
        contexts.append(context)
        context.set_default_timeout(120_000)

        def heard(message):
            if message.type in ("error", "warning") and not (refusals and "status of 4" in message.text):
                faults.append(message.text)

        context.on("console", heard)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("request", lambda sent: sent.url.startswith((f"{address}/", "file:")) or faults.append(sent.url))
        return context.new_page()

    yield open_
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def open_tab(serve, tab_at):
    """A tab on a server of this test's own."""
    return lambda workspace, **options: tab_at(serve(workspace), **options)


@pytest.fixture(scope="module")
def office(request, tmp_path_factory):
    """One workspace and its server for a whole module. Each test keeps to the department `team`."""
    with ExitStack() as running:
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("LEGAJO_DATABASE", raising=False)
            if request.config.getoption("backend") == "postgres":
                patch.setenv("LEGAJO_DATABASE", running.enter_context(fresh_schema(POSTGRES)))
            workspace = running.enter_context(Workspace(tmp_path_factory.mktemp("office")))
        yield workspace, running.enter_context(serving(workspace))


@pytest.fixture
def firm(office):
    return office[0]


@pytest.fixture
def team():
    return f"team{next(_TEAMS)}"


@pytest.fixture
def tab(office, tab_at):
    return tab_at(office[1], refusals=True)
