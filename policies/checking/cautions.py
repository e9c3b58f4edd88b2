"""Where a policy's parameters say something else than its author probably meant."""

import re

from policies.checking.policy import Policy
from policies.checking.trace import KNOWN_OPERATIONS

_WITHIN = re.compile(r"\bwithin (\d{1,6})\b", re.IGNORECASE)
_DEMAND = re.compile(r"\b(must|should)\b(?! (not|never))", re.IGNORECASE)
_BAN = re.compile(r"\b(not|never|no)\b", re.IGNORECASE)


def caution(policy: Policy) -> str:
    """The parameters are followed all the same."""
    within = _WITHIN.search(policy.description)
    if within and policy.fewer_than == int(within[1]):
        return "The description says “within N”, but a count of N already breaks the policy."
    if within and policy.fewer_than is not None and policy.fewer_than < int(within[1]):
        return "The description allows more actions than the parameter does."
    operations = {policy.operation, *(move.operation for move in policy.sequence)} - {""}
    if operations - set(KNOWN_OPERATIONS):
        return "It names an action that is no operation, so no step can match it."
    demands = _DEMAND.search(policy.description) and not _BAN.search(policy.description)
    forbids = policy.evaluator in ("is_program_html", "is_url_match") and policy.check_absence
    if demands and forbids and policy.template == "policy_contradiction":
        return (
            "The description demands what the parameters forbid: with check_absence: true, "
            "finding it breaks the policy."
        )
    return ""
