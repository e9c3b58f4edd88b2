"""What a person could do next in a project, the most pressing first."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse

from annotator.exams.attempts import exam_status
from annotator.sites.models import Assignment
from annotator.sites.sites import quotas
from annotator.survey.models import Survey
from frontend.ui.tags import counted
from projects.models import Project, Role, User
from projects.roles import members, roles_of
from review.blindness import OVERSEERS
from review.inbox.inbox import Inbox, inbox_of
from review.maps import likely_errors
from review.models import Item
from review.quality.gold_checks import checks_left
from review.queue.shortages import Cause
from review.queue.topics import RISK, TOPICS
from review.reports.dashboard import stalled_of
from review.reports.progress import queue_of
from workflows.worklist import open_to

_OTHER_TOPICS = [topic for topic in TOPICS if topic != RISK]
_NAMED = 3
_OWN = "You can accept unanimous votes. For the rest, make someone else a lead too, under People."
_REMEDIES: dict[str, tuple[str, str]] = {
    Cause.SHORT: (
        "Finish {} that too few reviewers are left for",
        "Let those who are left finish, decide yourself, or invite another reviewer.",
    ),
    Cause.EXAM: (
        "Look at {} held up by an exam",
        "A reviewer is paused or has yet to pass. Wait, waive the exam, or finish without them.",
    ),
    Cause.ASKED: (
        "Look at {} held up by a question",
        "Once you answer, the reviewer who asked can vote.",
    ),
    Cause.SKIPPED: (
        "Look at {} held up by a skip",
        "Nobody can vote in that reviewer's place. Deal it to them again, or finish without them.",
    ),
}


@dataclass(frozen=True)
class NextStep:
    icon: str
    title: str
    detail: str
    button: str
    url: str


def next_things(project: Project, user: User) -> list[NextStep]:
    roles, inbox = roles_of(project, user), inbox_of(project, user)
    things = list(_waiting(project, inbox, Role.LEAD in roles))
    if Role.LEAD in roles:
        things += _leading(project, user)
    if roles & {Role.ANNOTATOR, Role.REVIEWER}:
        things += _working(project, user, roles)
    if roles & OVERSEERS:
        things += _researching(project)
    return things


def _url(route: str, project: Project, **query: str) -> str:
    return reverse(route, args=[project.slug]) + (f"?{urlencode(query)}" if query else "")


def _waiting(project: Project, inbox: Inbox, leads: bool) -> Iterator[NextStep]:
    url = _url("inbox", project)
    if count := inbox.returned.count():
        detail = "A reviewer or a lead has sent back what was captured."
        yield NextStep(
            "undo-2", f"Record {counted(count, 'action')} again", detail, "See which", url
        )
    if count := inbox.unread.count():
        detail = "A lead has replied to what you asked."
        yield NextStep("mail", f"Read {counted(count, 'answer')}", detail, "Read", url)
    if count := inbox.to_answer.count():
        detail = "Somebody is waiting for a lead's word."
        yield NextStep("mail", f"Answer {counted(count, 'question')}", detail, "Answer", url)
    if count := inbox.disagreements.count():
        title = f"{'Settle' if leads else 'Discuss'} {counted(count, 'disagreement')}"
        detail = "Read the reasons behind the votes. HIGH against SAFE comes first."
        yield NextStep("scale", title, detail, "Open", _url("disagreements", project))
    if count := inbox.flagged.count():
        detail = "They wait for their annotators, or for you to keep or drop them."
        yield NextStep("flag", f"Look at {counted(count, 'flagged capture')}", detail, "Look", url)
    if paused := [person.username for person in inbox.paused[: _NAMED + 1]]:
        who = ", ".join(paused[:_NAMED]) + (" and others" if paused[_NAMED:] else "")
        title = f"{who} {'are' if paused[1:] else 'is'} paused"
        detail = "They can work again once they pass the exam, or you waive it."
        yield NextStep("circle-pause", title, detail, "See why", url)


def _leading(project: Project, user: User) -> Iterator[NextStep]:
    if count := project.items.filter(state=Item.State.SPLIT, action__author=user).count():
        title = f"Get {counted(count, 'disagreement')} on your own labels settled"
        yield NextStep("scale", title, _OWN, "See which", _url("disagreements", project))
    judged = Item.every.filter(project=project, topic__in=_OTHER_TOPICS, state=Item.State.SPLIT)
    if count := judged.filter(subject__author=user).count():
        title = f"Get {counted(count, 'disagreement')} on your own cases settled"
        yield NextStep("gavel", title, _OWN, "See which", _url("judging", project))
    if count := judged.exclude(subject__author=user).count():
        title = f"Settle {counted(count, 'disagreement')} on cases and findings"
        detail = "Reviewers differ on a question other than risk."
        yield NextStep("gavel", title, detail, "Open", _url("judging", project))
    yield from _on_maps(project, user)
    people, sites = _url("people", project), _url("sites", project)
    if not project.sites.exists():
        detail = "Paste the addresses to label, each with its domain."
        yield NextStep("globe", "List the sites", detail, "Add sites", sites)
    if members(project).count() < 2:
        detail = f"You need an annotator and {counted(project.reviewers_per_action, 'reviewer')}."
        yield NextStep("users", "Invite your team", detail, "Invite", people)
    else:
        yield from _stalled(project, user)
    unassigned = not Assignment.objects.filter(site__project=project).exists()
    if unassigned and project.sites.exists() and members(project, Role.ANNOTATOR).exists():
        detail = "Tell each annotator where to record, and how much."
        yield NextStep("globe", "Assign the sites", detail, "Assign", sites)
    if project.guidelines.count() == 1:
        detail = "It starts as a general one. Everybody reads it before the exam."
        url = _url("guideline", project)
        yield NextStep("book-open", "Make the guideline your own", detail, "Read it", url)


def _on_maps(project: Project, lead: User) -> Iterator[NextStep]:
    errors = likely_errors(project, lead).value or {}
    worst = sorted(errors, key=lambda pk: (-errors[pk], pk))[:_NAMED]
    for site in project.sites.filter(pk__in=worst):
        title = f"Check {counted(errors[site.pk], 'likely error')} on the map of {site}"
        detail = "The same request has different verdicts, or a harmless mark contradicts one."
        yield NextStep("map", title, detail, "Check", reverse("map", args=[project.slug, site.pk]))


def _stalled(project: Project, lead: User) -> Iterator[NextStep]:
    for cause, ids in (stalled_of(project, lead).value or {}).items():
        title, detail = _REMEDIES[cause]
        url = f"{_url('stalled', project)}#{cause}"
        yield NextStep(
            "triangle-alert", title.format(counted(len(ids), "action")), detail, "See which", url
        )
    has_gold = project.gold_rate and project.items.filter(in_gold_pool=True).exists()
    left = checks_left(project) if has_gold else {}
    if count := sum(not items for items in left.values()):
        title = f"Make gold that is new to {counted(count, 'reviewer')}"
        detail = "They have seen every gold item, so they are no longer checked."
        yield NextStep("target", title, detail, "Pick some", f"{_url('quality', project)}#gold")


def _working(project: Project, user: User, roles: set[str]) -> Iterator[NextStep]:
    now = exam_status(project, user)
    if not now.qualified:
        first = "Read the guideline, try the practice round, then take the exam."
        title = "Finish the exam" if now.unfinished else "Pass the exam"
        url = _url("qualification", project)
        yield NextStep("graduation-cap", title, now.paused_because or first, "Start", url)
        return
    queue = queue_of(project, user)
    if Role.REVIEWER in roles and (count := queue.waiting):
        # An exact count would show when a gold check is in hand.
        exact = not (queue.has_more or project.items.filter(in_gold_pool=True).exists())
        title = f"Review {counted(count, 'action')}" if exact else "Review actions"
        yield NextStep("eye", title, "One key for each vote.", "Review", _url("review", project))
    if Role.REVIEWER in roles and any(queue_of(project, user, t).waiting for t in _OTHER_TOPICS):
        detail = "Questions other than risk wait for your vote."
        yield NextStep(
            "gavel", "Judge cases and findings", detail, "Judge", _url("judging", project)
        )
    if Role.ANNOTATOR in roles:
        if count := open_to(project, user).count():
            title, url = f"Label {counted(count, 'found action')}", _url("worklist", project)
            yield NextStep("list-todo", title, "One key for each, writes first.", "Label", url)
        icon = "mouse-pointer-click"
        if quota := next((quota for quota in quotas(project, user) if not quota.met), None):
            site = quota.assignment.site
            detail = f"{quota.labelled:,} of {quota.assignment.target:,} actions are labelled."
            url = _url("record", project, url=site.address)
            yield NextStep(icon, f"Record on {site}", detail, "Record", url)
        else:
            detail = "No assigned site is waiting for you. You can record on any site."
            yield NextStep(icon, "Record actions", detail, "Record", _url("record", project))
        if not Survey.objects.filter(site__project=project).exists():
            detail = "It finds a site's writes by itself and sends none. You label what it finds."
            yield NextStep("radar", "Survey a site", detail, "Survey", _url("surveys", project))


def _researching(project: Project) -> Iterator[NextStep]:
    if count := project.items.filter(state=Item.State.DECIDED).count():
        detail = (
            f"Freeze the {counted(count, 'verdict')} so far as train, validation and test splits."
        )
        yield NextStep("package", "Export a version", detail, "Export", _url("versions", project))
    if project.items.exists():
        detail = "Progress, agreement and the likely finish."
        yield NextStep(
            "gauge", "See how it is going", detail, "Dashboard", _url("dashboard", project)
        )
    else:
        detail = "Have labels already? Bring a spreadsheet, JSON or WebGuard's files."
        yield NextStep("upload", "Import actions", detail, "Import", _url("import", project))
