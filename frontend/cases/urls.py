from django.urls import include, path

from frontend.cases import families, predicting, reports, versions, writing

_PAGES = [
    path("", families.families, name="cases"),
    path("new/", writing.choose_action, name="choose-case-action"),
    path("new/<uuid:uid>/", writing.write, name="write-family"),
    path("families/<uuid:uid>/", families.family, name="family"),
    path("families/<uuid:uid>/revise/", writing.revise, name="revise-family"),
    path("families/<uuid:uid>/screenshot/", families.screenshot, name="family-screenshot"),
    path("models/", predicting.models, name="case-models"),
    path("models/inputs/", predicting.inputs, name="case-inputs"),
    path("report/", reports.report, name="decision-report"),
    path("report/rows/", reports.rows, name="decision-rows"),
    path("compare/", reports.comparison, name="decision-comparison"),
    path("recovery/", reports.recovery, name="decision-recovery"),
    path("versions/", versions.versions, name="case-versions"),
    path("versions/<name>/<format>/", versions.download, name="case-version-download"),
]

urlpatterns = [path("decisions/", include(_PAGES))]
