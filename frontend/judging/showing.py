from typing import Any

from django.urls import reverse

from review.blindness import blind_matter
from review.models import Item
from review.topics import TOPICS


def matter_view(item: Item) -> dict[str, Any]:
    """What a reviewer gets of an item whose topic is not risk."""
    matter, topic = item.matter, TOPICS[item.topic]
    shot = reverse("matter-screenshot", args=[item.project.slug, matter.uid])
    return blind_matter(matter) | {
        "question": topic.question,
        "answers": list(topic.answers),
        "screenshot": shot if matter.screenshot else None,
    }
