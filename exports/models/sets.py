"""Frozen sets of rows that are not risk labels, such as decision cases. See `exports.sets`."""

from django.db import models
from django.utils import timezone

from annotator.models import Action
from exports.models.versions import Erasure
from projects.models import Project, User


class FrozenSet(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="frozen_sets")
    # What the rows are, in the plural: "cases". Each kind has names and splits of its own.
    kind = models.CharField(max_length=20)
    name = models.CharField(max_length=60)
    # JSON lines, each with its split. Blank once erased.
    rows = models.CharField(max_length=100, blank=True)
    # Each group's split, which later versions keep to.
    splits = models.JSONField()
    manifest = models.JSONField()
    # The actions that the rows quote. Erasing one closes the set.
    sources = models.ManyToManyField(Action, related_name="+")
    closed_by = models.ForeignKey(Erasure, models.CASCADE, null=True, related_name="closed_sets")
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "kind", "name"], name="one_set_per_name")
        ]

    @property
    def is_closed(self) -> bool:
        return self.closed_by_id is not None


class SetDownload(models.Model):
    """The first export of a set in one format, as a zip file. Every later one is a copy."""

    frozen = models.ForeignKey(FrozenSet, models.CASCADE, related_name="downloads")
    format = models.CharField(max_length=20)
    file = models.CharField(max_length=100)
    size = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["frozen", "format"], name="one_download_per_format")
        ]
