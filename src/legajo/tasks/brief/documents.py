"""Passages of the bases in a brief: those that answer the task, and those on its subject."""

import math
from collections.abc import Sequence

from legajo.search.hits import Hit
from legajo.search.passages import HEADING_SEPARATOR
from legajo.tasks.brief import parts
from legajo.tasks.brief.packing import Candidate
from legajo.tasks.brief.recall import Recall, fit
from legajo.tasks.brief.records import BriefItem
from legajo.text import one_line, shorten

SEARCHED = 6
MOST_FOR_THE_WHOLE, MOST_PASSAGES = 3, 6
# A passage seldom answers a task as it would a question, so it is held to a share of the search's threshold.
SHARE_OF_THRESHOLD = 0.25
_LEAST_FIT_ALONE = 0.25
_MORE_FOR_EACH_DOUBLING = 0.018
_LEAST_SHARE_OF_THE_BEST = 0.75


def choose(recall: Recall, searched: Sequence[Hit]) -> list[Candidate]:
    """`searched` is what a full search gives for the task, best first and with no threshold."""
    if not recall.bases:
        return []
    relevant = SHARE_OF_THRESHOLD * recall.settings.search.threshold
    # The more passages there are, the likelier it is that one of them looks right by chance.
    least = _LEAST_FIT_ALONE + _MORE_FOR_EACH_DOUBLING * math.log2(recall.count("document") or 1)
    close = max([least, *(_LEAST_SHARE_OF_THE_BEST * fit(hit) for hit in searched)])
    whole = [hit for hit in searched if hit.relevance >= relevant or fit(hit) >= close][:MOST_FOR_THE_WHOLE]
    by_topic = [hit for hit in recall.best_of_each(parts.topics(recall.task), "document") if fit(hit) >= least]
    by_topic.sort(key=fit, reverse=True)
    named = [hit for hit in whole[1:] if "named" in hit.signals]
    chosen = {(hit.ref, hit.start): hit for hit in [*whole[:1], *named, *by_topic, *whole[1:]]}
    return [Candidate(_item(recall, hit), 0.8 + 3 * rank) for rank, hit in enumerate(chosen.values())][:MOST_PASSAGES]


def _item(recall: Recall, hit: Hit) -> BriefItem:
    place = [hit.title, hit.heading.rpartition(HEADING_SEPARATOR)[2], recall.say("page", hit.page) if hit.page else ""]
    source = ", ".join(shorten(one_line(part), 120) for part in dict.fromkeys(place) if part)
    return BriefItem(ref=hit.ref, kind="document", text=hit.text, source=source)
