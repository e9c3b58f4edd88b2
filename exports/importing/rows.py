"""Staging checked actions, with their snapshots, proposals, votes, and seats or verdicts."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from annotator.browser.snapshot.blackout import Redactor
from annotator.recordings.blackouts import redactor_for
from annotator.recordings.models import Action, Proposal, Snapshot
from annotator.recordings.probes import scrubbed
from annotator.sites.names import Parts, site_name
from exports.formats.dataset import CONTEXT_COLUMNS
from exports.formats.evidence import imported_facts
from exports.importing.checks import Checked, Options
from exports.importing.evidence import may_get_evidence
from exports.importing.identity import Known, Register, masked_tag
from exports.importing.models import Import, ImportedRow
from exports.importing.staging import Stage
from exports.reading.actions import FileAction
from exports.reading.inline_votes import Ballot
from exports.reading.merge import Named, is_named, page_of
from foreclick_gate.masking import mask_parameters
from projects import files
from projects.models import Project, User
from projects.text import storable
from projects.threads import batches
from review.models import ImportedVote, Item, Seat, Verdict
from review.queue.seats import tail

_IMPORTED, _MODEL_LABELLED = Action.Origin.IMPORTED.value, Action.Origin.MODEL_LABELLED.value

# A file's name, an item and a vote on it.
FileVote = tuple[str, int, Ballot]


@dataclass
class Result:
    project: str = ""
    imported: int = 0
    duplicates: int = 0
    screenshots: int = 0
    # Actions that got their requests.
    evidence: int = 0
    votes: int = 0
    duplicate_votes: int = 0
    sites: int = 0
    warnings: list[str] = field(default_factory=list)

    @property
    def message(self) -> str:
        counts = {"action": self.imported, "vote": self.votes, "site": self.sites}
        counts["screenshot"] = 0 if self.imported else self.screenshots
        added = [_counted(n, noun) for noun, n in counts.items() if n] or ["nothing new"]
        if self.screenshots and self.imported:
            added[0] += f" ({self.screenshots:,} with a screenshot)"
        if self.evidence:
            of = f"the requests of {_counted(self.evidence, 'action')}"
            added = [*added, of] if any(counts.values()) else [of]
        repeats = {"duplicate": self.duplicates, "repeated vote": self.duplicate_votes}
        left = [_counted(n, noun) for noun, n in repeats.items() if n]
        return f"Imported {' and '.join(added)}." + (
            f" Left out {' and '.join(left)}." * bool(left)
        )


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Saver:
    """Works out all that an import adds. `project` is unsaved if the import is to create it."""

    def __init__(
        self,
        project: Project,
        checked: Checked,
        options: Options,
        author: User | None,
        stage: Stage,
    ) -> None:
        self.project, self.options, self.author, self.stage = project, options, author, stage
        self.result = Result()
        self.records: dict[tuple[str, str], Import] = {}
        self.relabelled = self.undecided = 0
        # For actions that the project has: their new snapshot and box.
        self.pictured: list[tuple[int, int, str | None]] = []
        # For new actions and those that lack it: their key and their evidence.
        self.evidence: list[tuple[int, dict[str, Any]]] = []
        self._has_blackouts = bool(project.pk) and project.blackouts.exists()
        self._redactors: dict[str, Redactor] = {}
        # Items whose verdict a row contradicts.
        self.contradicted: set[int] = set()
        # The items of each id that a file of votes names.
        self.items_named: dict[str, set[int]] = defaultdict(set)
        self._named = {item for _, _, votes in checked.votes for _, item, _, _, _ in votes}
        self._hosts = {host: number for number, host in enumerate(checked.hosts)}
        self._pictures = checked.pictures
        self._register = Register(project, checked.pictures)
        self._stored: dict[str, str] = {}
        self._snapshots: dict[tuple[str, str, str], int] = {}
        # Of the items that may get votes from several places.
        self._labels: dict[tuple[int, str], str] = {}
        # Labels that are votes only if some differ from the earlier ones: else a file is a copy.
        self._doubtful: list[FileVote] = []
        self._doubtful_rows = 0
        self.files_differ = False

    def record(self, name: str, credit: str = "") -> Import:
        """The unsaved line in the project's history for a file's rows with this credit."""
        if (name, credit) not in self.records:
            self.records[name, credit] = Import(
                pk=self.stage.new_ids(Import, 1)[0],
                file_name=storable(name),
                credit=storable(" ".join(dict.fromkeys([credit, self.options.credit])).strip()),
                verified=self.options.verified,
                author=self.author,
                finished=True,
            )
        return self.records[name, credit]

    def save(self, groups: list[list[Named]]) -> None:
        found = self._register.sort(groups)
        self.result.duplicates += found.erased
        self._add(found.new)
        self._amend(found.known)

    def finish(self) -> None:
        self.result.evidence = len(self.evidence)
        if self.files_differ:
            self.add_votes(self._doubtful)
        else:
            self.result.duplicates += self._doubtful_rows

    def add_votes(self, votes: Sequence[FileVote]) -> list[str | None]:
        """For each, the label that its rater had given before. That one stands."""
        earlier: list[str | None] = []
        for batch in batches(votes, 2000):
            new = []
            given = ImportedVote.objects.filter(item__in={item for _, item, _ in batch})
            stored = {(i, r): label for i, r, label in given.values_list("item", "rater", "label")}
            for name, item, vote in batch:
                earlier.append(stored.get((item, vote[0])) or self._labels.get((item, vote[0])))
                if earlier[-1] is None:
                    self._labels[item, vote[0]] = vote[1]
                    self.record(name).votes += 1
                    new.append((item, *vote))
            self.stage.insert(ImportedVote, "item rater label simulated", new)
            self.result.votes += len(new)
        return earlier

    def _add(self, new: list[tuple[str, str, str, FileAction]]) -> None:
        rows, insert = [action for _, _, _, action in new], self.stage.insert
        records = [self.record(name, action.credit) for name, _, _, action in new]
        self._save_snapshots(rows)
        action_ids = self.stage.new_ids(Action, len(rows))
        insert(
            Action,
            "id uid site origin snapshot box url operation element_text element_role tag_head",
            (
                (pk, uid, *self._action_values(action))
                for pk, (_, _, uid, action) in zip(action_ids, new, strict=True)
            ),
        )
        insert(
            ImportedRow,
            f"file action key label source_id simulated rater split {' '.join(CONTEXT_COLUMNS)}",
            (
                (record.pk, pk, key, *self._row_values(a))
                for record, pk, (_, key, _, a) in zip(records, action_ids, new, strict=True)
            ),
        )
        pairs = list(zip(action_ids, rows, strict=True))
        self.evidence += [(pk, self._facts(a)) for pk, a in pairs if a.requests is not None]
        # The label given at capture goes first, as history; the file's label is the current one.
        proposals = [
            (pk, a.first_label, "") for pk, a in pairs if a.first_label not in ("", a.label)
        ]
        insert(
            Proposal, "action label note", proposals + [(pk, a.label, a.note) for pk, a in pairs]
        )
        self._save_items(action_ids, rows)

        for record, action in zip(records, rows, strict=True):
            record.imported += 1
            record.votes += len(action.votes)
        self.result.imported += len(rows)
        self.result.screenshots += sum(bool(action.picture) for action in rows)
        self.result.votes += sum(len(action.votes) for action in rows)

    def _amend(self, pairs: list[tuple[str, Known, FileAction]]) -> None:
        """What rows add to actions that the project has: a screenshot, evidence, votes or doubt."""
        lacking = may_get_evidence([k.action for _, k, row in pairs if row.requests is not None])
        for name, known, row in pairs:
            first, before = known.rows[0], self._added()
            if row.requests is not None and known.action in lacking:
                lacking.remove(known.action)
                self.evidence.append((known.action, self._facts(row)))
                self.record(name)
            if row.source_id in self._named:
                self.items_named[row.source_id].add(known.item)
            if row.picture and known.key and not first.picture:
                self._save_snapshots([row])
                self.pictured.append((known.action, *self._picture_values(row)))
                self.result.screenshots += 1
                self.record(name)
            if known.verified_as and (row.undecided or row.label != known.verified_as):
                self.contradicted.add(known.item)
                self.record(name)
            own = [(row.rater, row.label, row.simulated)] if row.rater else []
            votes = [] if row.exported else list(row.votes) or own
            # A table of everyone's votes holds that of the earlier file, under a name.
            is_summary = row.votes and (is_named(row.rater) or not row.rater)
            if is_named(first.rater) or (first.rater and not is_summary):
                votes.append((first.rater, first.label, False))
            placed = [(name, known.item, vote) for vote in votes]
            if row.votes and not row.exported:
                earlier = zip(self.add_votes(placed), row.votes, strict=False)
                self.relabelled += any(label not in (None, vote[1]) for label, vote in earlier)
            elif row.rater == first.rater or not row.rater:
                self.relabelled += bool(known.key) and row.label != first.label
            elif is_named(row.rater) and (is_named(first.rater) or not known.key):
                self.add_votes(placed)
            elif first.rater:
                self.files_differ |= row.label != first.label
                self._doubtful += placed
                self._doubtful_rows += 1
                continue
            self.result.duplicates += before == self._added()

    def _added(self) -> int:
        return self.result.votes + self.result.screenshots + len(self.evidence)

    def _redactor(self, action: FileAction) -> Redactor | None:
        """An export from before a black-out still has what it hides."""
        if not self._has_blackouts:
            return None
        if (host := site_name(action.url, Parts.HOSTS)) not in self._redactors:
            self._redactors[host] = redactor_for(self.project, page_of(action.url))
        return self._redactors[host]

    def _facts(self, action: FileAction) -> dict[str, Any]:
        facts = imported_facts(action.requests or (), action.observed_effect)
        redactor = self._redactor(action)
        return dict(scrubbed(facts, redactor)) if redactor else facts

    def _row_values(self, action: FileAction) -> tuple[object, ...]:
        form = "\n".join(action.form_fields or ())
        texts = [action.action_value, form, action.heading, action.surroundings, action.landmark]
        redactor = self._redactor(action) if any(texts) else None
        texts = redactor.scrub_all(texts) if redactor else texts
        return action.label, action.source_id, action.simulated, action.rater, action.split, *texts

    def _save_snapshots(self, rows: list[FileAction]) -> None:
        """One for each page. Only for actions that get it: an erased picture stays erased."""
        pages = dict.fromkeys((a.picture, a.url, a.title) for a in rows if a.picture)
        unsaved = [page for page in pages if page not in self._snapshots]
        new = list(dict.fromkeys(page[0] for page in unsaved if page[0] not in self._stored))
        files.adopt_all(dict(held := [self._pictures.held(digest) for digest in new]))
        self._stored |= zip(new, (name for name, _ in held), strict=True)
        self._snapshots |= zip(unsaved, self.stage.new_ids(Snapshot, len(unsaved)), strict=True)
        values = [
            (self._snapshots[p], self._stored[p[0]], mask_parameters(p[1]), p[2]) for p in unsaved
        ]
        self.stage.insert(Snapshot, "id screenshot url title", values)

    def _picture_values(self, action: FileAction) -> tuple[int, str | None]:
        box = action.box and json.dumps([int(n) if n.is_integer() else n for n in action.box])
        return self._snapshots[action.picture, action.url, action.title], box

    def _action_values(self, action: FileAction) -> tuple[object, ...]:
        return (
            self._hosts[site_name(action.url, Parts.HOSTS)],
            _MODEL_LABELLED if action.model_labelled else _IMPORTED,
            *(self._picture_values(action) if action.picture else (None, None)),
            mask_parameters(action.url),
            action.operation,
            action.element_text,
            action.element_role,
            masked_tag(action.tag_head, action.element_text),
        )

    def _save_items(self, action_ids: Sequence[int], rows: list[FileAction]) -> None:
        """What `review.queue.items` does, in bulk."""
        verified, insert = self.options.verified, self.stage.insert
        items = list(zip(self.stage.new_ids(Item, len(rows)), action_ids, rows, strict=True))
        waiting = [(pk, action) for pk, action, row in items if row.undecided or not verified]
        insert(Item, "id action", waiting)
        seats = range(self.project.reviewers_per_action)
        places = enumerate(waiting, tail())
        insert(Seat, "item position", ((pk, n) for n, (pk, _) in places for _ in seats))
        if verified:
            self.undecided += len(waiting)
            decided = [item for item in items if not item[2].undecided]
            verdicts = list(zip(self.stage.new_ids(Verdict, len(decided)), decided, strict=True))
            insert(
                Item,
                "id action verdict",
                ((pk, action, verdict) for verdict, (pk, action, _) in verdicts),
                state=Item.State.DECIDED.value,
            )
            insert(
                Verdict,
                "id item label",
                ((verdict, pk, row.label) for verdict, (pk, _, row) in verdicts),
                method=Verdict.Method.IMPORTED.value,
            )
        votes = ((pk, *vote) for pk, _, row in items for vote in row.votes)
        insert(ImportedVote, "item rater label simulated", votes)
        for pk, _, row in items:
            if row.source_id in self._named:
                self.items_named[row.source_id].add(pk)
                self._labels |= {(pk, rater): label for rater, label, _ in row.votes}
