"""Telling people that an agent waits, by webhook or mail.

The scheduler does it, so neither a slow receiver nor a long job is in anything's way.
"""

import asyncio
import json
import secrets
import time
from base64 import b64encode
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlsplit
from uuid import uuid4

import httpx2
from cryptography.fernet import InvalidToken
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from foreclick_gate.fence import Fence, Unreachable, web_address
from guardrail.approvals import notices
from guardrail.approvals.approvals import waiting
from guardrail.approvals.models import Approval, Receiver
from guardrail.approvals.notices import Entry, Notice
from guardrail.guards.endpoints import allowed_hosts, check_address
from guardrail.guards.guard_settings import OPERATORS
from guardrail.guards.transport import FencedTransport, TooLarge
from projects import audit
from projects.accounts import addresses_of
from projects.encryption import cipher
from projects.errors import BadInput, Conflict, NotAllowed, Refused
from projects.models import Project, Role, User
from projects.roles import require_role

Format = Receiver.Format

# Between two notices to one receiver. What comes meanwhile is told together.
PAUSE = timedelta(seconds=30)
# What is answered at once is no news.
GRACE = timedelta(seconds=2)
TIMEOUT_SECONDS = 10
MAX_WEBHOOKS = 10
LISTED = 5

_BODIES = {
    Format.SLACK: notices.for_slack,
    Format.TEAMS: notices.for_teams,
    Format.JSON: notices.for_programs,
}
WEBHOOK_FORMATS = [(each.value, each.label) for each in _BODIES]
_SEALS = "webhooks"


def receivers_for(project: Project, user: User) -> QuerySet[Receiver]:
    """The webhooks, and this person's own mail."""
    require_role(project, user, *OPERATORS)
    return project.receivers.filter(~Q(format=Format.MAIL) | Q(author=user))


def add_webhook(
    project: Project, lead: User, format: str, url: str, origin: str
) -> tuple[Receiver, str]:
    """Also gives its signing secret, this once. `origin` is where its links lead."""
    require_role(project, lead, Role.LEAD)
    if format not in _BODIES:
        raise BadInput(f'"{format[:20]}" is no format. Use slack, teams or json.')
    address = urlsplit(url := web_address(url))
    if address.username or address.password or not url.isprintable() or " " in url:
        raise BadInput("A webhook's address has no user name, password or space.")
    check_address(url)
    own = {address.hostname, address.netloc, f"{address.netloc}:80"}
    if address.scheme != "https" and not own & allowed_hosts():
        raise BadInput("Use an https:// address: whoever reads it on its way can post there.")
    secret = notices.SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()
    sealed = cipher(_SEALS, project.pk).encrypt(json.dumps([url, secret]).encode()).decode()
    with transaction.atomic():
        if project.receivers.exclude(format=Format.MAIL).count() >= MAX_WEBHOOKS:
            raise Conflict(f"A project has at most {MAX_WEBHOOKS} webhooks. Remove one first.")
        hook = project.receivers.create(
            format=format, host=address.netloc[:260], sealed=sealed, author=lead, origin=origin
        )
        audit.record(audit.Kind.GUARD, lead, project, f"added a webhook to {hook.host}")
    return hook, secret


def mail_me(project: Project, user: User, origin: str) -> Receiver:
    require_role(project, user, *OPERATORS)
    _address_of(user)
    own = {"format": Format.MAIL, "author": user}
    return project.receivers.get_or_create(**own, defaults={"origin": origin})[0]


@transaction.atomic
def remove_receiver(receiver: Receiver, user: User) -> None:
    _require_owner(receiver, user)
    receiver.delete()
    if receiver.format != Format.MAIL:
        words = f"removed a webhook to {receiver.host}"
        audit.record(audit.Kind.GUARD, user, receiver.project, words)


def send_test(receiver: Receiver, user: User) -> None:
    _require_owner(receiver, user)
    project = receiver.project
    headline = f"This is a test. Foreclick will say here when an agent waits in {project}."
    if failure := _deliver(receiver, Notice("test", project.slug, headline, _link(receiver))):
        raise Conflict(failure)


