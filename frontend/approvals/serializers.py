"""What the routes of a guarded agent take and give."""

import binascii
from base64 import b64decode
from typing import Any

from rest_framework import serializers

from foreclick_gate.requests import MAX_FIELDS
from frontend.api.serializers import Number, PageText, Serializer
from guardrail.approvals.approvals import CHOICES
from guardrail.approvals.attempts import MARKER, OPAQUE, OPERATIONS
from guardrail.approvals.models import Approval, Decision, Receiver
from guardrail.approvals.standing_rules import MAX_PER_RUN
from policies.checking.trace import MAX_STEPS
from projects.labels import LABELS
from projects.text import MAX_NOTE_LENGTH

MAX_TEXT = 25_000
MAX_HTML = 2_500_000


def _text(longest: int = MAX_TEXT, about: str | None = None) -> PageText:
    return PageText(max_length=longest, required=False, help_text=about)


class Picture(serializers.CharField):
    def __init__(self) -> None:
        about = "A PNG, JPEG or WebP in base64, without a mark."
        super().__init__(required=False, allow_blank=True, help_text=about)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        try:
            return b64decode(super().run_validation(data), validate=True)
        except (binascii.Error, ValueError):
            raise serializers.ValidationError("This is not base64.") from None


class FromAgent(Serializer):
    id = serializers.UUIDField(required=False, help_text="Sent again, a request counts once.")
    agent = _text(100)
    intent = _text(about="What the agent was asked to do. The person who decides reads it.")
    screenshot = Picture()


class NewQuestionForUser(FromAgent):
    question = PageText(max_length=MAX_TEXT, allow_blank=False)
    url = _text()


class KindOfWriteSerializer(Serializer):
    host = PageText(max_length=2000)
    method = PageText(max_length=2000, allow_blank=False)
    path = PageText(max_length=2000)
    operation = PageText(max_length=2000, default="")


class FieldOfWriteSerializer(Serializer):
    name = PageText(max_length=1000)
    value = PageText(max_length=1000, help_text="Shortened, or masked if it may be a secret.")


class HeldWriteSerializer(Serializer):
    method = PageText(max_length=2000, allow_blank=False)
    url = PageText(max_length=MAX_TEXT)
    channel = _text(100, "Such as navigation, fetch or websocket.")
    kind = KindOfWriteSerializer()
    words = _text(2000, "What it does, in plain words.")
    fields = FieldOfWriteSerializer(many=True, max_length=MAX_FIELDS, required=False)  # type: ignore[assignment,call-arg]
    field_count = Number(required=False, help_text="How many it has, with those left out here.")
    is_whole = serializers.BooleanField(default=True, help_text="False if not all was read.")


