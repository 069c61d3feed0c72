"""Secrets and briefs do not get into memory. Every key here is made up, and is built so that no scanner takes it."""

import pytest

from legajo.errors import InvalidInput, LegajoWarning, collecting
from legajo.memory.intake import MASK, mask_text

BODY = "q7Zx" * 9
KEY = "sk-" + BODY
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("Used ", KEY, ", which failed."),
        ("密钥是", KEY, "请保密"),
        ("(", "sk-ant-api03-" + BODY, ")"),
        ("", "sk-" + "a" * 32, ""),
        ("id ", "AKIA" + "Q7ZX" * 4, "."),
        ("", "ghp_" + BODY, ""),
        ("", "xoxb-" + BODY, ""),
        ("", "sk_live_" + BODY, ""),
        ("", ".".join(["eyJ" + BODY, BODY, BODY]), ""),
        ("Authorization: Bearer ", BODY, ""),
        ("postgresql://ana:", "p@ss#word", "@db.example/legajo"),
        ("password=", "correct-horse", "&user=ana"),
        ('{"api_key": "', "correct-horse", '"}'),
        ("Contraseña: ", "Invierno2026", " para todos"),
        ("password = ", "Verano2026!", ""),
        ("he cambiado la contraseña a ", "Otoño2027!", ""),
        ("usuario admin, pass: ", "Tr0ub4dor&3", ""),
        ("PIN de la tarjeta: ", "4821", ""),
        ("login marta / ", "Gil_2026$", ""),
        ("CVV ", "123", ""),
        ("**Contraseña:** ", "Verano2026!", "\n"),
        ("- **Password**: `", "Verano2026!", "`"),
        ("La contraseña del wifi es ", "Verano2026!", "."),
        ("The password for the tax portal is ", "tr0ub4dor", ", for now"),
        ("| Contraseña | ", "Verano2026!", " |"),
        ("Clave de acceso: ", "48213377", ""),
        ("DB_PASSWORD=", "swordfish", "\nDB_USER=ana"),
        ("Server=db;Pwd=", "S3cret!", ";Database=x"),
        ("password: '", "correct horse battery", "'"),
        ("mysql --password ", "hunter22", " -h db"),
        ("password: ", "juan.perez1985", ""),
        ("API key: ", BODY, ""),
        ("Authorization: Basic ", "YW5hOnZlcmFubw==", ""),
        ("Key:\n", f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n{BODY}\n{BODY}==\n{END}", "\nDone."),
        ("", f"{BEGIN}\\n{BODY}", '"'),
    ],
)
def test_a_secret_is_masked_and_the_caller_is_told(before, secret, after):
    with pytest.warns(LegajoWarning, match="secret removed"):
        assert mask_text(before + secret + after) == before + MASK + after
    with collecting() as notices:
        assert (mask_text(before + MASK + after), notices) == (before + MASK + after, [])


@pytest.mark.parametrize(
    "prose",
    [
        "The password: remember to change it every month.",
        "La contraseña: pídesela a administración.",
        "Trade secret: 2016/943 is the directive.",
        "The bearer instruments-and-other-securities rule",
        "A risk-assessment-for-the-2026-audit and sk-learn-compatible-estimators-2024",
        "See https://example.com:8080?mail=ana@example.com and https://example.com/@ana",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, id 123e4567-e89b-12d3-a456-426614174000",
        "IBAN ES00 0000 0000 0000 0000 0000, Ley 39/2015, ERR_CONN-42",
        'api_key=os.environ["KEY"] or password=${DB_PASSWORD} or api_key="<your key>"',
        "OpenAI(api_key=config.openai_key) and connect(password=db_password, secret=self.secret)",
        "api_key = settings.s3_key; password = getpass(); secret=load_secret(name); api_key=OPENAI_API_KEY",
        "Reset your password: https://acme.example/reset/2026?step=1",
        "Forgot the password: soporte24@acme.example",
        "The password is expired. La contraseña es incorrecta. The secret is consistency!",
        "Password: 12-character minimum. Contraseña: 15/03/2026. api_key: /run/secrets/key1",
        '{"Authorization": "Approved by Ana", "trade_secret": "the recipe for the sauce"}',
        "if password == expected_value1: pass",
        f"A file that starts with {BEGIN} must never be sent by mail",
    ],
)
def test_ordinary_text_is_left_alone(prose):
    with collecting() as notices:
        assert (mask_text(prose), notices) == (prose, [])


@pytest.mark.parametrize(
    "unit",
    ["sk-", "a-", "eyJ", "://a:", "bearer ", "secret: ", "password= ", "password is '", "-----BEGIN ", BEGIN, "SG.a"],
)
def test_repetitive_text_is_read_through(unit):
    """A pattern that took quadratic time would not finish."""
    with collecting():
        assert mask_text("sk-" + unit * (200_000 // len(unit)) + "!").endswith("!")


def test_data_is_masked_by_what_a_field_holds_and_not_by_its_name_alone(memory):
    plain = {"Authorization": "Approved by Ana", "reset_password": "https://acme.example/reset/1", "secret": True}
    plain |= {"trade_secret": "The recipe", "api_key": "${OPENAI_KEY}", "authorization": "PO-2026-00417"}
    assert memory.get_event(memory.log_event("info", "", "Paid", data=plain)).data == plain
    secret = {"Authorization": "Bearer abc123", "password": 482133, "contraseña": "verano", "apiKey": BODY}
    with pytest.warns(LegajoWarning):
        assert set(memory.get_event(memory.log_event("info", "", "Paid", data=secret)).data.values()) == {MASK}


@pytest.mark.folder_only
def test_a_secret_is_in_no_byte_on_disk(ws, memory, root, found):
    text = f"walrus {KEY}"
    with pytest.warns(LegajoWarning):
        event_id = memory.log_event("error", "", text, data={"a": [{KEY: text}], "password": BODY}, key=KEY)
    with collecting():
        assert memory.log_event("error", "", text, key=KEY) == event_id
        memory.resolve_event(event_id, text)
        memory.write_semantic("a", text)
        memory.save_playbook("a", text, [text])
        memory.update_lesson_confidence(memory.add_lesson(text, text), text + "a", text)
        memory.review_decision(memory.log_decision(text, [text], text, text, expected_outcome=text), text, True)
    assert len(found("walrus")) >= 5
    assert [file for file in root.rglob("*") if file.is_file() and b"q7zx" in file.read_bytes().lower()] == []


def test_a_brief_fed_back_adds_nothing(ws, memory):
    lesson_id = memory.add_lesson("Check every deadline twice", "A missed appeal")
    brief = str(ws.brief("Check the deadline"))
    assert "every deadline twice" in brief
    writes = (
        lambda: memory.log_event("info", "", brief),
        lambda: memory.write_semantic("a", brief, append=True),
        lambda: memory.add_lesson(brief, []),
        lambda: memory.update_lesson_confidence(lesson_id, brief),
    )
    for write in writes * 20:
        with pytest.raises(InvalidInput, match="is a brief"):
            write()
    assert memory.get_recent_events() == memory.list_notes() == []
    assert [lesson.confidence for lesson in memory.get_lessons()] == [0.5]
    assert memory.get_event(memory.log_event("info", "", f"{brief}New.")).description.strip() == "New."
