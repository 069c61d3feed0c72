"""What an output cites: the laws that its references lead to, and the sources that its markers stand for."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from legajo.knowledge.provisions import Reference, describe_provision
from legajo.tasks.gate.prose import Prose, Sentence
from legajo.tasks.gate.shelf import OpenLaw

# "Artículo 3. Objeto" at the start of a line is the output's own heading.
_LINE_START = re.compile(r"(?:\A|\n)[ \t#*_>]*\Z")
_TITLE_FOLLOWS = re.compile(r"[*_]*(?:[.:]| ?[-–—]|[ \t\r]*(?:\n|\Z))")
_LAW_IN_PASSING = re.compile(
    r"\b(?:(?:Ley|Código|Reglamento|Estatuto|Directiva|Decreto|Convenio) (?:del? |sobre |[A-Z(\d])"
    r"|Constitución|\w+ Act\b)"
)


@dataclass(frozen=True)
class Lookup:
    name: str
    """The law as the output calls it, here or earlier."""
    laws: list[OpenLaw]
    """Several if the name is ambiguous or the law is in two bases; none if it is in no base."""
    assumed: bool = False
    """The reference names no law, and the last one named is too far back to be sure of."""


@dataclass
class Backing:
    """The texts that one sentence rests on."""

    texts: dict[str, str] = field(default_factory=dict)
    """By how a finding calls each: `source [2]`, `article 54`."""
    laws: list[OpenLaw] = field(default_factory=list)
    marked: bool = False
    """It rests on a retrieved source."""
    complete: bool = True
    """It cites nothing else, such as a law that is in no base."""


def look_up(prose: Prose, resolve: Callable[[str], list[OpenLaw]]) -> dict[Reference, Lookup]:
    """The references that point outside the output. A contract's own "cláusula quinta" does not."""
    found: dict[Reference, Lookup] = {}
    last: Reference | None = None
    own: set[str] = {key for ref in prose.references if _is_heading(prose, ref) for key in ref.provisions}
    for reference in prose.references:
        if reference.law:
            found[reference] = Lookup(reference.law, resolve(reference.law))
            last = reference
        elif reference.cited_earlier or not (
            own.issuperset(reference.provisions) or reference.provisions[0].startswith(("clause", "section"))
        ):
            if last is None:
                found[reference] = Lookup("", [])
                continue
            near = reference.start - last.end < 1500 and "\n\n" not in prose.text[last.end : reference.start]
            sure = reference.same_law or near
            # A law named in passing since then may be the one that is meant.
            sure = sure and not _LAW_IN_PASSING.search(prose.text, last.end, min(reference.start, last.end + 20_000))
            found[reference] = Lookup(last.law, found[last].laws, assumed=not sure)
    return found


def backing(sentence: Sentence, lookups: Mapping[Reference, Lookup], sources: Mapping[int, str] | None) -> Backing:
    found = Backing()
    for number in (number for marker in sentence.markers for number in marker.numbers):
        if sources is not None and number in sources:
            found.texts[f"source [{number}]"], found.marked = sources[number], True
        else:
            found.complete = False
    for reference in sentence.references:
        lookup = lookups.get(reference, Lookup("", []))
        keys = [(law, key) for law in lookup.laws for key in reference.locate(law.statute.provisions).values() if key]
        # A marker vouches for the whole sentence, whatever article it mentions.
        found.complete &= found.marked or (bool(keys) and not lookup.assumed)
        found.laws += lookup.laws
        for law, key in keys:
            name = f"{describe_provision(key)} of {lookup.name}"
            if law.statute.text(key) not in (earlier := found.texts.get(name, "")):
                found.texts[name] = earlier + law.statute.text(key) + "\n\n"
    return found


def listed(found: Backing) -> str:
    names = list(found.texts)
    return " or ".join(names[:3]) + (" or the others cited" if names[3:] else "")


def _is_heading(prose: Prose, reference: Reference) -> bool:
    opens_line = _LINE_START.search(prose.text, max(0, reference.start - 12), reference.start)
    return bool(not reference.law and opens_line and _TITLE_FOLLOWS.match(prose.text, reference.end))
