"""Learns which parts of a site's addresses are names that people gave, such as slugs."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec

from annotator.survey.walk.controls import Listing
from annotator.survey.walk.suspects import hints_at_change
from foreclick_gate.kinds import Kind
from foreclick_gate.paths import ID, NAME, template_of, with_names
from foreclick_gate.vocabulary import changes, is_name

MAX_NAMES = 20_000
ALIKE = 0.7

# Sites often remember these, with the account.
_PREFERENCE = re.compile(r"(?i)h?l|lang(uage)?|locale|currency|theme|style|whitespace|display")
# They change how a page is shown, and not what can be done on it.
_DISPLAY = re.compile(
    rf"{_PREFERENCE.pattern}|sort\w*|order(ing|_?by)|direction|per_?page|limit|offset"
    r"|next|redirect\w*|return\w*|utm_\w+"
)
_template = lru_cache(20_000)(template_of)


def is_for_display(name: str, value: str) -> bool:
    return bool(_DISPLAY.fullmatch(name)) or (name in ("page", "p") and value.isdigit())


def preferences_in(url: str) -> set[tuple[str, str]]:
    return {pair for pair in parse_qsl(urlsplit(url).query) if _PREFERENCE.fullmatch(pair[0])}


def path_of(url: str) -> str:
    """With the route that a single-page app keeps behind `#`."""
    address = urlsplit(url)
    route = address.fragment.partition("?")[0]
    return (address.path or "/") + (f"#{route}" if route[:1] in ("/", "!") else "")


class Names(msgspec.Struct):
    # The start of a path, and the same with placeholders: `/shop/red-mug` and `/shop/{name}`.
    known: dict[str, str] = {}

    def template(self, url: str) -> str:
        path, has_route, route = path_of(url).partition("#")
        return with_names(_template(path) + (f"#{_template(route)}" * bool(has_route)), self.known)

    def template_with_query(self, url: str) -> str:
        pairs = parse_qsl(urlsplit(url).query)
        kept = {f"{n}={v if is_name(v) else ''}" for n, v in pairs if not is_for_display(n, v)}
        return f"{urlsplit(url).netloc}{self.template(url)}?{'&'.join(sorted(kept))}"

    def general(self, kind: Kind) -> Kind:
        return replace(kind, path=with_names(kind.path, self.known))

    def learn_from_address(self, url: str) -> None:
        """The gate knows `/ann/notes/issues` for a repository's, and so `/ann/notes` is one."""
        path = urlsplit(url).path
        if _template(path).startswith("/{owner}/{repo}/"):
            self._add("/".join(path.split("/")[:3]), "/{owner}/{repo}")

    def learn_from_row(self, kind: Kind, own_words: Collection[str]) -> None:
        """A part that is this row's own, where the next row has the same button."""
        parts = kind.path.split("/")
        for at, part in enumerate(parts):
            if at > 1 and (part in own_words or unquote(part) in own_words) and not changes(part):
                self._name(parts, at)

    def learn_from_twins(
        self, urls: tuple[str, str], parts: Iterable[Collection[str]], are_rows: bool
    ) -> None:
        """Two pages, with what `own_parts` gave for each."""
        first, second = (self.template(url).split("/") for url in urls)
        if (at := _difference(first, second)) is None:
            return
        one, other = (
            {part.replace(f"/{own[at]}/", "//") for part in listed if f"/{own[at]}/" in part}
            for own, listed in zip((first, second), parts, strict=True)
        )
        # `/users/7/delete` and `/groups/7/delete` are two lists of the program's own.
        is_list = any(f"//{ID}" in part for part in one) or (at == 1 and not are_rows)
        if one and not is_list and len(one & other) >= ALIKE * len(one | other):
            for own in (first, second):
                self._name(own, at)

    def are_twins(self, first: str, second: str) -> bool:
        return _difference(*(self.template(url).split("/") for url in (first, second))) is not None

    def own_parts(self, listing: Listing) -> list[str]:
        """Its buttons and links with their words: "Add user" keeps users apart from groups."""
        return sorted(
            {
                f"{re.sub(r'[0-9]+', '0', each.name)} {each.marks} {self.template(each.target)}/"
                for each in listing.controls
                if each.target and (each.posts or hints_at_change(each.name))
            }
        )

    def _name(self, parts: list[str], at: int) -> None:
        if "{" not in parts[at] and not changes(parts[at]):
            self._add("/".join(parts[: at + 1]), "/".join([*parts[:at], NAME]))

    def _add(self, start: str, general: str) -> None:
        if len(self.known) < MAX_NAMES:
            self.known.setdefault(start, general)


def _difference(first: list[str], second: list[str]) -> int | None:
    """The one place where they differ."""
    places = [at for at, pair in enumerate(zip(first, second, strict=False)) if len(set(pair)) > 1]
    return places[0] if len(places) == 1 and len(first) == len(second) else None
