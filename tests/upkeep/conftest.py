import pytest

from legajo import Workspace
from legajo.errors import collecting
from tests.upkeep.everything import KEYWORDS_ONLY, fill


@pytest.fixture(autouse=True)
def notices():
    with collecting() as collected:
        yield collected


@pytest.fixture
def ws(open_workspace):
    return open_workspace(KEYWORDS_ONLY)


@pytest.fixture
def full(ws):
    fill(ws)
    return ws


@pytest.fixture
def open_other(request, tmp_path, monkeypatch, clock, backend):
    """Opens a second workspace, on this run's back end unless told which. The first one stays open."""
    opened = []

    def open_(name="other", on=backend):
        with monkeypatch.context() as patch:
            patch.delenv("LEGAJO_DATABASE", raising=False)
            folder = tmp_path / name
            folder.mkdir(exist_ok=True)
            if not (folder / "legajo.toml").exists():
                database = f'database = "{request.getfixturevalue("postgres_url")}"\n' if on == "postgres" else ""
                (folder / "legajo.toml").write_text(database + KEYWORDS_ONLY)
            opened.append(Workspace(folder, clock=clock))
        return opened[-1]

    yield open_
    for workspace in opened:
        workspace.close()
