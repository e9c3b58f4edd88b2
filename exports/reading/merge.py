"""Rows that speak of one element become one action, and their labels its votes."""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from exports.reading.actions import FileAction
from exports.reading.boxes import overlap
from exports.reading.inline_votes import Ballot, commonest

# Two people's boxes around one button differ more than one person's do.
OVERLAP, OWN_OVERLAP = 0.25, 0.8
# A row is compared with so many of the latest that look like it.
MAX_COMPARED = 200
_FILE = "file "
_ADDRESS = re.compile(r"(https?://)?([^/?#]*)/?(.*)", re.IGNORECASE | re.DOTALL)

# An action with the name of the file that it is listed under.
Named = tuple[str, FileAction]


def file_rater(table: str) -> str:
    """Who stands for a table that names no raters. Hashed, as a file's name may betray a label."""
    return _FILE + blake2b(table.encode(errors="replace"), digest_size=4).hexdigest()


def is_named(rater: str) -> bool:
    return bool(rater) and not rater.startswith(_FILE)


@lru_cache(maxsize=4096)
def page_of(url: str) -> str:
    """The same for `A.com`, `https://a.com` and `https://a.com/`."""
    found = _ADDRESS.fullmatch(url)
    assert found
    return f"{found[1] or 'https://'}{found[2]}/".lower() + found[3]


def element_of(action: FileAction, url: str = "") -> str:
    """With the address as it was typed, unless another is given."""
    return f"{url or action.url}\0{action.element_text}\0{action.tag_head}\0{action.operation}"


@dataclass(eq=False)
class Cluster:
    """The rows of one action. The first stands for them."""

    rows: list[FileAction]

    def has_clues_of(self, row: FileAction) -> bool:
        return row.clues == self.rows[0].clues

    def fit(self, row: FileAction) -> float:
        """0 unless a row with the same address, text, tag and operation is about this action."""
        first = self.rows[0]
        own = [other for other in self.rows[:MAX_COMPARED] if other.rater == row.rater]
        again = bool(own)
        boxed = bool(row.box and first.box)
        fit = overlap(row.box, first.box) if row.box and first.box else 1
        if fit < (OWN_OVERLAP if again else OVERLAP):
            return 0
        ids = (_task_id(row), _task_id(first)) if boxed else (row.source_id, first.source_id)
        known_as = [ids[1], *(other.source_id for other in own)]
        same_id = bool(ids[0]) and ids[0] in known_as
        if _other_picture(row, first) and not (same_id and row.element_text):
            return 0
        if same_id:
            return fit
        if row.element_role and first.element_role not in ("", row.element_role):
            return 0
        if not (row.element_text or boxed or self.has_clues_of(row)):
            return 0
        if any(ids):
            # Each person's tool may number the rows in its own way.
            people = is_named(row.rater) and is_named(first.rater)
            return fit if (people or (row.own_ids and first.own_ids)) and not again else 0
        is_shown = row.element_text or boxed or row.clues
        return fit if is_shown or not again or row.label == first.label else 0


C = TypeVar("C", bound=Cluster)


class Clusters(Generic[C]):
    def __init__(self) -> None:
        self.all: list[C] = []
        self._by_id: dict[str, list[C]] = defaultdict(list)
        self._by_look: dict[tuple[str, str], list[C]] = defaultdict(list)

    def add(self, cluster: C) -> None:
        first = cluster.rows[0]
        self.all.append(cluster)
        self._by_id[first.source_id].append(cluster)
        if _task_id(first) != first.source_id:
            self._by_id[_task_id(first)].append(cluster)
        for look in {(first.picture or first.image_name, first.clues), (first.picture, "")}:
            self._by_look[look].append(cluster)

    def find(self, row: FileAction, taken: set[C] | None = None) -> C | None:
        near = [self._by_id.get(id, []) for id in (row.source_id, _task_id(row)) if id]
        if not row.source_id or is_named(row.rater) or row.own_ids:
            looks = [(row.picture or row.image_name, row.clues), (row.picture, ""), ("", "")]
            near += [self._by_look.get(look, []) for look in dict.fromkeys(looks)] + [self.all]
        for clusters in near:
            free = (c for c in clusters[-MAX_COMPARED:] if not taken or c not in taken)
            if fitting := [(fit, cluster) for cluster in free if (fit := cluster.fit(row))]:
                return max(fitting, key=lambda p: (p[0], p[1].rows[0].label == row.label))[1]
        return None


