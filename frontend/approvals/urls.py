from django.urls import path

from frontend.approvals import inbox, setup

urlpatterns = [
    path("approvals/", inbox.inbox, name="approvals"),
    path("approvals/<uuid:uid>/", inbox.approval_page, name="approval"),
    path("approvals/history/", inbox.history, name="approval-history"),
    path("approvals/connect/", setup.connect, name="connect-agent"),
    path("approvals/settings/", setup.guard_settings, name="guard-settings"),
]
