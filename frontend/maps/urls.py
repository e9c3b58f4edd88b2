from django.urls import path

from frontend.maps.views import kind_page, log_page, map_file, map_list, map_page, trust

urlpatterns = [
    path("p/<slug:slug>/maps/", map_list, name="maps"),
    path("p/<slug:slug>/maps/<int:number>/", map_page, name="map"),
    path("p/<slug:slug>/maps/<int:number>/log/", log_page, name="map-log"),
    path("p/<slug:slug>/maps/<int:number>/file/", map_file, name="map-file"),
    path("p/<slug:slug>/maps/<int:number>/imports/<int:pk>/", trust, name="map-trust"),
    path("p/<slug:slug>/maps/kinds/<uuid:uid>/", kind_page, name="request-kind"),
]
