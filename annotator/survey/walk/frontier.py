"""What a walk has yet to try, and what is worth trying next. It is also the walk's checkpoint.

Each task belongs to families of look-alikes. A family whose tasks keep ending alike, or in
nothing new, sinks, until its remaining tasks are not worth trying.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath
from urllib.parse import parse_qsl, urlencode, urlsplit
from zlib import crc32

import msgspec

from annotator.survey.walk.controls import ROWS, Control, Link
from annotator.survey.walk.names import Names, is_for_display, preferences_in
from annotator.survey.walk.suspects import acts, dismisses, hints_at_change
from foreclick_gate.operations import OPERATION_FIELDS
from foreclick_gate.vocabulary import is_name

# Below this, a task is taken to be like those that were tried.
WORTH_TRYING = 0.02
# Above this, coming upon it was a gain.
PROMISING = 0.55
# How many presses cost as much as loading a page.
NEAR = 2.5
MAX_DEPTH = 4
MAX_TASKS = 20_000
# Of one template, or of one shape, waiting at a time.
MAX_ALIKE_PAGES = 20
MAX_ALIKE_LINKS = 5
MAX_PAGES_OF_A_SHAPE = 60
# On how many pages the same control is kept, should it be lost on the first.
MAX_PLACES = 3

_FORMS = re.compile(
    r"(?i)new|add|creat|edit|updat|delet|remov|setting|config|admin$|account|profile|manag|cart|basket"
)
_CLUES = re.compile(r"(?i)trash|delete|remove|pencil|edit|activate|show-modal")
_MORE = re.compile(r"(?i)\b(more|actions|options)\b")
_DEEDS = re.compile(r"(?i)(save|run|delete|send|pay|buy|publish|submit)\b")
# To ask for an archive may make the site build and keep one.
_FILES = re.compile(r"(?i)\.(zip|t?gz|tar|bz2|xz|7z|bundle|iso|exe|dmg|rss|atom|mp[34]|webm)$")


class Family(msgspec.Struct, omit_defaults=True):
    outcomes: list[int] = []
    # How many of the latest tasks ended like an earlier one, and how many found nothing new.
    repeats: int = 0
    fruitless: int = 0


class Task(msgspec.Struct, omit_defaults=True):
    url: str
    # The same for tasks of which one stands for all.
    signature: str
    worth: float
    # Each with what a repeat and a fruitless try there multiply its worth by.
    families: list[tuple[str, float, float]]
    # What is pressed, the last being the task's own. Nothing, where the page is to be opened.
    path: list[Control] = []
    tries: int = 0
    # The one that led to the page.
    link: Link = msgspec.field(default_factory=lambda: Link(""))


class Frontier(msgspec.Struct):
    names: Names = msgspec.field(default_factory=Names)
    tasks: dict[str, list[Task]] = {}
    families: dict[str, Family] = {}
    done: set[str] = set()
    # How often each signature, template or shape was queued.
    queued: dict[str, int] = {}
    # Addresses that some link's words said to act. No other link's words clear them.
    suspects: set[str] = set()

    def __len__(self) -> int:
        return len({task.signature for task in self.waiting()})

    def waiting(self) -> Iterator[Task]:
        return (task for tasks in self.tasks.values() for task in tasks if self.worth(task))

    def promise(self) -> float:
        return sum(map(self.worth, self.waiting()))

    def add_suspect(self, url: str, page: str, is_certain: bool) -> None:
        self.suspects.add(url.partition("#")[0])
        # Elsewhere it has another token or id. Other words may be a title, as "Remove old code".
        if is_certain and _without_values(url) != _without_values(page):
            self.suspects.add(_without_values(url))
        # "Remove sorting" must not shut the list itself.
        if (plain := plain_address(url)) != plain_address(page):
            self.suspects.add(plain)
            self.tasks[plain] = [task for task in self.tasks.get(plain, ()) if task.path]

    def add_page(self, link: Link) -> bool:
        """Whether it is of a sort that was not known."""
        url = plain_address(link.url)
        if url in self.queued or url in self.suspects or (link.shape and _is_file(url)):
            return False
        self.names.learn_from_address(url)
        exact, path = self.names.template_with_query(url), self.names.template(url)
        # A file's page is not its folder's, though both are `{path}`.
        if path.endswith("{path}") and (ending := PurePosixPath(urlsplit(url).path).suffix[:6]):
            exact, path = exact + ending, path + ending
        crowd = f"crowd {link.shape}"
        is_row = link.is_row
        is_crowded = self.queued.get(crowd, 0) >= MAX_PAGES_OF_A_SHAPE and is_row
        if self.queued.get(exact, 0) >= MAX_ALIKE_PAGES or is_crowded or self._is_full():
            return False
        # Pages of one template that are linked to differently are often different.
        way = f"way {exact} {link.shape}"
        if self.queued.get(way, 0) >= MAX_ALIKE_LINKS:
            return False
        query = parse_qsl(urlsplit(url).query)
        is_named = any(OPERATION_FIELDS.fullmatch(name) for name, _ in query)
        is_new = (exact if is_named else path) not in self.queued
        worth = 1 if is_new else 0.3 if way in self.queued or query else 0.55
        worth *= 1.6 if hints_at_change(link.name) or _FORMS.search(path) else 1.1
        worth *= 0.7 ** len(query[1:5])
        for key in (url, exact, path, crowd, way):
            self._count(key)
        families = [
            (f"page {exact}", 0.15, 0.6),
            (f"path {path}", 0.3, 0.7),
            (f"link {link.shape}", 0.15 if is_row else 0.8, 0.9),
            (f"area {'/'.join(path.split('/')[:3])}", 1, 0.98),
        ]
        task = Task(url, f"open {url}", worth, families, link=link)
        self.tasks.setdefault(url, []).append(task)
        return is_new

    def add_control(self, url: str, control: Control, opener: Task | None, suspect: bool) -> bool:
        """Whether it is of a sort that was not known."""
        path = [*opener.path, control] if opener else [control]
        worth = _worth(control, suspect, opener.path[-1] if opener else None)
        control.clues = ""
        if not worth or len(path) > MAX_DEPTH or self._is_full():
            return False
        page = self.names.template(url)
        is_box = control.operation == "check" and control.siblings > 2
        name = "" if is_box else _timeless(control.name)
        target = control.target and self.names.template_with_query(control.target)
        is_plain = control.is_plain_link and worth < 0.1
        # "Yes" does what its opener asked, and "Save" what its page is about.
        if control.posts or is_plain or (target and not control.submits):
            place = ""
        elif opener and (control.in_dialog or not control.role.startswith("menuitem")):
            place = opener.signature
        else:
            # What a menu bar offers depends on the page.
            is_menu_bar = control.opens and control.role == "menuitem" and not opener
            place = "" if control.in_navigation and not is_menu_bar else page
        parts = [control.shape] if is_plain else [control.operation, name, target, control.marks]
        if not is_plain and not target:
            parts.append(control.shape)
        signature = _digest([place, *parts, control.choice, control.is_shown or control.posts])
        where = f"{signature} {control.is_shown}"
        if signature in self.done or self.queued.get(where, 0) >= MAX_PLACES:
            return False
        if self._count(f"{where} {url}") > 1:
            return False
        is_new = self._count(where) == 1
        is_item = control.role.startswith("menuitem") or control.in_navigation
        is_row = control.siblings >= ROWS and not is_item
        is_telling = control.posts or (hints_at_change(control.name) and not control.in_form)
        families = [
            (
                f"name {control.role} {name or control.shape}",
                1 if control.posts or control.in_dialog else 0.8,
                1 if control.posts else 0.7 if is_telling or worth >= PROMISING else 0.3,
            ),
            (f"row {page} {control.shape} {name} {control.choice}", 0.25, 1),
            (
                f"shape {control.shape}",
                1 if is_telling else 0.25 if is_row else 0.9 if is_item else 0.7,
                1,
            ),
        ]
        worth *= 0.9 ** (len(path) - 1)
        self.tasks.setdefault(url, []).append(Task(url, signature, worth, families, path))
        for choice in control.choices:
            other = msgspec.structs.replace(control, choices=[], choice=choice)
            self.add_control(url, other, opener, suspect)
        return is_new and worth >= PROMISING

    def worth(self, task: Task) -> float:
        if task.signature in self.done:
            return 0
        worth = task.worth * 0.5**task.tries
        for key, on_repeat, on_fruitless in task.families:
            if family := self.families.get(key):
                worth *= on_repeat**family.repeats * on_fruitless ** min(family.fruitless, 12)
        return worth if worth >= WORTH_TRYING else 0

    def next_task(
        self, here: str, trail: list[Control], busy: Collection[Task], is_scout: bool
    ) -> Task | None:
        """The best one that no other browser is at. What needs no page load is cheaper.

        A scout opens new pages all the same, or one rich page would keep every browser.
        """

        def ease(task: Task) -> float:
            is_open = task.url == here and bool(trail) and task.path[:-1] == trail
            if task.url == here or (is_scout and not task.path):
                return self.worth(task) * NEAR * (2 if is_open else 1)
            return self.worth(task) / (2 * NEAR if task.url in pages else 1)

        pages, taken = {each.url for each in busy}, {each.signature for each in busy}
        for url, tasks in list(self.tasks.items()):
            tasks[:] = [task for task in tasks if task.signature not in self.done]
            if not tasks:
                del self.tasks[url]
        free = (t for tasks in self.tasks.values() for t in tasks if t.signature not in taken)
        best, most = None, 0.0
        for task in free:
            # A task's worth only sinks, so most need not be worked out.
            if (
                task.worth * (2 * NEAR if task.url == here or is_scout else 1) > most
                and ease(task) > most
            ):
                best, most = task, ease(task)
        return best

    def twin_of(self, task: Task) -> Task | None:
        """A page that may be the same one for another slug."""
        pages = (
            each for each in self.waiting() if not each.path and each.link.shape == task.link.shape
        )
        return next((each for each in pages if self.names.are_twins(task.url, each.url)), None)

    def finish(self, task: Task, outcome: object, is_fruitful: bool) -> None:
        self.done.add(task.signature)
        digest = crc32(repr(outcome).encode(errors="replace"))
        for key, _, _ in task.families:
            family = self.families.setdefault(key, Family())
            is_repeat = digest in family.outcomes and not is_fruitful
            family.repeats = family.repeats + 1 if is_repeat else 0
            family.fruitless = 0 if is_fruitful else family.fruitless + 1
            family.outcomes = [*family.outcomes[-20:], digest]

    def give_up(self, task: Task) -> None:
        """Another page may still have the same task waiting."""
        self.tasks[task.url] = [each for each in self.tasks.get(task.url, ()) if each is not task]
        self.families.setdefault(task.families[0][0], Family()).fruitless += 1
        if not task.path:
            # It may open with the parameters that a script adds.
            self.queued.pop(self.names.template(task.url), None)

    def _count(self, key: str) -> int:
        self.queued[key] = self.queued.get(key, 0) + 1
        return self.queued[key]

    def _is_full(self) -> bool:
        return len(self.queued) > 5 * MAX_TASKS


def plain_address(url: str) -> str:
    """Without an anchor, and without what only changes how the page is shown."""
    address = urlsplit(url)
    pairs = parse_qsl(address.query, keep_blank_values=True)
    kept = [pair for pair in pairs if not is_for_display(*pair)]
    query = address.query if len(kept) == len(pairs) else urlencode(kept)
    fragment = address.fragment if address.fragment[:1] in ("/", "!") else ""
    return address._replace(path=address.path or "/", query=query, fragment=fragment).geturl()


def is_among(url: str, suspects: Collection[str]) -> bool:
    forms = (url, plain_address(url), _without_values(url)) if suspects else ()
    return any(form in suspects for form in forms)


def _without_values(url: str) -> str:
    """Those that look like a program's words stay."""
    address = urlsplit(plain_address(url))
    pairs = parse_qsl(address.query, keep_blank_values=True)
    query = urlencode(sorted((name, value if is_name(value) else "*") for name, value in pairs))
    return address._replace(query=query).geturl()


