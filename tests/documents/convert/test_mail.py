import pytest

from legajo.documents.convert import convert
from legajo.errors import LimitExceeded, UnreadableDocument
from tests.documents.convert.files import docx, paragraph
from tests.documents.convert.more_files import mail, mbox, msg, outlook

HISTORIES = {
    "quoted": "On Mon, 2 Mar 2026, Luis <luis@example.com> wrote:\n> ¿Son 900 euros?\n>\n> Luis",
    "wrapped": "El lun, 2 mar 2026 a las 9:00, Luis (<luis@example.com>)\nescribió:\n\n> ¿Son 900 euros?",
    "outlook": "-----Original Message-----\nFrom: Luis\nSent: Monday\nSubject: Renta\n\n¿Son 900 euros?",
    "outlook in Spanish": "________________________________\nDe: Luis\nEnviado el: lunes\n\n¿Son 900 euros?",
}


def read(message):
    return convert("a.eml", bytes(message))


def body(message):
    return read(message).text.partition("\n\n")[2].strip()


def test_a_message_has_its_sender_date_and_subject():
    converted = read(mail())
    assert converted.title == "Vista de Muñoz"
    assert converted.metadata == {
        "from": "Inés Roca <ines@example.com>",
        "to": "luis@example.com",
        "date": "2026-03-03 09:30+01:00",
        "subject": "Vista de Muñoz",
    }
    assert converted.text.endswith("Subject: Vista de Muñoz\n\nLa vista es el jueves.\n")


@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_a_reply_loses_its_history_and_a_forward_keeps_it(history):
    reply = mail(f"Son 950.\n\n{history}", "RE: Renta")
    assert (body(reply), read(reply).metadata["quoted_history"]) == ("Son 950.", "left out")
    for subject in ("RV: RE: Renta", "Renta"):
        assert "900 euros" in body(mail(f"Mira esto.\n\n{history}", subject))


@pytest.mark.parametrize(
    "text", ["> Can we sublet?\nNo.\n\n> And paint?\nYes.", "On Monday Luis wrote:\n> Rent?\n\n950."]
)
def test_a_quotation_that_is_answered_below_stays(text):
    assert body(mail(text, "Re: Lease")) == text


def test_html_mail_is_read_as_it_shows():
    page = (
        '<meta charset="windows-1252"><p>El año son <s>900</s> 950 €.</p><div>El lunes, Luis escribió:</div>'
        '<blockquote type="cite"><p>¿Cuánto?</p><blockquote type="cite">Antes</blockquote></blockquote><p>Inés</p>'
    )
    assert body(mail("Open this in a browser.", "Re: Renta", page)) == "El año son 950 €.\n\nInés"


@pytest.mark.parametrize(("charset", "encoding"), [("iso-8859-1", "cp1252"), ("us-ascii", "utf-8"), ("x-no", "utf-8")])
def test_mail_whose_charset_is_loosely_stated(charset, encoding):
    raw = f"From: Roca, Luis <j@example.com\nDate: soon\nContent-Type: text/plain; charset={charset}\n\nAño: 950 €"
    converted = convert("a.eml", raw.encode(encoding))
    assert converted.text == "From: Roca, Luis <j@example.com\n\nAño: 950 €\n"


def test_attachments_are_read_under_their_names_and_a_bad_one_is_named():
    attached = {
        "año.docx": docx(paragraph("Renta", "Heading1")),
        "roto.pdf": b"x",
        "a.dwg": b"x",
        "": mail("Otra.", "B"),
    }
    message = mail(attached=attached)
    message.add_attachment(b"logo", "image", "png", filename="logo.png", cid="<1>", disposition="inline")
    converted = read(message)
    assert "Attachments: año.docx, roto.pdf, a.dwg, B\n" in converted.text
    assert "año.docx\n\nRenta\n\nB\n\nFrom:" in converted.text
    assert converted.text.endswith("Otra.\n")
    assert converted.metadata["unread"].startswith("roto.pdf: ")


def test_messages_within_messages_are_limited():
    message = mail()
    for _ in range(8):
        message = mail(attached={"": message})
    with pytest.raises(LimitExceeded, match="8 deep"):
        read(message)


def test_an_encrypted_message_is_reported():
    with pytest.raises(UnreadableDocument, match="encrypted"):
        convert("a.eml", b"From: a@example.com\nContent-Type: application/pkcs7-mime\n\nMIIB")


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_mailbox_has_a_heading_for_each_message(line_end):
    first, second = mail("Uno.\n\n>From now on, 950.\n\nFrom Vigo at 9:30.", "A"), mail("Dos.", "B")
    converted = convert("a.mbox", mbox(first, second).replace(b"\n", line_end))
    titles = [f"{subject}, Inés Roca <ines@example.com>, 2026-03-03" for subject in "AB"]
    assert [converted.text[each.start : each.end].strip() for each in converted.headings] == titles
    assert "Uno.\n\nFrom now on, 950.\n\nFrom Vigo at 9:30." in converted.text


def test_an_outlook_message_with_a_file_and_a_message_attached():
    inner = outlook({0x37: "Anterior", 0x1013: "<p>Señal: 300</p>".encode(), 0x3FDE: 65001}, header_bytes=24)
    attachments = [{0x3705: 1, 0x3707: "nota.txt", 0x3701: b"Sala 4"}, {0x3705: 5, 0x3001: "Anterior", 0x3701: inner}]
    converted = convert("a.msg", msg("RE: Vista", f"El jueves.\r\n\r\n{HISTORIES['outlook']}", attachments))
    assert converted.metadata["from"] == "Inés Roca <ines@example.com>"
    assert (converted.title, converted.metadata["date"]) == ("RE: Vista", "2026-03-03 08:30+00:00")
    assert converted.text.endswith("El jueves.\n\nnota.txt\n\nSala 4\n\nAnterior\n\nSubject: Anterior\n\nSeñal: 300\n")


@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
@pytest.mark.parametrize("opening", ["Te contesto entre líneas.", "My answers are in red."])
def test_answers_typed_into_the_history_are_kept(opening, history):
    reply = mail(f"{opening}\n\n{history} No, 950.", "RE: Renta")
    assert "¿Son 900 euros?" in body(reply)
    assert body(reply).endswith("No, 950.")
    assert "quoted_history" not in read(reply).metadata
