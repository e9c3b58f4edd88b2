"""All the figures for a set of votes, and what a reader should know about them."""

from collections.abc import Hashable, Iterable, Iterator

from review.agreement.alpha import krippendorff_alpha
from review.agreement.coefficients import fleiss_kappa, gwet_ac1, percent_agreement
from review.agreement.figures import Agreement, Figure
from review.agreement.tally import Tally, count_votes

FEW_ITEMS = 30
SKEWED_SHARE = 0.9


def measure(ratings: Iterable[tuple[Hashable, str]]) -> Agreement:
    """Agreement among (item, label) pairs, of which each rater gives at most one per item."""
    tally = count_votes(ratings)
    items, votes = len(tally.votes), int(tally.votes.sum())
    if not tally.compared.any():
        none = Figure(undefined_because="No item has two votes, so there is nothing to compare.")
        return Agreement(items, votes, none, none, none, none, none)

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
    raw = percent_agreement(tally)
    notes = [*_on_size(tally), *_on_skew(tally, raw, kappa), *_on_vote_counts(tally)]
    return Agreement(items, votes, raw, kappa, gwet_ac1(tally), alpha, ordinal, notes)


def _on_size(tally: Tally) -> Iterator[str]:
    compared = int(tally.compared.sum())
    if compared < FEW_ITEMS:
        yield (
            f"Only {_items_have(compared)} two or more votes. With fewer than {FEW_ITEMS}, "
            "the figures and their intervals are rough."
        )
    if compared > 1 and (tally.item_agreement[tally.compared] == 1).all():
        yield (
            "No two votes disagree, so only the interval of raw agreement shows how much the "
            "sample leaves open."
        )


def _on_skew(tally: Tally, raw: Figure, kappa: Figure) -> Iterator[str]:
    if raw.value is None or kappa.value is None:
        return
    commonest = int(tally.label_shares.argmax())
    share = tally.count[tally.label == commonest].sum() / tally.count.sum()
    skew = f'{share:.1%} of the votes are "{tally.labels[commonest][:40]}"'
    if raw.value >= 0.8 and kappa.value < 0.6:
        chance = (tally.label_shares**2).sum()
        yield (
            f"Kappa is low although raw agreement is high, because {skew}: raters would agree "
            f"{chance:.1%} of the time by chance alone. AC1 is less affected by this, but says "
            "little about the rarer labels."
        )
    elif share >= SKEWED_SHARE:
        yield (
            f"The sample is very skewed: {skew}. Kappa and alpha rest on the few other votes, "
            "and can move a lot with each one."
        )


def _on_vote_counts(tally: Tally) -> Iterator[str]:
    fewest, most = int(tally.votes.min()), int(tally.votes.max())
    if fewest < most:
        yield (
            f"Items have from {fewest:,} to {most:,} votes. None is dropped: raw agreement, kappa "
            "and AC1 weigh items equally, and alpha weighs votes equally."
        )
    if single := int((~tally.compared).sum()):
        yield (
            f"{_items_have(single)} only one vote, which counts towards how common each label is "
            "in kappa and AC1, and nowhere else."
        )


def _items_have(count: int) -> str:
    return "1 item has" if count == 1 else f"{count:,} items have"
