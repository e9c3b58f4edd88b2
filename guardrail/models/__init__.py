"""Django looks for models here, so each module of them is imported."""

from guardrail.models import approvals, guards

__all__ = ["approvals", "guards"]
