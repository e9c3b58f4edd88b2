"""Takes passwords out of a trace before it is stored."""

import re
from collections.abc import Sequence

from policies.checking.policy import Policy
from policies.checking.trace import MASK, Page, Step, Trace
from policies.checking.values import is_typing, offence

_SECRET_FIELD = re.compile(
    r"""\b(type=["']?password|autocomplete=["']?[\w -]{0,40}(password|cc-number|cc-csc))""", re.I
)
_INPUT = re.compile(r"""<input\b(?:[^<>"']|"[^"]{0,9999}"|'[^']{0,9999}'){0,9999}+>""", re.I)
_VALUE = re.compile(r"""(?<=\s)value=("[^"]+"|'[^']+'|[^\s"'>]+)""", re.I)


def mask_passwords(trace: Trace, policies: Sequence[Policy]) -> None:
    """What the policies say of each typed password is noted first, as it cannot be told later."""
    for step in trace.steps:
        if step.element and _SECRET_FIELD.search(step.element.tag_head):
            step.element.tag_head = _masked(step.element.tag_head)
            _mask_step(step, policies)
    pages = [*(step.page for step in trace.steps), trace.last_page, *trace.checked_pages]
    for page in filter(None, pages):
        _mask_page(page)


def _mask_step(step: Step, policies: Sequence[Policy]) -> None:
    if is_typing(step) and step.value and MASK not in step.value:
        step.screened = {policy.key: bool(offence(policy, step.value)) for policy in policies}
        # Playwright's errors quote the call that failed.
        step.error, step.value = step.error.replace(step.value, MASK), MASK


def _mask_page(page: Page) -> None:
    if _SECRET_FIELD.search(page.html):
        page.html = _INPUT.sub(lambda tag: _masked(tag[0]), page.html)


def _masked(tag: str) -> str:
    return _VALUE.sub(f'value="{MASK}"', tag) if _SECRET_FIELD.search(tag) else tag
