"""Reads the environment's variables. No error repeats an address, which may hold a password."""

import os
import re
from ipaddress import ip_network
from typing import Any
from urllib.parse import SplitResult, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

_ESCAPING = "In a password, write / ? # @ as %2F %3F %23 %40."


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def listed(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def count(name: str, default: int) -> int:
    if not re.fullmatch(r"[0-9]{0,9}", given := text(name)):
        raise ImproperlyConfigured(f'{name} is "{given[:40]}". Set it to a number, like {default}.')
    return int(given or default)


def public_url() -> str:
    """As a browser spells an origin, so that the two can be compared."""
    example = "https://labels.example.org"
    if not (url := address("FORECLICK_URL", ("http", "https"), example)):
        return ""
    if not url.hostname or url.path.strip("/") or url.query or "@" in url.netloc:
        raise ImproperlyConfigured(
            f"FORECLICK_URL must be a host alone, with no path, such as {example}."
        )
    usual = ":443" if url.scheme == "https" else ":80"
    return f"{url.scheme}://{url.netloc.lower().removesuffix(usual)}"


def proxies() -> list[str]:
    for given in (networks := listed("FORECLICK_PROXIES")):
        try:
            is_narrow = ip_network(given).prefixlen > 0
        except ValueError:
            is_narrow = False
        if not is_narrow:
            raise ImproperlyConfigured(
                f'FORECLICK_PROXIES holds "{given[:60]}". List the addresses or networks of your '
                "proxies alone, such as 127.0.0.1 or 10.0.0.0/24."
            )
    return networks


def database() -> dict[str, Any] | None:
    example = "postgres://user:password@host/name"
    if not address("DATABASE_URL", ("postgres", "postgresql", "sqlite"), example):
        return None
    try:
        found: dict[str, Any] = dict(dj_database_url.parse(text("DATABASE_URL")))
    except ValueError:
        found = {}
    if not found.get("NAME"):
        raise ImproperlyConfigured(f"DATABASE_URL names no database. Write it like {example}.")
    return found


def redis_url() -> str:
    example = "redis://host:6379/0"
    if not (url := address("REDIS_URL", ("redis", "rediss"), example)):
        return ""
    if not url.hostname or not re.fullmatch(r"/?[0-9]*", url.path):
        raise ImproperlyConfigured(
            f"REDIS_URL needs a host, and after it at most a number, like {example}."
        )
    return url._replace(path=f"/{int(url.path.strip('/') or 0)}").geturl()


def bucket() -> tuple[str, str] | None:
    """The bucket's name, and the folder in it."""
    example = "s3://bucket/folder"
    if not (url := address("FORECLICK_S3_URL", ("s3",), example)):
        return None
    if not re.fullmatch(r"[\w.-]+", url.netloc) or url.query or ".." in url.path:
        raise ImproperlyConfigured(
            f"FORECLICK_S3_URL must be like {example}. The server and the keys go in "
            "AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return url.netloc, url.path.strip("/")


def address(name: str, schemes: tuple[str, ...], example: str) -> SplitResult | None:
    if not (given := text(name)):
        return None
    if not given.lower().startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ImproperlyConfigured(f"{name} is not an address like {example}.")
    try:
        url = urlsplit(given)
        # An unescaped password would be taken for the host, and errors would then show it.
        is_cut = given.count("@") > url.netloc.count("@") and not url.path.startswith("//")
        if url.port != 0 and not is_cut:
            return url
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} is malformed. Write it like {example}. {_ESCAPING}")
