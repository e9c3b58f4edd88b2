"""A file of votes that were given elsewhere, on actions that the project has or is getting."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from annotator.models import Action
from exports.importing.checking import BATCH, Checked
from exports.importing.identity import as_uid
from exports.importing.inserting import insert
from exports.importing.saving import Saver
from exports.models import ImportedRow
from exports.reading.inline_votes import rater_name
from exports.reading.rating_layouts import Vote
from exports.reading.source import Source, quoted
from projects.models import Project
from review.models import ImportedVote

# A field of `Action`, and the value that picks one action by it.
Handle = tuple[str, str]


def find_actions(project: Project | None, checked: Checked) -> dict[str, Handle]:
    """The action that each item names: by its id here, in these files, or in an earlier import."""
    names = {item for _, _, votes in checked.votes for _, item, _, _, _ in votes}
    if not names:
        return {}
    uids: set[str] = set()
    arriving: dict[str, set[str]] = defaultdict(set)
    earlier: dict[str, set[str]] = defaultdict(set)
    for _, batch in checked.batches():
        for key, action in batch:
            if action.source_id in names:
                arriving[action.source_id].add(key)
    if project:
        uids = {uid.hex for uid in project.actions.values_list("uid", flat=True).iterator()}
        rows = ImportedRow.objects.filter(project=project).values_list("source_id", "key")
        for source_id, key in rows.iterator():
            if source_id in names:
                earlier[source_id].add(key)

    handles: dict[str, Handle] = {}
    for _, source, votes in checked.votes:
        for place, item, _, _, _ in votes:
            keys = arriving.get(item) or earlier.get(item) or set()
            if as_uid(item) in uids:
                handles[item] = "uid", as_uid(item)
            elif len(keys) == 1:
                handles[item] = "imported_row__key", min(keys)
            else:
                cause = "several actions have" if keys else "no action has"
                raise source.error(
                    place,
                    f"{cause} the id {quoted(item)}. Use the id that an export shows, or the one "
                    "in the file that the action was imported from.",
                )
    return handles


def vote_batches(checked: Checked) -> Iterator[tuple[str, Source, list[Vote]]]:
    for name, source, votes in checked.votes:
        numbers: Counter[str] = Counter()
        for start in range(0, len(votes), BATCH):
            batch: list[Vote] = []
            for place, item, rater, label, simulated in votes[start : start + BATCH]:
                numbers[item] += 1
                rater = rater_name(rater or f"#{numbers[item]}", place, source)
                batch.append((place, item, rater, label, simulated))
            yield name, source, batch


def save_votes(
    saver: Saver, handles: dict[str, Handle], name: str, source: Source, votes: list[Vote]
) -> None:
    """A rater's first vote on an action stands: votes are never rewritten."""
    wanted = {handles[item] for _, item, _, _, _ in votes}
    items: dict[Handle, int] = {}
    for field in ("uid", "imported_row__key"):
        values = [value for by, value in wanted if by == field]
        # Naming the project on the row itself lets the database use that row's index.
        owner = "project" if field == "uid" else "imported_row__project"
        actions = Action.objects.filter(**{owner: saver.project, f"{field}__in": values})
        for value, pk in actions.values_list(field, "item"):
            items[field, getattr(value, "hex", value)] = pk
    given = ImportedVote.objects.filter(item__in=items.values())
    labels = {
        (pk, rater): label for pk, rater, label in given.values_list("item", "rater", "label")
    }
    new = []
    for place, item, rater, label, simulated in votes:
        pair = items[handles[item]], rater or ""
        if pair not in labels:
            labels[pair] = label
            new.append((*pair, label, simulated))
        elif labels[pair] != label:
            source.warn(place, "this rater has another vote on this action already, which stands.")
    insert(ImportedVote, "item rater label simulated", new)
    if new:
        saver.record(name).votes += len(new)
    saver.result.votes += len(new)
    saver.result.duplicate_votes += len(votes) - len(new)
