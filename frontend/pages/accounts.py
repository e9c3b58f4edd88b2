"""Signing in, passwords and tokens."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.tokens import default_token_generator
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode
from django.views.decorators.http import require_POST

from frontend.access import Request, posted_number
from frontend.demo import demo_users
from frontend.signing_in import SignInForm
from projects.accounts import setup_key
from projects.models import User
from projects.tokens import issue_token

PASSWORD_HINT = "At least 8 characters, and not a common one."


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(
            demo_users=demo_users() if settings.DEMO else [],
            needs_admin=setup_key() is not None,
            **kwargs,
        )


class ChoosePassword(PasswordResetConfirmView):
    template_name = "accounts/choose_password.html"
    post_reset_login = True
    success_url = "/"

    def get_form(self, form_class: Any = None) -> Any:
        return with_short_hints(super().get_form(form_class))


def password_link(user: User) -> str:
    """Works for three days, and once. Without a public address, it is only the path."""
    parts = [urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)]
    return settings.PUBLIC_URL + reverse("choose-password", args=parts)


def with_short_hints(form: Any) -> Any:
    for name, field in form.fields.items():
        field.help_text = PASSWORD_HINT if name.endswith("password1") else ""
    return form


@require_POST
def switch_demo_user(request: HttpRequest) -> HttpResponse:
    if not settings.DEMO:
        raise Http404
    name = request.POST.get("user", "").replace("\0", "")
    login(request, get_object_or_404(User, is_demo=True, is_superuser=False, username=name))
    return redirect("home")


@login_required
def account(request: Request) -> HttpResponse:
    user, doing = request.user, request.POST.get("do")
    shape = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    form = with_short_hints(shape(user, request.POST if doing == "password" else None))
    if form.is_valid():
        form.save()
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed.")
        return redirect("account")
    if doing == "revoke":
        user.tokens.filter(pk=posted_number(request, "token")).delete()
        return redirect("account")
    token = issue_token(user) if doing == "token" else None
    context = {"form": form, "new_token": token, "tokens": user.tokens.order_by("-pk")}
    return render(request, "accounts/account.html", context)
