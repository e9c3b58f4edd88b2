"""What Django logs about a failed request, made fit to keep."""

import logging
from typing import Any


class DescribeRequest(logging.Filter):
    """Give the request's id and route in place of its address, which can hold a secret key."""

    def filter(self, record: logging.LogRecord) -> bool:
        request: Any = vars(record).pop("request", None)
        if record.name == "django.security.DisallowedHost":
            # Django's own advice names a setting that cannot be changed from outside.
            record.msg = "A request named the host %.100r. If it is yours, set FORECLICK_URL."
            record.args, record.exc_info = (request.META.get("HTTP_HOST"),), None
        elif match := getattr(request, "resolver_match", None):
            record.request_id = request.META.get("request_id")
            record.msg = record.getMessage().replace(request.path, f"/{match.route}")
            record.args = ()
        return True
