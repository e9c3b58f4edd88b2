"""The admin's list of private hosts that the recording browser may reach."""

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotator.browser.fence import parse_allowed_host
from annotator.models import AllowedHost
from frontend.access import Request, posted_number
from frontend.refusals import shown_on
from projects.errors import NotAllowed


class HostForm(forms.Form):
    host = forms.CharField(
        max_length=300, help_text="Such as staging.internal, or 127.0.0.1:8701 for one port only."
    )


@login_required
def allowed_hosts(request: Request) -> HttpResponse:
    if not request.user.is_superuser:
        raise NotAllowed("Only an admin can change what the recording browser may reach.")
    if "remove" in request.POST:
        AllowedHost.objects.filter(pk=posted_number(request, "remove")).delete()
        return redirect("hosts")
    form = HostForm(request.POST or None)
    if form.is_valid():
        with shown_on(form, "host"):
            AllowedHost.objects.get_or_create(host=parse_allowed_host(form.cleaned_data["host"]))
            return redirect("hosts")
    context = {"form": form, "hosts": AllowedHost.objects.all(), "fixed": settings.ALLOW_HOSTS}
    return render(request, "accounts/hosts.html", context)
