"""Checks of how people reach Foreclick, and how it reaches them."""

import httpx
from django.conf import settings
from django.core.mail import get_connection

from foreclick.doctor.findings import Finding, cause


def address() -> Finding:
    url = settings.PUBLIC_URL
    if settings.DEBUG:
        found = "Error pages show the code and the settings."
        return Finding("failed" if url else "warning", found, "Unset FORECLICK_DEBUG.")
    if not url:
        if not settings.REDIS_URL:
            return Finding("ok", "None is set, which is right for one person's machine.")
        fix = "Set FORECLICK_URL to the https:// address that people use."
        return Finding("warning", "None is set, so links may name the wrong host.", fix)
    if url.startswith("http:"):
        fix = "Put an HTTPS proxy in front, and set FORECLICK_URL and FORECLICK_PROXIES."
        return Finding("warning", f"{url} sends passwords unencrypted.", fix)
    if not settings.PROXIES:
        return Finding(
            "failed",
            "No proxy is trusted, so all visitors seem to have one address and plain HTTP.",
            "Set FORECLICK_PROXIES to the address your proxy connects from, such as 127.0.0.1.",
        )
    return _visit(url)


def _visit(url: str) -> Finding:
    try:
        answer = httpx.get(f"{url}/", timeout=10)
    except httpx.HTTPError as error:
        fix = "Check the name, the proxy and its certificate, unless only this machine is cut off."
        return Finding("warning", f"{url} does not answer from here: {cause(error)}.", fix)
    if answer.status_code == httpx.codes.BAD_REQUEST:
        fix = "Have the proxy pass the Host header on as it came."
        return Finding("failed", f"{url} answers 400.", fix)
    if answer.headers.get("Location") == f"{url}/":
        fix = "Have the proxy send X-Forwarded-Proto, and list its address in FORECLICK_PROXIES."
        return Finding("failed", f"{url} redirects to itself for ever.", fix)
    if answer.is_error:
        fix = "Start the web process, and point the proxy at its port."
        return Finding("failed", f"{url} answers {answer.status_code}.", fix)
    return Finding("ok", f"{url} answers over HTTPS.")


def single_sign_on() -> Finding:
    if not settings.OIDC:
        return Finding("skipped", "None is set up.")
    url = f"{settings.OIDC['url']}/.well-known/openid-configuration"
    try:
        if "token_endpoint" in httpx.get(url, timeout=10, follow_redirects=True).json():
            return Finding("ok", "The provider answers. The client's id and secret were not tried.")
        found = "It is no OpenID Connect provider."
    except (httpx.HTTPError, ValueError, TypeError) as error:
        found = f"The provider's configuration cannot be read: {cause(error)}."
    return Finding("failed", found, "Set FORECLICK_OIDC_URL to the provider's issuer address.")


def email() -> Finding:
    if not settings.SENDS_MAIL:
        return Finding("ok", "None is set up, so an admin makes the links for lost passwords.")
    place = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
    try:
        with get_connection():
            pass
    except OSError as error:
        fix = "Correct the server, the port or the password in FORECLICK_SMTP_URL."
        return Finding("failed", f"{place} cannot be used: {cause(error)}.", fix)
    return Finding("ok", f"{place} accepts a connection. No message was sent.")
