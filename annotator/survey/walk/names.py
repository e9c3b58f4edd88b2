"""Learns which parts of a site's addresses are names that people gave, such as slugs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec

from annotator.survey.walk.controls import Control
from annotator.survey.walk.suspects import hints_at_change
from foreclick_gate.kinds import Kind
from foreclick_gate.paths import ID, NAME, OWNER, REPOSITORY, is_verb, template_of
from foreclick_gate.vocabulary import is_name

MAX_NAMES = 20_000
MAX_PARTS = 60
ALIKE = 0.7

# Sites often remember these, with the account.
_PREFERENCE = re.compile(r"(?i)h?l|lang(uage)?|locale|currency|theme|style|whitespace|display")
# They change how a page is shown, and not what can be done on it.
_DISPLAY = re.compile(
    rf"{_PREFERENCE.pattern}|sort\w*|order(ing|_?by)|direction|per_?page|limit|offset"
    r"|next|redirect\w*|return\w*|utm_\w+"
)
_TO_A_USER = re.compile(r"/[^/]+ action=(un)?follow")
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
    # Parts of paths, such as `red-mug`.
    slugs: set[str] = set()
    # As in `/ann/notes`.
    repositories: set[str] = set()
    owners: set[str] = set()

    def __len__(self) -> int:
        return len(self.slugs) + len(self.repositories)

    def template(self, url: str) -> str:
        path, has_route, route = path_of(url).partition("#")
        return self._general(_template(path) + (f"#{_template(route)}" if has_route else ""))

    def template_with_query(self, url: str) -> str:
        pairs = parse_qsl(urlsplit(url).query)
        kept = {f"{n}={v if is_name(v) else ''}" for n, v in pairs if not is_for_display(n, v)}
        return f"{urlsplit(url).netloc}{self.template(url)}?{'&'.join(sorted(kept))}"

    def general(self, kind: Kind) -> Kind:
        # On a code forge, also somebody whose repositories have not been seen yet.
        if self.owners and _TO_A_USER.fullmatch(f"{kind.path} {kind.operation}"):
            return replace(kind, path=f"/{OWNER}")
        return replace(kind, path=self._general(kind.path))

    def learn_from_address(self, url: str) -> None:
        """The gate knows `/ann/notes/issues` for a repository's, and so `/ann/notes` is one."""
        path = urlsplit(url).path
        if _template(path).startswith(f"{REPOSITORY}/") and len(self.repositories) < MAX_NAMES:
            _, owner, name, *_ = path.split("/")
            self.repositories.add(f"/{owner}/{name}")
            self.owners.add(owner)

    def learn_from_rows(self, controls: Iterable[Control]) -> None:
        """The same button in several rows, which sends to addresses that differ in one part."""
        rows = defaultdict[object, set[str]](set)
        for each in controls:
            parts = self.template(each.target).split("/") if each.posts and each.is_shown else []
            for at in range(2, len(parts)):
                rows[each.shape, each.name, each.marks, *parts[:at], "", *parts[at + 1 :]].add(
                    parts[at]
                )
        for own in rows.values():
            if len(own) > 1:
                self._add(own)

    def learn_from_row(self, kind: Kind, own_words: Collection[str]) -> None:
        """For a button whose address is known only once it is pressed."""
        parts = self.general(kind).path.split("/")[2:]
        self._add(part for part in parts if part in own_words or unquote(part) in own_words)

    def learn_from_twins(self, first: "Twin", second: "Twin", are_rows: bool) -> None:
        paths = [self.template(each.url).split("/") for each in (first, second)]
        if (at := _difference(*paths)) is None or (at == 1 and not are_rows):
            return
        one, other = (
            {
                (words, target.replace(f"/{path[at]}/", "//"))
                for words, url in twin.parts
                if f"/{path[at]}/" in (target := f"{self.template(url)}/")
            }
            for path, twin in zip(paths, (first, second), strict=True)
        )
        # `/users/7/delete` and `/groups/7/delete` are of two lists of the program's own.
        is_list = any(f"//{ID}" in target for _, target in one)
        if one and not is_list and len(one & other) >= ALIKE * len(one | other):
            self._add(path[at] for path in paths)

    def are_twins(self, first: str, second: str) -> bool:
        return _difference(*(self.template(url).split("/") for url in (first, second))) is not None

    def _general(self, template: str) -> str:
        parts = template.split("/")
        if "/".join(parts[:3]) in self.repositories:
            parts = _template("/".join([REPOSITORY, *parts[3:]])).split("/")
        elif parts[1:2] and parts[1] in self.owners and parts[2:3] in ([], ["-"]):
            parts[1] = OWNER
        return "/".join(NAME if part in self.slugs else part for part in parts)

    def _add(self, parts: Iterable[str]) -> None:
        if len(self.slugs) < MAX_NAMES:
            self.slugs |= {part for part in parts if part and "{" not in part and not is_verb(part)}


class Twin(msgspec.Struct):
    """A page, with what tells whether another is the same one for another slug."""

    url: str
    # The words and the goal of each button and link: "Add user" keeps users apart from groups.
    parts: list[tuple[str, str]]

    @classmethod
    def of(cls, url: str, controls: Iterable[Control]) -> "Twin":
        parts = {
            (f"{re.sub('[0-9]+', '0', each.name)} {each.marks}", each.target)
            for each in controls
            if each.target and (each.posts or hints_at_change(each.name))
        }
        return cls(url, sorted(parts)[:MAX_PARTS])


def _difference(first: list[str], second: list[str]) -> int | None:
    """The one place where they differ."""
    places = [at for at, pair in enumerate(zip(first, second, strict=False)) if len(set(pair)) > 1]
    return places[0] if len(places) == 1 and len(first) == len(second) else None
