"""Waiting for a large project's reports."""

from tests.furnished import LEAD, RESEARCHER, Door

# A job that it does not find is one that is done.
DOORS = {"/p/{slug}/agreement/refreshing/{job.pk}/": Door(LEAD | RESEARCHER, unknown=200)}

COUNTERPARTS = {"refreshing": "read_job"}
