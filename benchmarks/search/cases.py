"""Questions put to indexed workspaces, with a way to tell a right hit. Fitting and reporting both read them.

Each kind of case is a function of the options and the half, "tune" or "report". The halves share no question.
"""

import json
import random
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from benchmarks.search import sets
from benchmarks.search.ours import Legajo
from legajo import Workspace
from legajo.legal import heading_provisions
from legajo.search.analysis import Analyser

EVERYDAY = Path(__file__).parents[1] / "labels" / "everyday"
FOLDS = 10
PROJECT = "Alameda"
OFF_TOPIC_TO_A_FIRM = 40
terms = Analyser(["es", "en"]).terms


@dataclass(frozen=True)
class Case:
    workspace: Workspace
    text: str
    answers: Callable | None = None
    """Whether a hit answers it. None if nothing in the scope does."""
    scope: dict = field(default_factory=dict)
    grades: dict | None = None
    """In a BEIR set, the grade of each relevant document. `name` then tells a hit's document."""
    name: Callable | None = None

    def search(self, **options):
        return self.workspace.search(self.text, **self.scope, **{"threshold": 0} | options)


@cache
def opened(folder, fill, *arguments):
    """A workspace that is filled once, and kept between runs. Delete it after changing what fills it."""
    system, filled = Legajo(folder), folder / "filled.json"
    if not filled.exists():
        fill(system, *arguments)
        filled.write_text(json.dumps(system.turns))
    system.turns = json.loads(filled.read_text())
    return system


def beir(name, options, half):
    corpus = sets.corpus_of(name)
    system = opened(options.work / "legajo" / corpus, _index, options.data, corpus)
    return [
        Case(
            system.workspace,
            question.text,
            lambda hit, relevant=question.relevant: system.name(hit) in relevant,
            {"department": question.scope or None},
            question.relevant,
            system.name,
        )
        for question in sets.questions(options.data, name, half, options.queries)
    ]


def without_the_paragraph(name, options, half):
    """XQuAD's questions, each put to a base that lacks a tenth of the paragraphs, its own among them."""
    system = opened(options.work / "legajo" / "xquad-folds", _add_folds, options.data)
    fold_of = {each.id: number % FOLDS for number, each in enumerate(sets.documents(options.data, name))}
    return [
        Case(system.workspace, question.text, scope={"bases": f"fold-{fold_of[next(iter(question.relevant))]}"})
        for question in sets.questions(options.data, name, half, options.queries)
    ]


def to_another_conversation(options, half):
    """LoCoMo's questions, each put to a conversation between other people."""
    found = beir("locomo", options, half)
    names = sorted({case.scope["department"] for case in found})
    others = dict(zip(names, names[1:] + names[:1], strict=True))
    return [Case(case.workspace, case.text, scope={"department": others[case.scope["department"]]}) for case in found]


def syllabi(options, half):
    """A hit answers if it has 80% of the words of the first marked span. Every other syllabus is in each half."""
    folder = options.data / "syllabusqa"
    workspace = opened(options.work / "legajo" / "syllabusqa", _add_syllabi, folder).workspace
    numbers = {file.name: number for number, file in enumerate(sorted(folder.glob("documents/*.pdf")))}
    found = []
    for row in sets.rows(folder / "questions.jsonl"):
        number = numbers[row["document"]]
        case = Case(workspace, row["question"], scope={"bases": f"course-{number}"})
        if half not in ("both", sets.HALVES[1 - number % 2]):
            continue
        if row["type"] == "no answer":
            found.append(case)
        elif row["type"] in ("single factual", "yes/no") and row["spans"]:
            found.append(replace(case, answers=partial(_has_span, row["spans"][0])))
    return found


def lay(options, half):
    workspace = opened(options.work / "legajo" / "leyes-es", _add_laws, options.data).workspace
    return [
        Case(workspace, question.text, partial(_is_article, question.relevant) if question.relevant else None)
        for question in sets.lay_questions(half)
    ]


def everyday(options, half, headings=True):
    """Each firm's questions, and the off-topic ones, put to all of that firm's documents and events.

    Without `headings` the documents are plain text, as from many PDFs, and a passage holds several subjects.
    """
    workspace, labels = opened(options.work / "legajo" / f"everyday-{half}", _add_firms, half).workspace, _labels(half)
    draw, found = random.Random(0), []
    for firm, sections in labels["firms"].items():
        scope = {"department": firm, "bases": firm if headings else f"{firm}-plain", "layers": "events"}
        found += [Case(workspace, text, scope=scope) for text in draw.sample(labels["off_topic"], OFF_TOPIC_TO_A_FIRM)]
        for section in sections:
            found += [Case(workspace, text, partial(_is, section), scope) for text in section["questions"]]
    return found


