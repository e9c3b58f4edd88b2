"""What a project's earlier versions did."""

from dataclasses import dataclass, field

from exports.splits.candidates import Candidate
from exports.splits.columns import Hashes
from exports.splits.names import TEST_SPLITS, TRAIN, VALIDATION, WHOLE_SITE_SPLITS


@dataclass
class History:
    """Add them oldest first."""

    tested_ids: Hashes = field(default_factory=Hashes)
    tested_groups: Hashes = field(default_factory=Hashes)
    trained_groups: Hashes = field(default_factory=Hashes)
    trained_sites: set[str] = field(default_factory=set)
    # The latest split of each site that was ever held out whole.
    held_sites: dict[str, str] = field(default_factory=dict)
    # The ids that were in train, and in validation, in the export that they were imported from.
    imported: dict[str, Hashes] = field(
        default_factory=lambda: {TRAIN: Hashes(), VALIDATION: Hashes()}
    )

    def add(self, id: str, site: str, group: bytes, split: str, imported: bool = False) -> None:
        if split in TEST_SPLITS:
            self.tested_ids.add(id)
            self.tested_groups.add(group)
        else:
            self.trained_groups.add(group)
            self.trained_sites.add(site)
        if split in WHOLE_SITE_SPLITS:
            self.held_sites[site] = split
        if imported and split in self.imported:
            self.imported[split].add(id)

    def tested(self, candidate: Candidate) -> bool:
        return candidate.id in self.tested_ids or candidate.group in self.tested_groups
