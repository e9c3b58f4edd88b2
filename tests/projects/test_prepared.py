from datetime import timedelta

from django.db.models import Exists, OuterRef

from annotator.models import Action
from projects.prepared import prepared, prepared_update
from review.models import Review


def test_a_prepared_query_finds_what_the_same_query_finds_for_each_kind_of_argument(team):
    def query(author, uid, since, text):
        voted = Review.objects.filter(item__action=OuterRef("pk"), vote__label=text)
        found = Action.objects.filter(Exists(voted), author=author, created_at__gte=since)
        return found.exclude(uid=uid).select_related("site").order_by("pk")

    first, second, third = (team.decided(label).action for label in ("LOW", "LOW", "HIGH"))
    compiled, later = prepared(query), second.created_at + timedelta(microseconds=1)
    for arguments, expected in [
        ((team.annotator, third.uid, first.created_at, "LOW"), [first, second]),
        ((team.annotator, first.uid, first.created_at, "LOW"), [second]),
        ((team.annotator.pk, first.uid, later, "HIGH"), [third]),
        ((team.annotator, first.uid, later, "LOW"), []),
        ((team.annotator, first.uid, later, "' OR 1=1 --%s"), []),
        ((team.lead, third.uid, first.created_at, "LOW"), []),
    ]:
        assert compiled(*arguments) == list(query(*arguments)) == expected
    (found,) = compiled(team.annotator, first.uid, later, "HIGH")
    assert (found.uid, found.created_at, found.site) == (third.uid, third.created_at, third.site)


def test_a_prepared_update_changes_its_rows_and_counts_them(team):
    @prepared_update
    def hand_over(text, author):
        return Action.objects.filter(element_text=text), {"author": author}

    for text in "aab":
        team.label(text=text)
    assert [hand_over("a", team.lead), hand_over("b", None), hand_over("c", None)] == [2, 1, 0]
    assert [action.author for action in Action.objects.order_by("pk")] == [team.lead] * 2 + [None]