def is_likely_to_write(control: Control) -> bool:
    is_answer = control.in_dialog and control.role == "button" and not dismisses(control.name)
    return control.posts or is_answer or bool(control.target and acts(control.name))


def _worth(control: Control, suspect: bool, opener: Control | None) -> float:
    """A guess at the chance that it leads to a write."""
    if not control.is_shown:
        # Most come to light behind a menu or a dialog, and are queued from there.
        return 0.35 if (control.posts or suspect) and not control.in_dialog else 0
    if control.posts or suspect:
        return 0.3 if dismisses(control.name) else 2
    if control.is_plain_link:
        # A script may add the ticked rows to its address, or ask for the file to be made.
        if opener and opener.operation == "check" and hints_at_change(control.name):
            return 0.9
        return 0.4 if _is_file(control.target) else 0.04
    is_holder = control.role in ("", "menu", "listbox") and len(control.name.split()) > 3
    if control.hidden_links or preferences_in(control.target) or (opener and is_holder):
        return 0.04
    if dismisses(control.name) and not control.target:
        return 0.03 if control.in_dialog or opener else 0.2
    if control.operation == "double-click" and not opener:
        # It opens the row, as a link would.
        return 1.6
    if control.operation == "press":
        is_asked_for = opener and hints_at_change(opener.name) and not control.in_form
        return 1.2 if is_asked_for else 0.2
    if control.operation in ("select", "check"):
        # A row's box often brings up what can be done to the rows.
        return (
            0.9
            if control.near_address
            else 0.1
            if (control.in_form and not control.in_row) or control.in_dialog
            else 0.6
        )
    if is_likely_to_write(control) and control.name:
        return 1.5
    if control.operation == "upload" or control.near_address or "upload" in control.name.lower():
        return 0.9
    if hints_at_change(control.name) or (not control.in_form and _CLUES.search(control.clues)):
        # Inside a form, "Add" and "Remove" mostly change the form.
        usual = 1.2 if _DEEDS.match(control.name) else 0.9
        return 0.3 if control.in_form and not control.submits else usual
    if control.opens or control.operation != "click":
        is_rich = control.hides_writes or control.role == "menuitem" or not control.opens
        return 0.8 if is_rich or _MORE.search(control.name) else 0.15 if control.in_form else 0.5
    if control.submits:
        return 0.15 if control.target else 0.6
    return 0.35 if control.role == "button" or control.target else 0.2


def _is_file(url: str) -> bool:
    return bool(_FILES.search(urlsplit(url).path))


def _timeless(name: str) -> str:
    return re.sub(r"\S*\d\S*", "0", name)


def _digest(parts: object) -> str:
    text = repr(parts).encode(errors="replace")
    return f"{crc32(text):08x}{crc32(text[::-1]):08x}"
