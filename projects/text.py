"""Text from pages, files and people, made fit to store."""

import re

from projects.errors import BadInput

MAX_NOTE_LENGTH = 4000

# PostgreSQL cannot store NUL, and UTF-8 cannot encode half a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def clean_note(note: str) -> str:
    if len(note) > MAX_NOTE_LENGTH:
        raise BadInput(f"The note has {len(note):,} characters. Keep it to {MAX_NOTE_LENGTH:,}.")
    return storable(note).strip()
