"""Items that cannot get all their votes, and what a lead's larger changes would do."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from frontend.api.calls import Call
from frontend.api.pagination import Paged
from frontend.api.routing import operation, route
from frontend.api.serializers import Label, Number, Serializer, counts
from frontend.verdicts.api import BulkOutcomeSerializer, Previewed
from projects.models import Role
from review.actions import bulk_changes
from review.actions.search import look_through
from review.models import Item
from review.queue.items import SeatsPreview, preview_seats
from review.queue.shortages import Cause, stalled_items
from review.verdicts.reopen import preview_re_review


class StalledSerializer(Serializer):
    topic = serializers.CharField()
    action = serializers.UUIDField(source="action.uid", allow_null=True)
    matter = serializers.UUIDField(source="subject.uid", allow_null=True)
    cause = serializers.ChoiceField(Cause.values)


class StalledChange(Previewed):
    cause = serializers.ChoiceField(Cause.values)
    change = serializers.ChoiceField(["deal-again", "without-skippers", "fewer-votes"])


class SeatsQuery(Serializer):
    reviewers_per_action = Number(1, 9)


class SeatsPreviewSerializer(Serializer):
    changed = serializers.IntegerField(help_text="Items in review that get other seats.")
    complete = serializers.IntegerField(help_text="Those that then have all their votes.")
    short = serializers.IntegerField(help_text="Those that too few reviewers are left for.")


class ReReviewBody(Serializer):
    re_review = serializers.ListField(child=Label(), max_length=3)


class ReReviewPreviewSerializer(Serializer):
    actions = counts(help_text="How many get `fresh` votes, get `fewer`, or go to a `lead`.")


@operation(
    Role.LEAD,
    answer=Paged(
        StalledSerializer,
        cut=lambda call, rows, past, most: look_through(call.project, rows, past, most, "pk"),
    ),
)
def list_stalled(call: Call) -> QuerySet[Item]:
    """List the items that cannot get all their votes as things stand"""
    return stalled_items(call.project).select_related("action", "subject")


@operation(Role.LEAD, body=StalledChange, answer=BulkOutcomeSerializer)
def change_stalled(call: Call) -> bulk_changes.Outcome:
    """Apply a remedy to the first 1,000 items that are stalled for one cause"""
    asked = call.body
    items = bulk_changes.stalled_for(call.project, asked["cause"])
    return bulk_changes.change_all(
        call.project, call.user, items, asked["change"], "", asked["preview"]
    )


@operation(Role.LEAD, query=SeatsQuery, answer=SeatsPreviewSerializer)
def preview_reviewers_per_action(call: Call) -> SeatsPreview:
    """Learn what another number of reviewers would do to the items in review"""
    return preview_seats(call.project, call.query["reviewers_per_action"])


@operation(Role.LEAD, body=ReReviewBody, answer=ReReviewPreviewSerializer)
def preview_revision(call: Call) -> dict[str, Any]:
    """Learn what a re-review would do"""
    return {"actions": preview_re_review(call.project, call.body["re_review"])}


urlpatterns = [
    route("projects/<slug:slug>/stalled", get=list_stalled),
    route("projects/<slug:slug>/stalled/change", post=change_stalled),
    route("projects/<slug:slug>/settings/preview", get=preview_reviewers_per_action),
    route("projects/<slug:slug>/guideline/preview", post=preview_revision),
]
