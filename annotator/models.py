"""Django finds an app's models here. Each feature keeps its own."""

import annotator.exams.models
import annotator.maps.models
import annotator.recordings.models
import annotator.sites.models
import annotator.survey.models  # noqa: F401
