"""Frozen versions, their split settings, and erasures. Files are in `projects.files`."""

from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from annotator.recordings.models import Action
from annotator.sites.models import Site
from exports.formats.licences import LICENCES
from projects.models import Job, Project, User


class DatasetSettings(models.Model):
    """How a project's next version is made. A project without this row has the defaults."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    test_percent = models.PositiveSmallIntegerField(
        default=10, validators=[MinValueValidator(1), MaxValueValidator(20)]
    )
    validation_percent = models.PositiveSmallIntegerField(
        default=10, validators=[MinValueValidator(1), MaxValueValidator(20)]
    )
    licence = models.CharField(
        max_length=20, blank=True, choices=[(key, name) for key, (name, _) in LICENCES.items()]
    )


class Alias(models.Model):
    """Another name of the company behind `main`. The splits treat the two as one site."""

    site = models.OneToOneField(Site, models.CASCADE, related_name="alias")
    main = models.ForeignKey(Site, models.CASCADE, related_name="aliases")


class Pin(models.Model):
    """A domain, site or action that someone put in a split by hand."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="pins")
    kind = models.CharField(max_length=10)
    # For an action, its id.
    name = models.CharField(max_length=253)
    split = models.CharField(max_length=20)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "kind", "name"], name="one_pin_each")
        ]


class Erasure(models.Model):
    """The log of personal data that was erased. Once finished, it holds none of that data."""

    class Kind(models.TextChoices):
        ACTIONS = "actions", "Actions"
        SITE = "site", "A site"
        TRACE = "trace", "A trace"
        REQUEST = "request", "An agent's request"
        BLACK_OUT = "black-out", "A black-out"
        WORKLIST = "worklist", "A page of the worklist"

    kind = models.CharField(max_length=10, choices=Kind, default=Kind.ACTIONS)
    project = models.ForeignKey(Project, models.CASCADE, related_name="erasures")
    actions = models.ManyToManyField(Action, related_name="erasures")
    # The ids of other actions, which stay but lose some of the steps before them.
    shortened = models.JSONField(default=list)
    # The ids of other actions, which stay with some of their text hidden.
    rewritten = models.JSONField(default=list)
    # The names of successors that nobody had used, and that were made again under their names.
    renewed = models.JSONField(default=list)
    # An erased site's name, until the job has taken it out of the stored files.
    pending_name = models.TextField(blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    reason = models.TextField()
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    # Stored files that are still to be deleted, so that a crash forgets none.
    pending_files = models.JSONField(default=list)
    files_deleted = models.PositiveIntegerField(default=0)
    # Files with the same content that something else still uses.
    files_kept = models.PositiveIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    @cached_property
    def closed_others(self) -> list["Version"]:
        """`closed` has only the versions of actions."""
        return list(Version.every.filter(closed_by=self).exclude(kind=Version.Kind.ACTIONS))

    @property
    def stand_in(self) -> str:
        """For an erased site's name. Addresses stay addresses, and no two sites become one."""
        return f"erased-{self.pk}.invalid"


class VersionsOfActions(models.Manager["Version"]):
    def get_queryset(self) -> models.QuerySet["Version"]:
        return super().get_queryset().filter(kind=Version.Kind.ACTIONS)


class Version(models.Model):
    class Kind(models.TextChoices):
        ACTIONS = "actions"
        FINDINGS = "findings"
        CASES = "cases"

    project = models.ForeignKey(Project, models.CASCADE, related_name="versions")
    # Each kind has names and splits of its own.
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.ACTIONS)
    name = models.CharField(max_length=60)
    seed = models.BigIntegerField()
    # JSON lines, each with its split. Exports read this and `manifest`, nothing else.
    rows = models.CharField(max_length=100, blank=True)
    # The rows in brief, if they are actions; see `index.py`. Both are blank once erased.
    index = models.CharField(max_length=100, blank=True)
    # For the other kinds: each group's split, which later versions keep to.
    groups = models.JSONField(default=dict)
    # For the other kinds: the actions that the rows quote. Erasing one closes the version.
    sources = models.ManyToManyField(Action, related_name="+")
    manifest = models.JSONField()
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    closed_by = models.ForeignKey(Erasure, models.CASCADE, null=True, related_name="closed")
    successor = models.OneToOneField("self", models.SET_NULL, null=True, related_name="replaces")

    # The default, so that `project.versions` never gives a guard or a split rows of another kind.
    objects = VersionsOfActions()
    every = models.Manager["Version"]()

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "kind", "name"], name="one_version_per_name")
        ]

    @property
    def is_closed(self) -> bool:
        return self.closed_by_id is not None

    @property
    def size(self) -> int:
        return sum(split["size"] for split in self.manifest["splits"])


class Download(models.Model):
    """The first export of a version in one form, as a zip file. Every later one is a copy.

    `file` may be thin: read it with `open_download`. `size` is that of the whole zip.
    """

    version = models.ForeignKey(Version, models.CASCADE, related_name="downloads")
    format = models.CharField(max_length=20)
    images = models.CharField(max_length=10, default="plain")
    file = models.CharField(max_length=100)
    size = models.BigIntegerField()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["version", "format", "images"], name="one_download_per_form"
            )
        ]
