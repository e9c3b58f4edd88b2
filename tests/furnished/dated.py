"""Waiting for a large project's reports."""

from tests.furnished import LEAD, RESEARCHER

DOORS = {"/p/{slug}/agreement/refreshing/{job.pk}/": LEAD | RESEARCHER}

COUNTERPARTS = {"refreshing": "read_job"}
