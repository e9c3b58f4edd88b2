"""Train, validation and test splits that keep each group of rows whole."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping

GROUP_SPLITS = ("train", "validation", "test")
_SHARES = {"test": 0.2, "validation": 0.1}


def split_groups(groups: Iterable[str], seed: int, before: Mapping[str, str]) -> dict[str, str]:
    """Each group's split. One that was placed `before` stays, so no test group was trained on."""
    drawn = sorted(set(groups), key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())
    splits = {name: before[name] for name in drawn if name in before}
    sizes = Counter(splits.values())
    for name in drawn:
        if name not in splits:
            short = (s for s, share in _SHARES.items() if sizes[s] < round(share * len(drawn)))
            splits[name] = next(short, "train")
            sizes[splits[name]] += 1
    return splits
