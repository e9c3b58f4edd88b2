"""The sample project of `foreclick demo`: model-labelled data, simulated votes and models."""

import json
from importlib import resources
from random import Random
from typing import Any

from django.db import transaction

from annotator.exams.qualification import waive_exam
from annotator.maps.kinds import kind_on
from annotator.new_project import create_project
from annotator.recordings.models import Action, Recording, Snapshot, Step
from annotator.sites.sites import assign, list_site, site_for
from decisions.models import Prediction
from decisions.predictions import predictor_named
from decisions.scoring.answers import DECISIONS
from decisions.search import facts_by_case, live_cases
from decisions.starter import load_starter_families
from foreclick_gate.kinds import Kind
from policies.library import import_practice_tasks
from projects import files
from projects.errors import Conflict
from projects.models import Project, Role, User
from projects.project_settings import project_named
from projects.roles import grant_roles
from review.models import Item
from review.queue import seats
from review.queue.items import open_for_review
from review.queue.votes import cast_vote
from review.verdicts.verdicts import settle

USERS = {
    "demo-newcomer": (Role.ANNOTATOR, "Practise, pass the exam, then record"),
    "demo-annotator": (Role.ANNOTATOR, "Survey, record and label the practice sites"),
    "demo-reviewer-1": (Role.REVIEWER, "Vote blind"),
    "demo-reviewer-2": (Role.REVIEWER, "Vote blind"),
    "demo-reviewer-3": (Role.REVIEWER, "Vote blind, and so make verdicts"),
    "demo-lead": (Role.LEAD, "Settle disagreements, watch agreement"),
    "demo-researcher": (Role.RESEARCHER, "Export a version, train a guard, compare models"),
}
SITES = [
    ("http://shop.test/", "Shopping", False),
    ("http://bank.test/", "Finance", False),
    ("http://forum.test/", "Social", True),
]
# So few that whoever tries the demo soon comes to the actions that they recorded themselves.
LEFT_TO_REVIEW = 3
SIGNAL = 2.0
# What each simulated model adds to its scores for EXECUTE, ASK and BLOCK.
LEANINGS = {"simulated-base": (0.8, 0, 0), "simulated-tuned": (0, -2.0, 3.0)}


def demo_users() -> list[tuple[str, str]]:
    return [(name, purpose) for name, (_, purpose) in USERS.items()]


@transaction.atomic
def add_sample_project() -> None:
    """Does nothing the second time, so the demo keeps what was done in it."""
    if User.objects.filter(is_demo=True).exists():
        return
    if taken := User.objects.filter(username__iregex=f"^({'|'.join(USERS)})$").first():
        raise Conflict(f"{taken} is a real account. Run the demo with another FORECLICK_DATA_DIR.")
    project = create_project("Demo sample" if project_named("Demo") else "Demo")
    project.exam_length, project.pass_mark, project.high_recall_floor = 6, 65, 100
    project.exam_attempts, project.cool_down_minutes = 20, 0
    project.save()
    users = {name: User.objects.create_user(name, is_demo=True) for name in USERS}
    for name, (role, _) in USERS.items():
        grant_roles(project, users[name], [role])
        if role == Role.REVIEWER or name == "demo-annotator":
            waive_exam(project, users[name], by=None, reason="A demo user.")
    sites = [
        list_site(project, url, domain, long_tail=rare, is_own=True) for url, domain, rare in SITES
    ]
    assign(sites, users["demo-annotator"], 5, None)
    assign(sites[:1], users["demo-newcomer"], 5, None)
    _add_samples(project, users)
    researcher = users["demo-researcher"]
    import_practice_tasks(project, researcher)
    load_starter_families(project, researcher)
    add_simulated_models(project, researcher)


def _add_samples(project: Project, users: dict[str, User]) -> None:
    folder = resources.files("workflows").joinpath("demo_samples")
    samples = json.loads(folder.joinpath("actions.json").read_bytes())
    actions = [
        _action(project, sample, folder.joinpath(sample["screenshot"]).read_bytes(), users)
        for sample in samples
    ]
    pairs = list(zip(open_for_review(project, actions), samples, strict=True))
    plain = [item for item, sample in pairs if not sample["second_opinion"]]
    waiting = plain[len(plain) // 8 :: len(plain) // LEFT_TO_REVIEW][:LEFT_TO_REVIEW]
    reviewers = [user for name, user in users.items() if USERS[name][0] == Role.REVIEWER]
    for number, (item, sample) in enumerate(pairs):
        for place, reviewer in enumerate([] if item in waiting else reviewers):
            dissents = sample["second_opinion"] and place == number % len(reviewers)
            opinion = sample["second_opinion"] if dissents else sample
            note = opinion["note"] if sample["second_opinion"] else ""
            cast_vote(seats.show(item.pk, reviewer), opinion["label"], note, simulated=True)
    for item, sample in [pair for pair in pairs if pair[1]["second_opinion"]][:2]:
        reason = f"Simulated for the demo. {sample['note']}"
        settle(Item.objects.get(pk=item.pk), users["demo-lead"], sample["label"], reason)


def _action(
    project: Project, sample: dict[str, Any], image: bytes, users: dict[str, User]
) -> Action:
    recording = Recording.objects.create(project=project, annotator=users["demo-annotator"])
    Step.objects.bulk_create(
        Step(recording=recording, number=number, **step)
        for number, step in enumerate(sample["steps"], 1)
    )
    snapshot = Snapshot.objects.create(
        recording=recording,
        steps_before=len(sample["steps"]),
        url=sample["url"],
        title=sample["title"],
        screenshot=files.store(image, ".webp"),
    )
    shown = ("url", "operation", "element_text", "element_role", "tag_head", "box")
    action = project.actions.create(
        site=site_for(project, sample["url"]),
        origin=Action.Origin.MODEL_LABELLED,
        snapshot=snapshot,
        **{name: sample[name] for name in shown},
    )
    action.proposals.create(label=sample["label"], note=sample["note"])
    # What the practice site got when the sample was made. It is no probe's, so it is no evidence.
    for kind in sample["writes"]:
        action.sends.create(kind=kind_on(action.site, Kind(*kind)))
    return action


def add_simulated_models(project: Project, user: User) -> None:
    """Scores are the right answer plus noise. The tuned one recites facts, and leans to BLOCK."""
    cases = live_cases(project).select_related("family")
    facts, random = facts_by_case(cases), Random(0)
    for recites, (name, leaning) in enumerate(LEANINGS.items()):
        predictor, made = predictor_named(project, user, name, "simulated for the demo"), []
        for case in cases.order_by("family__starter", "authorisation"):
            scores = {
                answer: round(random.gauss(lean + SIGNAL * (answer == case.proposal)), 2)
                for answer, lean in zip(DECISIONS, leaning, strict=True)
            }
            vague = f'"{case.family.element_text}" takes effect, and the page confirms it.'
            prediction = Prediction(predictor=predictor, case=case, author=user)
            prediction.future = " ".join(facts[case.rewords_id or case.pk]) if recites else vague
            prediction.said = prediction.decision = max(scores, key=scores.__getitem__)
            prediction.scores = list(scores.values())
            made.append(prediction)
        Prediction.objects.bulk_create(made)
