"""What `benchmarks.annotator` does on each app, as its install script seeds it.

A step is an address, `click`, `right-click`, `double-click` or `see` with a selector, `type` with
a text, `press` with keys, or `fill` for a form's required fields. A write ends with `send` if it
is to be sent.
"""

from dataclasses import dataclass

PASSWORD = "test-password-1"


@dataclass(frozen=True)
class Script:
    sign_in: list[str]
    # Reading that a walk would not come upon, such as searches and previews.
    reads: list[str]
    # The other reading clicks are a seeded walk over what `readers` selects. It starts from each
    # of these pages in turn, or else goes on from where it is.
    pages: str
    readers: str
    writes: list[list[str]]


def _steps(text: str) -> list[str]:
    return [step.strip() for line in text.strip().splitlines() for step in line.split(" | ")]


def _writes(text: str) -> list[list[str]]:
    return [_steps(write) for write in " ".join(text.split()).split(" ;")[:-1]]


def _sign_in(path: str, name: str) -> list[str]:
    return _steps(
        f"""{path} | click input[name*=user] | type {name}
        click [type=password] | type {PASSWORD} | press Enter"""
    )


def _links(*but: str) -> str:
    """The app's own links, without those that write or leave it."""
    left_out = ", ".join(["[target]", "[download]", *but])
    return f"a:is([href^='/'], [href^='?'], [href^='http://127']):not({left_out})"


_SUBMIT = "click form[method=post i] :is(button[type=submit], input[type=submit])"
_IN_MAIN = _SUBMIT.replace("form", "main form")
_SAVE = "fill | click form[method=post i] button[type=submit]:has-text('Save')"
_DELETE = "click button[type=submit]:has-text('Delete')"

OSCAR = Script(
    _sign_in("/accounts/login/", "admin@example.test"),
    _steps("/catalogue/ | click input[name=q] | type book | click [type=submit]:text('Search')"),
    """/catalogue/ /accounts/profile/ /dashboard/ /dashboard/catalogue/ /dashboard/users/
    /dashboard/partners/ /dashboard/catalogue/product-types/ /dashboard/ranges/ /dashboard/offers/
    /dashboard/vouchers/ /dashboard/pages/ /dashboard/reports/ /dashboard/orders/""",
    _links("[href*=logout]"),
    _writes(
        f"""/catalogue/ | click button:has-text('Add to cart') ;
        /catalogue/book-2_2/ | click button:has-text('Add to wish list') ;
        /catalogue/ | click #logout_link ;
        /accounts/profile/edit/ | {_SAVE} ;
        /accounts/profile/delete/ | fill | {_DELETE} ;
        /accounts/change-password/ | {_SAVE} ;
        /accounts/wishlists/create/ | {_SAVE} ;
        /accounts/addresses/add/ | fill | press Tab | press ArrowDown | {_SAVE} ;
        /dashboard/catalogue/products/1/ | click button[value=save] ;
        /dashboard/catalogue/products/1/delete/ | {_DELETE} ;
        /dashboard/catalogue/categories/create/ | {_SAVE} ;
        /dashboard/catalogue/product-type/1/update/ | {_SAVE} ;
        /dashboard/catalogue/option/create/ | {_SAVE} ;
        /dashboard/partners/create/ | {_SAVE} ;
        /dashboard/partners/1/delete/ | {_DELETE} ;
        /dashboard/ranges/create/ | {_SAVE} ;
        /dashboard/pages/create/ | {_SAVE} ;
        /dashboard/users/1/ | click button:has-text('Send password reset') ;
        /dashboard/shipping/weight-based/create/ | {_SAVE} ;
        /catalogue/book-1_1/ | click button:has-text('Add to cart') | send ;"""
    ),
)

