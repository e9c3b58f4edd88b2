"""Celery looks for tasks here, so each module of them is imported."""

from exports.tasks import exporting, importing

__all__ = ["exporting", "importing"]
