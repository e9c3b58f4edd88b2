"""Django looks for models here, so each module of them is imported."""

from policies.models import cases, traces

__all__ = ["cases", "traces"]
