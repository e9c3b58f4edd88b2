from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("foreclick.api_urls")),
    path("", include("frontend.accounts.urls")),
    path("", include("frontend.actions.urls")),
    path("", include("frontend.agreement.urls")),
    path("", include("frontend.approvals.urls")),
    path("", include("frontend.decisions.urls")),
    path("", include("frontend.erasure.urls")),
    path("", include("frontend.exams.urls")),
    path("", include("frontend.guards.urls")),
    path("", include("frontend.guideline.urls")),
    path("", include("frontend.importing.urls")),
    path("", include("frontend.inbox.urls")),
    path("", include("frontend.jobs.urls")),
    path("", include("frontend.judging.urls")),
    path("", include("frontend.maps.urls")),
    path("", include("frontend.monitoring.urls")),
    path("", include("frontend.people.urls")),
    path("", include("frontend.policies.urls")),
    path("", include("frontend.projects.urls")),
    path("", include("frontend.quality.urls")),
    path("", include("frontend.queue.urls")),
    path("", include("frontend.recordings.urls")),
    path("", include("frontend.reports.urls")),
    path("", include("frontend.sites.urls")),
    path("", include("frontend.survey.urls")),
    path("", include("frontend.ui.urls")),
    path("", include("frontend.verdicts.urls")),
    path("", include("frontend.versions.urls")),
]

handler400 = "frontend.ui.errors.bad_request"
handler500 = "frontend.ui.errors.server_error"
