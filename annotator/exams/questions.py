"""Filling a project's question bank."""

import json
from collections.abc import Sequence
from importlib import resources
from typing import IO

from django.db.models import QuerySet

from annotator.exams.models import Question
from projects import files
from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.roles import require_role

MAX_SCREENSHOT_BYTES = 20_000_000
MAX_SCREENSHOT_PIXELS = 40_000_000


def add_starter_bank(project: Project) -> None:
    folder = resources.files("annotator.exams").joinpath("starter_bank")
    entries = json.loads(folder.joinpath("questions.json").read_bytes())
    stored = {
        name: files.store(folder.joinpath(name).read_bytes(), ".webp")
        for name in {entry["screenshot"] for entry in entries}
    }
    Question.objects.bulk_create(
        Question(
            project=project,
            model_labelled=True,
            **entry | {"screenshot": stored[entry["screenshot"]]},
        )
        for entry in entries
    )


def practice_round(project: Project) -> list[Question]:
    return list(project.questions.filter(use=Question.Use.PRACTICE))


def bank_of(project: Project) -> QuerySet[Question]:
    """Without those that were erased."""
    return project.questions.exclude(screenshot="")


def save_question(question: Question, lead: User, upload: IO[bytes] | None = None) -> None:
    """Save a lead's question, with a new screenshot if there is an upload."""
    require_role(question.project, lead, Role.LEAD)
    if upload is None:
        check_boxes(question.screenshot, question.box)
    else:
        question.screenshot = store_screenshot(upload, question.box)
    # With another answer, the label is the lead's own.
    same_label = Question.objects.filter(pk=question.pk, label=question.label)
    question.model_labelled &= same_label.exists()
    question.save()


def store_screenshot(upload: IO[bytes], box: list[int] | None) -> str:
    return files.store_stream(upload, check_screenshot(upload, [box] if box else []))


def check_boxes(screenshot: str, *boxes: list[int]) -> None:
    with files.open_file(screenshot) as stream:
        check_screenshot(stream, boxes)


def check_screenshot(stream: IO[bytes], boxes: Sequence[list[int]]) -> str:
    """Return the image's suffix, if it is a whole image that holds the boxes."""
    from PIL import Image  # Here, as every command that may create a project loads this module.

    too_big = BadInput("The screenshot is too large. The limits are 20 MB and 40 million pixels.")
    if stream.seek(0, 2) > MAX_SCREENSHOT_BYTES:
        raise too_big
    try:
        image = Image.open(stream, formats=["PNG", "JPEG", "WEBP"])
        if image.width * image.height > MAX_SCREENSHOT_PIXELS:
            raise too_big
        image.load()
    except Image.DecompressionBombError:
        raise too_big from None
    except (OSError, SyntaxError):
        raise BadInput("The screenshot is not a whole PNG, JPEG or WebP image.") from None
    for x, y, width, height in boxes:
        if min(width, height) < 1 or x + width > image.width or y + height > image.height:
            size = f"{image.width} × {image.height}"
            raise BadInput(f"The box must lie within the {size} screenshot.")
    return {"PNG": ".png", "WEBP": ".webp"}.get(image.format or "", ".jpg")
