"""A project with a row of every kind, and the table of who may open each address.

Each module of this package covers one area, and is found by itself. It has `DOORS`, which maps
addresses to who gets in, and may have `furnish(home)`, which makes the rows that they name,
and `SETTINGS`, which are in force while they are tried:

    "/p/{slug}/sites/{site.pk}/": LEAD
    "/api/v1/projects/{slug}/sites": {"GET": LEAD | RESEARCHER, "POST": LEAD}
    "/api/v1/reviews/{review.uid}/vote": Door(REVIEWER, scopes="review", body={"label": "LOW"})

Names in braces are attributes of the `Home`. A role stands for the home's own person of that
role, so for a row that only its author may see, name the author's role.
"""

from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules

from django.test import override_settings

from annotator.new_project import create_project
from annotator.qualification import waive_exam
from projects.models import User
from projects.roles import grant_roles
from tests.team import PASSWORD, Team

# Goes in every note that a reviewer must not see before voting.
SECRET = "a telling note"

NOBODY = frozenset()
ANNOTATOR, REVIEWER, RESEARCHER, ADMIN = (
    frozenset([name]) for name in ("annotator", "reviewer", "researcher", "admin")
)
# An admin leads every project. `LEAD - ADMIN` is for a row that is the lead's own.
LEAD = ADMIN | {"lead"}
MEMBER = ANNOTATOR | REVIEWER | RESEARCHER | LEAD
# The neighbour holds every role, in another project.
SIGNED_IN = MEMBER | {"neighbour"}
ANYONE = SIGNED_IN | {"anonymous"}


@dataclass(frozen=True)
class Door:
    # A set of people, or one for each method.
    who: object
    # For the API, the scopes besides `write` that open it: "review read", or that by method.
    # Unless told, `read` opens a GET and nothing else does.
    scopes: object = None
    # A valid body, so that a refusal of the body cannot hide a missing check. Texts in it may
    # have names in braces too.
    body: object = field(default_factory=dict)
    multipart: bool = False
    # A status with which it turns people away, besides 401, 403, 404 and 405.
    refusal: int | None = None
    # The status for an id that it does not know, if that is none of those.
    unknown: int | None = None
    # For the API: whether it takes a token (that may be by method), and one for a single project.
    token: object = True
    project_token: bool = True

    def admits(self, method):
        return _for_method(self.who, method, NOBODY)

    def takes_token(self, method):
        return _for_method(self.token, method, True)

    def scopes_for(self, method):
        usual = "read" if method in ("GET", "HEAD") else ""
        told = _for_method(self.scopes, method, None)
        return {"write", *(usual if told is None else told).split()}


class NoRoute(str):
    """In an area's `COUNTERPARTS`: why a page has no route in the API."""


def _for_method(value, method, otherwise):
    if not isinstance(value, dict):
        return value
    return value.get("GET" if method == "HEAD" else method, otherwise)


class Home(Team):
    def __init__(self, name):
        project = create_project(name)
        self.slug = project.slug

        def member(name, *roles, qualified=True):
            user = User.objects.create_user(f"{self.slug}-{name}", password=PASSWORD)
            grant_roles(project, user, roles)
            if qualified:
                waive_exam(project, user, None, "For a test.")
            return user

        super().__init__(project, member)
        self.reviewer = self.reviewers[0]
        self.researcher = member("researcher", "researcher")
        self.admin = User.objects.create_superuser(f"{self.slug}-admin", password=PASSWORD)

    def furnish(self):
        for area in AREAS:
            before = dict(vars(self))
            getattr(_module(area), "furnish", lambda home: None)(self)
            taken = [name for name, row in before.items() if vars(self)[name] is not row]
            assert not taken, f"{area} uses names that another area has given: {taken}"
        return self

    def fill(self, template, **instead):
        """An address or a body, with the names in braces filled in."""
        if isinstance(template, dict):
            return {key: self.fill(value) for key, value in template.items()}
        if isinstance(template, list):
            return [self.fill(value) for value in template]
        return template.format_map(vars(self) | instead) if isinstance(template, str) else template


AREAS = sorted((found.name for found in iter_modules(__path__)), key=lambda n: (n != "core", n))


def _module(area):
    return import_module(f"{__name__}.{area}")


def with_settings():
    merged = {}
    for area in AREAS:
        merged |= getattr(_module(area), "SETTINGS", {})
    return override_settings(**merged)


def doors_of(area):
    listed = _module(area).DOORS.items()
    return {address: who if isinstance(who, Door) else Door(who) for address, who in listed}
