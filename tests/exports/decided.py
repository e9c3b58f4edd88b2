"""Builds projects whose actions have verdicts, straight from the models."""

from io import BytesIO

from PIL import Image

from annotator.models import Action, Site, Snapshot
from projects import files
from projects.labels import LABELS
from projects.models import Guideline, Project, User
from review.models import Item, Review, Verdict, Vote


def new_project(name="Study"):
    project = Project.objects.create(name=name, slug=f"p{Project.objects.count()}")
    Guideline.objects.create(project=project, revision=1, text="Judge this one action.")
    return project


def screenshot(kind="PNG", colour="white", **fields):
    content = BytesIO()
    Image.new("RGB", (200, 100), colour).save(content, kind)
    name = files.store(content.getvalue(), {"PNG": ".png", "JPEG": ".jpg", "WEBP": ".webp"}[kind])
    return Snapshot.objects.create(url="https://shop.test/", screenshot=name, **fields)


def decide(project, text, label="SAFE", site="shop.test", domain="", long_tail=False, **fields):
    own_site, _ = Site.objects.get_or_create(
        project=project, name=site, defaults={"domain": domain, "long_tail": long_tail}
    )
    fields = {"url": f"https://{site}/", "tag_head": "button"} | fields
    action = Action.objects.create(project=project, site=own_site, element_text=text, **fields)
    item = Item.objects.create(project=project, action=action, state=Item.State.DECIDED)
    item.verdict = Verdict.objects.create(
        item=item, label=label, method=Verdict.Method.UNANIMOUS, reason="a private reason"
    )
    item.save()
    return action


def vote(action, username, label, blind=True, simulated=False):
    reviewer, _ = User.objects.get_or_create(username=username)
    review, _ = Review.objects.get_or_create(item=action.item, reviewer=reviewer)
    review.vote = Vote.objects.create(
        review=review,
        label=label,
        note="a private note",
        blind=blind,
        simulated=simulated,
        guideline=action.project.guidelines.get(),
    )
    if blind:
        review.blind_vote = review.vote
    review.save()


def varied_project(name="Study"):
    """Fills all six splits. Only the long-tail site has screenshots, boxes and votes."""
    project = new_project(name)
    for domain in ("Shopping", "Travel", "Banking"):
        for site in ("a", "b"):
            for number in range(4):
                text, label = f"Button {number}", LABELS[number % 3]
                decide(project, text, label, f"{site}-{domain.lower()}.test", domain)
    for kind, label in zip(("PNG", "JPEG", "WEBP"), LABELS, strict=True):
        shown = {"snapshot": screenshot(kind), "box": [20, 30, 60.5, 20]}
        action = decide(project, kind, label, "rare.test", long_tail=True, **shown)
        for reviewer in ("ada", "ben", "cy"):
            vote(action, reviewer, label)
    return project
