"""Holds out domains, then sites, then groups of duplicates. What is left is train."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from exports.splits.candidates import Candidate, History
from exports.splits.drawing import Counts, U, Unit, best_first, fill, minus, miss, shuffled, total
from exports.splits.names import (
    CROSS_ACTION,
    CROSS_DOMAIN,
    CROSS_WEBSITE,
    LONG_TAIL,
    TRAIN,
    VALIDATION,
)
from projects.labels import LABELS

# What each drawn split aims at, of the actions that are not long-tail.
SHARE = 0.1
# Sites and domains are few and uneven, so one draw may be far off in size or labels.
DRAWS = 8
# Above this many actions, most of a project is not given up just to fill one more split.
SMALL = 100


@dataclass(eq=False, slots=True)
class Group(Unit):
    site: str
    split: str = TRAIN


@dataclass(eq=False, slots=True)
class Site(Unit):
    name: str
    domain: str
    groups: list[Group] = field(default_factory=list)
    held: bool = False

    @property
    def spare(self) -> int:
        """Groups that it can give to other splits and still be in train."""
        return len(self.groups) - 1


@dataclass(eq=False, slots=True)
class Domain(Unit):
    sites: list[Site]


def assign_splits(candidates: Sequence[Candidate], seed: int, history: History) -> list[str]:
    """The split of each candidate, in the order given."""
    sites, groups = _gather((c for c in candidates if not c.long_tail), history)
    wanted = [SHARE * count for count in total(sites)]
    _hold_as_before(sites, history)
    _hold_domains(sites, wanted, seed)
    _hold_sites(sites, wanted, seed)

    in_train = {site.domain for site in sites if not site.held}
    for site in sites:
        if site.held:
            for group in site.groups:
                group.split = CROSS_WEBSITE if site.domain in in_train else CROSS_DOMAIN
    open_groups = [group for site in sites if not site.held for group in site.groups]
    _hold_groups(open_groups, CROSS_ACTION, wanted, seed)
    _hold_groups(open_groups, VALIDATION, wanted, seed)
    return [LONG_TAIL if c.long_tail else groups[c.group].split for c in candidates]


def _gather(
    candidates: Iterable[Candidate], history: History
) -> tuple[list[Site], dict[bytes, Group]]:
    sites: dict[str, Site] = {}
    groups: dict[bytes, Group] = {}
    for candidate in candidates:
        name, key = candidate.site, candidate.group
        if name not in sites:
            trained = name in history.trained_sites
            sites[name] = Site(name.encode(), [0] * len(LABELS), trained, name, candidate.domain)
        if key not in groups:
            groups[key] = Group(key, [0] * len(LABELS), key in history.trained_groups, name)
            sites[name].groups.append(groups[key])
        if history.tested(candidate):
            groups[key].split = CROSS_ACTION
        for unit in (sites[name], groups[key]):
            unit.counts[LABELS.index(candidate.label)] += 1
    return list(sites.values()), groups


def _hold_as_before(sites: list[Site], history: History) -> None:
    for site in sites:
        all_tested = all(group.split == CROSS_ACTION for group in site.groups)
        site.held = all_tested or site.name in history.held_sites
    # A new site joins its held-out domain, unless that domain is now in train anyway.
    held = {site.domain for site in sites if history.held_sites.get(site.name) == CROSS_DOMAIN}
    held -= {site.domain for site in sites if site.trained and not site.held}
    if any(not site.held and site.domain not in held for site in sites):
        for site in sites:
            site.held = site.held or site.domain in held


def _open_domains(sites: list[Site]) -> list[Domain]:
    members = defaultdict(list)
    for site in sites:
        members[site.domain].append(site)
    return [
        Domain(name.encode(), total(own), any(site.trained for site in own), own)
        for name, own in members.items()
        if not all(site.held for site in own)
    ]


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
    domains = _open_domains(sites)
    if len(domains) < 2:
        return
    already = minus(total(sites), total(domains))
    wanted = minus(wanted, already)
    best = _prospects(domains)

    def draw(order: list[Domain]) -> list[Domain]:
        taken: list[Domain] = []

        def without(domain: Domain) -> tuple[int, int]:
            gone = {domain, *taken}
            return _prospects(other for other in domains if other not in gone)

        if not any(already):
            taken.append(_first(order, wanted, without, best))
        floor = _prospects(domain for domain in domains if domain not in taken)

        def take(domain: Domain) -> bool:
            if len(taken) + 1 == len(domains) or without(domain) < floor:
                return False
            taken.append(domain)
            return True

        fresh = [domain for domain in order if not domain.trained and domain not in taken]
        fill(fresh, minus(wanted, total(taken)), take)
        return taken

    for domain in _best_draw(draw, domains, wanted, f"{seed} {CROSS_DOMAIN}"):
        for site in domain.sites:
            site.held = True


def _hold_sites(sites: list[Site], wanted: Counts, seed: int) -> None:
    open_sites = [site for site in sites if not site.held]
    per_domain = Counter(site.domain for site in open_sites)
    choices = [site for site in open_sites if per_domain[site.domain] > 1]
    if not choices:
        return
    already = total(site for site in sites if site.held and site.domain in per_domain)
    wanted = minus(wanted, already)
    all_spare = sum(site.spare for site in open_sites)

    def without(site: Site) -> tuple[int, ...]:
        return (_room(all_spare - site.spare),)

    def draw(order: list[Site]) -> list[Site]:
        taken = [] if any(already) else [_first(order, wanted, without, (_room(all_spare),))]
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


def _first(
    units: list[U], wanted: Counts, without: Callable[[U], tuple[int, ...]], best: tuple[int, ...]
) -> U:
    """The unit for an empty split: it must be taken, so it should leave most for later splits."""
    limit = max(SMALL, sum(total(units)) * 2 / 3)
    ranked = [unit for unit in best_first(units, wanted) if sum(unit.counts) <= limit]
    return next((unit for unit in ranked if without(unit) == best), None) or max(
        ranked, key=without
    )


def _best_draw(
    draw: Callable[[list[U]], list[U]], units: list[U], wanted: Counts, salt: str
) -> list[U]:
    draws = (draw(shuffled(units, f"{salt} {number}")) for number in range(DRAWS))
    return min(draws, key=lambda taken: miss(minus(wanted, total(taken))))


def _hold_groups(groups: list[Group], split: str, wanted: Counts, seed: int) -> None:
    already = total(group for group in groups if group.split == split)
    wanted = minus(wanted, already)
    order = shuffled((group for group in groups if group.split == TRAIN), f"{seed} {split}")
    left = Counter(group.site for group in order)
    spare = len(order) - len(left)
    empty = not any(already)

    def take(group: Group) -> bool:
        nonlocal spare, empty
        kept_for_validation = split == CROSS_ACTION and spare == 1 and not empty
        if left[group.site] == 1 or kept_for_validation:
            return False
        left[group.site] -= 1
        spare -= 1
        empty = False
        group.split = split
        return True

    # A test split grows from what no earlier version trained on. Validation may change freely.
    drawn = (group for group in order if split == VALIDATION or not group.trained)
    fill(drawn, wanted, take)
    if empty:
        for group in best_first(order, wanted):
            if take(group):
                break
