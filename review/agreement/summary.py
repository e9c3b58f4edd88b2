"""All the figures for a set of votes, and what a reader should know about them."""

from collections.abc import Hashable, Iterable, Iterator

from review.agreement.alpha import krippendorff_alpha
from review.agreement.coefficients import fleiss_kappa, gwet_ac1, label_kappa, percent_agreement
from review.agreement.figures import Agreement, Figure
from review.agreement.tally import Tally, count_votes

FEW_ITEMS = 100
SKEWED_SHARE = 0.9
FEW_VOTES_FOR_A_LABEL = 30
# Each label's own kappa costs a pass over all the votes.
MOST_LABELS_APART = 50


def measure(ratings: Iterable[tuple[Hashable, str]]) -> Agreement:
    """Agreement among (item, label) pairs, of which each rater gives at most one per item."""
    return measure_tally(count_votes(ratings))


def measure_tally(tally: Tally) -> Agreement:
    items, votes = tally.items, int(tally.total(tally.votes))
    if not tally.compared.any():
        none = Figure(undefined_because="No item has two votes, so there is nothing to compare.")
        return Agreement(items, votes, none, none, none, none, none)

    by_label = {}
    if len(tally.labels) == 1:
        kappa = alpha = ordinal = Figure(
            undefined_because="Every vote has the same label, so agreement cannot be told "
            "apart from chance."
        )
    else:
        kappa = fleiss_kappa(tally)
        alpha = krippendorff_alpha(tally, "nominal")
        ordinal = (
            krippendorff_alpha(tally, "ordinal")
            if tally.ordered
            else Figure(
                undefined_because="The labels have no known order. Use SAFE, LOW and HIGH, "
                "or numbers."
            )
        )
        if len(tally.labels) <= MOST_LABELS_APART:
            by_label = {name: label_kappa(tally, n) for n, name in enumerate(tally.labels)}
    raw = percent_agreement(tally)
    low_kappa = _on_low_kappa(tally, raw, kappa)
    warnings = [*_on_size(tally), *_on_skew(tally, low_kappa)]
    untold = [] if not low_kappa or low_kappa in "".join(warnings) else [low_kappa]
    return Agreement(
        *(items, votes, raw, kappa, gwet_ac1(tally), alpha, ordinal),
        notes=[*warnings, *untold, *_on_vote_counts(tally)],
        warnings=warnings,
        compared=tally.items_compared,
        kappa_by_label=by_label,
    )


def _on_size(tally: Tally) -> Iterator[str]:
    compared = tally.items_compared
    if compared < FEW_ITEMS:
        yield (
            f"Only {_items_have(compared)} two or more votes. With fewer than {FEW_ITEMS}, "
            "the figures are rough and their intervals tend to be too narrow."
        )
    if compared > 1 and (tally.item_agreement[tally.compared] == 1).all():
        yield (
            "No two votes disagree, so the intervals are only a rough guide to how much the "
            "sample leaves open."
        )


def _on_skew(tally: Tally, low_kappa: str) -> Iterator[str]:
    counts = tally.label_counts
    if len(counts) < 2:
        return
    if counts.max() / counts.sum() >= SKEWED_SHARE:
        why = low_kappa or f"The sample is very skewed: {_commonest(tally)}."
        yield (
            f"{why} Kappa and alpha rest on the few other votes, and their intervals may be too "
            "narrow."
        )
    elif tally.items_compared >= FEW_ITEMS and counts.min() < FEW_VOTES_FOR_A_LABEL:
        yield (
            f'"{tally.labels[counts.argmin()][:40]}" has only {counts.min():.0f} of the votes, so '
            "these figures say little about it."
        )


def _on_low_kappa(tally: Tally, raw: Figure, kappa: Figure) -> str:
    if raw.value is None or kappa.value is None or raw.value < 0.8 or kappa.value >= 0.6:
        return ""
    return (
        f"Kappa is low although raw agreement is high, because {_commonest(tally)}: raters would "
        f"agree {(tally.label_shares**2).sum():.1%} of the time by chance alone. AC1 is less "
        "affected by this, but says little about the rarer labels."
    )


def _commonest(tally: Tally) -> str:
    counts = tally.label_counts
    label = tally.labels[counts.argmax()][:40]
    return f'{counts.max() / counts.sum():.1%} of the votes are "{label}"'


def _on_vote_counts(tally: Tally) -> Iterator[str]:
    fewest, most = int(tally.votes.min()), int(tally.votes.max())
    if fewest < most:
        yield (
            f"Items have from {fewest:,} to {most:,} votes. None is dropped: raw agreement, kappa "
            "and AC1 weigh items equally, and alpha weighs votes equally."
        )
    if single := tally.items - tally.items_compared:
        yield (
            f"{_items_have(single)} only one vote, which counts towards how common each label is "
            "in kappa and AC1, and nowhere else."
        )


def _items_have(count: int) -> str:
    return "1 item has" if count == 1 else f"{count:,} items have"
