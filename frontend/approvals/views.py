"""The approvals inbox, its history, rules and notifications, connecting an agent, and settings."""

import re
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import F, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRedirect

from frontend.ui.access import Request, page_of, project_page
from frontend.ui.errors import shown_next, shown_on, status_of
from frontend.ui.shown_once import redirect_with_secret, render_once, secret_of
from guardrail.approvals import notifications
from guardrail.approvals.approvals import decide, note_shown, waiting, with_status
from guardrail.approvals.erasure import erase_request
from guardrail.approvals.limits import limitable_fields
from guardrail.approvals.models import Approval, GuardSettings, Receiver
from guardrail.approvals.standing_rules import make_rule, revoke_rule, standing_rules
from guardrail.guards.guard_settings import BUILT_IN, OPERATORS, change_guard_settings, settings_of
from guardrail.guards.models import Guard
from projects.errors import BadInput, Refused
from projects.labels import LABELS
from projects.models import Project, Role, Scope
from projects.roles import roles_of
from projects.tokens import issue_token

LISTED = 20
_DONE = {
    "approve": "Approved.",
    "reject": "Rejected.",
    "answer": "Your answer was sent.",
    "erase": "Erased.",
    "rule": "Approved. Agents now send this kind of request without asking, within the rule.",
    "late rule": "The rule holds from now on. This request no longer waited, and was not sent.",
}
_SECTIONS = {
    "Guarding agents": ("guard", "wait_minutes"),
    "What each label leads to": ("on_safe", "on_low", "on_high"),
    "Learning from agents": ("learns", "sure_from"),
    "In the recorder": ("ranks", "pre_labels"),
}


@project_page(*OPERATORS)
def inbox(request: Request, project: Project) -> HttpResponse:
    """Goes to the oldest request. While there is none, the page asks again and again."""
    first = waiting(project.approvals.all()).order_by("pk").first()
    address = first and reverse("approval", args=[project.slug, first.uid])
    if request.headers.get("HX-Request"):
        return HttpResponseClientRedirect(address) if address else HttpResponse(status=204)
    if address:
        return redirect(address)
    context = {"project": project, "has_history": project.approvals.exists()}
    return render(request, "approvals/empty.html", context)


@project_page(*OPERATORS)
def approval_page(request: Request, project: Project, uid: UUID) -> HttpResponse:
    approval = get_object_or_404(project.approvals.select_related("action", "asked_by"), uid=uid)
    refusal = None
    if request.method == "POST":
        choice = request.POST.get("choice", "")
        try:
            if choice == "erase":
                erase_request(approval, request.user)
            elif choice == "rule":
                make_rule(approval, request.user, **_terms(request))
                choice = "rule" if approval.decided_at else "late rule"
            else:
                decide(approval, request.user, choice, request.POST.get("text", ""))
        except Refused as error:
            refusal = error
        else:
            messages.success(request, _DONE[choice])
            return redirect("approvals", project.slug)
    context = _changing(project, approval)
    if request.headers.get("HX-Request"):
        # The request on the screen is never swapped for another under a person's hand.
        if request.GET.get("seen") == context["seen"]:
            return HttpResponse(status=204)
        return render(request, "approvals/changes.html", context)
    note_shown(project, request.user, [approval])
    chances = [(each, approval.probabilities[each]) for each in LABELS if approval.probabilities]
    left = round((approval.expires_at - timezone.now()).total_seconds())
    context |= {"chances": chances, "refusal": refusal, "seconds_left": left}
    context["leads"] = Role.LEAD in roles_of(project, request.user)
    if write := approval.write:
        context |= {"write": write, "limitable": limitable_fields(write)}
    status = status_of(refusal) if refusal else 200
    return render(request, "approvals/approval.html", context, status=status)


@project_page(*OPERATORS)
def history(request: Request, project: Project) -> HttpResponse:
    state = request.GET.get("state", "")
    found = project.approvals.select_related("decided_by", "asked_by").order_by("-pk")
    page = page_of(request, with_status(found, state) if state in Approval.State.values else found)
    note_shown(project, request.user, page)
    context = {"project": project, "page": page, "states": Approval.State.choices, "state": state}
    return render(request, "approvals/history.html", context)


@project_page(*OPERATORS)
def rules(request: Request, project: Project) -> HttpResponse:
    found = standing_rules(project, request.user)
    if request.method == "POST":
        revoke_rule(_picked(found, "uid", request.POST.get("revoke", "")), request.user)
        messages.success(request, "Revoked. Agents ask again from their next write.")
        return redirect(request.path)
    page = page_of(request, found.order_by(F("revoked_at").desc(nulls_first=True), "-pk"))
    return render(request, "approvals/rules.html", {"project": project, "page": page})


