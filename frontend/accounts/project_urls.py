from django.urls import path

from frontend.accounts import audit_log

urlpatterns = [path("audit-log/", audit_log.of_project, name="audit-log")]
