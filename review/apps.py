from django.apps import AppConfig
from django.db.models.signals import post_migrate

from review.sqlite_statistics import write_statistics


class ReviewConfig(AppConfig):
    name = "review"

    def ready(self) -> None:
        post_migrate.connect(write_statistics, sender=self)
