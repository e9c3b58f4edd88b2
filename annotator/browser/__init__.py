"""The fenced Chromium that people record in. Nothing here knows of Django."""
