from django.urls import include, path

from frontend.approvals import views

in_project = [
    path("approvals/", views.inbox, name="approvals"),
    path("approvals/<uuid:uid>/", views.approval_page, name="approval"),
    path("approvals/history/", views.history, name="approval-history"),
    path("approvals/rules/", views.rules, name="standing-rules"),
    path("approvals/notifications/", views.receivers, name="notifications"),
    path("approvals/connect/", views.connect, name="connect-agent"),
    path("approvals/settings/", views.guard_settings, name="guard-settings"),
]

urlpatterns = [path("p/<slug:slug>/", include(in_project))]
