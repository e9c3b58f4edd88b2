"""The sidebar's links, by role."""

from dataclasses import dataclass

from django.urls import reverse

from projects.models import Project, Role, User

ANNOTATOR, REVIEWER, LEAD, RESEARCHER = Role.ANNOTATOR, Role.REVIEWER, Role.LEAD, Role.RESEARCHER

# Section, then (route, title, icon, the roles that see it).
_LINKS: dict[str, list[tuple[str, str, str, set[Role]]]] = {
    "": [
        ("project", "Home", "house", set(Role)),
        ("inbox", "Inbox", "inbox", set(Role)),
        ("record", "Record", "mouse-pointer-click", {ANNOTATOR}),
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
