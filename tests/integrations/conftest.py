import os
from pathlib import Path

import pytest

from legajo import Client
from tests.agent.office import fill
from tests.live_server import serving


@pytest.fixture
def office(ws):
    return fill(ws)


@pytest.fixture(params=["folder", "client"])
def either(request, ws):
    """The workspace, and then a client of its server."""
    if request.param == "folder":
        yield ws
    else:
        with serving(ws) as url, Client(url) as client:
            yield client


@pytest.fixture
def home(tmp_path):
    """The environment of a user with an empty home, who has the models already."""
    folder = tmp_path / "home"
    folder.mkdir()
    cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    return {"HOME": str(folder), "XDG_STATE_HOME": str(folder / "state"), "XDG_CACHE_HOME": cache}
