"""A sign-in that Playwright saved: put into the browser, and kept from the agent."""

import asyncio
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from playwright.async_api import Error

from foreclick_client.browser.pipe import Message, Pipe, Session
from foreclick_gate.errors import BadInput
from foreclick_gate.masking import MASK, Secrets
from foreclick_gate.storage_state import read_storage_state

STORAGE_SECONDS = 30

# Not `expires`: Chromium keeps a cookie without one off the disk.
_KEPT = ("name", "value", "domain", "path", "httpOnly", "secure", "sameSite")
# A page copies these into its requests, and they sign nobody in.
_FOR_SCRIPTS = re.compile(r"(?i)[cx]srf|forgery")
_COOKIE_LISTS = ("associatedCookies", "blockedCookies", "exemptedCookies")
_HEADERS = {"cookie", "cookie2", "set-cookie", "set-cookie2"}
_SIGN_OF_ONE = re.compile(rb'cookie(2?[":]|s":(?!\[\]))')
_HEADER_LINE = re.compile(r"(?im)^(set-)?cookie2?:.*\n?")


class SignIn:
    def __init__(self, path: Path | None = None, readable: Collection[str] = ()) -> None:
        self._path = path
        cookies, origins = read_storage_state(path) if path else ([], [])
        self.cookies = [{name: each[name] for name in _KEPT if name in each} for each in cookies]
        self._storage = {
            each["origin"]: [[item["name"], item["value"]] for item in each["localStorage"]]
            for each in origins
            if each["localStorage"]
        }
        self.lacks_databases = any(each.get("indexedDB") for each in origins)
        if unknown := sorted({*readable} - {each["name"] for each in cookies}):
            raise BadInput(f'--readable-cookie: the sign-in has no cookie "{unknown[0]}".')
        self._domains = {cookie["domain"].lstrip(".").lower() for cookie in self.cookies}
        (secrets := Secrets()).add_cookies(self.cookies)
        values = {
            value
            for cookie in self.cookies
            if secrets.is_one(value := cookie["value"])
            # Masking a word such as "undefined", or the site's name, would garble the protocol.
            and re.search(r"[\d_-]|.{20}", value)
            and cookie["domain"].lstrip(".") not in value
        }
        self._values = [json.dumps(value.strip('"') or value)[1:-1].encode() for value in values]
        # Nothing tells an agent's script from the page's, so neither reads what may be a key.
        keys = [
            each
            for each in self.cookies
            if secrets.is_one(each["value"]) and not each.get("httpOnly")
            if each["name"] not in readable and not _FOR_SCRIPTS.search(each["name"])
        ]
        for cookie in keys:
            cookie["httpOnly"] = True
        self.hidden = sorted({each["name"] for each in keys})

    async def put_into(self, pipe: Pipe, context: str = "") -> None:
        own = {"browserContextId": context} if context else {}
        try:
            if self.cookies:
                await pipe.call("", "Storage.setCookies", {"cookies": self.cookies} | own)
            if self._storage:
                await asyncio.wait_for(self._fill_storage(pipe, own), STORAGE_SECONDS)
        except (Error, asyncio.TimeoutError) as error:
            raise BadInput(f"{self._path}: Chromium did not take this sign-in. {error}") from None

    def without_own(self, cookies: list[Message]) -> list[Message]:
        """By site and not by value, since a site renews its cookies."""
        return [each for each in cookies if not self._is_own(each["domain"].lstrip("."))]

    def masked(self, raw: bytes) -> bytes:
        """A page can read some cookies, and a site may show them."""
        for value in self._values:
            raw = raw.replace(value, MASK.encode())
        return raw

    def _is_own(self, domain: str) -> bool:
        return any(
            f".{domain}".endswith(f".{own}") or own.endswith(f".{domain}") for own in self._domains
        )

    async def _fill_storage(self, pipe: Pipe, context: Message) -> None:
        """On an empty page of each origin, for which the site is not asked."""
        tab = await pipe.call("", "Target.createTarget", {"url": "about:blank"} | context)
        attached = await pipe.call("", "Target.attachToTarget", tab | {"flatten": True})
        page = Session(pipe, attached["sessionId"])
        html = [{"name": "Content-Type", "value": "text/html"}]
        empty = {"responseCode": 200, "responseHeaders": html, "body": ""}
        page.on(
            "Fetch.requestPaused",
            lambda paused: page.tell(
                "Fetch.fulfillRequest", requestId=paused["requestId"], **empty
            ),
        )
        await page.send("Fetch.enable")
        for origin, items in self._storage.items():
            await page.send("Page.navigate", {"url": origin})
            script = f"for (const item of {json.dumps(items)}) localStorage.setItem(...item)"
            await page.send("Runtime.evaluate", {"expression": script})
        await pipe.call("", "Target.closeTarget", tab)
        pipe.forget(page.name)


def may_hold_cookies(raw: bytes) -> bool:
    """Most events about requests have only empty lists of them, and need not be parsed."""
    return bool(_SIGN_OF_ONE.search(raw.lower()))


def without_cookies(value: Any, name: str = "") -> Any:
    """An event about a request or its answer, with no cookie in it."""
    if name in _COOKIE_LISTS:
        return []
    if isinstance(value, dict):
        return {k: without_cookies(v, k) for k, v in value.items() if k.lower() not in _HEADERS}
    if isinstance(value, list):
        names = (each.get("name", "") if isinstance(each, dict) else "" for each in value)
        pairs = zip(names, value, strict=True)
        return [without_cookies(each) for own, each in pairs if own.lower() not in _HEADERS]
    return _HEADER_LINE.sub("", value) if name.lower().endswith("headerstext") else value
