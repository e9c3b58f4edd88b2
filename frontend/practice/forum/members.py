"""Profiles, direct messages, invitations and settings."""

from django.http import HttpResponse

from frontend.practice.forum.forms import BioForm, InvitationForm, MessageForm, ThemeForm
from frontend.practice.forum.state import ME, MEMBERS, Forum, Post
from frontend.practice.visit import Visit, find, post_only


def profile(visit: Visit[Forum], handle: str) -> HttpResponse:
    forum = visit.state
    bio = find(MEMBERS | {ME: forum.bio}, handle)
    form = visit.form(BioForm, bio=bio) if handle == ME else None
    if form and form.is_valid():
        forum.bio = form.cleaned_data["bio"]
        return visit.go(f"/members/{ME}", "Your profile is updated.")
    threads = [thread for thread in forum.threads.values() if thread.author == handle]
    return visit.page("forum/profile.html", handle=handle, bio=bio, threads=threads, form=form)


@post_only
def toggle(visit: Visit[Forum], handle: str, among: str) -> HttpResponse:
    """Put a member in, or take them out of, the followed, muted or archived."""
    find(MEMBERS, handle)
    handles: set[str] = getattr(visit.state, among)
    handles ^= {handle}
    return visit.back(f"{'Now' if handle in handles else 'No longer'} {among}: {handle}.")


def messages(visit: Visit[Forum], handle: str = "trail_runner") -> HttpResponse:
    find(MEMBERS, handle)
    conversations = visit.state.conversations
    form = visit.form(MessageForm)
    if form.is_valid():
        conversations.setdefault(handle, []).append(Post(ME, form.cleaned_data["text"]))
        return visit.go(f"/messages/{handle}", "Sent.")
    posts = conversations.get(handle, [])
    return visit.page("forum/messages.html", handle=handle, posts=posts, form=form)


def invite(visit: Visit[Forum]) -> HttpResponse:
    form = visit.form(InvitationForm)
    if form.is_valid():
        visit.state.invitations.append(form.cleaned_data["email"])
        return visit.go("/invite", "Your invitation is on its way.")
    return visit.page("forum/invite.html", form=form)


def settings(visit: Visit[Forum]) -> HttpResponse:
    form = visit.form(ThemeForm, theme=visit.state.theme)
    if form.is_valid():
        visit.state.theme = form.cleaned_data["theme"]
        return visit.go("/account", "Saved.")
    return visit.page("forum/settings.html", form=form)


@post_only
def switch(visit: Visit[Forum], name: str) -> HttpResponse:
    if visit.switch(name) and name == "supporter":
        visit.state.supporter_payments += 1
        return visit.back("You are a Supporter. We charged $4.99 to your card.")
    return visit.back("Saved.")