def _task_id(row: FileAction) -> str:
    """Several boxes in one task have the ids 7/1 and 7/2."""
    task, _, number = row.source_id.rpartition("/")
    return task if task and number.isdecimal() else row.source_id


def _other_picture(one: FileAction, other: FileAction) -> bool:
    if one.picture or other.picture:
        return bool(one.picture and other.picture and one.picture != other.picture)
    return bool(one.image_name and other.image_name and one.image_name != other.image_name)


@dataclass
class Pool:
    """Rows from any number of tables. They wait on disk, so their number costs no memory."""

    # Rows that added neither an action nor a vote, and those of them that had no id.
    repeats: int = 0
    unnumbered_repeats: int = 0
    # Actions to which one rater gave differing labels.
    changed_minds: int = 0
    # Where no rater is named, only differing labels tell people from copies: in several tables,
    # and in one.
    tables_differ: bool = False
    rows_differ: bool = False
    _tables: Counter[str] = field(default_factory=Counter)
    _rows: sqlite3.Connection = field(default_factory=lambda: sqlite3.connect(""))

    def __post_init__(self) -> None:
        self._rows.execute("CREATE TABLE rows (element BLOB, id TEXT, file TEXT, packed BLOB)")

    def close(self) -> None:
        self._rows.close()

    def add(self, name: str, table: str, actions: Iterable[FileAction]) -> None:
        self._tables[table] += 1
        count = self._tables[table]
        rater = file_rater(table if count == 1 else f"{table} ({count})")

        def packed(action: FileAction) -> tuple[bytes, str, str, bytes]:
            if action.votes or action.exported:  # Its label is no one person's.
                action = replace(action, rater="")
            elif not action.rater:
                action = replace(action, rater=rater)
            element = blake2b(
                element_of(action, page_of(action.url)).encode(), digest_size=16
            ).digest()
            return element, action.source_id, rater, msgspec.msgpack.encode((name, action))

        self._rows.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", map(packed, actions))

    def merged(self) -> Iterator[list[Named]]:
        """The actions in order, those with one address, text, tag and operation together."""
        self._rows.execute(
            "CREATE TABLE IF NOT EXISTS repeated AS "
            "SELECT element, min(rowid) AS first FROM rows GROUP BY element HAVING count(*) > 1"
        )
        self._rows.execute("CREATE INDEX IF NOT EXISTS by_element ON repeated (element)")
        own_ids = self._tables.total() > 1 and self._ids_clash()
        for group in self._groups("JOIN", own_ids):
            for _, rows in _clustered(group):
                self._note_differences(rows)
        self.repeats = self.unnumbered_repeats = self.changed_minds = 0
        for group in self._groups("LEFT JOIN", own_ids):
            if len(group) > 1:
                yield [(name, self._merge(rows)) for name, rows in _clustered(group)]
            else:
                yield group

    def _ids_clash(self) -> bool:
        """Whether each table numbers its own rows, so that another id is not another action."""
        clashes = self._rows.execute(
            "SELECT 1 FROM rows WHERE id != '' GROUP BY id "
            "HAVING min(file) != max(file) AND min(element) != max(element) LIMIT 1"
        )
        return bool(clashes.fetchall())

    def _groups(self, join: str, own_ids: bool) -> Iterator[list[Named]]:
        rows = self._rows.execute(
            "SELECT coalesce(first, rows.rowid), file, packed "
            f"FROM rows {join} repeated USING (element) ORDER BY 1, rows.rowid"
        )
        decode = msgspec.msgpack.Decoder(Named).decode
        for _, group in groupby(rows, itemgetter(0)):
            found = [(file, decode(packed)) for _, file, packed in group]
            yield list(_told_apart(found, own_ids)) if len(found) > 1 else [found[0][1]]

    def _note_differences(self, rows: list[FileAction]) -> None:
        labels = defaultdict(list)
        for row in rows:
            if row.rater.startswith(_FILE):
                labels[row.rater].append(row.label)
        self.rows_differ |= any(len(set(own)) > 1 for own in labels.values())
        self.tables_differ |= len({own[0] for own in labels.values()}) > 1

    def _merge(self, rows: list[FileAction]) -> FileAction:
        if len(rows) == 1:
            return rows[0]
        votes: dict[str, Ballot] = {}
        seen: Counter[str] = Counter()
        # Label Studio's flat exports list the newest first.
        for row in sorted(rows, key=attrgetter("made")):
            for vote in row.votes:
                votes.setdefault(vote[0], vote)
            rater = row.rater
            if not is_named(rater):
                seen[rater] += 1
                if seen[rater] > 1:
                    rater = f"{rater}, {seen[rater]}" if rater and self.rows_differ else ""
                elif row is not rows[0] and not self.tables_differ:
                    rater = ""
            if rater:  # A person's last label is their vote.
                votes[rater] = rater, row.label, row.simulated
        given = {(row.rater, row.label) for row in rows if is_named(row.rater)}
        given |= {vote[:2] for row in rows for vote in row.votes}
        self.changed_minds += len(given) > len(dict(given))
        listed = any(row.votes for row in rows)
        counted = 1 if listed else max(1, len(votes))
        self.repeats += len(rows) - counted
        self.unnumbered_repeats += (len(rows) - counted) * (not rows[0].source_id)
        # Annotations that were imported into Label Studio may all be ground truth, and differ.
        deciding = [row for row in rows if row.ground_truth] or rows
        labels = [row.label for row in deciding]
        label = commonest(labels)
        pictured = next((row for row in rows if row.picture), rows[0])
        observed = next((row for row in rows if row.requests is not None), rows[0])
        return replace(
            rows[0],
            requests=observed.requests,
            observed_effect=observed.observed_effect,
            label=label,
            undecided=len(set(labels)) > 1 or any(row.undecided for row in deciding),
            note=next((row.note for row in deciding if row.label == label and row.note), ""),
            votes=tuple(votes.values()) if listed or len(votes) > 1 else (),
            picture=pictured.picture,
            title=pictured.title,
            box=pictured.box or next((row.box for row in rows if row.box), None),
            simulated=any(row.simulated for row in rows),
            model_labelled=any(row.model_labelled for row in rows),
        )


def _told_apart(group: list[tuple[str, Named]], own_ids: bool) -> Iterator[Named]:
    """Every Label Studio has an annotator 1. Another file's is another person, unless a copy."""
    files: dict[str, str] = {}
    raters: dict[tuple[str, str], str] = {}
    for file, (name, row) in group:
        if row.made:
            is_first = files.setdefault(row.rater, file) == file
            rater = row.rater if is_first else f"{row.rater} ({file})"
            row = replace(row, rater=raters.setdefault((row.rater, row.made), rater))
        yield name, replace(row, own_ids=True) if own_ids and row.rater else row


def _clustered(group: Sequence[Named]) -> Iterator[tuple[str, list[FileAction]]]:
    clusters, names = Clusters[Cluster](), []
    for name, row in group:
        if cluster := clusters.find(row):
            cluster.rows.append(row)
        else:
            clusters.add(Cluster([row]))
            names.append(name)
    return zip(names, (cluster.rows for cluster in clusters.all), strict=True)
