"""The walk itself. It knows nothing of Django."""
