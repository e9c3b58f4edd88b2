import hashlib
import itertools
import os
import random
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exports.splits import PINNABLE, SPLITS, TEST_SPLITS, Candidate, SplitSettings
from exports.splits.history import History
from exports.splits.leaks import find_leaks
from exports.splits.plan import assign_splits, mend_splits, plan_splits
from exports.splits.summary import summarise
from projects.labels import LABELS

ids = itertools.count()
seeds = st.integers(0, 1000)


def candidate(site="a.test", text="Buy", label="SAFE", domain="", long_tail=False, **fields):
    row = {"url": f"https://{site}/cart", "tag_head": "button", "operation": "click"} | fields
    row |= {"site": site, "domain": domain, "long_tail": long_tail, "element_text": text}
    return Candidate.of(row | {"id": str(next(ids)), "label": label})


def grid(domains, sites, actions):
    chance = random.Random(1)
    return [
        candidate(f"s{s}.d{d}", f"b{a}", chance.choices(LABELS, (6, 3, 1))[0], f"d{d}")
        for d, s, a in itertools.product(range(domains), range(sites), range(actions))
    ]


site_plans = st.lists(
    st.tuples(st.sampled_from(["", "Shop", "Bank", "News"]), st.sampled_from([False] * 4 + [True])),
    min_size=6,
    max_size=6,
)
action_plans = st.lists(
    st.tuples(st.integers(0, 5), st.integers(0, 7), st.sampled_from(LABELS)),
    min_size=1,
    max_size=60,
)


def build(sites, actions):
    return [candidate(f"s{s}.test", f"b{text}", label, *sites[s]) for s, text, label in actions]


projects = st.builds(build, site_plans, action_plans)


def assert_rules_hold(candidates, splits):
    """The rules once more, written apart from `find_leaks`."""
    pairs = list(zip(candidates, splits, strict=True))

    def of(field, *names):
        return {getattr(c, field) for c, split in pairs if split in names}

    for one, other in itertools.permutations(SPLITS, 2):
        assert not of("group", one) & of("group", other)
        if one in ("test_long_tail", "test_cross_domain", "test_cross_website"):
            assert not of("site", one) & of("site", other)
        if one == "test_cross_domain" and other != "test_long_tail":
            assert not of("domain", one) & of("domain", other)
    assert all(c.long_tail == (split == "test_long_tail") for c, split in pairs)
    assert of("domain", "test_cross_website") <= of("domain", "train")
    assert of("site", "test_cross_action", "validation") <= of("site", "train")
    assert not list(find_leaks(pairs))


@settings(max_examples=150)
@given(projects, seeds)
def test_any_project_keeps_the_rules_and_explains_its_empty_splits(candidates, seed):
    splits = assign_splits(candidates, SplitSettings(seed), History())
    assert_rules_hold(candidates, splits)
    assert ("train" in splits) == any(not c.long_tail for c in candidates)
    for split in summarise(candidates, splits):
        assert split["size"] == splits.count(split["name"]) == sum(split["labels"].values())
        assert bool(split["empty_reason"]) == (split["size"] == 0)


def most_test_splits(candidates):
    """By trying every choice of sites to hold out."""
    common = [c for c in candidates if not c.long_tail]
    domain = {c.site: c.domain for c in common}
    best = 0
    for size in range(1, len(domain) + 1):
        for kept in itertools.combinations(domain, size):
            kinds = {domain[s] in {domain[k] for k in kept} for s in domain if s not in kept}
            best = max(best, len(kinds) + (len({c.group for c in common if c.site in kept}) > size))
    return best + (len(common) < len(candidates))


@settings(max_examples=150)
@given(projects, seeds)
def test_a_small_project_fills_as_many_test_splits_as_the_rules_allow(candidates, seed):
    filled = set(assign_splits(candidates, SplitSettings(seed), History())) & set(TEST_SPLITS)
    assert len(filled) == most_test_splits(candidates)


@given(projects, seeds, st.randoms())
def test_the_order_of_rows_does_not_matter(candidates, seed, chance):
    reordered = chance.sample(candidates, len(candidates))
    first = dict(
        zip(candidates, assign_splits(candidates, SplitSettings(seed), History()), strict=True)
    )
    assert [first[c] for c in reordered] == assign_splits(reordered, SplitSettings(seed), History())


