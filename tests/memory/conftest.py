import pytest


@pytest.fixture
def memory(ws):
    return ws.memory


@pytest.fixture
def found(ws):
    """The refs that a keyword search gives, with no model and no threshold."""

    def search(query, workspace=ws, **options):
        hits = workspace.search(query, mode="keyword", rerank=False, graph=False, threshold=0, limit=50, **options)
        return {hit.ref for hit in hits}

    return search
