"""Finding a project by what a person would call it."""

import hashlib

from django.utils.text import slugify

from projects.errors import BadInput
from projects.models import Project


def slug_for(name: str) -> str:
    """The name's form in addresses. A name without Latin letters gets a short code."""
    return slugify(name)[:90] or "project-" + hashlib.sha256(name.encode()).hexdigest()[:6]


def project_named(name: str) -> Project | None:
    name = name.strip()
    return (
        Project.objects.filter(slug__iexact=name).first()
        or Project.objects.filter(name__iexact=name).first()
    )


def find_project(name: str) -> Project:
    project = project_named(name)
    if project is None:
        known = ", ".join(Project.objects.values_list("slug", flat=True)[:20])
        hint = f"The projects are: {known}." if known else "There are no projects yet."
        raise BadInput(f'There is no project "{name}". {hint}')
    return project
