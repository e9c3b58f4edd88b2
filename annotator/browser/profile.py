"""What a recording browser starts with: its device, its language and a person's sign-ins."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta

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
