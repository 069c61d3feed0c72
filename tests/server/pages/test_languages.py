"""Every word on a page has a translation."""

import ast
import re
from pathlib import Path
from string import Formatter

import lxml.html
import pydantic_core
import pytest
from jinja2 import nodes

from legajo import lang, search
from legajo.server import pages
from legajo.server.pages.formatting import LANGUAGES, Language, preferred
from legajo.server.pages.rendering import environment

TEMPLATES = environment("en")
PARSED = {name: TEMPLATES.parse(TEMPLATES.loader.get_source(TEMPLATES, name)[0]) for name in TEMPLATES.list_templates()}


def texts_in_use():
    for template in PARSED.values():
        for call in template.find_all(nodes.Call):
            count = {"_": 1, "_n": 2}.get(getattr(call.node, "name", None), 0)
            yield from (argument.value for argument in call.args[:count])
    for module in Path(pages.__file__).parent.glob("*.py"):
        for call in ast.walk(ast.parse(module.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call):
                count = {"_": 1, "later": 1, "_n": 2}.get(getattr(call.func, "id", getattr(call.func, "attr", "")), 0)
                yield from (argument.value for argument in call.args[:count])


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


@pytest.mark.parametrize("code", sorted(set(LANGUAGES) - {"en"}))
def test_a_language_has_each_text_and_no_other(code):
    named = lang.languages()["en"].labels
    translations = {name: text for name, text in lang.languages()[code].labels.items() if name not in named}
    assert set(translations) == set(texts_in_use())
    assert [english for english, own in translations.items() if placeholders(english) != placeholders(own)] == []


def test_each_message_that_is_retold_is_one_that_legajo_gives():
    said = " ".join(module.read_text(encoding="utf-8") for module in Path(lang.__file__).parents[1].rglob("*.py"))
    said += str(pydantic_core._pydantic_core.list_all_errors())
    gone = []
    for english, own in (pair for each in lang.languages().values() for pair in each.messages.items()):
        assert placeholders(own) <= placeholders(english), english
        # A message may be put together from pieces, so only some of its runs of words need be in the code.
        runs = re.findall(r"(?=\b([a-z]+ [a-z]+ [a-z]+)\b)", re.sub(r"\{\w+\}", "|", english))
        if len(runs) > 1 and 3 * sum(run in said for run in runs) < len(runs):
            gone.append(english)
    assert gone == []


@pytest.mark.parametrize(
    ("code", "message", "told"),
    [
        ("en", "significance: Input should be less than or equal to 10.", "Significance can be 10 at most."),
        ("en", "No event 7. See `legajo event list`.", "No event 7."),
        (
            "es",
            "Who knows. LSC has no article 999. Nor this.",
            "Who knows. En LSC no existe el artículo 999. Nor this.",
        ),
        ("es", 'No note "task. The {x} is". See `legajo note list`.', "No existe la nota «task. The {x} is»."),
        ("es", "", ""),
    ],
)
def test_a_message_is_retold_by_its_sentences_and_keeps_the_users_words(code, message, told):
    assert lang.retell(code, message) == told


def test_each_signal_that_search_gives_is_explained():
    code = "".join(module.read_text(encoding="utf-8") for module in Path(search.__file__).parent.glob("*.py"))
    signals = set(re.findall(r'(?:\.gain\(|_at_least\([^"\n]*|signals\[)"(\w+)"', code))
    explain = TEMPLATES.get_template("parts/words.html").module.signal
    assert {"rerank", "link", "named"} < signals
    assert [name for name in signals if not explain(name, True).strip()] == []


def test_no_template_has_words_of_its_own():
    for name, template in PARSED.items():
        html = " ".join(data.data for data in template.find_all(nodes.TemplateData))
        page = lxml.html.document_fromstring(f"<p></p>{html}")
        texts = page.xpath("//text()[not(ancestor::code)] | //@aria-label | //@placeholder | //@title | //@alt")
        assert set(re.findall(r"[^\W\d]+", " ".join(texts))) <= {"Legajo"}, name


@pytest.mark.parametrize(
    ("chosen", "accepted", "expected"),
    [(None, "ca-ES,es-ES;q=0.9,en;q=0.8", "es"), (None, "fr", "en"), ("en", "es", "en"), ("../x", "ES", "es")],
)
def test_the_choice_comes_before_the_browsers_language(chosen, accepted, expected):
    assert preferred(chosen, accepted).code == expected


def test_numbers_and_dates_are_written_as_the_language_does():
    written = [(speech.number(12345.5, 1), speech.month("2026-01")) for speech in map(Language, ("en", "es"))]
    assert written == [("12,345.5", "Jan 2026"), ("12.345,5", "ene 2026")]
