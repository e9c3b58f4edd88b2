"""Recent tries at a password, a code or a mail."""

from django.db import models


class Try(models.Model):
    """In the database, so that a limit holds across processes and restarts."""

    # A keyed hash of what is counted, such as a name and an address.
    key = models.CharField(max_length=64, db_index=True)
    counts_until = models.DateTimeField(db_index=True)
