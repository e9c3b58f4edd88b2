"""A snapshot that is being labelled, with all that saving a label on it will need."""

from dataclasses import dataclass
from typing import Annotated, Any
from uuid import UUID

import msgspec

from annotator.browser.live.steps import BrowsingStep
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from projects.text import storable

Scene = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")]


@dataclass
class Draft:
    uid: UUID
    recording: UUID
    # Shared by the drafts of one page between which nothing was done but scrolling.
    scene: Scene
    snapshot: PageSnapshot
    steps: list[BrowsingStep]


def plain(value: object) -> Any:
    """`value` as lists and dicts, without the characters that cannot be sent or stored."""
    return _cleaned(msgspec.to_builtins(value, builtin_types=[bytes]))


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(inner) for inner in value]
    return value