def tell_what_waits() -> None:
    """A notice that fails is tried again after the pause, for as long as its requests wait."""
    now = timezone.now()
    held = waiting(Approval.objects.all())
    due = Receiver.objects.filter(due_at__lte=now, project__in=held.values("project"))
    for receiver in due.select_related("project", "author").order_by("due_at"):
        own = list(
            held.filter(project=receiver.project, created_at__lte=now - GRACE).order_by("pk")
        )
        news = [approval for approval in own if approval.pk not in receiver.told]
        # Of two schedulers, one gets it.
        this = Receiver.objects.filter(pk=receiver.pk)
        is_mine = news and this.filter(due_at=receiver.due_at).update(due_at=timezone.now() + PAUSE)
        if is_mine and not _deliver(receiver, _notice_of(receiver, news, len(own))):
            this.update(told=[approval.pk for approval in own])


def _notice_of(receiver: Receiver, news: Sequence[Approval], count: int) -> Notice:
    project = receiver.project
    what = "An agent waits" if count == 1 else f"{count} requests of agents wait"
    entries = [
        Entry(str(each.uid), _words(each), _link(receiver, each), each.expires_at.isoformat())
        for each in news[:LISTED]
    ]
    headline = f"{what} for a decision in {project}."
    return Notice("approvals.waiting", project.slug, headline, _link(receiver), count, entries)


def _words(approval: Approval) -> str:
    if approval.write:
        what = str(approval.write)
    elif approval.operation == "message":
        what = "A question"
    else:
        # Not its value, which is what would be typed, opened or run.
        what = f"{approval.operation.capitalize()} {approval.element_text}"
    line = " ".join(f"{approval.agent or 'An agent'}: {what}".split())
    return "".join(letter for letter in line if letter.isprintable())[:300]


def _link(receiver: Receiver, approval: Approval | None = None) -> str:
    slug = receiver.project.slug
    path = reverse("approval", args=[slug, approval.uid]) if approval else None
    return (settings.PUBLIC_URL or receiver.origin) + (path or reverse("approvals", args=[slug]))


def _deliver(receiver: Receiver, notice: Notice) -> str:
    """Says what went wrong, if anything did."""
    this = Receiver.objects.filter(pk=receiver.pk)
    try:
        (_mail if receiver.format == Format.MAIL else _post)(receiver, notice)
    except Refused as error:
        this.update(failure=str(error))
        return str(error)
    this.update(failure="", sent_at=timezone.now())
    return ""


def _mail(receiver: Receiver, notice: Notice) -> None:
    require_role(receiver.project, receiver.author, *OPERATORS)
    subject = " ".join(notice.headline.split())
    try:
        send_mail(subject, notices.for_mail(notice), None, [_address_of(receiver.author)])
    except OSError:
        raise Conflict("The mail server did not take the mail. Tell the admin.") from None


def _post(hook: Receiver, notice: Notice) -> None:
    try:
        url, secret = json.loads(cipher(_SEALS, hook.project_id).decrypt(hook.sealed))
    except InvalidToken:
        raise Conflict("It was stored under another secret key. Add it again.") from None
    body = json.dumps(_BODIES[Format(hook.format)](notice)).encode()
    headers = notices.signed_headers(secret, f"msg_{uuid4().hex}", int(time.time()), body)
    transport = FencedTransport("", TIMEOUT_SECONDS, headers)
    transport.fence = Fence(allowed_hosts())

    async def send() -> int:
        # Without a client, which would log the address. That is a secret too.
        async with transport:
            request = httpx2.Request("POST", url, content=body)
            return (await transport.handle_async_request(request)).status_code

    try:
        # In a thread of its own, as this one may already run an event loop.
        with ThreadPoolExecutor(1) as pool:
            status = pool.submit(asyncio.run, send()).result()
    except Unreachable as error:
        raise Conflict(str(error)) from None
    except (httpx2.HTTPError, TooLarge, OSError) as error:
        raise Conflict(f"{hook.host} gave no answer ({type(error).__name__}).") from None
    if not 200 <= status < 300:
        raise Conflict(f"{hook.host} answered {status}. Check the address and the format.")


def _address_of(user: User) -> str:
    if not settings.SENDS_MAIL:
        raise Conflict("This server sends no mail. An admin can set FORECLICK_SMTP_URL.")
    if not (address := addresses_of(user).filter(verified=True).first()):
        raise Conflict("Confirm an e-mail address under your account first.")
    return str(address.email)


def _require_owner(receiver: Receiver, user: User) -> None:
    is_mail = receiver.format == Format.MAIL
    require_role(receiver.project, user, *(OPERATORS if is_mail else [Role.LEAD]))
    if is_mail and receiver.author != user:
        raise NotAllowed("That is another person's mail.")
