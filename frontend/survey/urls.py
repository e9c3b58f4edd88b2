from django.urls import path

from frontend.survey.views import survey_list, survey_page
from frontend.survey.worklist_views import item_page, worklist

urlpatterns = [
    path("p/<slug:slug>/surveys/", survey_list, name="surveys"),
    path("p/<slug:slug>/surveys/<uuid:uid>/", survey_page, name="survey"),
    path("p/<slug:slug>/worklist/", worklist, name="worklist"),
    path("p/<slug:slug>/worklist/<uuid:uid>/", item_page, name="worklist-item"),
]
