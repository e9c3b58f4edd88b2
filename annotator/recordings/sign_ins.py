"""Keeps each person's site sign-ins, encrypted with a key of their own, until they wipe them."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from django.db import transaction
from django.db.models import QuerySet

from annotator.browser.profile import SignIns
from annotator.recordings.models import SignIn
from annotator.sites.names import site_name
from projects.encryption import cipher
from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.roles import roles_of

# Some sites cache megabytes in their storage. Of those, the cookies alone are kept.
MAX_SITE_BYTES = 1_000_000


def kept_sites(project: Project, user: User) -> list[str]:
    return list(_rows(project, user).values_list("site", flat=True))


def load(project: Project, user: User, site: str = "") -> SignIns:
    """One site's, or without `site` all of them."""
    everything, rows = SignIns(), _rows(project, user)
    for row in rows.filter(site=site) if site else rows:
        with suppress(InvalidToken):  # The secret key has changed: the person signs in again.
            opened = _cipher(project, user).decrypt(bytes(row.sealed))
            part = msgspec.json.decode(opened, type=SignIns)
            everything.cookies += part.cookies
            everything.origins += part.origins
            everything.passwords |= part.passwords
    return everything


@transaction.atomic
def keep(project: Project, user: User, sign_ins: SignIns, visited: Iterable[str]) -> None:
    """Replace what is kept for the sites of the `visited` origins. Third parties are left out."""
    if Role.ANNOTATOR not in roles_of(project, user):  # They could never wipe it.
        return wipe(project, user)
    parts: dict[str, SignIns] = defaultdict(SignIns)
    for cookie in sign_ins.cookies:
        parts[_site(str(cookie.get("domain")).lstrip("."))].cookies.append(cookie)
    for origin in sign_ins.origins:
        parts[_site(str(origin.get("origin")))].origins.append(origin)
    for address, password in sign_ins.passwords.items():
        parts[_site(address)].passwords[address] = password
    for site in set(map(_site, visited)) - {""}:
        if site not in parts:
            wipe(project, user, site)
            continue
        if len(msgspec.json.encode(parts[site])) > MAX_SITE_BYTES:
            parts[site].origins = []
        sealed = _cipher(project, user).encrypt(msgspec.json.encode(parts[site]))
        SignIn.objects.update_or_create(
            project=project, user=user, site=site, defaults={"sealed": sealed}
        )


def wipe(project: Project, user: User, site: str = "") -> None:
    """Forget one site, or without `site` all of them."""
    rows = _rows(project, user)
    (rows.filter(site=site) if site else rows).delete()


def _rows(project: Project, user: User) -> QuerySet[SignIn]:
    return SignIn.objects.filter(project=project, user=user)


def _cipher(project: Project, user: User) -> Fernet:
    return cipher("sign-ins", f"{project.pk}:{user.pk}")


def _site(address: str) -> str:
    try:
        return site_name(address)
    except BadInput:
        return ""
