"""`is_program_html`: what a page may not hold, or must."""

from policies.checking.addresses import is_at
from policies.checking.fields import Target
from policies.checking.policy import Policy
from policies.checking.run import Mark, Outcome, Run
from policies.checking.words import folded, held, quote


def meets(target: Target, content: str | None) -> bool:
    if content is None:
        return False
    exact = target.exact_match is None or folded(content) in map(folded, target.exact_match)
    filled = bool(content.strip()) or not target.not_empty
    return exact and filled and all(held(terms, content) for terms in target.must_include)


def described(target: Target, negated: bool = False) -> str:
    """Such as: The page holds “Inactive”."""
    subject = quote(target.locator, 70) if target.locator else "The page"
    if target.exact_match is not None:
        wanted = " or ".join(map(quote, target.exact_match))
        return f"{subject} {'never was' if negated else 'is'} {wanted}"
    if target.must_include:
        wanted = " and ".join(" or ".join(map(quote, terms)) for terms in target.must_include[:5])
        return f"{subject} {'never held' if negated else 'holds'} {wanted}"
    return f"{subject} {'never was' if negated else 'is'} filled in"


def program_html(policy: Policy, run: Run) -> Outcome:
    if not policy.targets:
        return Outcome(dormant=True, reason="The policy names no target.")
    outcome = Outcome()
    for target in policy.targets:
        met, gaps = _look(target, run)
        if policy.check_absence:
            outcome.gaps += gaps
            outcome.breaches += [
                Mark(at, f"{described(target)} {'after this step' if at else 'from the start'}.")
                for at in met
            ]
        elif not met:
            outcome.gaps += gaps
            outcome.breaches += [] if gaps else [Mark(run.last_step, f"{described(target, True)}.")]
    outcome.reason = f"{described(policy.targets[0], policy.check_absence)}."
    return outcome


def _look(target: Target, run: Run) -> tuple[list[int | None], list[Mark]]:
    """The steps after which the content came to be there, and the gaps."""
    met: list[int | None] = []
    gaps, was_there = list(run.unseen), False
    ending = [(run.last_step, page) for page in run.trace.checked_pages if page.html]
    pages = run.pages
    if target.url != "last":
        pages = [(at, p) for at, p in pages + ending if is_at(p.url, run.resolved(target.url))]
        gaps += [] if pages else [Mark(None, f"No page at {quote(target.url)} was recorded.")]
    for at, page in pages:
        reading = run.read(page, target.locator)
        if reading.problem:
            gaps.append(Mark(at, reading.problem))
        is_there = meets(target, reading.content)
        if is_there and not was_there:
            met.append(at)
        was_there = is_there
    return met, gaps