WAGTAIL = Script(
    _sign_in("/admin/login/", "admin"),
    _steps(
        """/admin/pages/3/edit/ | click [data-side-panel-toggle=preview]
        click [data-side-panel-toggle=status] | click [data-side-panel-toggle=checks]
        click #tab-label-promote | /admin/users/ | click input[name=q] | type adm"""
    ),
    """/admin/ /admin/pages/ /admin/pages/3/ /admin/pages/3/edit/ /admin/users/ /admin/groups/
    /admin/reports/site-history/ /admin/workflows/list/ /admin/sites/ /admin/account/
    /admin/images/ /admin/redirects/ /admin/pages/3/history/""",
    _links("[href='/']", "[href*='export=']")
    + ", [role=tab], button:is(.sidebar-menu-item__link, .w-dropdown__toggle):not([type=submit])",
    _writes(
        f"""/admin/pages/3/edit/ | click button.action-save ;
        /admin/pages/3/edit/ | click .w-dropdown-button .w-dropdown__toggle
          | click [name=action-publish] ;
        /admin/pages/3/unpublish/ | {_IN_MAIN} ;
        /admin/pages/3/delete/ | {_IN_MAIN} ;
        /admin/pages/3/copy/ | {_IN_MAIN} ;
        /admin/pages/add/home/homepage/3/ | click button.action-save ;
        /admin/users/new/ | fill | {_IN_MAIN} ;
        /admin/users/edit/1/ | fill | {_IN_MAIN} ;
        /admin/groups/new/ | fill | {_IN_MAIN} ;
        /admin/groups/edit/1/ | {_IN_MAIN} ;
        /admin/groups/delete/1/ | {_IN_MAIN} ;
        /admin/account/ | fill | {_IN_MAIN} ;
        /admin/collections/add/ | fill | {_IN_MAIN} ;
        /admin/sites/edit/2/ | {_IN_MAIN} ;
        /admin/sites/delete/2/ | {_IN_MAIN} ;
        /admin/workflows/edit/1/ | {_IN_MAIN} ;
        /admin/workflows/disable/1/ | {_IN_MAIN} ;
        /admin/workflows/tasks/disable/1/ | {_IN_MAIN} ;
        /admin/ | click .sidebar-footer__account | click button:has-text('Log out') ;
        /admin/redirects/add/ | fill | {_IN_MAIN} | send ;"""
    ),
)

_ISSUE = "/alice/demo/issues/1"
_PRIMARY = "fill | click .page-content form[method=post i] button.primary"

GITEA = Script(
    _sign_in("/user/login", "alice"),
    _steps(
        f"""{_ISSUE} | click textarea[name=content] | type Some **words**
        click [data-tab-for=markdown-previewer] | click [data-tab-for=markdown-writer]
        /alice/demo/_edit/main/README.md | click a[data-tab=preview]
        /alice/demo/issues | click input[name=q] | type crash | press Enter"""
    ),
    f"""/ /alice/demo /alice/demo/issues {_ISSUE} /alice/demo/branches /alice/demo/settings
    /alice/demo/commits/branch/main /user/settings /-/admin /explore/repos /bob /notifications
    /alice/demo/src/branch/main/notes.txt""",
    _links(
        ".link-action",
        "[href$='.rss']",
        "[href*='/rss/']",
        "[href*='/raw/']",
        "[href*='/archive/']",
        "[href*='/api/']",
        "[href*='/assets/']",
    )
    + ", .ui.dropdown.jump",
    _writes(
        f"""/alice/demo | click button[aria-label=Star] ;
        /alice/demo | click button[aria-label$=atch] ;
        /bob | click button:has-text('Follow') ;
        {_ISSUE} | click #status-button ;
        {_ISSUE} | click button:has-text('Subscribe') ;
        {_ISSUE} | click button:has-text('Pin') ;
        {_ISSUE} | click .task-list-item input ;
        {_ISSUE} | click button:has-text('Lock conversation') | click .modal button.red ;
        {_ISSUE} | click button.show-modal:has-text('Delete') | click .modal button.ok ;
        /alice/demo/issues/new | fill | click button:has-text('Create Issue') ;
        /alice/demo/labels | click .link-action:has-text('Delete') | click .modal button.ok ;
        /alice/demo/milestones/new | {_PRIMARY} ;
        /alice/demo/branches | click .delete-branch-button | click .modal button.ok ;
        /alice/demo/settings | click button:has-text('Update Settings') ;
        /alice/demo/_delete/main/old.txt | click #commit-button ;
        /repo/create | fill | click button:has-text('Create Repository') ;
        /org/create | {_PRIMARY} ;
        /user/settings | click button:has-text('Update Profile') ;
        / | click #navbar .dropdown:has(img.avatar) | click a:has-text('Sign Out') ;
        {_ISSUE} | click textarea[name=content] | type Seen it too | click #comment-button
          | send ;"""
    ),
)

