from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("frontend.api.urls")),
    path("", include("frontend.urls")),
]

handler400 = "frontend.pages.errors.bad_request"
handler500 = "frontend.pages.errors.server_error"
