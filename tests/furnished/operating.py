"""Jobs and metrics."""

from tests.furnished import ADMIN, LEAD, RESEARCHER

DOORS = {"/metrics": {"GET": ADMIN}, "/p/{slug}/jobs/": LEAD | RESEARCHER}

COUNTERPARTS = {"jobs": ["list_jobs"]}
