"""An action as a reviewer sees it, with the addresses of its pictures."""

from typing import Any

from django.urls import reverse

from annotator.models import Action
from review.blindness import blind_view


def capture_of(action: Action) -> dict[str, Any]:
    view, parts = blind_view(action), [action.project.slug, action.uid]
    view["screenshot"] = reverse("screenshot", args=parts) if action.snapshot_id else None
    if view["evidence"] and view["evidence"]["after_screenshot"]:
        view["evidence"]["after_screenshot"] = reverse("after-screenshot", args=parts)
    return view
