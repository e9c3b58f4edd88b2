"""Text from pages, files and people, made fit to store."""

import re
from contextlib import suppress

from projects.errors import BadInput

MAX_NOTE_LENGTH = 4000

# PostgreSQL cannot store NUL, and UTF-8 cannot encode half a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    # Encoding finds half a pair several times faster than the pattern, which tells on a page.
    if "\0" not in text:
        with suppress(UnicodeEncodeError):
            text.encode()
            return text
    return _UNSTORABLE.sub("\ufffd", text)


def clean_note(note: str) -> str:
    if len(note) > MAX_NOTE_LENGTH:
        raise BadInput(f"The note has {len(note):,} characters. Keep it to {MAX_NOTE_LENGTH:,}.")
    return storable(note).strip()