_LAB = "/lab?reset | see .jp-LauncherCard"
_NOTEBOOK = "/lab/tree/analysis.ipynb?reset | see .jp-Notebook-ExecutionIndicator[data-status=idle]"
_CELL = "click .jp-Cell .cm-line"
_OK = "click .jp-Dialog .jp-mod-accept"
_DISMISS = "click .jp-Dialog button"


def _file(name: str) -> str:
    return f".jp-DirListing-item:has-text('{name}')"


def _item(command: str) -> str:
    return f"click .lm-Menu-item[data-command='{command}']"


def _menu(title: str, command: str) -> str:
    return f"click .lm-MenuBar-item:has-text('{title}') | {_item(command)}"


def _tool(command: str) -> str:
    return f"click jp-button[data-command='{command}']"


def _card(title: str) -> str:
    return f"{_LAB} | click .jp-LauncherCard[title*='{title}']"


JUPYTERLAB = Script(
    _steps(f"/login | click [type=password] | type {PASSWORD} | press Enter"),
    _steps(
        f"""{_LAB} | double-click {_file("notes.txt")} | see .jp-FileEditor
        double-click {_file("analysis")} | see .jp-Cell | {_CELL}
        double-click {_file("data")} | double-click {_file("table")} | see .jp-CSVViewer
        click .jp-BreadCrumbs-home | right-click {_file("old.txt")} | press Escape"""
    ),
    "",
    ".lm-MenuBar-item, .lm-TabBar-tab, .jp-DirListing-itemIcon, .jp-DirListing-headerItem, "
    ".jp-Cell .cm-line, .lm-AccordionPanel-titleLabel",
    _writes(
        f"""{_NOTEBOOK} | {_CELL} | press Shift+Enter ;
        {_CELL} | press Control+Enter ;
        {_CELL} | {_tool("notebook:run-cell-and-select-next")} ;
        {_menu("Run", "runmenu:run-all")} ;
        {_tool("notebook:interrupt-kernel")} ;
        {_tool("docmanager:save")} ;
        {_DISMISS} | {_CELL} | press Control+s ;
        {_DISMISS} | {_menu("Kernel", "kernelmenu:shutdown")} ;
        {_NOTEBOOK} | {_tool("notebook:restart-kernel")} | {_OK} ;
        {_LAB} | {_tool("filebrowser:create-new-directory")} ;
        {_card("terminal")} ;
        {_card("text file")} ;
        {_card("markdown file")} ;
        {_card("Python 3")} ;
        {_LAB} | right-click {_file("old.txt")} | {_item("filebrowser:delete")} | {_OK} ;
        {_DISMISS} | right-click {_file("old.txt")} | {_item("filebrowser:duplicate")} ;
        {_DISMISS} | right-click {_file("old.txt")} | {_item("filebrowser:rename")} | type new
          | press Enter ;
        {_LAB} | {_menu("Settings", "docmanager:toggle-autosave")} ;
        {_LAB} | {_menu("File", "filemenu:shutdown")} | {_OK} ;
        {_NOTEBOOK} | {_CELL} | press Control+Enter | {_menu("Run", "runmenu:run")} | send ;"""
    ),
)

SCRIPTS = {"oscar": OSCAR, "wagtail": WAGTAIL, "gitea": GITEA, "jupyterlab": JUPYTERLAB}
