import httpx2
import pytest

from tests.agent.office import HOLIDAYS, SECRET, UNRELATED
from tests.live_server import serving


@pytest.fixture
def retrieve(office):
    own = office.add_key("dify", "reader", departments=["legal"]).secret
    with serving(office) as url, httpx2.Client(base_url=url, timeout=120, trust_env=False) as http:

        def post(query=HOLIDAYS, base="staff", top_k=3, threshold=0.5, header=f"Bearer {own}", **more):
            setting = {"top_k": top_k, "score_threshold": threshold}
            body = {"knowledge_id": base, "query": query, "retrieval_setting": setting, **more}
            reply = http.post("/dify/retrieval", json=body, headers={"Authorization": header} if header else {})
            return reply.json()["records"] if reply.is_success else (reply.status_code, *reply.json().values())

        yield post


def where(name, operator, value):
    return {"conditions": [{"name": name, "comparison_operator": operator, "value": value}]}


def test_records_follow_the_setting_and_the_conditions(retrieve):
    [record] = retrieve(top_k=1, metadata_condition=None)
    assert "23 working days" in record["content"]
    assert (record["title"], record["metadata"]["document"]) == ("Staff handbook", "handbook.md")
    assert 0.5 <= record["score"] <= 1
    assert retrieve(UNRELATED) == []
    assert len(retrieve(base="laws", top_k=1, threshold=0.0)) == 1
    assert retrieve(top_k=1, metadata_condition=where(["status"], "is", "In force")) == [record]
    assert retrieve(metadata_condition=where("status", "is", "repealed")) == []


def test_the_check_that_dify_makes_when_it_is_given_the_address(retrieve):
    check = {"query": "", "base": "", "top_k": 1, "threshold": 0.0}
    assert retrieve(**check) == []
    assert retrieve(**check, header="Bearer wrong")[:2] == (403, 1002)


def test_refusals_have_difys_codes(retrieve):
    assert retrieve(header=None)[:2] == retrieve(header="Basic abc")[:2] == (403, 1001)
    assert retrieve(header="Bearer wrong")[:2] == (403, 1002)
    assert retrieve(SECRET, base="board") == (404, 2001, 'No base "board". Bases: laws, staff.')
    assert "top_k" in retrieve(top_k=0)[2]
    assert '"is" or "="' in retrieve(metadata_condition=where("status", "is not", "in force"))[2]


def test_an_agents_key_keeps_to_its_bases_and_policy(office, retrieve):
    policy = {"count": {"default": 1, "max": 1}, "threshold": {"min": 0.2}}
    office.save_agent("help", {"bases": ["staff"], "memory": "off", "search": policy})
    header = f"Bearer {office.add_key('bound', agent='help').secret}"
    office.add_texts("staff", {"interns.md": "An employee on an internship has 12 days of paid holiday a year."})
    assert (len(retrieve()), len(retrieve(header=header))) == (2, 1)
    assert retrieve(UNRELATED, threshold=0.0, header=header) == []
    assert retrieve(base="laws", header=header)[:2] == (404, 2001)
