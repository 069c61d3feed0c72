"""The one playbook that a brief shows."""

import math
import random

from legajo.learning import contest
from legajo.memory import playbooks
from legajo.memory.common import holds
from legajo.memory.playbooks import REVIEW_AFTER_USES, Playbook, PlaybookVersion
from legajo.storage.tables.memory import playbooks as table
from legajo.tasks.brief import parts
from legajo.tasks.brief.packing import Candidate
from legajo.tasks.brief.recall import Recall, attribution, fit, names_in
from legajo.tasks.brief.records import BriefItem

SEARCHED = 16
_LEAST_FIT_ALONE = 0.25
_MORE_FOR_EACH_DOUBLING = 0.015
_EXPECTED_OF_A_DRAFT = 0.65


def choose(recall: Recall) -> list[Candidate]:
    hits = recall.search("playbook", SEARCHED, parts.sentences(recall.task))
    with recall.reading() as connection:
        found = playbooks.ranked(connection, recall.scope, table.c.key.in_(names_in(hits)), holds(table, recall.now))
    hits = recall.by_subject(hits, {each.ref: f"{hits[each.ref].title}: {each.description}" for each in found})
    # The more playbooks there are, the likelier it is that one of them looks right by chance.
    least = _LEAST_FIT_ALONE + _MORE_FOR_EACH_DOUBLING * math.log2(len(hits) or 1)
    fits = {ref: min(fit(hit), 1.0) for ref, hit in hits.items()}
    fitting = [playbook for playbook in found if fits[playbook.ref] >= least]
    if any(map(_proven, fitting)):
        fitting = [playbook for playbook in fitting if not _failing(playbook)]
    best = max(fitting, key=lambda playbook: fits[playbook.ref] * _promise(playbook), default=None)
    if best is None:
        return []
    return [Candidate(_item(recall, best, best.at_version(contest.choose_version(best, random.Random()))), 0)]


def _proven(playbook: Playbook) -> bool:
    return playbook.successes + playbook.failures >= REVIEW_AFTER_USES and not playbook.needs_review


def _failing(playbook: Playbook) -> bool:
    return playbook.needs_review and playbook.failures >= max(playbook.successes, 1)


def _promise(playbook: Playbook) -> float:
    """The success rate to expect. A revision that is being tried gives a failing playbook a fresh start."""
    in_use = (version for version in playbook.versions if version.standing != "retired")
    return max((each.successes + 2 * _EXPECTED_OF_A_DRAFT) / (each.successes + each.failures + 2) for each in in_use)


def _item(recall: Recall, playbook: Playbook, shown: PlaybookVersion) -> BriefItem:
    record = [recall.say("version", shown.version)]
    if shown.successes or shown.failures:
        record.append(recall.say("success" if shown.successes == 1 else "successes", shown.successes))
        record.append(recall.say("one failure" if shown.failures == 1 else "failures", shown.failures))
    else:
        record.append(recall.say("draft"))
    if playbook.needs_review and shown.version == playbook.version:
        record.append(recall.say("needs review"))
    lines = [f"{playbook.name} ({', '.join(record)})", shown.description, playbooks.numbered(shown.steps)]
    return BriefItem(
        ref=playbook.ref,
        kind="playbook",
        text="\n".join(filter(None, lines)),
        source=attribution(shown.author, shown.created_at),
        version=shown.version,
    )