def large_scopes(options, half):
    """The same questions, when the firm also keeps some hundred articles on other subjects, in both languages."""
    system = opened(options.work / "legajo" / f"everyday-large-{half}", _add_firms_and_articles, half, options.data)
    return [
        replace(case, workspace=system.workspace, scope=case.scope | {"bases": [case.scope["bases"], "articles"]})
        for case in everyday(options, half)[::2] + everyday(options, half, headings=False)[1::4]
        if case.answers
    ]


def among_events(options, half):
    """The same, when the firm has also logged the one-liners as events. Their own queries are asked too."""
    system = opened(options.work / "legajo" / f"everyday-events-{half}", _add_firms_and_events, half)
    found = [replace(case, workspace=system.workspace) for case in everyday(options, half)]
    scopes = [{"department": firm, "bases": firm, "layers": "events"} for firm in _labels(half)["firms"]]
    near_misses = [Case(system.workspace, row[-1], scope=scope) for scope in scopes for row in _one_liners(half)]
    asked = [
        Case(system.workspace, question, partial(_is, {"text": text}), scopes[number % len(scopes)])
        for number, (text, *questions, _) in enumerate(_one_liners(half))
        for question in questions
    ]
    return [*asked, *near_misses, *(case for number, case in enumerate(found) if number % 3 == 0 or not case.answers)]


