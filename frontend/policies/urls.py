from django.urls import path

from frontend.policies import authoring, scores, tasks, timeline, traces

urlpatterns = [
    path("policies/", tasks.overview, name="policies"),
    path("policies/tasks.json", tasks.export, name="export-tasks"),
    path("policies/tasks/new/", tasks.new_task, name="new-task"),
    path("policies/tasks/<int:number>/", tasks.task_page, name="task"),
    path("policies/tasks/<int:number>/edit/", tasks.edit_task, name="edit-task"),
    path("policies/write/", authoring.write, name="write-policy"),
    path("policies/write/picks/", authoring.picks, name="policy-picks"),
    path("policies/write/preview/", authoring.preview, name="policy-preview"),
    path("policies/write/preview/<int:number>/", authoring.preview_job, name="policy-preview-job"),
    path("traces/", traces.trace_list, name="traces"),
    path("traces/add/", traces.add_traces, name="add-traces"),
    path("traces/pages/<int:number>/", timeline.screenshot, name="trace-screenshot"),
    path("traces/<uuid:uid>/", timeline.trace_page, name="trace"),
    path("traces/<uuid:uid>/trace.json", timeline.download, name="trace-download"),
    path("compliance/", scores.comparison, name="policy-scores"),
    path("compliance/results.csv", scores.download, name="policy-results"),
    path("compliance/versions/", scores.versions, name="finding-versions"),
    path(
        "compliance/versions/<str:name>/<slug:kind>/",
        scores.version_download,
        name="finding-version",
    ),
]