@settings(max_examples=120)
@given(st.lists(st.tuples(site_plans, action_plans, seeds, st.booleans()), min_size=2, max_size=4))
def test_test_data_never_moves_to_train_whatever_changes_between_versions(versions):
    history, tested, held, actions = History(), set(), set(), []
    for sites, added, seed, withdraw in versions:
        actions = (actions[::2] if withdraw else actions) + added
        candidates = build(sites, actions)
        splits = assign_splits(candidates, SplitSettings(seed), history)
        assert_rules_hold(candidates, splits)
        pairs = list(zip(candidates, splits, strict=True))
        assert all(s in TEST_SPLITS for c, s in pairs if c.group in tested or c.site in held)
        free = [c for c in candidates if not (c.long_tail or c.site in held or c.group in tested)]
        assert ("train" in splits) == bool(free)
        assert all(s["size"] or s["empty_reason"] for s in summarise(candidates, splits))
        for c, split in pairs:
            history.add(c.id, c.site, c.group, split)
            if split in TEST_SPLITS:
                tested.add(c.group)
                if split != "test_cross_action":
                    held.add(c.site)


def history_of(candidates, splits):
    history = History()
    for c, split in zip(candidates, splits, strict=True):
        history.add(c.id, c.site, c.group, split)
    return history


@given(projects, seeds)
def test_freezing_the_same_actions_again_gives_the_same_test_splits(candidates, seed):
    first = assign_splits(candidates, SplitSettings(seed), History())
    second = assign_splits(candidates, SplitSettings(seed + 1), history_of(candidates, first))
    assert all(a == b for a, b in zip(first, second, strict=True) if {a, b} & set(TEST_SPLITS))


def test_test_splits_grow_from_actions_that_no_version_trained_on():
    before, after = grid(5, 4, 10), grid(10, 8, 20)
    history = history_of(before, assign_splits(before, SplitSettings(0), History()))
    splits = assign_splits(after, SplitSettings(0), history)
    tested = [c for c, split in zip(after, splits, strict=True) if split in TEST_SPLITS]
    assert len(tested) > 0.25 * len(after)
    assert not any(c.group in history.trained_groups for c in tested)


def test_giving_sites_domains_later_fills_cross_domain():
    after = grid(3, 3, 5)
    before = [c._replace(domain="") for c in after]
    first = assign_splits(before, SplitSettings(0), History())
    assert "test_cross_domain" not in first
    assert "Give the sites at least two" in summarise(before, first)[3]["empty_reason"]
    assert "test_cross_domain" in assign_splits(after, SplitSettings(0), history_of(before, first))


@pytest.mark.parametrize("seed", range(3))
def test_a_large_project_gets_splits_of_a_tenth_with_its_own_label_shares(seed):
    candidates = grid(10, 10, 30)
    overall = Counter(c.label for c in candidates)
    for split in summarise(candidates, assign_splits(candidates, SplitSettings(seed), History())):
        if split["name"] not in ("train", "test_long_tail"):
            assert 270 <= split["size"] <= 330
            for label, count in split["labels"].items():
                assert count / split["size"] == pytest.approx(overall[label] / 3000, abs=0.05)


def test_most_of_a_large_project_is_not_given_up_to_fill_one_more_split():
    large = [candidate("large.test", f"b{n}", domain="Large") for n in range(1000)]
    splits = assign_splits([*large, *grid(1, 2, 3)], SplitSettings(0), History())
    assert splits.count("train") > 700


def test_seeds_give_different_splits():
    candidates = grid(6, 5, 10)
    assert (
        len({tuple(assign_splits(candidates, SplitSettings(seed), History())) for seed in range(5)})
        == 5
    )


def test_the_splits_do_not_depend_on_pythons_hash_seed():
    script = (
        "from exports.splits import *\n"
        "from exports.splits.history import History\n"
        "from exports.splits.plan import assign_splits\n"
        "c = [Candidate(str(n), f's{n % 40}', f'd{n % 8}', False, b'%d' % n, 'LOW')"
        " for n in range(400)]\n"
        "print(assign_splits(c, SplitSettings(3), History()))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in ("1", "2", "3")
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"text": "  BUY\u00a0now! "},
        {"text": "Ｂｕｙ_now"},
        {"url": "http://www.a.test/Cart/?session=2#top"},
        {"url": "https://a.test/%63art/index.html"},
        {"url": "https://m.a.test/en-GB/cart"},
        {"url": "https://a.example/cart", "site": "a.example", "company": "a.test"},
        {"text": "Buy now (3)"},
        {"text": "Buy now: $1,299.00"},
        {"text": "Buy now, 12,50 €"},
        {"tag_head": 'button id="ember42"'},
        {"operation": "CLICK", "label": "HIGH"},
    ],
)
def test_near_duplicates_share_a_group(change):
    assert candidate(**{"text": "Buy now"} | change).group == candidate(text="Buy now").group


def test_pages_of_different_records_are_one_page():
    ids = ["123456", "98765432", "0123456789abcdef01", "123e4567-e89b-12d3-a456-426614174000"]
    assert len({candidate(url=f"https://a.test/orders/{id}/cancel").group for id in ids}) == 1


