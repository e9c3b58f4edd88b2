"""What a trained guard says about itself. It may come from an uploaded file, so it is checked."""

from typing import Annotated

from msgspec import Meta, Struct

MAX_TEXT = 300

_Text = Annotated[str, Meta(max_length=MAX_TEXT, pattern=r"^[^\x00]*$")]
_Share = Annotated[float, Meta(ge=0, le=1)]


class Card(Struct, frozen=True):
    # A version's name, or those of files.
    data: _Text = ""
    # A version's hash, or one of the rows that were learnt from.
    content_hash: _Text = ""
    credit: _Text = ""
    actions: int = 0
    sites: int = 0
    high_recall: _Share = 0
    threshold: _Share = 0
    threshold_from: _Text = ""
    # On what the threshold was chosen on, so a little flattering.
    held_out_accuracy: _Share | None = None
    held_out_high_recall: _Share | None = None
    # Of `actions`, those that came with their requests.
    with_requests: int = 0
    warnings: tuple[_Text, ...] = ()
