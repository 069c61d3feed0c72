from contextlib import ExitStack

import httpx2
import pytest

from legajo import Client
from tests.live_server import serving

KEYWORDS_ONLY = '[search]\nmode = "keyword"\nrerank = false\n'


@pytest.fixture
def settings():
    """The workspace's legajo.toml. A test module overrides it, or parametrises it."""
    return ""


@pytest.fixture
def ws(open_workspace, settings):
    return open_workspace(f"{settings}\n{KEYWORDS_ONLY}")


@pytest.fixture
def url(ws):
    with serving(ws) as address:
        yield address


@pytest.fixture
def http_as(url):
    """Makes a plain HTTP client that sends the given key."""
    with ExitStack() as opened:

        def connect(key=None):
            headers = {"Authorization": f"Bearer {key.secret}"} if key else {}
            return opened.enter_context(httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False))

        yield connect


@pytest.fixture
def http(http_as):
    return http_as()


@pytest.fixture
def client(url):
    with Client(url) as connected:
        yield connected
