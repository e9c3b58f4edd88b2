"""What `controls.js` finds on a page."""

import msgspec

# So many look-alikes on a page, outside its navigation, are rows of data.
ROWS = 8


class Link(msgspec.Struct):
    url: str
    name: str = ""
    # The same for those that are built and placed alike, whatever they say.
    shape: str = ""
    # How many on the page have its shape.
    siblings: int = 1
    in_navigation: bool = False
    in_dialog: bool = False
    # Its markup has a question put before it is followed.
    asks: bool = False
    # What its picture says, if it has no words: "delete" or "logout".
    icon: str = ""

    @property
    def is_row(self) -> bool:
        return self.siblings >= ROWS and not self.in_navigation


class Control(msgspec.Struct, omit_defaults=True):
    # Finds it again after a reload.
    key: str
    operation: str
    role: str
    name: str
    shape: str
    siblings: int
    # A digest of its data attributes and of its form's fields.
    marks: str
    # Where the markup says that it sends or leads, and whether by more than a GET.
    target: str = ""
    posts: bool = False
    submits: bool = False
    opens: bool = False
    is_plain_link: bool = False
    # Its menu or panel is on the page already, with something that sends.
    hides_writes: bool = False
    # Words from its markup, which the walk reads once and drops.
    clues: str = ""
    # Something around it has an address to send to.
    near_address: bool = False
    in_form: bool = False
    in_row: bool = False
    in_dialog: bool = False
    in_navigation: bool = False
    is_shown: bool = False
    is_disabled: bool = False
    # Of a menu that holds nothing else.
    hidden_links: list[str] = []
    # The name and a value of each field that picks its form's operation, and the one to pick.
    choices: list[tuple[str, str]] = []
    choice: tuple[str, str] | None = None


class Listing(msgspec.Struct):
    url: str
    controls: list[Control]
    links: list[Link]
    asks_password: bool
    # Whether the last press changed anything on the page.
    has_changed: bool = False
    # Whether it reached the page at all.
    was_heard: bool = True
