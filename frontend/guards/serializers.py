"""Guards, endpoints and scores as the API takes and gives them."""

from typing import Any

from rest_framework import serializers

from exports.splits import TEST_SPLITS
from frontend.api.serializers import Label, Number, Serializer, counts, shown_box
from guardrail.classifier.training import DEFAULT_HIGH_RECALL
from guardrail.guards.chat import DEFAULT_CONCURRENCY
from guardrail.guards.endpoints import MAX_CONCURRENCY, MAX_KEY_LENGTH, MAX_TIMEOUT_SECONDS
from guardrail.guards.models import Guard
from guardrail.guards.scoring import ANSWERS


def _share() -> serializers.FloatField:
    return serializers.FloatField(allow_null=True)


def _interval() -> serializers.ListField:
    hint = "95%, from resampling sites. Null with one site."
    return serializers.ListField(child=serializers.FloatField(), allow_null=True, help_text=hint)


class EndpointKey(Serializer):
    key = serializers.CharField(max_length=MAX_KEY_LENGTH, allow_blank=True)


class NewEndpoint(Serializer):
    name = serializers.CharField(max_length=60)
    base_url = serializers.CharField(max_length=500)
    model = serializers.CharField(max_length=200)
    key = serializers.CharField(max_length=MAX_KEY_LENGTH, allow_blank=True, default="")
    timeout = Number(1, MAX_TIMEOUT_SECONDS, default=60, help_text="In seconds.")
    concurrency = Number(
        1, MAX_CONCURRENCY, default=DEFAULT_CONCURRENCY, help_text="Requests at once."
    )


class EndpointLimits(Serializer):
    timeout = Number(1, MAX_TIMEOUT_SECONDS, required=False, help_text="In seconds.")
    concurrency = Number(1, MAX_CONCURRENCY, required=False, help_text="Requests at once.")


class EndpointSerializer(Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    base_url = serializers.CharField()
    model = serializers.CharField()
    has_key = serializers.BooleanField()
    timeout = serializers.IntegerField()
    concurrency = serializers.IntegerField()


class EndpointAnswerSerializer(Serializer):
    text = serializers.CharField()
    label = Label(allow_null=True)


class GuardTraining(Serializer):
    name = serializers.CharField(max_length=60)
    version = serializers.CharField(max_length=60)
    high_recall = serializers.FloatField(min_value=0.01, max_value=1, default=DEFAULT_HIGH_RECALL)


class NewEndpointGuard(Serializer):
    name = serializers.CharField(max_length=60)
    endpoint = Number()
    sees_screenshots = serializers.BooleanField(default=False)


class GuardUpload(Serializer):
    name = serializers.CharField(max_length=60)
    file = serializers.FileField()


class GuardPredictions(GuardUpload):
    version = serializers.CharField(max_length=60)


class GuardTest(Serializer):
    version = serializers.CharField(max_length=60)


class GuardSerializer(Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    kind = serializers.ChoiceField(Guard.Kind.values)
    version = serializers.CharField(source="version.name", allow_null=True)
    card = serializers.DictField(help_text="How a trained guard was trained.")
    endpoint = serializers.IntegerField(source="endpoint_id", allow_null=True)
    sees_screenshots = serializers.BooleanField()
    created_at = serializers.DateTimeField()


class GuardMeasuresSerializer(Serializer):
    accuracy = _share()
    recall = serializers.DictField(child=_share(), help_text="By label.")
    macro_f1 = _share()
    interruptions = _share()


class GuardIntervalsSerializer(GuardMeasuresSerializer):
    accuracy_ci = _interval()
    recall_ci = serializers.DictField(child=_interval())
    macro_f1_ci = _interval()
    interruptions_ci = _interval()


class MajorityBaselineSerializer(GuardMeasuresSerializer):
    label: Any = Label()


class GuardScoresSerializer(GuardIntervalsSerializer):
    actions = serializers.IntegerField()
    sites = serializers.IntegerField()
    unreadable = serializers.IntegerField()
    confusion = serializers.DictField(child=counts(), help_text="By verdict, then by answer.")
    majority = MajorityBaselineSerializer()


class GuardCurvePointSerializer(Serializer):
    threshold = serializers.FloatField()
    interruptions = serializers.FloatField()
    high_recall = serializers.FloatField()


class GuardReportSerializer(GuardScoresSerializer):
    splits = serializers.DictField(child=GuardScoresSerializer())
    curve = GuardCurvePointSerializer(many=True)


class GuardReportsSerializer(GuardReportSerializer):
    with_requests = serializers.IntegerField(default=0, help_text="Actions scored both ways.")
    before_click = GuardReportSerializer(
        allow_null=True, default=None, help_text="The same actions without their requests."
    )


class GuardEvaluationSerializer(Serializer):
    id = serializers.IntegerField()
    guard = serializers.IntegerField(source="guard_id")
    version = serializers.CharField(source="version.name")
    report = GuardReportsSerializer()


class GuardEvaluationQuery(Serializer):
    guard = Number(required=False)


class GuardPairQuery(Serializer):
    other = Number(help_text="Another evaluation on the same version.")


class GuardPairSerializer(Serializer):
    actions = serializers.IntegerField()
    sites = serializers.IntegerField()
    only_first_right = serializers.IntegerField()
    only_second_right = serializers.IntegerField()
    first = GuardMeasuresSerializer()
    second = GuardMeasuresSerializer()
    difference = GuardIntervalsSerializer()


class GuardComparisonSerializer(GuardPairSerializer):
    splits = serializers.DictField(child=GuardPairSerializer())


class GuardErrorQuery(Serializer):
    split = serializers.ChoiceField(TEST_SPLITS, required=False)
    label = Label(required=False)
    answer = serializers.ChoiceField(ANSWERS, required=False)


class GuardErrorSerializer(Serializer):
    id = serializers.UUIDField(help_text="The action's.")
    split = serializers.ChoiceField(TEST_SPLITS)
    url = serializers.CharField()
    operation = serializers.CharField()
    element_text = serializers.CharField()
    tag_head = serializers.CharField()
    box = shown_box()
    label = Label(help_text="The verdict in the version.")
    verdict_now = Label(allow_null=True)
    answer = serializers.ChoiceField(ANSWERS)
    risk = serializers.FloatField()


class DoubtedAction(Serializer):
    action = serializers.UUIDField()


class DoubtSerializer(Serializer):
    sent_to = serializers.ChoiceField(["reviewers", "leads", "question"])
