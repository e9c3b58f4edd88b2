"""Where imported actions came from."""

from django.db import models
from django.utils import timezone

from annotator.models import Action
from projects.models import Project, User


class Import(models.Model):
    """One file that added actions."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="imports")
    file_name = models.TextField()
    # Who labelled the data, and under which licence, where that is known.
    credit = models.TextField(blank=True)
    verified = models.BooleanField()
    imported = models.PositiveIntegerField()
    duplicates = models.PositiveIntegerField()
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class ImportedRow(models.Model):
    """An action's place in its file. Kept apart from the action, as these can betray its label."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="+")
    file = models.ForeignKey(Import, models.CASCADE, related_name="rows")
    action = models.OneToOneField(Action, models.CASCADE, related_name="imported_row")
    key = models.CharField(max_length=64)
    source_id = models.TextField(blank=True)
    # The file said that the label came from simulated votes.
    simulated = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_row_per_key")]
