"""Celery looks for tasks here, so each module of them is imported."""

from guardrail.tasks import deciding, guards

__all__ = ["deciding", "guards"]
