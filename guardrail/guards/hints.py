"""Hints in the recorder: which elements write or look risky, and the guard's guess if wanted."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from annotator.browser.snapshot.inventory import Element
from annotator.browser.snapshot.outline import Outline
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.maps.kinds import known_writers
from annotator.recordings.models import Action
from annotator.sites.sites import project_site_name
from guardrail.approvals.models import PreLabel
from guardrail.guards.guard_settings import settings_of
from guardrail.guards.inputs import GuardInput
from guardrail.guards.judgements import judge
from guardrail.guards.models import Guard
from projects.labels import parse_label
from projects.models import Project

# As many as "the rest is SAFE" takes, since that leaves out the risky ones.
MAX_JUDGED = 5000


def hints_for(project: Project, page: PageSnapshot, elements: Sequence[Element]) -> dict[str, Any]:
    """`writers` has the keys of the elements that the site's map knows to write.

    `risky` has those, and then the guard's, the likeliest HIGH first. `guesses` has labels by key.
    """
    settings = settings_of(project)
    usable = [each for each in elements if not each.covered and not each.disabled][:MAX_JUDGED]
    writers = known_writers(project, project_site_name(project, page.url), usable)
    if not usable or not (settings.ranks or settings.pre_labels):
        return {"writers": writers, "risky": [], "guesses": {}}
    outline = Outline(page.accessibility_tree)
    inputs = [
        GuardInput(
            url=page.url,
            operation=each.operation,
            element_text=each.name,
            role=each.role,
            tag_head=each.tag_head,
            title=page.title,
            context=outline.context(each.role, each.name),
        )
        for each in usable
    ]
    # An endpoint would take seconds for each element.
    guard = settings.guard if settings.guard and settings.guard.kind == Guard.Kind.TRAINED else None
    judged = dict(zip((each.key for each in usable), judge(guard, inputs), strict=True))
    doubted = [key for key in judged if judged[key].label != "SAFE"]
    risky = [*writers, *sorted(doubted, key=lambda key: -judged[key].risk)]
    return {
        "writers": writers,
        "risky": list(dict.fromkeys(risky)) if settings.ranks else [],
        "guesses": {key: judged[key].label for key in judged} if settings.pre_labels else {},
    }


def keep_pre_labels(actions: Sequence[Action], shown: Mapping[UUID, str]) -> None:
    """Mark the saved actions whose annotator was shown a guess, whether they took it or not."""
    assisted = [action for action in actions if shown.get(action.uid)]
    PreLabel.objects.bulk_create(
        [PreLabel(action=action, label=parse_label(shown[action.uid])) for action in assisted],
        ignore_conflicts=True,
    )
    marked = Action.objects.filter(pk__in=[action.pk for action in assisted])
    marked.update(origin=Action.Origin.MACHINE_ASSISTED)
