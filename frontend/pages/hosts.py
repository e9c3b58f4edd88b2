"""The admin's list of private hosts that the recording browser may reach."""

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotator.hosts import allow_host, forget_host, require_say_over_hosts
from annotator.models import AllowedHost
from frontend.access import Request, posted_number
from frontend.refusals import shown_on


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
    return render(request, "accounts/hosts.html", context)
