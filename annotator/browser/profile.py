"""What a recording browser starts with: its device, its language and a person's sign-ins."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from projects.errors import BadInput

SIZES = {"desktop": (1280, 800), "wide": (1920, 1080), "phone": (390, 844)}

_PHONE = {
    # Named here, as a window on a person's own machine otherwise has no fixed size.
    "viewport": dict(zip(("width", "height"), SIZES["phone"], strict=True)),
    "no_viewport": None,
    "is_mobile": True,
    "has_touch": True,
    "user_agent": "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Mobile Safari/537.36",
}


@dataclass
class SignIns:
    """Playwright's storage state, and the name and password of each origin that asks by HTTP."""

    cookies: list[dict[str, Any]] = field(default_factory=list)
    origins: list[dict[str, Any]] = field(default_factory=list)
    passwords: dict[str, tuple[str, str]] = field(default_factory=dict)


class _Stored(msgspec.Struct):
    name: str
    value: str


class _Cookie(_Stored, rename="camel"):
    domain: Annotated[str, Meta(min_length=1)]
    path: Annotated[str, Meta(pattern="^/")]
    expires: Annotated[float, Meta(ge=-1, le=253402300799)] = -1
    http_only: bool = False
    secure: bool = False
    same_site: Literal["Strict", "Lax", "None"] = "Lax"


class _Origin(msgspec.Struct, rename="camel"):
    origin: Annotated[str, Meta(pattern="^https?://")]
    local_storage: list[_Stored]


class _StorageState(msgspec.Struct):
    cookies: list[_Cookie] | None = None
    origins: list[_Origin] | None = None


def read_storage_state(path: Path) -> SignIns:
    """Its errors name a place, and quote no secret."""
    advice = "Save one with: playwright codegen --save-storage FILE URL"
    try:
        saved = json.loads(path.read_bytes())
        state = msgspec.convert(saved, _StorageState)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(f"{path} is not a sign-in saved by Playwright: {error}. {advice}") from None
    if state.cookies is None and state.origins is None:
        raise BadInput(f'{path} has neither "cookies" nor "origins". {advice}')
    return SignIns(saved.get("cookies") or [], saved.get("origins") or [])


@dataclass(frozen=True)
class Profile:
    device: Literal["desktop", "wide", "phone"] = "desktop"
    locale: Annotated[str, Meta(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,2}\Z")] = "en-US"

    @property
    def size(self) -> tuple[int, int]:
        return SIZES[self.device]

    @property
    def context_options(self) -> dict[str, Any]:
        return {"locale": self.locale, **(_PHONE if self.device == "phone" else {})}
