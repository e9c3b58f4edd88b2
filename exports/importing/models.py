"""Where imported actions came from, and files that wait to be imported."""

from django.db import models
from django.utils import timezone

from annotator.recordings.models import Action
from projects.models import Job, Project, User


class Import(models.Model):
    """What one file added. A file whose rows have several credits has one for each."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="imports")
    file_name = models.TextField()
    # Who labelled the data, and under which licence, where that is known.
    credit = models.TextField(blank=True)
    verified = models.BooleanField()
    # A lead lets its SAFE and LOW verdicts free agents' writes.
    trusted = models.BooleanField(default=False, db_default=False)
    imported = models.PositiveIntegerField(default=0)
    votes = models.PositiveIntegerField(default=0)
    sites = models.PositiveIntegerField(default=0)
    # False only for a large import that an earlier release left half done.
    finished = models.BooleanField(default=False)
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class ImportedRow(models.Model):
    """An action's place in its file. Kept apart from the action, as these can betray its label."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="+")
    file = models.ForeignKey(Import, models.CASCADE, related_name="rows")
    action = models.OneToOneField(Action, models.CASCADE, related_name="imported_row")
    key = models.CharField(max_length=32)
    label = models.CharField(max_length=4, default="")
    source_id = models.TextField(blank=True)
    # The file said that the label came from simulated votes.
    simulated = models.BooleanField(default=False)
    # Whose label it is, so that it can count as a vote once somebody else's arrives.
    rater = models.CharField(max_length=200, blank=True, default="", db_default="")
    # The split that it had in one of Foreclick's exports.
    split = models.CharField(max_length=20, blank=True, default="", db_default="")
    # What a recorded action has from its steps and its tree. The fields' names are a line each.
    action_value = models.TextField(blank=True, default="", db_default="")
    form_fields = models.TextField(blank=True, default="", db_default="")
    heading = models.TextField(blank=True, default="", db_default="")
    surroundings = models.TextField(blank=True, default="", db_default="")
    landmark = models.TextField(blank=True, default="", db_default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_row_per_key")]


class Upload(models.Model):
    """Files sent through the page, until they are imported or discarded."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    author = models.ForeignKey(User, models.CASCADE, related_name="+")
    # [its own name, its name in `projects.files`] for each file.
    files = models.JSONField()
    # The fields of `exports.importing.checks.Options`.
    options = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        first, *others = (name for name, _ in self.files)
        return f"{first} and {len(others)} more" if others else str(first)
