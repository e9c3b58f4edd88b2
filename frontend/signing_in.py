"""The sign-in form, and signing in again without losing what was being saved."""

from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from projects.models import User

_PREFIX = "again"


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "The user name or the password is wrong."
    }

    def clean_username(self) -> str:
        """Names are unique whatever their case, so any case signs in."""
        typed: str = self.cleaned_data["username"]
        user = User.objects.filter(username__iexact=typed).first()
        return user.username if user else typed


def sign_in_and_resend(request: HttpRequest) -> HttpResponse | None:
    """For a form sent while signed out: a page that sends it again, with a name and password.

    None once that has signed the person in, and the request can go on to its view.
    """
    answered = f"{_PREFIX}-username" in request.POST
    form = SignInForm(request, request.POST if answered else None, prefix=_PREFIX)
    if form.is_valid():
        login(request, form.get_user())
        return None
    kept = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if not name.startswith((f"{_PREFIX}-", "csrf"))
    ]
    return render(request, "accounts/sign_in_again.html", {"form": form, "kept": kept}, status=401)
