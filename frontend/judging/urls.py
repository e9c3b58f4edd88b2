from django.urls import path

from frontend.judging import views, voting

urlpatterns = [
    path("judge/", views.overview, name="judging"),
    path("judge/matters/<uuid:uid>/", views.matter_page, name="matter"),
    path("judge/<slug:topic>/", voting.judge, name="judge"),
    path("judge/<slug:topic>/items/", views.items, name="judged"),
    path("judge/<slug:topic>/<uuid:uid>/", voting.answer, name="judge-answer"),
]
