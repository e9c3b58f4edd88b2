"""Making an account from a link, signing in, passwords and tokens."""

from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.views import (
    INTERNAL_RESET_SESSION_TOKEN,
    LoginView,
    PasswordResetConfirmView,
)
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from frontend.accounts import throttling
from frontend.accounts.authentication import SignInForm, check_own_password, let_in
from frontend.accounts.oidc import identities_of
from frontend.ui.access import Request, posted_number
from frontend.ui.errors import shown_on
from frontend.ui.shown_once import redirect_with_secret, render_once, secret_of
from projects import accounts, audit, invitations, tokens
from projects.accounts import addresses_of, setup_key
from projects.models import Scope, User
from projects.roles import projects_of
from workflows.demo import demo_users

PASSWORD_HINT = "At least 8 characters, and not a common one."


class NewAccountForm(UserCreationForm):  # type: ignore[type-arg]
    class Meta(UserCreationForm.Meta):
        model = User


class ChangePasswordForm(PasswordChangeForm):
    request: HttpRequest
    keep_tokens = forms.BooleanField(label="Keep my API tokens working", required=False)

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(user, data)
        if not user.tokens.exists():
            del self.fields["keep_tokens"]

    def clean_old_password(self) -> str:
        return check_own_password(self.request, self.cleaned_data["old_password"])


class TokenForm(forms.Form):
    name = forms.CharField(
        label="What it is for", max_length=tokens.MAX_NAME_LENGTH, required=False
    )
    scope = forms.ChoiceField(
        label="It may",
        choices=Scope.choices,
        initial=Scope.WRITE,
        required=False,
        widget=forms.RadioSelect,
    )
    project: Any = forms.ModelChoiceField(
        None, label="In", empty_label="All your projects", required=False
    )
    days = forms.TypedChoiceField(
        label="It lasts",
        choices=[("", "Until it is revoked"), (7, "7 days"), (90, "90 days"), (365, "A year")],
        coerce=int,
        empty_value=None,
        required=False,
    )


def with_short_hints(form: Any) -> Any:
    for name, field in form.fields.items():
        field.help_text = PASSWORD_HINT if name.endswith("password1") else ""
    return form


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(
            demo_users=demo_users() if settings.DEMO else [],
            needs_admin=setup_key() is not None,
            provider=settings.OIDC.get("name"),
            **kwargs,
        )

    def form_valid(self, form: Any) -> HttpResponse:
        return let_in(self.request, form.get_user(), self.get_redirect_url())

    def form_invalid(self, form: Any) -> HttpResponse:
        status = 429 if form.has_error("__all__", "throttled") else 200
        return self.render_to_response(self.get_context_data(form=form), status=status)


class ChoosePassword(PasswordResetConfirmView):
    template_name = "accounts/choose_password.html"
    success_url = "/"

    def get_user(self, uidb64: str) -> Any:
        user = super().get_user(uidb64)
        return user if isinstance(user, User) and user.may_sign_in else None

    def get_form(self, form_class: Any = None) -> Any:
        return with_short_hints(super().get_form(form_class))

    def form_valid(self, form: Any) -> HttpResponse:
        # A new account's token is made before its first password, and is not in doubt.
        is_reset = form.user.has_usable_password()
        user = form.save(commit=False)  # Hashing is slow, so it holds no lock.
        with transaction.atomic():
            user.save()
            if is_reset:
                _revoke_tokens(self.request, form.user)
        del self.request.session[INTERNAL_RESET_SESSION_TOKEN]
        audit.record(audit.Kind.ACCOUNT, form.user, None, "chose a password through a link")
        throttling.note_success(self.request, form.user.username)
        return let_in(self.request, form.user)


def _revoke_tokens(request: HttpRequest, user: User) -> None:
    """Whoever knew the old password may have made one."""
    if count := tokens.revoke_all_tokens(user):
        said = f"Your {count} API token{pluralize(count, ' was,s were')} revoked."
        messages.info(request, f"{said} Make new ones under Password and tokens.")


@require_POST
def switch_demo_user(request: HttpRequest) -> HttpResponse:
    if not settings.DEMO:
        raise Http404
    name = request.POST.get("user", "").replace("\0", "")
    return let_in(request, get_object_or_404(User, is_demo=True, is_superuser=False, username=name))


@login_required
def account(request: Request) -> HttpResponse:
    user, doing = request.user, request.POST.get("do")
    form_class = ChangePasswordForm if user.has_usable_password() else SetPasswordForm
    form = with_short_hints(form_class(user, request.POST if doing == "password" else None))
    form.request = request
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)
    if form.is_valid():
        form.save(commit=False)  # Hashing is slow, so it holds no lock.
        with transaction.atomic():
            user.save()
            if form_class is ChangePasswordForm and not form.cleaned_data.get("keep_tokens"):
                _revoke_tokens(request, user)
        update_session_auth_hash(request, user)
        audit.record(audit.Kind.ACCOUNT, user, None, "changed their password")
        messages.success(request, "Your password is changed.")
        return redirect("account")
    if doing == "revoke":
        for token in user.tokens.filter(pk=posted_number(request, "token")):
            tokens.revoke_token(token, user)
        return redirect("account")
    token_form: Any = TokenForm(request.POST if doing == "token" else None)
    token_form.fields["project"].queryset = projects_of(user)
    if token_form.is_valid():
        asked = token_form.cleaned_data
        secret = tokens.issue_token(user, scopes=[asked.pop("scope") or Scope.WRITE], **asked)
        return redirect_with_secret(request, secret)
    context = {
        "form": form,
        "token_form": token_form,
        "new_token": secret_of(request),
        "tokens": tokens.tokens_of(user),
        "two_factor": is_mfa_enabled(user),
        "sends_mail": settings.SENDS_MAIL,
        "addresses": addresses_of(user),
        "provider": settings.OIDC.get("name"),
        "connected": settings.OIDC and identities_of(user).exists(),
    }
    return render_once(request, "accounts/account.html", context)


def setup(request: HttpRequest, key: str) -> HttpResponse:
    accounts.require_setup_key(key)
    form = with_short_hints(NewAccountForm(request.POST or None))
    if form.is_valid():
        with shown_on(form):
            admin = form.save(commit=False)
            accounts.create_admin(key, admin)
            return let_in(request, admin)
    return render(request, "accounts/setup.html", {"form": form})


def join(request: HttpRequest, key: str) -> HttpResponse:
    if isinstance(request.user, User) and (
        project := invitations.joined_through(key, request.user)
    ):
        messages.info(request, f"You are in {project} already.")
        return redirect("project", project.slug)
    invitation = invitations.find_invitation(key)
    form = with_short_hints(NewAccountForm(request.POST or None))
    if request.method == "POST" and isinstance(request.user, User):
        invitations.accept(invitation, request.user)
        return redirect("project", invitation.project.slug)
    if form.is_valid():
        with shown_on(form):
            user = form.save(commit=False)
            invitations.accept(invitation, user)
            return let_in(request, user, reverse("project", args=[invitation.project.slug]))
    context = {"form": form, "invitation": invitation, "provider": settings.OIDC.get("name")}
    return render(request, "accounts/join.html", context)
