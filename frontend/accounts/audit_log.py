"""The audit log's pages: a project's for its leads, and the whole for admins."""

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import render

from frontend.access import Request, page_of, project_page
from projects.audit import Kind
from projects.audit_reading import entries
from projects.models import Project, Role

_IN_NO_PROJECT = {
    Kind.SIGN_IN,
    Kind.FAILED_SIGN_IN,
    Kind.FORGOTTEN,
    Kind.ACCOUNT,
    Kind.HOSTS,
    Kind.BACKUP,
}


class FilterForm(forms.Form):
    kind = forms.ChoiceField(required=False)
    name = forms.CharField(label="Person", max_length=150, required=False)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))


@project_page(Role.LEAD)
def of_project(request: Request, project: Project) -> HttpResponse:
    return _show(request, project)


@login_required
def of_everything(request: Request) -> HttpResponse:
    return _show(request, None)


def _show(request: Request, project: Project | None) -> HttpResponse:
    form = FilterForm(request.GET)
    kinds = [choice for choice in Kind.choices if not (project and choice[0] in _IN_NO_PROJECT)]
    form.fields["kind"].choices = [("", "All"), *kinds]  # type: ignore[attr-defined]
    is_valid = form.is_valid()
    found = entries(request.user, project, **form.cleaned_data)
    context = {
        "project": project,
        "form": form,
        "page": page_of(request, found if is_valid else found.none()),
        "filtered": form.has_changed(),
    }
    return render(request, "accounts/audit_log.html", context)
