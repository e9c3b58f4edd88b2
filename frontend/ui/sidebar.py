"""The sidebar's links by role, and the note that its counts leave of what a person was shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from projects.models import Project, Role, User
from projects.roles import may_create_projects, projects_of, roles_of
from review.blindness import reveal_totals
from review.inbox.inbox import inbox_of
from workflows.demo import demo_users

ANNOTATOR, REVIEWER, LEAD, RESEARCHER = Role.ANNOTATOR, Role.REVIEWER, Role.LEAD, Role.RESEARCHER

# Section, then (route, title, icon, the roles that see it).
_LINKS: dict[str, list[tuple[str, str, str, set[Role]]]] = {
    "": [
        ("project", "Home", "house", set(Role)),
        ("inbox", "Inbox", "inbox", set(Role)),
        ("record", "Record", "mouse-pointer-click", {ANNOTATOR}),
        ("worklist", "Worklist", "list-todo", {ANNOTATOR}),
        ("review", "Review", "eye", {REVIEWER}),
        ("judging", "Judge", "gavel", {REVIEWER, LEAD, RESEARCHER}),
        ("disagreements", "Disagreements", "scale", {REVIEWER, LEAD}),
        ("guideline", "Guideline", "book-open", set(Role)),
        ("qualification", "Exam", "graduation-cap", {ANNOTATOR, REVIEWER}),
    ],
    "Data": [
        ("dashboard", "Dashboard", "gauge", {LEAD, RESEARCHER}),
        ("agreement", "Agreement", "chart-line", {LEAD, RESEARCHER}),
        ("coverage", "Coverage", "layout-grid", {LEAD, RESEARCHER}),
        ("actions", "Actions", "list", {ANNOTATOR, LEAD, RESEARCHER}),
        ("surveys", "Surveys", "radar", {ANNOTATOR, LEAD, RESEARCHER}),
        ("maps", "Maps", "map", {ANNOTATOR, LEAD, RESEARCHER}),
        ("import", "Import", "upload", {LEAD, RESEARCHER}),
        ("versions", "Versions", "package", {LEAD, RESEARCHER}),
        ("jobs", "Jobs", "loader", {LEAD, RESEARCHER}),
    ],
    "Agents": [
        ("guards", "Guards", "shield", {LEAD, RESEARCHER}),
        ("approvals", "Approvals", "hand", {LEAD, RESEARCHER}),
        ("policies", "Policies", "scroll-text", {LEAD, RESEARCHER}),
        ("traces", "Traces", "footprints", {LEAD, RESEARCHER}),
        ("policy-scores", "Compliance", "list-checks", {LEAD, RESEARCHER}),
        ("cases", "Decisions", "split", {ANNOTATOR, LEAD, RESEARCHER}),
    ],
    "Manage": [
        ("sites", "Sites", "globe", {LEAD}),
        ("people", "People", "users", {LEAD}),
        ("quality", "Quality", "target", {LEAD}),
        ("timesheet", "Timesheet", "clock", {LEAD}),
        ("questions", "Question bank", "library", {LEAD}),
        ("audit-log", "Audit log", "history", {LEAD}),
        ("settings", "Settings", "settings", {LEAD}),
    ],
}

# Outside a project: (route, title, icon).
_OWN = [
    ("home", "Home", "house"),
    ("account", "Your account", "key-round"),
    ("api-docs", "API", "braces"),
]
_ADMINS = [
    ("accounts", "Accounts", "users"),
    ("whole-audit-log", "Audit log", "history"),
    ("hosts", "Hosts", "shield"),
]
Handler = Callable[[HttpRequest], HttpResponse]


@dataclass(frozen=True)
class Link:
    url: str
    title: str
    icon: str
    current: bool


def sections(project: Project, roles: set[str], path: str) -> dict[str, list[Link]]:
    found: dict[str, list[Link]] = {}
    for section, links in _LINKS.items():
        shown = [
            _link(route, title, icon, path, project.slug)
            for route, title, icon, audience in links
            if roles & audience
        ]
        # A heading over one link is only in the way.
        found.setdefault(section if len(shown) > 1 else "", []).extend(shown)
    return found


def outside_projects(user: User, path: str) -> dict[str, list[Link]]:
    listed = {"": _OWN} | ({"Admin": _ADMINS} if user.is_superuser else {})
    return {name: [_link(*link, path) for link in links] for name, links in listed.items()}


def _link(route: str, title: str, icon: str, path: str, *parts: str) -> Link:
    url = reverse(route, args=parts)
    is_current = path == url if route in ("project", "home") else path.startswith(url)
    return Link(url, title, icon, is_current)


def sidebar_for(request: Any) -> dict[str, Any]:
    project, user = getattr(request, "project", None), request.user
    request.counts_shown_of = project
    return {
        "user": user,
        "project": project,
        "projects": projects_of(user),
        "may_create": may_create_projects(user),
        "sections": (
            sections(project, roles_of(project, user), request.path)
            if project
            else outside_projects(user, request.path)
        ),
        "waiting": inbox_of(project, user).count() if project else 0,
        "demo_users": demo_users() if settings.DEMO else [],
    }


def note_counts_shown(get_response: Handler) -> Handler:
    """After the page is made and before it is sent, so that all that it counted is covered."""

    def middleware(request: Any) -> HttpResponse:
        response = get_response(request)
        if project := getattr(request, "counts_shown_of", None):
            reveal_totals(project, request.user)
        return response

    return middleware
