"""Surveys, what each one saw, and the worklist. Nothing here holds a label."""

import uuid

from django.db import models
from django.utils import timezone

from annotator.maps.models import RequestKind
from annotator.recordings.models import Action, Snapshot
from annotator.sites.models import Site
from projects.models import Job, User


class Survey(models.Model):
    class State(models.TextChoices):
        RUNNING = "running"
        FINISHED = "finished"
        STOPPED = "stopped"
        FAILED = "failed"

    site = models.ForeignKey(Site, models.CASCADE, related_name="surveys")
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    # Neither for a survey from the command line.
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # Masked. The real one is in `sealed`.
    url = models.TextField()
    seconds_allowed = models.FloatField()
    is_signed_in = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    error = models.TextField(blank=True)
    # The address and the walk's checkpoint, encrypted. Empty once it has ended.
    sealed = models.BinaryField(default=b"")
    seconds = models.FloatField(default=0)
    pages = models.PositiveIntegerField(default=0)
    presses = models.PositiveIntegerField(default=0)
    # Pages and elements that it knew of and had not tried.
    waiting = models.PositiveIntegerField(default=0)
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["site"], condition=models.Q(state="running"), name="one_survey_at_a_time"
            )
        ]

    @property
    def is_running(self) -> bool:
        return self.state == self.State.RUNNING


class Sighting(models.Model):
    """A request kind, as one survey saw it."""

    class Source(models.TextChoices):
        ACTION = "action"
        # A link that was not opened.
        SUSPECT = "suspect"
        # The page sent it by itself.
        PAGE = "page"

    class Change(models.TextChoices):
        NEW = "new", "New"
        FIELDS = "fields", "Its fields have changed"
        ELEMENT = "element", "Another element sends it"
        NONE = "none", "As before"

    survey = models.ForeignKey(Survey, models.CASCADE, db_index=False, related_name="sightings")
    kind = models.ForeignKey(RequestKind, models.CASCADE, related_name="sightings")
    source = models.CharField(max_length=10, choices=Source)
    change = models.CharField(max_length=10, choices=Change)
    # Into the survey.
    seconds = models.FloatField()
    # Each is an `annotator.survey.findings.Place`.
    places = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["survey", "kind"], name="one_sighting_each")]


class Gap(models.Model):
    """A page, or an element of one, that a survey did not reach."""

    survey = models.ForeignKey(Survey, models.CASCADE, related_name="gaps")
    url = models.TextField()
    # The name of an `annotator.survey.walk.reports.Reason`, in lower case.
    reason = models.CharField(max_length=20)
    element_text = models.TextField(blank=True)
    detail = models.TextField(blank=True)


class WorklistItem(models.Model):
    """An action that waits for a label. It waits again if its label is undone."""

    class Reason(models.IntegerChoices):
        """In the order in which annotators get them."""

        AGENT = 1, "An agent tried to send this"
        WRITE = 2, "It sends a write"
        CHANGED = 3, "It has changed since an earlier survey"
        SUSPECT = 4, "This link may write, so it was not opened"
        SAMPLE = 5, "It sent no write"

    site = models.ForeignKey(Site, models.CASCADE, related_name="worklist")
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    reason = models.PositiveSmallIntegerField(choices=Reason)
    survey = models.ForeignKey(Survey, models.SET_NULL, null=True, related_name="items")
    # The one that it stands for. A sample has none.
    kind = models.ForeignKey(RequestKind, models.SET_NULL, null=True, related_name="items")
    # These become its action's.
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, null=True, related_name="worklist")
    url = models.TextField()
    operation = models.CharField(max_length=40)
    element_text = models.TextField(blank=True)
    element_role = models.TextField(blank=True)
    tag_head = models.TextField(blank=True)
    box = models.JSONField(null=True)
    element_key = models.CharField(max_length=32, blank=True)
    steps = models.JSONField(default=list)
    # And these its evidence's.
    facts = models.JSONField()
    after_screenshot = models.CharField(max_length=100, blank=True)
    after_layout = models.JSONField(null=True)
    # The latest that was made of it.
    action = models.OneToOneField(Action, models.SET_NULL, null=True, related_name="found_as")
    holder = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    held_until = models.DateTimeField(null=True)
    skipped_by = models.ManyToManyField(User, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def origin(self) -> str:
        return Action.Origin.AGENT if self.reason == self.Reason.AGENT else Action.Origin.SURVEY
