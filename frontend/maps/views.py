"""The sites' maps, one request kind with its actions, and a site's log."""

from collections import Counter
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from annotator.maps.models import RequestKind
from annotator.maps.rules import hold_address, log_of, set_rule
from annotator.sites.models import Site
from exports.maps import export_map, import_map, imports_on, set_trust
from frontend.actions.table_views import preview_or_change
from frontend.survey.views import coverage_context
from frontend.ui.access import Request, page_of, project_page
from frontend.ui.attachments import attachment
from frontend.ui.errors import shown_next, shown_on
from guardrail.approvals.standing_rules import standing_rules
from guardrail.guards.guard_settings import OPERATORS
from projects.models import Project, Role, User
from projects.roles import roles_of
from projects.search import containing
from review import maps
from review.actions.bulk_changes import CHANGES
from review.blindness import OVERSEERS
from review.maps import READERS


class HoldForm(forms.Form):
    url = forms.CharField(
        label="Its address",
        max_length=2000,
        help_text="For a link that changes something, but passes as a read. Any id matches.",
    )


class MapFileForm(forms.Form):
    file = forms.FileField(help_text="From Export, on a site's map in another project.")
    address = forms.CharField(
        label="Where the app runs here",
        required=False,
        max_length=300,
        help_text="Only if that is not where the map was made. Such as https://staging.example.com.",
    )


@project_page(*READERS)
def map_list(request: Request, project: Project) -> HttpResponse:
    importing = MapFileForm(*((request.POST, request.FILES) if request.method == "POST" else ()))
    if importing.is_valid():
        with shown_on(importing):
            file, address = importing.cleaned_data["file"], importing.cleaned_data["address"]
            result = import_map(project, request.user, file, file.name, address)
            advice = " To let its verdicts free agents' writes, trust it on the site's map."
            messages.success(request, result.message + advice * bool(result.imported))
            for warning in result.warnings:
                messages.info(request, warning)
            return redirect("maps", project.slug)
    kinds, sought = maps.kinds_for(project, request.user), _sought(request)
    sites = maps.sites_for(project, request.user).filter(containing(sought, "name", "domain"))
    page = page_of(request, sites)
    found = list(kinds.filter(site__in=list(page)).values_list("site", "likely_error"))
    counts = Counter(site for site, _ in found)
    errors = Counter(site for site, is_error in found if is_error)
    context = {
        "project": project,
        "sought": sought,
        "page": page,
        "rows": [(site, counts[site.pk], errors[site.pk]) for site in page],
        "importing": importing if Role.LEAD in roles_of(project, request.user) else None,
    }
    return render(request, "maps/maps.html", context)


@project_page(*READERS)
def map_page(request: Request, project: Project, number: int) -> HttpResponse:
    site = get_object_or_404(maps.sites_for(project, request.user), pk=number)
    holding = HoldForm(request.POST or None)
    if holding.is_valid():
        with shown_on(holding, "url"):
            kind = hold_address(site, request.user, holding.cleaned_data["url"])
            messages.success(request, f"{kind} is always held from now on.")
            return redirect("map", project.slug, site.pk)
    sought, roles = _sought(request), roles_of(project, request.user)
    page = page_of(request, maps.map_of(site, request.user, sought))
    context = {
        **coverage_context(site, request.user),
        "project": project,
        "sought": sought,
        "page": page,
        "lines": maps.lines_of(project, request.user, list(page)),
        "holding": holding,
        "leads": Role.LEAD in roles,
        "oversees": bool(roles & OVERSEERS),
        "imports": imports_on(site, request.user) if roles & OVERSEERS else (),
    }
    return render(request, "maps/map.html", context)


@project_page(*OVERSEERS)
def map_file(request: Request, project: Project, number: int) -> HttpResponse:
    site = get_object_or_404(project.sites, pk=number)
    with shown_next(request):
        return send_map(site, request.user)
    return redirect("map", project.slug, site.pk)


def send_map(site: Site, user: User) -> HttpResponse:
    name = slugify(site.name.replace(".", "-").replace(":", "-"))
    return attachment(export_map(site, user), f"{name}.map.json", "application/json")


@project_page(Role.LEAD)
@require_POST
def trust(request: Request, project: Project, number: int, pk: int) -> HttpResponse:
    site = get_object_or_404(project.sites, pk=number)
    record = get_object_or_404(project.imports, pk=pk)
    set_trust(record, request.user, request.POST.get("trusted") == "yes")
    does = "now free" if record.trusted else "no longer free"
    messages.success(request, f"The verdicts of {record.file_name} {does} agents' writes.")
    return redirect("map", project.slug, site.pk)


@project_page(*READERS)
def kind_page(request: Request, project: Project, uid: UUID) -> HttpResponse:
    user = request.user
    kind = get_object_or_404(maps.kinds_for(project, user), uid=uid)
    items = maps.senders_of(project, user, [kind])
    if "do" in request.POST:
        return preview_or_change(request, items)
    if request.method == "POST":
        with shown_next(request):
            if "accept" in request.POST:
                maps.accept_verdicts(kind, user)
                messages.success(request, "It is no likely error until a verdict or rule changes.")
            else:
                kind = set_rule(kind, user, request.POST.get("rule", ""))
                messages.success(request, f"{kind}: {kind.get_rule_display().lower()}.")
        return redirect("map", project.slug, kind.site_id)
    page, roles = page_of(request, items), roles_of(project, user)
    maps.reveal_senders(project, user, list(page))
    context = {
        "project": project,
        "line": maps.lines_of(project, user, [kind])[0],
        "page": page,
        "leads": Role.LEAD in roles,
        "agents_rules": standing_rules(project, user).filter(
            site=kind.site.name, digest=kind.digest, revoked_at=None
        )
        if roles.intersection(OPERATORS)
        else (),
        "may_mark": Role.ANNOTATOR in roles and kind.rule == RequestKind.Rule.NONE,
        "changes": {name: CHANGES[name].title for name in ("fresh-votes", "reopen")},
    }
    return render(request, "maps/kind.html", context)


@project_page(Role.LEAD)
def log_page(request: Request, project: Project, number: int) -> HttpResponse:
    site = get_object_or_404(project.sites, pk=number)
    page = page_of(request, log_of(site, request.user))
    return render(request, "maps/log.html", {"project": project, "site": site, "page": page})


def _sought(request: Request) -> str:
    return request.GET.get("q", "").replace("\0", "").strip()
