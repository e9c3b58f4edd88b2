from django.urls import path

from frontend.imports import views

urlpatterns = [
    path("", views.overview, name="import"),
    path("<int:number>/", views.preview, name="import-preview"),
    path("<int:number>/discard/", views.discard, name="import-discard"),
]
