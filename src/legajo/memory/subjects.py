"""Subjects: the clients and other people whom tasks and memories are about, and the names that they go by."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from sqlalchemy import Connection, func, select, union

from legajo import lang
from legajo.core.access import Scope
from legajo.core.records import ref_of
from legajo.core.text import fold, one_line
from legajo.lang import sentences
from legajo.memory.events import OF_A_TRANSCRIPT
from legajo.memory.kinds import KINDS
from legajo.search.markdown import file_title, split_front_matter
from legajo.storage.tables import events, lessons, notes, tasks
from legajo.storage.transaction import within

MAX_NOTES_READ = 5000
OPENING_CHARS = 3000
MAX_NAME_WORDS = 6
_WORD = re.compile(r"[^\W_]+")
_HEADING = re.compile(r"\s*#{1,3} +(.+)\n?")
_RUN_OF_CAPITALS = re.compile(r"(?<![\w'’])[A-ZÀ-Þ][a-zß-ÿ]+(?:[ -][A-ZÀ-Þ][a-zß-ÿ]+)*")
Words = tuple[str, ...]


@dataclass(frozen=True)
class Subjects:
    """The subjects that one scope knows. Each is called by its name as it was first written."""

    names: Mapping[Words, str] = field(default_factory=dict)
    """From a full name, as folded words, to its subject."""
    short_names: Mapping[str, str] = field(default_factory=dict)
    """From one word of a name, or of the name of one of its people, to its subject."""
    ambiguous: frozenset[str] = frozenset()
    """The short names that are ordinary words too, and count only with a capital."""
    profiles: Mapping[str, str] = field(default_factory=dict)
    """From a note's ref to the subject that it is about."""
    doubtful: frozenset[str] = frozenset()
    """The short names that may mean something else: a surname, or a first name that one's own staff may have."""
    stated: tuple[str, ...] = ()
    """Each spelling that was given as an `about`."""

    def called(self, about: str) -> str:
        """Return the subject that a stated `about` means."""
        known = self.names.get(_words(about)) or self.short_names.get(" ".join(_words(about)))
        return known or one_line(about)

    def named_in(self, text: str) -> frozenset[str]:
        """Return the subjects that a text names: in full, by a short name, or by one of their people."""
        return frozenset(subject for subject, _, _ in self._mentions(text))

    def of_task(self, about: str | None, description: str) -> frozenset[str]:
        """Return the stated subject or, with none, those that the description names."""
        return frozenset([self.called(about)]) if about else self.named_in(description)

    def of_memory(self, about: str | None, text: str, context: frozenset[str] = frozenset()) -> frozenset[str]:
        """Return the stated subject, or else those that the text plainly names. `context` has its task's subjects.

        A memory that is wrongly taken for one client's is kept from the others, so a doubtful name needs the context.
        """
        if about:
            return frozenset([self.called(about)])
        if self.names and lang.has("all clients", text):
            return frozenset()
        return frozenset(subject for subject, plain, _ in self._mentions(text) if plain or subject in context)

    def without_names(self, text: str) -> str:
        """Return the text with its subjects' names taken out, which leaves the kind of work that it asks for."""
        for _, _, (start, end) in reversed(list(self._mentions(text))):
            if not text[start:end].islower():
                text = text[:start] + text[end:].removeprefix("'s").removeprefix("’s")
        return one_line(text)

    def names_of(self, subject: str) -> list[str]:
        """Return every name that the subject goes by."""
        return [subject, *(word for word, named in self.short_names.items() if named == subject)]

    def _mentions(self, text: str) -> Iterator[tuple[str, bool, tuple[int, int]]]:
        """Yield each subject that is named, whether that is beyond doubt, and where."""
        written = list(_WORD.finditer(text)) if self.names else []
        words = [fold(word[0]) for word in written]
        position = 0
        while position < len(words):
            runs = (tuple(words[position : position + size]) for size in range(MAX_NAME_WORDS, 1, -1))
            run = next((run for run in runs if run in self.names), (words[position],))
            subject = self.names.get(run) or self.short_names.get(run[0])
            capital = not written[position][0].islower()
            before = words[position - 1] if position else ""
            if subject and (len(run) > 1 or capital or self._needs_no_capital(run[0], before, text)):
                plain = len(run) > 1 or (capital and run[0] not in self.doubtful) or run in self.names
                yield subject, plain, (written[position].start(), written[position + len(run) - 1].end())
            position += len(run)

    def _needs_no_capital(self, word: str, before: str, text: str) -> bool:
        """A person's name may be any ordinary word, so it needs its capital, unless the text has none at all."""
        if word in self.ambiguous or word in self.doubtful or before in lang.words("indefinite"):
            return False
        return text.islower() or any(word in name for name in self.names)


def known(connection: Connection, scope: Scope) -> Subjects:
    """Return the subjects that were stated with `about`, and those that have a profile among the notes."""
    shown = (kind.table for kind in KINDS.values() if kind.shown)
    of_events, *others = (
        select(table.c.about).where(table.c.about.is_not(None), within(scope, table.c.department))
        for table in (events, tasks, lessons, *shown)
    )
    # Users are many, and choose their own names: one called "Refund" must not make the rules on refunds theirs.
    stated = union(of_events.where(events.c.event_type.not_in(OF_A_TRANSCRIPT)), *others)
    openings = select(notes.c.name, func.substr(notes.c.content, 1, OPENING_CHARS)).where(
        within(scope, notes.c.department), notes.c.content.is_not(None), notes.c.superseded_by.is_(None)
    )
    read = connection.execute(openings.order_by(notes.c.id.desc()).limit(MAX_NOTES_READ))
    return recognise(tuple(sorted(connection.scalars(stated))), tuple((name, text) for name, text in read))


