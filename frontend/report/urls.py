from django.urls import path

from frontend import dated
from frontend.report import views

urlpatterns = [
    path("", views.report_page, name="agreement"),
    path("report.html", views.download_page, name="agreement-page"),
    path("methods.tex", views.download_methods, name="agreement-methods"),
    path("refreshing/<int:number>/", dated.refreshing, name="refreshing"),
]
