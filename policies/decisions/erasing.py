"""Erasing an action takes with it all that was written and predicted about its page."""

from collections.abc import Collection

from policies.decisions.writing import take_back
from policies.models.cases import Case, Fact, Family, Prediction

_PAGE = ("policy", "url", "title", "element_text", "screenshot", "page", "true_future")


def erase_cases(actions: Collection[int]) -> None:
    families = Family.objects.filter(action__in=actions)
    for family in families.filter(withdrawn=False):
        take_back(family)
    Prediction.objects.filter(case__family__in=families).update(future="", said="")
    Fact.objects.filter(case__family__in=families).update(text="")
    Case.objects.filter(family__in=families).update(authorisation="")
    families.update(box=None, **dict.fromkeys(_PAGE, ""))
