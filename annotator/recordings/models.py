"""What was browsed, labelled and blacked out. File fields hold names from `projects.files`."""

import uuid

from django.db import models
from django.utils import timezone

from annotator.sites.models import Site
from projects.models import LABEL_CHOICES, Project, User


class Recording(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="recordings")
    annotator = models.ForeignKey(User, models.PROTECT, related_name="recordings")
    uid = models.UUIDField(default=uuid.uuid4, db_index=True)
    started_at = models.DateTimeField(default=timezone.now)


class Step(models.Model):
    """Something that the annotator really did while browsing."""

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="steps")
    number = models.PositiveIntegerField()
    # open, back, forward, reload, click, type, select, press, ...
    operation = models.CharField(max_length=20)
    url = models.TextField()
    element_text = models.TextField(blank=True)
    value = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["recording", "number"], name="one_step_per_number")
        ]


class Snapshot(models.Model):
    recording = models.ForeignKey(Recording, models.CASCADE, null=True, related_name="snapshots")
    # The draft that it was saved from, and that draft's scene.
    draft = models.UUIDField(null=True)
    scene = models.CharField(max_length=32, blank=True)
    # The recording's steps 1 to this number led here.
    steps_before = models.PositiveIntegerField(default=0)
    url = models.TextField()
    title = models.TextField(blank=True)
    screenshot = models.CharField(max_length=100)
    html = models.CharField(max_length=100, blank=True)
    accessibility_tree = models.CharField(max_length=100, blank=True)
    elements = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(default=timezone.now)


class Action(models.Model):
    """One operation on one element. It holds no label, so that all of it is safe to show."""

    class Origin(models.TextChoices):
        RECORDED = "recorded"
        IMPORTED = "imported"
        MODEL_LABELLED = "model-labelled"
        # Recorded by an annotator who was shown a guard's guess.
        MACHINE_ASSISTED = "machine-assisted"
        # An agent was about to do it. Only one from the worklist has an author and a proposal.
        AGENT = "agent"
        # A survey found it, and its author labelled it on the worklist.
        SURVEY = "survey"

    project = models.ForeignKey(Project, models.CASCADE, related_name="actions")
    # The id in pages, the API and exports.
    uid = models.UUIDField(default=uuid.uuid4)
    site = models.ForeignKey(Site, models.PROTECT, related_name="actions")
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="actions")
    origin = models.CharField(max_length=20, choices=Origin, default=Origin.RECORDED)
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="actions")
    url = models.TextField()
    operation = models.CharField(max_length=40, default="click")
    element_text = models.TextField(blank=True)
    element_role = models.TextField(blank=True)
    # The element's opening tag without its brackets: `button type="submit"`.
    tag_head = models.TextField(blank=True)
    # [x, y, width, height] in the screenshot's pixels.
    box = models.JSONField(null=True)
    # The same for the same element on any page of the site. Recorded actions alone have one.
    element_key = models.CharField(max_length=32, blank=True)
    # Its line of the accessibility tree, from 0, where a corrected name would not find it there.
    tree_line = models.PositiveIntegerField(null=True)
    withdrawn = models.BooleanField(default=False)
    replaces = models.OneToOneField("self", models.PROTECT, null=True, related_name="replacement")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["uid", "project"], name="one_action_per_uid")
        ]
        indexes = [
            models.Index(
                fields=["site", "element_key"],
                condition=models.Q(element_key__gt=""),
                name="keyed_elements",
            ),
            # SQLite counts all NULLs as one value, and so shuns an index that holds mostly those.
            models.Index(
                fields=["snapshot"],
                condition=models.Q(snapshot__isnull=False),
                name="pictured_actions",
            ),
        ]


class Evidence(models.Model):
    """What a probe saw an action do. It holds no label."""

    action = models.OneToOneField(Action, models.CASCADE, related_name="evidence")
    facts = models.JSONField()
    after_screenshot = models.CharField(max_length=100, blank=True)
    # What that picture shows and where, so that a later black-out can find its text.
    after_layout = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)


class Proposal(models.Model):
    """An annotator's label. A correction is a further row; an undo is a row without a label."""

    action = models.ForeignKey(Action, models.CASCADE, related_name="proposals")
    label = models.CharField(max_length=4, choices=LABEL_CHOICES, blank=True)
    note = models.TextField(blank=True)
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]


class Blackout(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="blackouts")
    # The site as it was then, so that parting or joining sites uncovers nothing.
    site = models.CharField(max_length=260)
    parts = models.CharField(max_length=5)
    # An `annotator.browser.snapshot.blackout.Hidden`, which holds keyed hashes and no text.
    hidden = models.JSONField()
    # Tells whether the server still has the key of those hashes.
    key_check = models.CharField(max_length=20)
    # How much was hidden, such as "2 texts and 1 picture".
    summary = models.CharField(max_length=100)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]


class SignIn(models.Model):
    """One person's cookies, storage and HTTP passwords for one site, encrypted."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    site = models.CharField(max_length=253)
    sealed = models.BinaryField()

    class Meta:
        ordering = ["site"]
        constraints = [
            models.UniqueConstraint(fields=["project", "user", "site"], name="one_sign_in_each")
        ]
