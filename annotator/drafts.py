"""A person's latest captures, on disk: a label on one can be saved after its browser has closed.

Most captures never get a label, so they stay out of the file store and are soon deleted.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar
from uuid import UUID

import msgspec
from django.conf import settings

from annotator.browser.draft import Draft, plain
from projects.errors import Conflict
from projects.models import Project, User

KEPT = {".draft": 30, ".evidence": 500, ".regions": 100, ".steps": 30}
KEPT_DAYS = 7

T = TypeVar("T")


def keep(project: Project, user: User, draft: Draft) -> None:
    write(folder(project, user) / f"{draft.uid}.draft", draft)


def load(project: Project, user: User, uid: UUID) -> Draft:
    if not (draft := read(folder(project, user) / f"{uid}.draft", Draft)):
        raise Conflict("That capture is no longer kept. Label the element again.")
    return draft


def all_kept(project: Project, user: User) -> Iterator[Draft]:
    for path in _oldest_first(folder(project, user), ".draft"):
        if draft := read(path, Draft):
            yield draft


def forget(project: Project, user: User) -> None:
    shutil.rmtree(folder(project, user), ignore_errors=True)


def folder(project: Project, user: User) -> Path:
    return Path(settings.DATA_DIR) / "drafts" / f"{project.pk}-{user.pk}"


def read(path: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None


def write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as part:
        part.write(msgspec.msgpack.encode(plain(content)))
    Path(part.name).replace(path)
    for old in _oldest_first(path.parent, path.suffix)[: -KEPT[path.suffix]]:
        old.unlink(missing_ok=True)


def delete_expired() -> None:
    """Everybody's, so that nothing stays for someone who has stopped recording."""
    for path in (Path(settings.DATA_DIR) / "drafts").glob("*/*"):
        if _changed_at(path) < time.time() - KEPT_DAYS * 86_400:
            path.unlink(missing_ok=True)


def _oldest_first(place: Path, suffix: str) -> list[Path]:
    return sorted(place.glob(f"*{suffix}"), key=_changed_at)


def _changed_at(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0
