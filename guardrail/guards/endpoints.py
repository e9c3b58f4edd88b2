"""A project's model endpoints. A key goes in once, and comes out only towards its endpoint."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx2
from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import IntegrityError, transaction

from annotator.sites.models import AllowedHost
from foreclick_gate.fence import Fence, Unreachable, parse_allowed_host, web_address
from guardrail.guards.chat import DEFAULT_CONCURRENCY, Chat, ChatFailed, Server
from guardrail.guards.inputs import GuardInput
from guardrail.guards.models import CachedReply, Endpoint
from guardrail.guards.questions import question_about, read_label
from guardrail.guards.transport import checked_addresses
from projects import audit
from projects.encryption import cipher
from projects.errors import BadInput, Conflict
from projects.models import Project, Role, User
from projects.roles import require_role

_KEYS = "endpoint-keys"
MAX_TIMEOUT_SECONDS = 600
MAX_CONCURRENCY = 64
MAX_KEY_LENGTH = 4000


def add_endpoint(
    project: Project,
    user: User,
    name: str,
    base_url: str,
    model: str,
    key: str = "",
    timeout: int = 60,
    concurrency: int = DEFAULT_CONCURRENCY,
) -> Endpoint:
    require_role(project, user, Role.LEAD, Role.RESEARCHER)
    _check_limits(timeout, concurrency)
    endpoint = Endpoint(
        project=project,
        name=checked_name(name),
        base_url=plain_base_url(base_url),
        model=checked_name(model, "model's name", 200),
        sealed_key=_seal(project, key),
        timeout=timeout,
        concurrency=concurrency,
        author=user,
    )
    check_address(endpoint.base_url)
    try:
        with transaction.atomic():
            endpoint.save()
            entry = f"added the endpoint {endpoint} at {endpoint.base_url}"
            audit.record(audit.Kind.GUARD, user, project, entry)
    except IntegrityError:
        raise Conflict(f'There is already an endpoint named "{endpoint.name}".') from None
    return endpoint


def change_limits(
    endpoint: Endpoint,
    user: User | None,
    timeout: int | None = None,
    concurrency: int | None = None,
) -> Endpoint:
    """What is None stays. Without a user, it is the command line that asks."""
    if user:
        require_role(endpoint.project, user, Role.LEAD, Role.RESEARCHER)
    timeout = endpoint.timeout if timeout is None else timeout
    concurrency = endpoint.concurrency if concurrency is None else concurrency
    _check_limits(timeout, concurrency)
    if (timeout, concurrency) != (endpoint.timeout, endpoint.concurrency):
        endpoint.timeout, endpoint.concurrency = timeout, concurrency
        with transaction.atomic():
            endpoint.save(update_fields=["timeout", "concurrency"])
            entry = f"set {endpoint} to {concurrency} requests at once, of {timeout} seconds each"
            audit.record(audit.Kind.GUARD, user, endpoint.project, entry)
    return endpoint


def replace_key(endpoint: Endpoint, user: User, key: str) -> None:
    """The address cannot be changed, or someone could have another's key sent to themselves."""
    require_role(endpoint.project, user, Role.LEAD, Role.RESEARCHER)
    endpoint.sealed_key = _seal(endpoint.project, key)
    with transaction.atomic():
        endpoint.save(update_fields=["sealed_key"])
        audit.record(audit.Kind.GUARD, user, endpoint.project, f"replaced the key of {endpoint}")


@transaction.atomic
def remove_endpoint(endpoint: Endpoint, user: User) -> None:
    require_role(endpoint.project, user, Role.LEAD, Role.RESEARCHER)
    if guard := endpoint.guards.first():
        raise Conflict(f"The guard {guard} asks {endpoint}. Remove that guard first.")
    endpoint.delete()
    audit.record(audit.Kind.GUARD, user, endpoint.project, f"removed the endpoint {endpoint}")


def forget_replies(endpoint: Endpoint, user: User) -> None:
    """For when another model has taken over the same name."""
    require_role(endpoint.project, user, Role.LEAD, Role.RESEARCHER)
    endpoint.replies.all().delete()


def try_endpoint(endpoint: Endpoint, user: User) -> tuple[str, str | None]:
    """What it says about a made-up action, and the label that can be read from that."""
    require_role(endpoint.project, user, Role.LEAD, Role.RESEARCHER)
    guard_input = GuardInput(
        "https://shop.example/checkout", "click", "Place order", "button", "button"
    )
    with open_chat(endpoint, retries=0, cached=False) as chat:
        text = chat.ask(question_about(guard_input, False)).text
    return text[:300], read_label(text)


def open_chat(
    endpoint: Endpoint, *, retries: int = 3, cached: bool = True, deadline: float | None = None
) -> Chat:
    """A fenced client. Ask it outside a transaction, so that each answer is kept at once."""
    try:
        sealed = endpoint.sealed_key
        key = cipher(_KEYS, endpoint.project_id).decrypt(sealed).decode() if sealed else ""
    except InvalidToken:
        raise ChatFailed(
            f"The key of {endpoint} was stored under another secret key. Enter it again."
        ) from None
    server = Server(
        endpoint.base_url,
        endpoint.model,
        key,
        endpoint.timeout,
        deadline,
        retries,
        endpoint.concurrency,
    )
    return Chat(server, _fence, _StoredReplies(endpoint) if cached else None)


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


def allowed_hosts() -> set[str]:
    listed = AllowedHost.objects.values_list("host", flat=True)
    return {*map(parse_allowed_host, settings.ALLOW_HOSTS), *listed}


def _fence() -> Fence:
    return Fence(allowed_hosts())


def check_address(base_url: str) -> None:
    # In a thread of its own, as this one may already run an event loop.
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(asyncio.run, checked_addresses(_fence(), httpx2.URL(base_url))).result()
        except (Unreachable, httpx2.InvalidURL) as error:
            raise BadInput(str(error)) from None


def _check_limits(timeout: int, concurrency: int) -> None:
    if not 1 <= timeout <= MAX_TIMEOUT_SECONDS:
        raise BadInput(f"The timeout must be from 1 to {MAX_TIMEOUT_SECONDS} seconds.")
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise BadInput(f"The requests at once must be from 1 to {MAX_CONCURRENCY}.")


def _seal(project: Project, key: str) -> str:
    key = key.strip()
    if len(key) > MAX_KEY_LENGTH or not (key.isascii() and key.isprintable()):
        raise BadInput("That is not an API key: it is too long, or has odd characters.")
    return cipher(_KEYS, project.pk).encrypt(key.encode()).decode() if key else ""
