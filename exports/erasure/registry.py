"""How packages above this one take part in an erasure. Light, as every start imports it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db.models import Model
from django.utils.module_loading import import_string

if TYPE_CHECKING:
    from annotator.recordings.models import Blackout
    from exports.erasure.mentions import Column, SiteName
    from exports.versions.models import Erasure


@dataclass(frozen=True)
class Eraser:
    # Those whose rows it blanks or deletes.
    models: Sequence[type[Model]]
    # Both blank its copies, of some actions or of a site, and give the names of files to delete.
    erase: Callable[["Erasure", list[int]], Iterable[str]]
    erase_site: Callable[["Erasure", "SiteName"], Iterable[str]] = lambda erasure, name: ()
    # The same, of the pages at some addresses that have left the worklist.
    erase_pages: Callable[["Erasure", set[str]], Iterable[str]] = lambda erasure, urls: ()
    # Takes the site's name out of its stored files, in the erasure's job.
    purge_site: Callable[["SiteName"], None] = lambda name: None
    # Takes a new black-out to the copies that belong to no action.
    black_out: Callable[["Blackout"], None] = lambda blackout: None
    # Its columns that name stored files.
    files: Sequence["Column"] = ()
    # Its columns whose addresses must go on working when their site is erased.
    settings: Sequence["Column"] = ()


_PATHS: set[str] = set()


def register_eraser(path: str) -> None:
    """By its dotted path, as importing it would add a second to every command's start."""
    _PATHS.add(path)


def erasers() -> list[Eraser]:
    return [import_string(path) for path in sorted(_PATHS)]
