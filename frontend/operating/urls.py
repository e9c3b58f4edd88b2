from django.urls import path

from frontend.operating import jobs, metrics

urlpatterns = [
    path("metrics", metrics.metrics),
    path("p/<slug:slug>/jobs/", jobs.job_list, name="jobs"),
    path("p/<slug:slug>/jobs/<int:number>/", jobs.job_page, name="job"),
]