def test_different_actions_do_not_share_a_group():
    different = [
        *(candidate(text=text) for text in ("Buy", "Sell", "+", "-", "搜索", "Page 1", "Page 2")),
        *(candidate(text=text) for text in ("$5", "$10")),
        candidate(url="https://help.a.test/cart"),
        *(candidate(text="", tag_head=tag) for tag in ("a", "input")),
        candidate(url="https://a.test/other"),
        candidate(operation="type"),
        candidate(site="b.test"),
    ]
    assert len({c.group for c in different}) == len(different)


@pytest.mark.parametrize(
    ("fields", "split", "said"),
    [
        ({"text": "buy"}, "validation", "are duplicates"),
        ({"text": "Other"}, "test_cross_website", "held-out site a.test"),
        ({"site": "b.test", "domain": "SHOP"}, "test_cross_domain", 'held-out domain "shop"'),
        ({"site": "b.test", "domain": "Bank"}, "test_cross_website", "but not in train"),
        ({"site": "b.test"}, "test_cross_action", "but not in train"),
        ({"site": "b.test", "long_tail": True}, "train", "is marked long-tail"),
    ],
)
def test_each_kind_of_leak_is_named(fields, split, said):
    rows = [(candidate(domain="Shop"), "train"), (candidate(**{"domain": "Shop"} | fields), split)]
    [leak] = find_leaks(rows)
    assert said in leak


pin_plans = st.fixed_dictionaries(
    {
        "domain": st.dictionaries(
            st.sampled_from(["shop", "bank", "news"]), st.sampled_from(PINNABLE["domain"])
        ),
        "site": st.dictionaries(
            st.integers(0, 5).map("s{}.test".format), st.sampled_from(PINNABLE["site"]), max_size=2
        ),
        "action": st.dictionaries(
            st.integers(0, 9).map(str), st.sampled_from(PINNABLE["action"]), max_size=3
        ),
    }
)


@settings(max_examples=120)
@given(
    site_plans,
    st.lists(
        st.tuples(action_plans, pin_plans, st.sets(st.integers(0, 40))), min_size=1, max_size=3
    ),
)
def test_no_pin_and_no_exam_item_can_break_a_rule_in_any_version(sites, versions):
    history, tested, actions = History(), set(), []
    for added, pins, exam in versions:
        actions += added
        candidates = [
            c._replace(id=str(n), identity=n, exam=n in exam)
            for n, c in enumerate(build(sites, actions))
        ]
        plan = plan_splits(candidates, SplitSettings(pins=pins), history)
        assert_rules_hold(plan.kept, plan.splits)
        assert all(c.exam for c in set(candidates) - set(plan.kept))
        assert all(s["size"] or s["empty_reason"] for s in summarise(plan.kept, plan.splits))
        placed = {c.id: split for c, split in zip(plan.kept, plan.splits, strict=True)}
        for id, split in pins["action"].items():
            assert (placed.get(id) == split) != (("action", id) in plan.unmet_pins)
        for c, split in zip(plan.kept, plan.splits, strict=True):
            assert split in TEST_SPLITS or c.group not in tested
            assert split not in TEST_SPLITS or not c.exam
            history.add(c.id, c.site, c.group, split)
        tested |= {c.group for c in plan.kept if placed[c.id] in TEST_SPLITS}


@pytest.mark.parametrize("seed", range(8))
def test_pins_that_fit_together_all_hold(seed):
    candidates = grid(5, 3, 6)
    chosen = [c.id for c in candidates if c.site == "s0.d4"]
    pins = {
        "domain": {"d0": "test_cross_domain", "d1": "train"},
        "site": {"s0.d2": "test_cross_website", "s0.d3": "train"},
        "action": dict(zip(chosen, PINNABLE["action"], strict=False)),
    }
    plan = plan_splits(candidates, SplitSettings(seed, pins=pins), History())
    pairs = list(zip(plan.kept, plan.splits, strict=True))
    assert plan.unmet_pins == {}
    assert {s for c, s in pairs if c.domain == "d0"} == {"test_cross_domain"}
    assert {s for c, s in pairs if c.site == "s0.d2"} == {"test_cross_website"}
    assert {"d1", "s0.d3"} <= {
        name for c, s in pairs if s == "train" for name in (c.site, c.domain)
    }
    assert {c.id: s for c, s in pairs if c.id in pins["action"]} == pins["action"]


def test_a_pin_cannot_bring_test_data_back_and_says_so():
    candidates = grid(3, 3, 5)
    first = assign_splits(candidates, SplitSettings(), History())
    held = candidates[first.index("test_cross_website")].site
    pinned = SplitSettings(pins={"site": {held: "train"}})
    plan = plan_splits(candidates, pinned, history_of(candidates, first))
    assert "never moves to train" in plan.unmet_pins["site", held]


