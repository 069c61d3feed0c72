import httpx2
import pytest

from legajo import Caller, Client
from legajo.errors import ConfigError, Conflict, Forbidden, InvalidInput, NotFound, collecting
from legajo.server.app import listen
from legajo.server.context import Authenticator, without_places
from tests.live_server import serving

EVENT = {"event_type": "alta", "department": "", "description": "Nuevo cliente."}


def test_loopback_is_open_until_a_key_exists_and_revoking_does_not_reopen_it(ws, http, http_as):
    assert http.post("/v1/list_bases").status_code == 200
    holder = http_as(ws.add_key("bot"))
    assert [each.post("/v1/list_bases").status_code for each in (http, holder)] == [401, 200]
    ws.revoke_key("bot")
    assert [each.post("/v1/list_bases").status_code for each in (http, holder)] == [401, 401]
    assert [http.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 200]


def test_beyond_loopback_a_working_key_must_exist(ws):
    with pytest.raises(Forbidden):
        Authenticator(ws, loopback=False).identify(None)
    ws.add_key("old")
    ws.revoke_key("old")
    with pytest.raises(ConfigError, match="legajo key add"):
        listen(ws, "0.0.0.0", 0)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "other.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"X-Forwarded-For": "192.0.2.1"}, 401),
        ({"X-Forwarded-Proto": "https"}, 401),
        ({"X-Real-IP": "192.0.2.1"}, 401),
        ({"Via": "1.1 proxy"}, 401),
        ({"Authorization": "Bearer lgj_mistyped"}, 401),
        ({"Authorization": "Basic YTpi"}, 401),
    ],
)
def test_only_this_machine_writes_to_an_open_server(ws, http, headers, status):
    assert http.post("/v1/log_event", json=EVENT, headers=headers).status_code == status
    assert len(ws.memory.get_recent_events()) == (status == 200)


def test_another_site_cannot_post_a_form_or_call_a_tool(ws, http):
    foreign = {"Origin": "http://other.example"}
    assert http.post("/v1/bases/b/documents", files={"files": ("a.md", b"x")}, headers=foreign).status_code == 403
    assert http.post("/mcp", json={}, headers=foreign).status_code == 403
    assert ws.list_bases() == []


@pytest.mark.parametrize("settings", ['[server]\nallowed_hosts = ["Legajo.example"]'])
def test_an_allowed_host_is_served_but_only_with_a_key(ws, http, http_as):
    named = {"Host": "legajo.example:8443"}
    assert http.post("/v1/list_bases", headers=named).status_code == 401
    assert http_as(ws.add_key("bot")).post("/v1/list_bases", headers=named).status_code == 200


@pytest.mark.parametrize("settings", ["[server]\nmax_body_mb = 1"])
def test_a_body_past_the_limit_is_refused_whether_or_not_its_length_is_stated(http):
    large, json = b" " * (1 << 20) + b"{}", {"Content-Type": "application/json"}
    for content in (large, iter([large])):
        reply = http.post("/v1/list_bases", content=content, headers=json)
        assert (reply.status_code, reply.json()["error"]["type"]) == (413, "LimitExceeded")
        assert "server.max_body_mb" in reply.text
    assert http.post("/v1/list_bases", content=large[2:], headers=json).status_code == 200


@pytest.mark.parametrize("settings", ["[server]\nrequests_per_minute = 3"])
def test_the_rate_is_limited_for_each_key(ws, http_as):
    eager, other = http_as(ws.add_key("eager")), http_as(ws.add_key("other"))
    # Seven, so that four fall in one minute wherever it turns.
    refused = [reply for _ in range(7) if (reply := eager.post("/v1/list_bases")).status_code == 429]
    assert 0 < int(refused[0].headers["Retry-After"]) <= 60
    assert other.post("/v1/list_bases").status_code == 200


@pytest.mark.folder_only
def test_a_secret_is_never_on_disk(url, root):
    with Client(url) as owner:
        secret = owner.add_key("admin", "admin").secret
    with Client(url, secret) as admin:
        second = admin.add_key("bot").secret
        assert "lgj_" not in repr(admin.list_keys())
    assert secret.startswith("lgj_")
    assert len(secret) == 47
    stored = b"".join(file.read_bytes() for file in root.rglob("*") if file.is_file())
    assert secret.encode() not in stored
    assert second.encode() not in stored


def test_history_names_the_key(ws, url):
    with Client(url, ws.add_key("ventas-bot").secret) as bot:
        event = bot.memory.log_event(**EVENT)
    assert [change.author for change in ws.memory.history(f"event:{event}")] == ["key:ventas-bot"]


@pytest.mark.parametrize(
    "wider",
    [
        {},
        {"departments": ["legal"]},
        {"bases": ["leyes"]},
        {"departments": ["legal", "ventas"], "bases": ["leyes"]},
        {"departments": [""], "bases": ["leyes"]},
        {"departments": ["legal/acme"], "bases": ["leyes"]},
        {"agent": "default"},
    ],
)
def test_an_admin_makes_no_key_wider_than_itself(ws, wider):
    admin = ws.acting_as(Caller("jefa", "admin", ("legal",), ("leyes",)))
    with pytest.raises(Forbidden):
        admin.add_key("wider", **wider)
    assert admin.add_key("same", "admin", departments="Legal", bases="leyes").departments == ("legal",)


def test_an_admin_neither_lists_nor_revokes_a_wider_key(ws):
    ws.add_key("owner", "admin")
    admin = ws.acting_as(Caller("jefa", "admin", ("legal",)))
    assert admin.list_keys() == []
    with pytest.raises(NotFound):
        admin.revoke_key("owner")


