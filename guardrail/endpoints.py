"""A project's model endpoints. A key goes in once, and comes out only towards its endpoint."""

import asyncio
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils.crypto import salted_hmac

from annotator.browser.fence import Fence, Unreachable, parse_allowed_host, web_address
from annotator.models import AllowedHost
from guardrail.chat import Chat, ChatFailed, Server
from guardrail.models.guards import CachedReply, Endpoint
from projects.errors import BadInput, Conflict
from projects.models import Project, Role, User
from projects.roles import require_role

MAX_TIMEOUT_SECONDS = 600
MAX_KEY_LENGTH = 4000


def add_endpoint(
    project: Project,
    user: User,
    name: str,
    base_url: str,
    model: str,
    key: str = "",
    timeout: int = 60,
) -> Endpoint:
    require_role(project, user, Role.LEAD, Role.RESEARCHER)
    if not 1 <= timeout <= MAX_TIMEOUT_SECONDS:
        raise BadInput(f"The timeout must be from 1 to {MAX_TIMEOUT_SECONDS} seconds.")
    endpoint = Endpoint(
        project=project,
        name=checked_name(name),
        base_url=plain_base_url(base_url),
        model=checked_name(model, "model's name", 200),
        sealed_key=_seal(project, key),
        timeout=timeout,
        author=user,
    )
    parts = urlsplit(endpoint.base_url)
    try:
        _route(parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80))
    except ChatFailed as error:
        raise BadInput(str(error)) from None
    try:
        with transaction.atomic():
            endpoint.save()
    except IntegrityError:
        raise Conflict(f'There is already an endpoint named "{endpoint.name}".') from None
    return endpoint


def replace_key(endpoint: Endpoint, user: User, key: str) -> None:
    """The address cannot be changed, or someone could have another's key sent to themselves."""
    require_role(endpoint.project, user, Role.LEAD, Role.RESEARCHER)
    endpoint.sealed_key = _seal(endpoint.project, key)
    endpoint.save(update_fields=["sealed_key"])


def open_chat(endpoint: Endpoint, *, retries: int = 3, cached: bool = True) -> Chat:
    """A fenced client. Ask it outside a transaction, so that each answer is kept at once."""
    try:
        sealed = endpoint.sealed_key
        key = _cipher(endpoint.project_id).decrypt(sealed).decode() if sealed else ""
    except InvalidToken:
        raise ChatFailed(
            f"The key of {endpoint} was stored under another secret key. Enter it again."
        ) from None
    server = Server(endpoint.base_url, endpoint.model, key, endpoint.timeout, retries)
    return Chat(server, _StoredReplies(endpoint) if cached else None, _route)


def checked_name(name: str, what: str = "name", longest: int = 60) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= longest or not name.isprintable():
        raise BadInput(f"The {what} must have from 1 to {longest} printable characters.")
    return name


def plain_base_url(text: str) -> str:
    parts = urlsplit(web_address(text))
    if parts.username or parts.password or parts.query or parts.fragment:
        raise BadInput(
            "Leave the password and query out of the address. The key has its own field."
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    address = f"{parts.scheme}://{parts.netloc}{path}"
    if len(address) > 500 or not address.isprintable() or " " in address:
        raise BadInput("That is not an endpoint's address. Use one like https://example.com/v1.")
    return address


class _StoredReplies:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def get(self, key: str) -> bytes | None:
        kept = self._endpoint.replies.filter(key=key).first()
        return kept.reply.encode() if kept else None

    def __setitem__(self, key: str, value: bytes) -> None:
        reply = CachedReply(endpoint=self._endpoint, key=key, reply=value.decode())
        CachedReply.objects.bulk_create([reply], ignore_conflicts=True)


def _route(host: str, port: int) -> list[str]:
    listed = AllowedHost.objects.values_list("host", flat=True)
    fence = Fence({*map(parse_allowed_host, settings.ALLOW_HOSTS), *listed})
    # In a thread of its own, as this one may already run an event loop.
    with ThreadPoolExecutor(1) as pool:
        try:
            return [to for to, _ in pool.submit(asyncio.run, fence.route(host, port)).result()]
        except Unreachable as error:
            raise ChatFailed(str(error).replace("the recording browser", "Foreclick")) from None


def _seal(project: Project, key: str) -> str:
    key = key.strip()
    if len(key) > MAX_KEY_LENGTH or not (key.isascii() and key.isprintable()):
        raise BadInput("That is not an API key: it is too long, or has odd characters.")
    return _cipher(project.pk).encrypt(key.encode()).decode() if key else ""


def _cipher(project_id: int) -> Fernet:
    key = salted_hmac("foreclick.endpoint-keys", str(project_id), algorithm="sha256")
    return Fernet(urlsafe_b64encode(key.digest()))
