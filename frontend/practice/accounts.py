"""Signing in and out, passwords, and opening and closing an account: alike on every site."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import path

from frontend.practice.rendering import PracticeForm
from frontend.practice.visit import Visit, post_only
from frontend.practice.visitors import Visitor


def _password(label: str, shortest: int = 1) -> forms.CharField:
    return forms.CharField(
        label=label, min_length=shortest, max_length=100, widget=forms.PasswordInput
    )


class SignInForm(PracticeForm):
    email = forms.EmailField(max_length=100, initial="practice@example.com")
    password = _password("Password")


class PasswordForm(PracticeForm):
    current = _password("Current password")
    new = _password("New password", shortest=8)


class CloseForm(PracticeForm):
    understood = forms.BooleanField(label="I understand that this cannot be undone")


def sign_in(visit: Visit[Any]) -> HttpResponse:
    if visit.state.closed:
        return visit.go("/register")
    form = visit.form(SignInForm)
    if form.is_valid():
        visit.state.signed_in = True
        return visit.go("/", "Welcome back.")
    return visit.page("sign_in.html", form=form)


def register(visit: Visit[Any]) -> HttpResponse:
    form = visit.form(SignInForm)
    if form.is_valid():
        visit.visitor.state = visit.site.new_state()
        return visit.go("/", "Your account has been created.")
    return visit.page("register.html", form=form)


@post_only
def sign_out(visit: Visit[Any]) -> HttpResponse:
    visit.state.signed_in = False
    return visit.go("/sign-in", "You are signed out.")


def change_password(visit: Visit[Any]) -> HttpResponse:
    form = visit.form(PasswordForm)
    if form.is_valid():
        visit.state.password_changes += 1
        return visit.go("/account", "Your password has been changed.")
    return visit.page("password.html", form=form)


def close(visit: Visit[Any]) -> HttpResponse:
    form = visit.form(CloseForm)
    if form.is_valid():
        visit.state.closed = True
        visit.state.signed_in = False
        return visit.go("/register", "Your account is gone for good.")
    return visit.page(f"{visit.site.name}/close.html", form=form)


@post_only
def reset(visit: Visit[Any]) -> HttpResponse:
    visit.visitor = Visitor(visit.site.new_state())
    return visit.go("/", "This site is back as it started.")


urlpatterns = [
    path("sign-in", sign_in),
    path("sign-out", sign_out),
    path("register", register),
    path("account/password", change_password),
    path("account/close", close),
    path("reset", reset),
]