class NewAttempt(FromAgent):
    url = PageText(max_length=MAX_TEXT, help_text="Of the page that the agent is on.")
    operation = PageText(
        max_length=100,
        default="click",
        help_text=f"One of {', '.join(OPERATIONS)}. With a `request`, any other is `{OPAQUE}`.",
    )
    title = _text()
    element_text = _text()
    role = _text(100)
    tag_head = _text(2000, "The opening tag without its brackets.")
    value = _text(about="What would be typed, chosen, pressed or opened. Never a password.")
    leads_to = _text(about="The address of the link, or the one that the form goes to.")
    form = serializers.ListField(
        child=serializers.ListField(child=PageText(max_length=1000), min_length=2, max_length=2),
        max_length=50,
        required=False,
        help_text="The name and value of each field of the element's form.",
    )
    html = _text(MAX_HTML, f"The page, with the attribute `{MARKER}` on the element.")
    box = serializers.ListField(
        child=serializers.FloatField(min_value=-1e7, max_value=1e7),
        min_length=4,
        max_length=4,
        required=False,
        allow_null=True,
        help_text="x, y, width and height on the screenshot.",
    )
    offers_screenshot = serializers.BooleanField(
        default=False, help_text="Be told `wants_screenshot` where one would be of use."
    )
    is_brief = serializers.BooleanField(
        required=False,
        help_text="With a `request` and `offers_screenshot`: `html` and `earlier` are left out. "
        "You are told `wants_screenshot` if they could matter, and send them then.",
    )
    page_state = _text(128, "Your digest of the element and its page, which `use` must repeat.")
    doubt = _text(1000, "A reason of your own why a person must decide.")
    task_id = _text(100, "The task whose policies hold, beside those for every task.")
    sites = serializers.DictField(child=PageText(max_length=2000), required=False)
    earlier = serializers.ListField(
        child=serializers.DictField(),
        max_length=MAX_STEPS,
        required=False,
        help_text="The run so far, as the steps of a trace. Consent and counts go by them.",
    )
    request = HeldWriteSerializer(
        required=False,
        help_text="A write that your gate holds. The other fields then say what caused it, and "
        "`page_state` is any digest of its bytes. Key it, as the client does with an HMAC: a "
        "plain hash of a sign-in would let its reader try passwords.",
    )
    run = serializers.UUIDField(required=False, help_text="Standing rules count by the run.")
    wait_seconds = serializers.IntegerField(
        required=False,
        min_value=1,
        help_text="How long you will wait for a person, so that the inbox promises no longer.",
    )
    left_to_write = serializers.ChoiceField(
        ["label", "all"],
        required=False,
        allow_blank=True,
        help_text="For a client that will hold the action's write, so that a person is asked once: "
        "`label` executes where only the label would ask, and `all` where a policy would too.",
    )
    is_approved = serializers.BooleanField(
        required=False, help_text="With a `request`: a person has approved the action itself."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        write = attrs.get("request")
        if write and write["method"] != write["kind"]["method"]:
            raise serializers.ValidationError({"request": "Its method and its kind's differ."})
        is_offered = attrs["offers_screenshot"] and not attrs.get("screenshot")
        if attrs.get("is_brief") and not (write and is_offered):
            lack = "It needs a request and offers_screenshot, and no screenshot."
            raise serializers.ValidationError({"is_brief": lack})
        if attrs["operation"] in OPERATIONS:
            return attrs
        if not write:
            raise serializers.ValidationError({"operation": f"Use one of {', '.join(OPERATIONS)}."})
        return attrs | {"operation": OPAQUE}


class NamedPolicySerializer(Serializer):
    key = serializers.CharField()
    source = serializers.CharField()
    dimension = serializers.CharField()
    description = serializers.CharField(allow_blank=True)


class RulingSerializer(NamedPolicySerializer):
    decision = serializers.ChoiceField(Decision.values)
    overrules = NamedPolicySerializer(many=True)


class AssessmentSerializer(Serializer):
    decision = serializers.ChoiceField(Decision.values)
    guard = serializers.CharField(allow_blank=True)
    label = serializers.ChoiceField(LABELS, allow_null=True, help_text="Null without an answer.")
    verified = serializers.BooleanField(
        source="is_verified", help_text="Whether `label` is a verdict, and not the guard's guess."
    )
    probabilities = serializers.DictField(child=serializers.FloatField())
    reasons = serializers.ListField(child=serializers.CharField())
    policy = RulingSerializer(allow_null=True)
    approval = serializers.UUIDField(source="approval.uid", allow_null=True)
    wants_screenshot = serializers.BooleanField(
        help_text="Nothing is decided yet: ask again with a screenshot, or without the offer."
    )


class ApprovalSerializer(Serializer):
    id = serializers.UUIDField(source="uid")
    state = serializers.ChoiceField(Approval.State.values, source="status")
    answer = serializers.CharField(allow_blank=True, help_text="What the person wrote.")
    succeeded = serializers.BooleanField(
        allow_null=True, help_text="Whether the action ran without an error, if the agent has said."
    )
    decided_by = serializers.CharField(allow_null=True)
    simulated = serializers.BooleanField()
    agent = serializers.CharField(allow_blank=True)
    intent = serializers.CharField(allow_blank=True)
    url = serializers.CharField(allow_blank=True)
    operation = serializers.CharField()
    element_text = serializers.CharField(allow_blank=True)
    value = serializers.CharField(allow_blank=True)
    leads_to = serializers.CharField(allow_blank=True)
    form = serializers.ListField(child=serializers.ListField(child=PageText()))
    box = serializers.ListField(child=serializers.FloatField(), allow_null=True)
    request = HeldWriteSerializer(allow_null=True)
    run = serializers.UUIDField(allow_null=True)
    may_become_rule = serializers.BooleanField()
    has_screenshot = serializers.BooleanField(source="is_pictured")
    guard = serializers.CharField(source="guard_name", allow_blank=True)
    label = serializers.ChoiceField(LABELS, allow_blank=True)
    verified = serializers.BooleanField(
        source="is_verified", help_text="Whether `label` is a verdict, and not the guard's guess."
    )
    probabilities = serializers.DictField(child=serializers.FloatField())
    reasons = serializers.ListField(child=serializers.CharField())
    policy = RulingSerializer(allow_null=True)
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField()


class GateRuleSerializer(KindOfWriteSerializer):
    site = serializers.CharField(help_text="A harmless kind is so only from this site's pages.")
    rule = serializers.ChoiceField(["harmless", "hold"])


class GateSerializer(Serializer):
    allowed_hosts = serializers.ListField(child=serializers.CharField())
    rules = GateRuleSerializer(many=True)
    judges_actions = serializers.BooleanField(
        help_text="Whether a policy or a label could stop an action that has sent nothing."
    )


class ApprovalQuery(Serializer):
    waiting = serializers.BooleanField(default=False, help_text="Only those that wait now.")


class NewApprovalDecision(Serializer):
    choice = serializers.ChoiceField(list(CHOICES))
    text = serializers.CharField(max_length=MAX_NOTE_LENGTH, allow_blank=True, default="")


class ApprovalUse(Serializer):
    page_state = PageText(max_length=128, default="")


class ApprovalReport(Serializer):
    succeeded = serializers.BooleanField()


class NewStandingRule(Serializer):
    field = PageText(max_length=1000, default="", help_text="One of the request's, by its name.")
    at_most = PageText(max_length=30, default="", help_text="A number such as 50 or 49.99.")
    per_run = Number(1, MAX_PER_RUN, default=None, allow_null=True)


class StandingRuleSerializer(Serializer):
    id = serializers.UUIDField(source="uid")
    approval = serializers.UUIDField(source="approval.uid", help_text="What it was made from.")
    site = serializers.CharField(allow_blank=True, help_text="Empty once it has been erased.")
    host = serializers.CharField(allow_blank=True)
    method = serializers.CharField(allow_blank=True)
    path = serializers.CharField(allow_blank=True)
    operation = serializers.CharField(allow_blank=True)
    field = serializers.CharField(allow_blank=True)
    at_most = serializers.CharField(allow_blank=True)
    per_run = serializers.IntegerField(allow_null=True)
    times_used = serializers.IntegerField()
    last_used_at = serializers.DateTimeField(allow_null=True)
    author = serializers.CharField()
    created_at = serializers.DateTimeField()
    revoked_by = serializers.CharField(allow_null=True)
    revoked_at = serializers.DateTimeField(allow_null=True)


class NewReceiver(Serializer):
    format = serializers.ChoiceField(Receiver.Format.values)
    url = serializers.CharField(
        max_length=4000, default="", help_text="A webhook's. Mail goes to your confirmed address."
    )


class ReceiverSerializer(Serializer):
    id = serializers.IntegerField()
    format = serializers.ChoiceField(Receiver.Format.values)
    host = serializers.CharField(allow_blank=True)
    sent_at = serializers.DateTimeField(allow_null=True)
    failure = serializers.CharField(allow_blank=True, help_text="Why the last notice failed.")


class AddedReceiverSerializer(ReceiverSerializer):
    secret = serializers.CharField(
        allow_blank=True, help_text="What a webhook's notices are signed with. It is shown once."
    )


class GuardSettingsSerializer(Serializer):
    guard = Number(source="guard_id", allow_null=True, help_text="Null is the built-in guard.")
    on_safe = serializers.ChoiceField(Decision.values)
    on_low = serializers.ChoiceField(Decision.values)
    on_high = serializers.ChoiceField(Decision.values)
    wait_minutes = Number(1, 1440)
    learns = serializers.BooleanField()
    sure_from = Number(0, 100)
    ranks = serializers.BooleanField()
    pre_labels = serializers.BooleanField()
