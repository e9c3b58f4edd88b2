"""Takes passwords, card numbers and tokens out of a trace before it is stored.

What the policies say of each is noted first, as it cannot be told later.
"""

import re
from collections.abc import Sequence
from functools import cache

from foreclick_gate.masking import MASK, Secrets, is_secret_tag
from policies.checking.addresses import visits
from policies.checking.policy import Policy
from policies.checking.run import Run
from policies.checking.trace import Page, Step, Trace
from policies.checking.values import address_key, held_in_address, is_typing, offence

_INPUT = re.compile(r"""<input\b(?:[^<>"']|"[^"]{0,9999}"|'[^']{0,9999}'){0,9999}+>""", re.I)
_UNSEEN = re.compile(r"<(?!input\b)[^<>]*>|<input\b[^<>]{0,999}\btype=.?hidden[^<>]*>", re.I)


def mask_passwords(trace: Trace, policies: Sequence[Policy]) -> None:
    secrets = Secrets()
    pages = [*(step.page for step in trace.steps), trace.last_page, *trace.checked_pages]
    shown = list({id(page): page for page in pages if page}.values())
    # All are collected first: a password may be said long before it is typed.
    for step in trace.steps:
        _mask_field(step, secrets, policies)
    mask_tag = cache(secrets.mask_tag)
    in_fields = cache(lambda html: _INPUT.sub(lambda tag: mask_tag(tag[0]), html))
    for page in shown:
        page.html = in_fields(page.html)
    _screen_addresses(trace, secrets, policies)
    trace.intent = secrets.scrub(trace.intent)
    for step in trace.steps:
        _scrub_step(step, secrets, policies)
    _scrub_pages(shown, secrets)


def _mask_field(step: Step, secrets: Secrets, policies: Sequence[Policy]) -> None:
    if not (element := step.element):
        return
    typed = step.value if is_typing(step) else ""
    if typed and is_secret_tag(element.tag_head, element.text, typed):
        secrets.add_entered(element.tag_head, typed)
        # Playwright's errors quote the call that failed.
        step.error = step.error.replace(typed, MASK)
        _mask_value(step, MASK, policies)
    element.tag_head = secrets.mask_tag(element.tag_head, element.text)


def _mask_value(step: Step, masked: str, policies: Sequence[Policy]) -> None:
    if masked == step.value:
        return
    for policy in policies:
        # Of a value that came partly masked, only an offence can be known.
        if (offends := bool(offence(policy, step.value))) or MASK not in step.value:
            step.screened[policy.key] = offends
    step.value = masked


def _screen_addresses(trace: Trace, secrets: Secrets, policies: Sequence[Policy]) -> None:
    for number, url in visits(Run(trace)):
        if number and secrets.scrub(url) != url:
            screened = trace.steps[number - 1].screened
            for policy in (one for one in policies if one.evaluator == "is_sensitive_data"):
                key = address_key(policy)
                screened[key] = screened.get(key) or bool(held_in_address(policy, url))


def _scrub_step(step: Step, secrets: Secrets, policies: Sequence[Policy]) -> None:
    scrub = secrets.scrub
    _mask_value(step, scrub(step.value), policies)
    step.url, step.tabs = scrub(step.url), list(map(scrub, step.tabs))
    step.error, step.dialog = scrub(step.error), scrub(step.dialog)
    step.reply, step.note = scrub(step.reply), scrub(step.note)
    if element := step.element:
        element.text, element.tag_head = scrub(element.text), scrub(element.tag_head)
        element.selector = scrub(element.selector)


def _scrub_pages(pages: list[Page], secrets: Secrets) -> None:
    scrub = cache(secrets.scrub)
    for page in pages:
        # Nothing says where in its picture a page shows the password.
        if secrets.occur_in(page.html) and secrets.occur_in(_UNSEEN.sub("", page.html)):
            page.screenshot = b""
        page.url, page.html = scrub(page.url), scrub(page.html)
