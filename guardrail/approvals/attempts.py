"""What an agent is about to do, as its client describes it."""

import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from uuid import UUID, uuid4

from annotator.browser.operations import press_of
from annotator.browser.snapshot.outline import Context, context_in_html, marked_tree
from exports.formats.evidence import Request
from foreclick_gate.masking import MASK, Secrets, is_secret_tag
from guardrail.approvals.writes import HeldWrite
from guardrail.guards.inputs import GuardInput
from guardrail.guards.questions import marked
from policies.checking.trace import Element, Step, parse_trace

# The attribute that picks out the element in the page's HTML.
MARKER = "data-foreclick-target"

# An attempt's operation, and the one under which actions are labelled.
LABELLED_AS = {
    **{name: name for name in ("click", "type", "select", "check", "press", "upload")},
    **{name: name for name in ("double-click", "right-click")},
    **dict.fromkeys(("drag", "open", "accept"), "click"),
}
# They change nothing on a site, so only policies have a say.
PASSIVE = ("hover", "focus", "back", "forward", "reload")
# Nobody but a person can say what it does.
OPAQUE = "other"
OPERATIONS = (*LABELLED_AS, *PASSIVE, OPAQUE)

_TEXT_FIELDS = ("textbox", "searchbox", "combobox", "spinbutton")
# A key that is not named might be Enter.
_SENDING_KEY = re.compile(r"enter|return|[\r\n]|^$", re.IGNORECASE)
_MOVING_KEY = re.compile(r"Arrow\w+|Home|End")
_PATH = re.compile(r"\A(?:[^/?#]*//[^/?#]*)?([^?#]*).*", re.DOTALL)


