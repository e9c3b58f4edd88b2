"""The private hosts that the recording browser may reach."""

from django.db import transaction

from annotator.browser.fence import parse_allowed_host
from annotator.models import AllowedHost
from projects import audit
from projects.models import User
from projects.roles import require_admin


def require_say_over_hosts(user: User) -> None:
    require_admin(user, "change what the recording browser may reach")


@transaction.atomic
def allow_host(admin: User, text: str) -> AllowedHost:
    require_say_over_hosts(admin)
    allowed, new = AllowedHost.objects.get_or_create(host=parse_allowed_host(text))
    if new:
        audit.record(audit.Kind.HOSTS, admin, None, f"allowed the host {allowed.host}")
    return allowed


@transaction.atomic
def forget_host(admin: User, number: int) -> None:
    require_say_over_hosts(admin)
    if allowed := AllowedHost.objects.filter(pk=number).first():
        audit.record(audit.Kind.HOSTS, admin, None, f"stopped allowing the host {allowed.host}")
        allowed.delete()
