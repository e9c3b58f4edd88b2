"""Listing and assigning sites, and the admin's list of private hosts that may be reached."""

from collections import defaultdict
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotator.maps.rules import set_sending
from annotator.recordings.blackouts import blackouts_on, lift_blackout
from annotator.sites.hosts import allow_host, forget_host, hosts_to_allow, require_say_over_hosts
from annotator.sites.models import PARTS, SENDING, AllowedHost, Site
from annotator.sites.names import Parts, registrable_name
from annotator.sites.sites import (
    assign,
    assignments_of,
    find_sites,
    remove_site,
    save_site,
    sister_sites,
    with_progress,
)
from exports.importing.site_lists import Listed, add_site_list
from exports.versions.site_parts import divide_site
from frontend.recordings.fence import current_fence
from frontend.ui.access import Request, page_of, posted_number, project_page
from frontend.ui.errors import shown_on
from projects.models import Project, Role
from projects.roles import members
from projects.text import MAX_NOTE_LENGTH


class ListForm(forms.Form):
    pasted = forms.CharField(
        label="Sites",
        required=False,
        strip=False,
        help_text="One on each line: its address, then its domain, then “long-tail” if it is. "
        "Rows pasted from a spreadsheet work too.",
        widget=forms.Textarea(
            attrs={
                "rows": 4,
                "placeholder": "example.com, Shopping\nexample.org, Travel, long-tail",
            }
        ),
    )
    upload = forms.FileField(label="Or a file", required=False)


class AssignForm(forms.Form):
    target = forms.IntegerField(label="Actions on each", min_value=0, max_value=10**6, initial=50)

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data)
        annotators = members(project, Role.ANNOTATOR)
        self.fields["annotator"] = forms.ModelChoiceField(annotators, empty_label=None)
        self.fields["sites"] = forms.ModelMultipleChoiceField(
            project.sites.all(), error_messages={"required": "Tick the sites to assign."}
        )


class SiteForm(forms.ModelForm):  # type: ignore[type-arg]
    notes = forms.CharField(
        label="What may be done there",
        required=False,
        max_length=MAX_NOTE_LENGTH,
        widget=forms.Textarea(attrs={"rows": 4}),
        help_text="Annotators see this while they record on the site.",
    )

    class Meta:
        model = Site
        fields = ["start_url", "domain", "long_tail", "is_own", "notes"]
        labels = {"start_url": "Where to start", "long_tail": "Long-tail", "is_own": "It is ours"}
        help_texts = {"is_own": "Surveys then go fast, whatever its robots.txt says."}
        widgets = {"start_url": forms.TextInput}


class SendingForm(forms.Form):
    sending = forms.ChoiceField(
        label="When a page tries to write", choices=SENDING, widget=forms.RadioSelect
    )


class PartsForm(forms.Form):
    parts = forms.TypedChoiceField(
        label="What counts as one site", choices=PARTS, coerce=Parts, widget=forms.RadioSelect
    )


@project_page(Role.LEAD)
def site_list(request: Request, project: Project) -> HttpResponse:
    doing = request.POST.get("do")
    listing = ListForm(request.POST, request.FILES) if doing == "list" else ListForm()
    assigning = AssignForm(project, request.POST if doing == "assign" else None)
    if listing.is_valid():
        with shown_on(listing):
            _report(request, add_site_list(project, request.user, **listing.cleaned_data))
            return redirect("sites", project.slug)
    if assigning.is_valid():
        assign(**assigning.cleaned_data, by=request.user)
        messages.success(request, "The assignments are saved.")
        return redirect(request.get_full_path())
    sought = request.GET.get("q", "").replace("\0", "").strip()
    page = page_of(request, find_sites(project, sought))
    by_site = defaultdict(list)
    for quota in with_progress(list(assignments_of(project).filter(site__in=list(page)))):
        by_site[quota.assignment.site_id].append(quota)
    context = {
        "project": project,
        "listing": listing,
        "assigning": assigning,
        "has_annotators": members(project, Role.ANNOTATOR).exists(),
        "sought": sought,
        "page": page,
        "to_allow": hosts_to_allow(current_fence(), (site.address for site in page)),
        "rows": [(site, by_site[site.pk]) for site in page],
    }
    return render(request, "sites/sites.html", context)


def _report(request: Request, listed: Listed) -> None:
    messages.success(request, f"Sites added or updated: {len(listed.sites):,}.")
    for site, hosts in listed.shared[:5]:
        messages.warning(
            request,
            f"{', '.join(hosts[:5])} are one site, {site}, and the last line's settings count. "
            "To make each a site of its own, divide it on its page and add them again.",
        )


@project_page(Role.LEAD)
def site_page(request: Request, project: Project, number: int) -> HttpResponse:
    site = get_object_or_404(project.sites, pk=number)
    unused = not site.actions.exists()
    if unused and request.POST.get("do") == "remove":
        remove_site(site, request.user)
        return redirect("sites", project.slug)
    if "lift" in request.POST:
        for blackout in project.blackouts.filter(pk=posted_number(request, "lift")):
            lift_blackout(blackout, request.user)
        return redirect("site", project.slug, site.pk)
    to_allow = hosts_to_allow(current_fence(), [site.address])
    divides = request.POST.get("do") == "divide"
    dividing = PartsForm(request.POST if divides else None, initial={"parts": site.parts})
    if dividing.is_valid():
        site = divide_site(site, dividing.cleaned_data["parts"], request.user)
        messages.success(request, f"Saved. {PARTS[site.parts]}.")
        return redirect("site", project.slug, site.pk)
    sends = request.POST.get("do") == "sending"
    sending = SendingForm(request.POST if sends else None, initial={"sending": site.sending})
    if sending.is_valid():
        set_sending(site, request.user, sending.cleaned_data["sending"])
        messages.success(request, f"Saved. {SENDING[site.sending]}.")
        return redirect("site", project.slug, site.pk)
    form = SiteForm(None if divides or sends else request.POST or None, instance=site)
    if form.is_valid():
        with shown_on(form):
            save_site(site, request.user)
            return redirect("sites", project.slug)
    context = {
        "form": form,
        "site": site,
        "unused": unused,
        "dividing": dividing,
        "sending": sending,
        "company": registrable_name(site.name),
        "sisters": [other for other in sister_sites(project, site.name) if other != site],
        "to_allow": to_allow,
        "blackouts": blackouts_on(site),
    }
    return render(request, "sites/site.html", context)


class HostForm(forms.Form):
    host = forms.CharField(
        max_length=300, help_text="Such as staging.internal, or 127.0.0.1:8701 for one port only."
    )


@login_required
def allowed_hosts(request: Request) -> HttpResponse:
    require_say_over_hosts(request.user)
    if "remove" in request.POST:
        forget_host(request.user, posted_number(request, "remove"))
        return redirect("hosts")
    form = HostForm(request.POST or None)
    if form.is_valid():
        with shown_on(form, "host"):
            allow_host(request.user, form.cleaned_data["host"])
            return redirect("hosts")
    context = {"form": form, "hosts": AllowedHost.objects.all(), "fixed": settings.ALLOW_HOSTS}
    return render(request, "sites/hosts.html", context)
