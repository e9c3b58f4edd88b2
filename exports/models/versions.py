"""Frozen versions and their downloads. Files are in `projects.files`."""

from django.db import models
from django.utils import timezone

from projects.models import Project, User


class Version(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="versions")
    name = models.CharField(max_length=60)
    seed = models.BigIntegerField()
    # JSON lines, one per action, with its split. Exports read this and `manifest`, nothing else.
    rows = models.CharField(max_length=100)
    manifest = models.JSONField()
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_version_per_name")
        ]


class Download(models.Model):
    """A version in one format, as a zip file."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="downloads")
    format = models.CharField(max_length=20)
    file = models.CharField(max_length=100)
    size = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "format"], name="one_download_per_format")
        ]
