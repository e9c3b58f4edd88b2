"""Recent tries at a password or a code."""

from django.db import models


class Remembered(models.Model):
    """The table of Django's database cache. As a model, it is migrated like any other."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)
