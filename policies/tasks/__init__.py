"""Celery looks for tasks here, so each module of them is imported."""

from policies.tasks import traces

__all__ = ["traces"]
