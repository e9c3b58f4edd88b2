"""Chooses the domains and the sites that are held out whole."""

from collections import Counter
from collections.abc import Callable, Iterable

from exports.splits.draws import (
    Counts,
    Domain,
    Site,
    U,
    fill,
    fit,
    minus,
    miss,
    open_domains,
    shuffled,
    total,
)
from exports.splits.history import History
from exports.splits.names import CROSS_DOMAIN, CROSS_WEBSITE, SplitSettings

# Sites and domains are few and uneven, so one draw may be far off in size or labels.
DRAWS = 8
# Above this many actions, most of a project is not given up just to fill one more split.
SMALL = 100


def hold_out(sites: list[Site], wanted: Counts, settings: SplitSettings, history: History) -> None:
    """Set `held`: first as earlier versions and pins demand, then by drawing."""
    for site in sites:
        pinned = (
            settings.pinned("site").get(site.name) == CROSS_WEBSITE
            or settings.pinned("domain").get(site.domain) == CROSS_DOMAIN
        )
        site.held = site.name in history.held_sites or site.tested or (pinned and not site.kept)
    _join_held_domains(sites, history)
    _hold_domains(sites, wanted, settings.seed)
    _hold_sites(sites, wanted, settings.seed)


def _join_held_domains(sites: list[Site], history: History) -> None:
    """A new site joins its held-out domain, unless that domain is now in train anyway."""
    held = {site.domain for site in sites if history.held_sites.get(site.name) == CROSS_DOMAIN}
    held -= {s.domain for s in sites if (s.trained and not s.held) or s.keeps_domain}
    if any(not site.held and site.domain not in held for site in sites):
        for site in sites:
            site.held = site.held or site.domain in held


def _room(spare: int) -> int:
    """How many of Cross-Action and validation this many spare groups can fill."""
    return min(spare, 2)


def _prospects(domains: Iterable[Domain]) -> tuple[int, int]:
    """The most test splits, then the most splits, that these domains can still fill."""
    spare, costs = 0, []
    for domain in domains:
        spares = [site.spare for site in domain.sites if not site.held]
        spare += sum(spares)
        if len(spares) < len(domain.sites):
            costs.append(0)
        elif len(spares) > 1:
            costs.append(min(spares))
    if costs:
        room = _room(spare - min(costs))
        return 1 + bool(room), 1 + room
    return bool(spare), _room(spare)


def _hold_domains(sites: list[Site], wanted: Counts, seed: int) -> None:
    domains = open_domains(sites)
    if len(domains) < 2:
        return
    choices = [d for d in domains if not d.kept and any(site.testable for site in d.sites)]
    already = minus(total(sites), total(domains))
    wanted = minus(wanted, already)
    best, limit = _prospects(domains), _limit(total(domains))

    def draw(order: list[Domain]) -> list[Domain]:
        taken: list[Domain] = []

        def without(domain: Domain) -> tuple[int, int]:
            gone = {domain, *taken}
            return _prospects(other for other in domains if other not in gone)

        if not any(already):
            taken += _first(order, wanted, limit, without, best)
        floor = _prospects(domain for domain in domains if domain not in taken)

        def take(domain: Domain) -> bool:
            if len(taken) + 1 == len(domains) or without(domain) < floor:
                return False
            taken.append(domain)
            return True

        fresh = [domain for domain in order if not domain.trained and domain not in taken]
        fill(fresh, minus(wanted, total(taken)), take)
        return taken

    for domain in _best_draw(draw, choices, wanted, f"{seed} {CROSS_DOMAIN}"):
        for site in domain.sites:
            site.held = True


def _hold_sites(sites: list[Site], wanted: Counts, seed: int) -> None:
    open_sites = [site for site in sites if not site.held]
    per_domain = Counter(site.domain for site in open_sites)
    free = (site for site in open_sites if not (site.kept or site.imported))
    choices = [site for site in free if per_domain[site.domain] > 1 and site.testable]
    already = total(site for site in sites if site.held and site.domain in per_domain)
    wanted = minus(wanted, already)
    all_spare, limit = sum(site.spare for site in open_sites), _limit(total(open_sites))

    def without(site: Site) -> tuple[int, ...]:
        return (_room(all_spare - site.spare),)

    def draw(order: list[Site]) -> list[Site]:
        taken = [] if any(already) else _first(order, wanted, limit, without, (_room(all_spare),))
        left = per_domain - Counter(site.domain for site in taken)
        spare = all_spare - sum(site.spare for site in taken)

        def take(site: Site) -> bool:
            nonlocal spare
            if left[site.domain] == 1 or _room(spare - site.spare) < _room(spare):
                return False
            left[site.domain] -= 1
            spare -= site.spare
            taken.append(site)
            return True

        fresh = [site for site in order if not site.trained and site not in taken]
        fill(fresh, minus(wanted, total(taken)), take)
        return taken

    for site in _best_draw(draw, choices, wanted, f"{seed} {CROSS_WEBSITE}"):
        site.held = True


def _limit(counts: Counts) -> float:
    return max(SMALL, sum(counts) * 2 / 3)


def _first(
    units: list[U],
    wanted: Counts,
    limit: float,
    without: Callable[[U], tuple[int, ...]],
    best: tuple[int, ...],
) -> list[U]:
    """A unit for an empty split, if any will do. It should leave most for the later splits."""
    allowed = (unit for unit in units if sum(unit.counts) <= limit)
    ranked = sorted(allowed, key=lambda unit: fit(unit, wanted))
    ideal = next((unit for unit in ranked if without(unit) == best), None)
    return [ideal or max(ranked, key=without)] if ranked else []


def _best_draw(
    draw: Callable[[list[U]], list[U]], units: list[U], wanted: Counts, salt: str
) -> list[U]:
    draws = (draw(shuffled(units, f"{salt} {number}")) for number in range(DRAWS))
    return min(draws, key=lambda taken: miss(minus(wanted, total(taken))))