@lru_cache(16)
def recognise(stated: tuple[str, ...], texts: tuple[tuple[str, str], ...]) -> Subjects:
    """Work out the subjects from the stated ones and from the notes, each given as its name and its text."""
    ordinary = {fold(word) for _, text in texts for word in _WORD.findall(text) if word.islower()}
    ordinary |= lang.words("stop") | lang.words("client") | lang.words("honorific")
    stated_words = {_words(name) for name in stated}
    profiles: dict[str, str] = {}
    names: dict[Words, str] = {}
    people: dict[str, set[Words]] = defaultdict(set)
    other_sentences: list[str] = []
    for name, text in texts:
        fields, body = split_front_matter(text)
        heading = _HEADING.match(body)
        title = fields.get("title") or (heading[1] if heading else re.sub("[-_]", " ", file_title(name)).title())
        body = body[heading.end() :] if heading else body
        subject = next((value for key, value in fields.items() if key in lang.words("subject field")), None)
        if not subject and (_words(title) in stated_words or _is_profile(name, title, body, ordinary)):
            subject = _bare(title)
        if subject and _words(subject):
            subject = profiles[ref_of("note", name)] = names.setdefault(_words(subject), one_line(subject))
            people[subject].update(_people(body), map(_words, filter(None, fields.get("aliases", "").split(","))))
        else:
            other_sentences += sentences(body)
    short_names = _short_names(names, people, ordinary, set())
    for name in stated:
        words = _words(name)
        # "Almazara" is the "Almazara del Sur" that has a profile.
        fuller = {subject for full, subject in names.items() if set(words) < set(full) or set(full) < set(words)}
        if words and " ".join(words) not in short_names:
            names.setdefault(words, fuller.pop() if len(fuller) == 1 and fuller <= people.keys() else one_line(name))
    by_name = Subjects(names, _short_names(names, {}, ordinary, set()), frozenset(ordinary))
    elsewhere: set[str] = set()
    of_the_firm: set[str] = set()
    for sentence in other_sentences if names else ():
        # "Rafael is Almazara's manager" may stand in any note.
        if len(named := by_name.named_in(sentence)) == 1 and lang.has("client", sentence):
            people[min(named)].update(_people(sentence))
        else:
            elsewhere.update(word for person in _people(sentence) for word in person)
        if not named:
            of_the_firm.update(map(fold, _RUN_OF_CAPITALS.findall(sentence)))
    everyone = {person for found in people.values() for person in found}
    doubtful = {word for person in everyone for word in person[1:]}
    # "Callum handles the account" in a profile may be the Callum of the staff list.
    first_name_only = {person[0] for person in everyone if person} - {person[0] for person in everyone if person[1:]}
    doubtful |= first_name_only & of_the_firm
    doubtful -= {word for name in names for word in name}
    short_names = _short_names(names, people, ordinary, elsewhere)
    return Subjects(names, short_names, frozenset(ordinary), profiles, frozenset(doubtful), stated)


def _is_profile(path: str, title: str, body: str, ordinary: set[str]) -> bool:
    """A profile has a name for its title, and is filed with the clients, or speaks of a client's people."""
    words = [word for word in _WORD.findall(_bare(title)) if fold(word) not in lang.words("stop")]
    if not 0 < len(words) <= MAX_NAME_WORDS or any(word[0].islower() for word in words):
        return False
    if lang.has("client", path.rpartition("/")[0].rpartition("/")[2]) or _bare(title) != title.strip():
        return True
    if all(fold(word) in ordinary for word in words):
        return False
    has_people = any(len(person) > 1 for person in _people(body))
    return (has_people and len(words) > 1) or (lang.has("client", body) and (has_people or _bare(title) in body))


def _bare(title: str) -> str:
    """Return a title without a label such as "Client:" before the name."""
    label, colon, name = title.partition(":")
    return (name if colon and lang.has("client", label) else title).strip()


def _people(text: str) -> Iterator[Words]:
    """Yield the names of people: a name with its surname, or any name in a sentence that gives someone's post."""
    for sentence in sentences(text):
        for run in _RUN_OF_CAPITALS.finditer(sentence):
            if len(words := _words(run[0])) > 1 or lang.has("client", sentence):
                # A sentence's first word has a capital whatever it is: "Decide Uxía Lago".
                yield words[1:] if run.start() == 0 and len(words) > 2 else words


def _short_names(
    names: Mapping[Words, str], people: Mapping[str, Iterable[Words]], ordinary: set[str], elsewhere: set[str]
) -> dict[str, str]:
    """A word stands for a subject if no other subject has it. One's own staff are in other notes too."""
    owners = defaultdict(set)
    for words, subject in names.items():
        # Of a name, the words that are nothing else: "Mareiro", and not "Conservas". Failing those, the first.
        own = [word for word in words if word not in ordinary and word.isalpha() and len(word) > 2]
        for word in own or (words[:1] if words[0] not in lang.words("stop") else ()):
            owners[word].add(subject)
    of_people = Counter(word for found in people.values() for word in {word for person in found for word in person})
    for subject, found in people.items():
        for word in {word for person in found for word in person} - elsewhere - lang.words("stop"):
            if of_people[word] == 1 and word not in owners and word not in ordinary:
                owners[word].add(subject)
    return {word: subjects.pop() for word, subjects in owners.items() if len(subjects) == 1}


def _words(name: str) -> Words:
    return tuple(_WORD.findall(fold(name)))
