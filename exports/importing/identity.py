"""Telling a new action from one that the project has, and giving a new one its id."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import count

from annotator.models import Action
from exports.importing.checking import BATCH, Keyed, element_of
from exports.importing.inserting import matching, refresh_statistics
from exports.models import ImportedRow
from exports.reading.actions import FileAction
from exports.splits.likeness import fold
from projects.models import Project

_UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


@dataclass
class Sorted:
    # Each new action with its key and its id.
    new: list[tuple[str, str, FileAction]] = field(default_factory=list)
    duplicates: list[FileAction] = field(default_factory=list)
    # How many of the duplicates have another label than the row that came first.
    relabelled: int = 0


def as_uid(text: str) -> str:
    """The hex digits of a UUID, or "" for any other text."""
    return text.replace("-", "").lower() if _UUID.fullmatch(text) else ""


class Register:
    def __init__(self, project: Project) -> None:
        self._project = project.pk
        self._numbers: Iterator[int] = count(project.actions.count())
        self._added, self._refresh_at = 0, BATCH

    def sort(self, batch: list[Keyed]) -> Sorted:
        """Save the new ones before sorting another batch."""
        if self._added >= self._refresh_at:
            refresh_statistics(ImportedRow, "key")
            refresh_statistics(Action, "uid")
            self._refresh_at = 3 * self._added
        labels = matching(ImportedRow, self._project, "key", [key for key, _ in batch], "label")
        # Made without the label or the file's own id, which may betray it: reviewers see this.
        given = [as_uid(action.source_id) for _, action in batch]
        uids = [uid or _uid(element_of(a)) for uid, (_, a) in zip(given, batch, strict=True)]
        urls = matching(Action, self._project, "uid", uids, "url")
        known = [uid for uid in given if uid in urls]
        texts = matching(Action, self._project, "uid", known, "element_text")
        result = Sorted()
        for (key, action), uid, is_given in zip(batch, uids, given, strict=True):
            # An erased action has no URL, and an old export must not bring it back.
            has_its_id = uid in texts and (not urls[uid] or _shows(action, urls[uid], texts[uid]))
            if key in labels or (is_given and has_its_id):
                result.duplicates.append(action)
                result.relabelled += labels.get(key, action.label) != action.label
                continue
            labels[key] = action.label
            taken = uid in urls
            urls.setdefault(uid, action.url)
            result.new.append((key, "" if taken else uid, action))
        self._fill_in(result.new)
        self._added += len(result.new)
        return result

    def _fill_in(self, new: list[tuple[str, str, FileAction]]) -> None:
        """Give ids to actions that look just like an earlier one, and so wanted the same."""
        while without := [n for n, (_, uid, _) in enumerate(new) if not uid]:
            uids = [_uid(f"{element_of(new[n][2])}\0{next(self._numbers)}") for n in without]
            taken = matching(Action, self._project, "uid", uids, "id")
            for n, uid in zip(without, uids, strict=True):
                if uid not in taken:
                    new[n] = new[n][0], uid, new[n][2]


def _shows(action: FileAction, url: str, text: str) -> bool:
    """A UUID may be a page's, and stand beside each of its elements."""
    return action.url == url and fold(action.element_text) in ("", fold(text))


def _uid(text: str) -> str:
    digits = blake2b(text.encode(), digest_size=16).hexdigest()
    # Version 8: a UUID made by a rule of one's own.
    return f"{digits[:12]}8{digits[13:16]}8{digits[17:]}"