def test_a_name_is_free_again_once_revoked(ws):
    ws.add_key("bot")
    with pytest.raises(Conflict):
        ws.add_key("bot")
    ws.revoke_key("bot")
    assert ws.add_key("bot").revoked_at is None
    with pytest.raises(InvalidInput):
        ws.add_key("both", agent="default", departments=["legal"])


def test_a_profiles_key_follows_the_profile(ws, url):
    ws.memory.log_event("alta", "", "El plazo de Acme es secreto.")
    ws.add_texts("leyes", {"ley.md": "El plazo es de diez días."}, wait=False)
    ws.save_agent("ayuda", {"department": "legal", "bases": ["leyes"]})
    ws.save_agent("otra", {})
    with Client(url, ws.add_key("bot", agent="Ayuda").secret) as bot:
        assert bot.memory.log_event("alta", "legal", "Otro cliente.")
        assert bot.get_grant("default").agent == "ayuda"
        for refused in (lambda: bot.ask("plazo", agent="otra"), lambda: bot.save_agent("ayuda", {})):
            with pytest.raises(Forbidden):
                refused()
        ws.save_agent("ayuda", {"department": "legal", "bases": ["leyes"], "memory": "off"})
        assert [hit.ref for hit in bot.search("plazo", layers="events", threshold=0)] == ["document:leyes/ley.md"]
        with pytest.raises(Forbidden, match="memory off"):
            bot.memory.get_recent_events()
        ws.delete_agent("ayuda")
        with pytest.raises(Forbidden, match="no longer exists"):
            bot.list_bases()


def test_a_profiles_key_searches_within_its_policy(ws, url):
    ws.add_texts("leyes", {f"{days}.md": f"El plazo es de {days} días." for days in range(4)}, wait=False)
    ws.save_agent("ayuda", {"bases": ["leyes"], "search": {"count": {"max": 2}, "threshold": {"min": 0.5}}})
    weak = "plazo de garantía de una lavadora averiada"
    assert len(ws.search(weak, threshold=0)) == len(ws.search("plazo")) == 4
    with Client(url, ws.add_key("bot", agent="ayuda").secret) as bot:
        assert [len(bot.search("plazo", limit=limit)) for limit in (1, 1000, "1000")] == [1, 2, 2]
        assert bot.search(weak, threshold=0) == []
        assert bot.search("plazo", mode="hybrid", rerank=True) == ws.search("plazo", limit=2)
        with pytest.raises(InvalidInput, match="limit"):
            bot.search("plazo", limit="many")


def test_no_reply_names_the_servers_folders(open_workspace, tmp_path):
    model = f"model = '{tmp_path / 'no model'}'"
    ws = open_workspace(f"[embedder]\n{model}\n[reranker]\n{model}\n[gate]\nchecks = ['missing:check']")
    with serving(ws) as url, Client(url, secret := ws.add_key("bot").secret) as bot:
        added = bot.add_texts("leyes", {"ley.md": "El plazo es de diez días."})
        replies = [bot.find("plazo"), bot.build_brief("plazo"), bot.get_task(bot.start_task("plazo").id)]
        page = httpx2.get(f"{url}/search?q=plazo", headers={"Authorization": f"Bearer {secret}"}, trust_env=False)
        with pytest.raises(ConfigError, match="missing:check") as refused:
            bot.check("El plazo es de diez días.")
    assert all("Searched by keyword only" in repr(reply) for reply in [*replies, page.text])
    assert tmp_path.name not in repr([added, replies, page.text, refused.value])


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ('There is no model folder "/srv/my models/e5". Correct it.', 'There is no model folder "…". Correct it.'),
        ("Install it, or put it in /srv/acme, or C:\\acme.", "Install it, or put it in …, or …."),
        ("The server at http://localhost:1/v1 did not answer.", "The server at … did not answer."),
        ('The model "org/name" and/or http:// are wrong.', 'The model "org/name" and/or http:// are wrong.'),
    ],
)
def test_paths_and_addresses_are_left_out_of_a_message(message, shown):
    assert without_places(message) == shown


def test_a_login_ends_when_closed_expired_or_revoked(ws, clock):
    authenticator, secret = Authenticator(ws, loopback=True), ws.add_key("ana").secret
    endings = (authenticator.close_login, lambda _: clock.advance(days=14), lambda _: ws.revoke_key("ana"))
    for end in endings:
        token = authenticator.open_login(secret)
        assert authenticator.identify_login(token).caller.name == "key:ana"
        end(token)
        with pytest.raises(Forbidden):
            authenticator.identify_login(token)


def test_a_key_for_a_department_or_base_that_nothing_belongs_to_is_made_with_a_notice(ws, url, legajo):
    ws.save_base("laws", department="legal")
    ws.save_base("payroll", department="finance")
    with collecting() as notices:
        ws.add_key("right", departments=["Legal"], bases=["LAWS"])
        assert notices == []
        ws.add_key("wrong", departments=["legal"], bases=["lasw", "payroll"])
    assert notices == [
        'The departments of this key have no base called "lasw". Did you mean "laws"?',
        'The departments of this key have no base called "payroll".',
    ]
    admin = ws.add_key("admin", "admin")
    made = legajo("--server", url, "--key", admin.secret, "key", "add", "ana", "--department", "leagl")
    assert made.stdout.startswith("lgj_")
    assert 'Nothing belongs to a department called "leagl" yet. Did you mean "legal"?' in made.stderr
