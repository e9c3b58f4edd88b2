from django.urls import path

from frontend.guards import adding, endpoints, evaluations, views

urlpatterns = [
    path("guards/", views.guards, name="guards"),
    path("guards/add/<way>/", adding.add, name="add-guard"),
    path("guards/endpoints/", endpoints.endpoints, name="endpoints"),
    path("guards/endpoints/<int:pk>/", endpoints.change, name="change-endpoint"),
    path("guards/fine-tuning/<name>/", views.fine_tuning, name="fine-tuning"),
    path("guards/<int:pk>/", views.guard, name="guard"),
    path("guards/<int:pk>/model/", views.model, name="guard-model"),
    path("guards/<int:pk>/remove/", views.remove, name="remove-guard"),
    path("guards/evaluations/<int:pk>/", evaluations.scores, name="guard-evaluation"),
    path("guards/evaluations/<int:pk>/compare/", evaluations.comparison, name="guard-comparison"),
    path("guards/evaluations/<int:pk>/errors/", evaluations.mistakes, name="guard-errors"),
]
