import shutil

import pytest

from legajo import Caller
from legajo.errors import StorageError


@pytest.mark.folder_only
@pytest.mark.parametrize("emptied", [False, True])
def test_a_lost_database_is_not_replaced_in_silence(ws, found, open_workspace, root, emptied):
    ws.memory.write_semantic("rules", "Answer within a day")
    found("answer")
    ws.close()
    (root / "legajo.db").unlink()
    if emptied:
        (root / "legajo.db").touch()
    with pytest.raises(StorageError, match="missing or empty"):
        open_workspace()
    shutil.rmtree(root / ".index")
    assert found("answer", open_workspace()) == {"note:rules.md"}


def test_only_an_admin_is_told_where_a_missing_model_should_be(open_workspace, root):
    (root / "empty").mkdir()
    ws = open_workspace('[embedder]\nmodel = "empty"\n[reranker]\nmodel = "empty"')
    ws.memory.log_event("info", "", "The lift is slow")
    reader = ws.acting_as(Caller("bot", "reader"))
    assert str(root) in ws.search("lift").notices[0]
    assert reader.search("lift").notices == ["Searched by keyword only.", "Not reranked."]
    assert reader.brief("Mend the lift").notices == ["Searched by keyword only."]