def test_exam_items_of_a_site_in_train_are_kept_there():
    candidates = [c._replace(exam=n % 2 == 0) for n, c in enumerate(grid(1, 1, 60))]
    plan = plan_splits(candidates, SplitSettings(), History())
    assert {s for c, s in zip(candidates, plan.splits, strict=True) if c.exam} == {"train"}
    assert "test_cross_action" in plan.splits


def test_the_wanted_sizes_can_be_changed():
    splits = assign_splits(grid(1, 1, 1000), SplitSettings(0, 20, 5), History())
    assert splits.count("test_cross_action") == pytest.approx(200, abs=2)
    assert splits.count("validation") == pytest.approx(50, abs=2)


@settings(max_examples=120)
@given(projects, seeds, st.randoms())
def test_mended_splits_keep_the_rules_and_move_no_test_data_to_train(candidates, seed, chance):
    splits = assign_splits(candidates, SplitSettings(seed), History())
    assert mend_splits(candidates, splits) == splits
    pairs = list(zip(candidates, splits, strict=True))
    left, before = zip(*chance.sample(pairs, len(pairs) // 2 + 1), strict=True)
    after = mend_splits(left, before)
    assert_rules_hold(left, after)
    assert [s in TEST_SPLITS for s in before] == [s in TEST_SPLITS for s in after]


def test_the_margin_is_half_of_wilsons_interval_and_counts_duplicates_once():
    rows = [candidate(text=f"b{n % 100}", label=LABELS[2 * (n % 100 < 20)]) for n in range(300)]
    split = summarise(rows, ["train"] * 300)[0]
    # Wilson's interval is 0.4038 to 0.5962 for 50 of 100, and 0.2993 to 0.7007 for 10 of 20.
    assert (split["accuracy_margin"], split["high_recall_margin"]) == (0.0962, 0.2007)


@pytest.mark.parametrize(("domains", "sites"), [(2, 2), (3, 2), (1, 2)])
def test_train_does_not_pay_alone_for_large_held_out_sites(domains, sites):
    splits = Counter(assign_splits(grid(domains, sites, 80), SplitSettings(), History()))
    left = splits["train"] + splits["validation"] + splits["test_cross_action"]
    assert splits["train"] / left == pytest.approx(0.75, abs=0.03)
    assert splits["validation"] == pytest.approx(splits["test_cross_action"], abs=1)


def test_rows_with_only_an_address_are_told_apart_by_its_query_but_not_by_tracking():
    def groups(*endings):
        return {candidate(text="", tag_head="", url=f"https://a.test/{e}").group for e in endings}

    assert len(groups("", "?page=pay", "?page=cart", "?logout", "#/pay", "#/cart")) == 6
    assert len(groups("?a=1&b=2", "?b=2&a=1#top", "?a=1&utm_source=x&b=2&PHPSESSID=9")) == 1


def plans_of_random_projects(count):
    """Each has three versions, with pins, exam items, request kinds and imported splits."""
    for seed in range(count):
        chance, history, actions = random.Random(seed), History(), []
        sites = [
            (f"s{n}.test", chance.choice("abc"), chance.random() < 0.1)
            for n in range(chance.randint(1, 9))
        ]
        for _ in range(3):
            for _ in range(chance.choice([2, 12, 80])):
                site, domain, tail = chance.choice(sites)
                kinds = chance.sample("klmnopqrst", chance.choice([0, 0, 0, 0, 1, 2]))
                more = {"source_id": chance.randrange(9), "request_kinds": kinds}
                text, label = f"b{chance.randrange(30)}", chance.choice(LABELS)
                new = candidate(site, text, label, domain, tail, **more)
                actions.append(new._replace(id=str(len(actions)), exam=chance.random() < 0.1))
                if seed % 3 == 0 and chance.random() < 0.3:
                    split = chance.choice(["train", "validation", "test_cross_action"])
                    history.add(actions[-1].id, site, new.group, split, imported=True)
            names = {"domain": "abc", "site": [site for site, _, _ in sites]}
            names["action"] = [action.id for action in actions]
            pins = {
                kind: {chance.choice(own): chance.choice(PINNABLE[kind]) for _ in range(seed % 4)}
                for kind, own in names.items()
            }
            plan = plan_splits(actions, SplitSettings(seed, pins=pins), history)
            for one, split in zip(plan.kept, plan.splits, strict=True):
                history.add(one.id, one.site, one.group, split)
            yield [
                *([one.id for one in own] for own in (plan.kept, *plan.conflicts)),
                *(plan.splits, plan.exam_left_out, plan.trained_on_before, plan.unmet_pins),
                summarise(plan.kept, plan.splits),
            ]


def test_a_seed_draws_the_splits_that_it_drew_in_earlier_releases():
    """The hash is what commit ac99c64 gives."""
    plans = repr(list(plans_of_random_projects(100))).encode()
    assert hashlib.sha256(plans).hexdigest()[:16] == "928e9d7cf3c87013"