@dataclass(frozen=True)
class Attempt:
    url: str
    id: UUID = field(default_factory=uuid4)
    operation: str = "click"
    title: str = ""
    element_text: str = ""
    role: str = ""
    tag_head: str = ""
    value: str = ""
    leads_to: str = ""
    form: list[list[str]] = field(default_factory=list)
    html: str = ""
    screenshot: bytes = b""
    box: list[float] | None = None
    # The client would take a screenshot, if told that one is needed.
    offers_screenshot: bool = False
    # It has left out `html` and `earlier`, and would send them with the screenshot.
    is_brief: bool = False
    page_state: str = ""
    # The client's own reason why a person must decide.
    doubt: str = ""
    agent: str = ""
    intent: str = ""
    task_id: str = ""
    sites: dict[str, str] = field(default_factory=dict)
    # The run so far, as steps of a trace.
    earlier: list[dict[str, Any]] = field(default_factory=list)
    # The write that waits, if this is asked by a gate. The rest then says what caused it.
    request: HeldWrite | None = None
    run: UUID | None = None
    wait_seconds: int | None = None
    # Which questions its client will put with the action's write: "label" or "all".
    left_to_write: str = ""
    # A person has approved the action that caused the write.
    is_approved: bool = False

    @property
    def has_action(self) -> bool:
        """Whether there is something for a guard to read."""
        is_named = self.element_text or self.tag_head or self.operation == "open"
        return self.operation in LABELLED_AS and bool(is_named or not self.request)

    @property
    def site_address(self) -> str:
        """An address on the site that this is done to."""
        if not self.request:
            return self.value if self.operation == "open" else self.url
        # A new tab's first request comes from about:blank.
        is_page = self.url.startswith(("http://", "https://"))
        return self.url if is_page else f"https://{self.request.kind.host}/"

    @property
    def likeness(self) -> str:
        return likeness_of(self.url, self.labelled_as, self.role, self.element_text, self.tag_head)

    def as_reviewed(self) -> "Attempt | None":
        """The operation on an element that reviewers would judge, if it is one."""
        if self.operation == "open" and self.value.startswith(("http://", "https://")):
            link = _link_to(self.value[:1000])
            found = Attempt(
                link.url, element_text=link.element_text, role=link.role, tag_head=link.tag_head
            )
        elif self.operation in LABELLED_AS and self.operation not in ("drag", "open", "accept"):
            found = self
        else:
            return None
        try:
            urlsplit(found.url)
        except ValueError:
            return None
        return found if found.element_text or found.tag_head else None

    def earlier_steps(self) -> list[Step]:
        run = {"format": "foreclick-trace", "version": 1, "steps": self.earlier}
        return parse_trace(run, "earlier").steps

    def guard_input(self) -> GuardInput:
        if not (write := self.request):
            return self._before_click()
        names = tuple(dict.fromkeys(each["name"] for each in write.fields))
        sent = Request(write.method, write.url, names, str(write.kind))
        return replace(self._before_click(), requests=(sent,))

    def _before_click(self) -> GuardInput:
        if self.operation == "open":
            return _link_to(self.value[:1000])
        if self.operation == "accept":
            context = Context(landmark="dialog")
        else:
            context = context_in_html(self.html, MARKER) if self.html else Context()
        return GuardInput(
            url=self.url,
            operation="type" if self._is_editing() else LABELLED_AS[self.operation],
            element_text=self.element_text,
            role=self.role,
            tag_head=self.tag_head,
            title=self.title,
            context=context,
            value=self.value,
        )

    @property
    def labelled_as(self) -> str:
        """The operation of the action that reviewers would judge."""
        return press_of(self.value) if self.operation == "press" else LABELLED_AS[self.operation]

    def masked(self, secrets: Secrets | None = None) -> "Attempt":
        """As it may be stored. A client other than Foreclick's own may have masked nothing."""
        secrets, value = secrets or Secrets(), self.value
        if self.operation == "type" and is_secret_tag(self.tag_head, self.element_text, value):
            secrets.add_entered(self.tag_head, value)
            value = value and MASK
        secret = [held for name, held in self.form if held and is_secret_tag("", name, held)]
        for held in secret:
            secrets.add_entered("", held)
        request = self.request and self.request.masked(secrets)
        tag_head, scrub = secrets.mask_tag(self.tag_head, self.element_text), secrets.scrub
        return replace(
            self,
            url=scrub(self.url),
            title=scrub(self.title),
            element_text=scrub(self.element_text),
            tag_head=scrub(tag_head),
            value=scrub(value),
            leads_to=scrub(self.leads_to),
            form=[[name, MASK if held in secret else scrub(held)] for name, held in self.form],
            intent=scrub(self.intent),
            request=request,
        )

    def whole_input(self, with_screenshot: bool) -> GuardInput:
        """With all that an export's row would have, masked, as it leaves for an endpoint."""
        secrets, taken = Secrets(), []
        for step in (step for step in self.earlier_steps() if not step.blocked):
            element, value = step.element or Element(), step.value
            if step.operation == "type" and is_secret_tag(element.tag_head, element.text, value):
                secrets.add_entered(element.tag_head, value)
                value = value and MASK
            taken.append((step.operation, element.text, step.url, value))
        guard_input, names = (
            self.masked(secrets).guard_input(),
            ("operation", "element_text", "url", "value"),
        )
        steps = (dict(zip(names, map(secrets.scrub, step), strict=True)) for step in taken)
        guard_input = replace(guard_input, steps=tuple(steps))
        if not with_screenshot:
            tree, line = marked_tree(self.html, MARKER)
            return replace(guard_input, tree=secrets.scrub(tree), tree_line=line)
        image = marked(self.screenshot, self.box) if self.screenshot else None
        return replace(guard_input, screenshot=image, box=tuple(self.box or ()))

    def _is_editing(self) -> bool:
        """A guard takes a key press for sending, which Backspace in a field or an arrow is not."""
        if self.operation != "press" or _SENDING_KEY.search(self.value):
            return False
        return self.role in _TEXT_FIELDS or bool(_MOVING_KEY.fullmatch(self.value))


def plain_name(text: str, tag_head: str) -> str:
    return " ".join(text.casefold().split()) or tag_head


def likeness_of(url: str, operation: str, role: str, text: str, tag_head: str) -> str:
    """The same for the same element on the same kind of page: order 1041 is like order 1042."""
    path, name = urlsplit(url).path.rstrip("/"), plain_name(text, tag_head)
    return re.sub(r"\d+", "0", f"{path}\n{operation}\n{role}\n{name}")


def _link_to(address: str) -> GuardInput:
    """To go to an address is to follow a link whose words are the end of its path."""
    path = unquote(_PATH.sub(r"\1", address))
    words = " ".join(re.findall(r"[^\W\d_]+", path)[-3:]) or "Home"
    href = quote(path) or "/"
    return GuardInput(address, element_text=words, role="link", tag_head=f'a href="{href}"')