class WebhookForm(forms.Form):
    format = forms.ChoiceField(label="For", choices=notifications.WEBHOOK_FORMATS)
    url = forms.CharField(
        label="Address",
        max_length=4000,
        help_text="It is stored encrypted, and only its host is shown again.",
        widget=forms.TextInput({"autocomplete": "off", "placeholder": "https://"}),
    )


@never_cache
@project_page(*OPERATORS)
def receivers(request: Request, project: Project) -> HttpResponse:
    user, sent, origin = request.user, request.POST, request.build_absolute_uri("/").rstrip("/")
    found = notifications.receivers_for(project, user).order_by("pk")
    form = WebhookForm(sent if "url" in sent else None)
    if form.is_valid():
        with shown_on(form, "url"):
            _, secret = notifications.add_webhook(project, user, origin=origin, **form.cleaned_data)
            return redirect_with_secret(request, secret)
    elif request.method == "POST" and not form.is_bound:
        with shown_next(request):
            if "test" in sent:
                notifications.send_test(_picked(found, "pk", sent["test"]), user)
                messages.success(request, "The test was accepted.")
            elif "remove" in sent:
                notifications.remove_receiver(_picked(found, "pk", sent["remove"]), user)
            else:
                notifications.mail_me(project, user, origin)
        return redirect(request.path)
    context = {
        "project": project,
        "receivers": found,
        "is_mailed": any(each.format == Receiver.Format.MAIL for each in found),
        "form": form,
        "secret": secret_of(request),
        "leads": Role.LEAD in roles_of(project, user),
    }
    return render_once(request, "approvals/notifications.html", context)


def _picked(rows: QuerySet[Any], column: str, value: str) -> Any:
    try:
        return get_object_or_404(rows, **{column: value})
    except (ValueError, ValidationError):
        raise Http404 from None


def _terms(request: Request) -> dict[str, Any]:
    times = request.POST.get("per_run", "").strip()
    if times and not re.fullmatch("[0-9]{1,9}", times):
        raise BadInput("The times a run must be a whole number.")
    texts = {name: request.POST.get(name, "") for name in ("field", "at_most")}
    return texts | {"per_run": int(times) if times else None}


def _changing(project: Project, approval: Approval) -> dict[str, Any]:
    others = waiting(project.approvals.exclude(pk=approval.pk)).order_by("pk")
    listed, count = list(others[:LISTED]), others.count()
    return {
        "project": project,
        "approval": approval,
        "others": listed,
        "count": count,
        "seen": "-".join(
            map(str, [approval.status, approval.succeeded, count, *(each.pk for each in listed)])
        ),
    }


class GuardSettingsForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = GuardSettings
        fields = [name for names in _SECTIONS.values() for name in names]
        labels = {
            "guard": "Guard in service",
            "wait_minutes": "Minutes that an agent waits",
            **{"on_safe": "SAFE", "on_low": "LOW", "on_high": "HIGH"},
            "learns": "Send hard cases to review",
            "sure_from": "Uncertain below, in %",
            "ranks": "Put likely-risky elements first",
            "pre_labels": "Show the guard’s guess",
        }
        help_texts = {
            "guard": "The built-in one knows made-up examples only. Train yours under Guards.",
            "wait_minutes": "If nobody has decided by then, the action does not run.",
            "on_high": "Without a readable answer the agent asks, or is blocked if HIGH blocks.",
            "learns": "Held, blocked and uncertain actions, and unknown writes, each once.",
            "sure_from": "The guard is uncertain when it gives no label this chance.",
            "ranks": "An order, and no label. The built-in guard stands in for an endpoint.",
            "pre_labels": "Labels are then marked machine-assisted. Reviewers never see the guess.",
        }

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data, instance=settings_of(project), label_suffix="")
        choice: Any = self.fields["guard"]
        choice.queryset = project.guards.exclude(kind=Guard.Kind.PREDICTIONS)
        choice.empty_label = BUILT_IN


@project_page(*OPERATORS)
def guard_settings(request: Request, project: Project) -> HttpResponse:
    form = GuardSettingsForm(project, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with shown_on(form):
            change_guard_settings(project, request.user, form.cleaned_data)
            messages.success(request, "Saved. It holds from each agent’s next action.")
            return redirect("guard-settings", project.slug)
    sections = {title: [form[name] for name in names] for title, names in _SECTIONS.items()}
    context = {"project": project, "form": form, "sections": sections}
    return render(request, "approvals/settings.html", context)


@never_cache
@project_page(*OPERATORS)
def connect(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        with shown_next(request):
            name = request.POST.get("name", "").strip() or "Agent"
            secret = issue_token(request.user, name, [Scope.AGENT], project)
            return redirect_with_secret(request, secret)
        return redirect(request.path)
    context = {
        "project": project,
        "server": request.build_absolute_uri("/").rstrip("/"),
        "secret": secret_of(request),
        "settings": settings_of(project),
    }
    return render_once(request, "approvals/connect.html", context)