def small_scopes(options, half):
    """The same in a workspace's first days, when it holds one passage, or three."""
    workspace, labels = opened(options.work / "legajo" / f"everyday-{half}", _add_firms, half).workspace, _labels(half)
    sections = [section for firm in labels["firms"].values() for section in firm]
    draw, found = random.Random(0), []
    for number, section in enumerate(sections):
        far = sections[(number + len(sections) // 4) % len(sections)]
        for metadata in ({"one": str(number)}, {"three": str(number // 3)}):
            scope = {"bases": "sections", "metadata": metadata}
            found += [Case(workspace, text, partial(_is, section), scope) for text in section["questions"]]
            found += [Case(workspace, text, scope=scope) for text in draw.sample(labels["off_topic"], 2)]
            found.append(Case(workspace, draw.choice(far["questions"]), scope=scope))
    return found


def one_liners(options, half):
    """Memories of a few words, four to a scope."""
    workspace = opened(options.work / "legajo" / f"one-liners-{half}", _add_one_liners, half).workspace
    draw, found = random.Random(0), []
    for number, (text, *questions, near_miss) in enumerate(_one_liners(half)):
        scope = {"department": f"team-{number // 4}"}
        found += [Case(workspace, each, partial(_is, {"text": text}), scope) for each in questions]
        found += [Case(workspace, each, scope=scope) for each in (near_miss, draw.choice(_labels(half)["off_topic"]))]
    return found


def of_one_project(options, half):
    """The queries with no answer, when they and every memory name the same project."""
    workspace = opened(options.work / "legajo" / f"project-{half}", _add_one_liners, half, f"{PROJECT}: ").workspace
    unanswered = [case for case in one_liners(options, half) if not case.answers]
    return [replace(case, workspace=workspace, text=f"{PROJECT} {case.text}") for case in unanswered]


def a_word_in_common(options, half):
    """Off-topic questions, each put to every tiny scope that happens to have one of its words."""
    sections = [section for firm in _labels(half)["firms"].values() for section in firm]
    firms = opened(options.work / "legajo" / f"everyday-{half}", _add_firms, half).workspace
    teams = opened(options.work / "legajo" / f"one-liners-{half}", _add_one_liners, half).workspace
    scopes = [
        (firms, {"bases": "sections", "metadata": {"one": str(number)}}, section["text"])
        for number, section in enumerate(sections)
    ]
    scopes += [(teams, {"department": f"team-{number // 4}"}, row[0]) for number, row in enumerate(_one_liners(half))]
    asked = _labels(half)["off_topic"] + [near_miss for *_, near_miss in _one_liners(half)]
    return [
        Case(workspace, question, scope=scope)
        for workspace, scope, text in scopes
        for question in asked
        if set(terms(question)) & set(terms(text))
    ]


def keywords(options, half):
    """A word or two from a passage, as one looks for a name or a phrase. Any passage that has them answers."""
    draw, found = random.Random(0), []
    for kind in (everyday, small_scopes, syllabi, partial(beir, "xquad-es")):
        for case in draw.sample(kind(options, half), 20):
            hits = case.search(mode="semantic", rerank=False, graph=False, limit=1)
            runs = [run for run in re.findall(r"\b[^\W\d]{4,}(?: [^\W\d]{4,})?", hits[0].text) if terms(run)]
            if runs:
                text = draw.choice(runs)
                found.append(Case(case.workspace, text, partial(_has_terms, text), case.scope))
    return found


def off_topic(options, half):
    """The off-topic questions, put to the scopes of other kinds of case."""
    draw, found = random.Random(0), []
    for kind in (syllabi, partial(beir, "xquad-es"), partial(beir, "locomo"), lay, one_liners):
        asked = draw.sample(_labels(half)["off_topic"], OFF_TOPIC_TO_A_FIRM)
        for case, text in zip(draw.choices(kind(options, half), k=len(asked)), asked, strict=True):
            found.append(Case(case.workspace, text, scope=case.scope))
    return found


KINDS = {
    "everyday": everyday,
    "everyday, no headings": partial(everyday, headings=False),
    "large scopes": large_scopes,
    "among events": among_events,
    "small scopes": small_scopes,
    "one-liners": one_liners,
    "of one project": of_one_project,
    "a word in common": a_word_in_common,
    "keywords": keywords,
    "off topic": off_topic,
    "syllabusqa": syllabi,
    "lay": lay,
    **{name: partial(beir, name) for name in sets.NAMES},
    **{f"{name} without": partial(without_the_paragraph, name) for name in ("xquad-es", "xquad-en-es")},
    "locomo without": to_another_conversation,
}


@cache
def _labels(half):
    return tomllib.loads((EVERYDAY / f"{half}.toml").read_text(encoding="utf-8"))


def _one_liners(half):
    return _labels("one-liners")[half]


def _add_one_liners(system, half, opening=""):
    for number, (text, *_) in enumerate(_one_liners(half)):
        team = f"team-{number // 4}"
        system.workspace.memory.log_event("info", team, opening + text, at="2026-01-01", key=str(number))
    system.workspace.sync()


def _index(system, data, name):
    system.index(sets.documents(data, name))


def _add_folds(system, data):
    documents = sets.documents(data, "xquad-es")
    for fold in range(FOLDS):
        kept = {each.id: each.text for number, each in enumerate(documents) if number % FOLDS != fold}
        system.workspace.add_texts(f"fold-{fold}", kept)


def _add_syllabi(system, folder):
    for number, file in enumerate(sorted(folder.glob("documents/*.pdf"))):
        system.workspace.add(f"course-{number}", file)


def _add_laws(system, data):
    system.workspace.add("leyes", data / "leyes-es" / "laws")


def _add_firms(system, half):
    """A section with no document is an event."""
    workspace, alone = system.workspace, {}
    for firm, sections in _labels(half)["firms"].items():
        texts = defaultdict(str)
        for section in sections:
            heading = f"## {section['heading']}\n\n" if "document" in section else ""
            number = len(alone)
            alone[str(number)] = f"---\none: {number}\nthree: {number // 3}\n---\n{heading}{section['text']}"
            if heading:
                texts[section["document"]] += f"\n\n{heading}{section['text']}"
            else:
                workspace.memory.log_event("info", firm, section["text"], at="2026-01-01", key=str(number))
        workspace.add_texts(firm, {title: f"# {title}{text}" for title, text in texts.items()})
        workspace.add_texts(f"{firm}-plain", {title: text.replace("## ", "") for title, text in texts.items()})
    workspace.add_texts("sections", alone)


def _add_firms_and_articles(system, half, data):
    _add_firms(system, half)
    articles = {
        f"{name}-{each.id}": each.text for name in ("xquad-en", "xquad-es") for each in sets.documents(data, name)
    }
    system.workspace.add_texts("articles", articles)


def _add_firms_and_events(system, half):
    _add_firms(system, half)
    for number, (text, *_) in enumerate(_one_liners(half)):
        system.workspace.memory.log_event("info", "", text, at="2026-01-01", key=f"short-{number}")
    system.workspace.sync()


def _is(section, hit):
    return section["text"] in hit.text


def _has_terms(text, hit):
    return set(terms(text)) <= set(terms(f"{hit.heading} {hit.text}"))


def _has_span(span, hit):
    wanted, held = re.findall(r"\w+", span.lower()), set(re.findall(r"\w+", f"{hit.heading} {hit.text}".lower()))
    return sum(word in held for word in wanted) >= 0.8 * len(wanted)


def _is_article(relevant, hit):
    keys = heading_provisions(hit.heading.rpartition(" > ")[2])
    return f"{hit.document}#{keys[0].removeprefix('article ') if keys else ''}" in relevant
