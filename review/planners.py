"""What the databases' query planners are told, so that a large project gets good plans."""

from typing import Any

from django.db import connections

_APPS = ("annotator_", "review_")
# The tables that grow with the actions. The others stay short.
_LONG = {
    *("annotator_action", "annotator_evidence", "annotator_proposal", "annotator_snapshot"),
    *("annotator_step", "review_importedvote", "review_item", "review_matter", "review_review"),
    *("review_seat", "review_verdict", "review_vote"),
}
_LONG_ROWS, _SHORT_ROWS = 10_000_000, 10_000
# Partial indexes that hold only a few of their table's rows.
_SPARSE = {"gold_checks", "gold_pool", "held_seats", "skips"}
# How many values these columns have. Any other all but names a row.
_VALUES = {
    **{"topic": 1, "state": 10, "project_id": 10, "guideline_id": 20, "site_id": 20_000},
    **dict.fromkeys(["annotator_id", "author_id", "reviewer_id"], 500),
}
_ROWS_A_VALUE, _ROWS_A_NULL = 3, 100


def tune_postgresql(connection: Any, **_: Any) -> None:
    """Its defaults are for spinning disks and long queries. A server's own setting stands."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("""
                SELECT set_config(name, wanted, false) FROM pg_settings
                JOIN (VALUES ('random_page_cost', '1.1'), ('jit', 'off')) AS ours (name, wanted)
                USING (name) WHERE source = 'default'""")


def write_statistics(using: str, **_: Any) -> None:
    """Tell SQLite what a large database looks like.

    Untold, it takes every index to narrow a table down to ten rows, and so reads a project's
    million items to find fifty by their ids. `ANALYZE` would tell it, but stops all writing while
    it runs. Fixed figures also give a test the same plans as a large project.
    """
    if connections[using].vendor != "sqlite":
        return
    with connections[using].cursor() as cursor:
        cursor.execute("""
            SELECT t.name, i.name, i."unique", c.name, NOT f."notnull"
            FROM sqlite_master t, pragma_index_list(t.name) i, pragma_index_info(i.name) c
            JOIN pragma_table_info(t.name) f ON f.name = c.name
            WHERE t.type = 'table' ORDER BY i.name, c.seqno""")
        indexes: dict[tuple[str, str, bool], list[tuple[str, bool]]] = {}
        for table, index, is_unique, column, may_be_null in cursor.fetchall():
            if table.startswith(_APPS):
                indexes.setdefault((table, index, is_unique), []).append((column, may_be_null))
        # This makes the table of statistics, and the second time, loads it.
        cursor.execute("ANALYZE sqlite_master")
        cursor.execute("DELETE FROM sqlite_stat1")
        rows = [(*key[:2], _figures(*key, columns)) for key, columns in indexes.items()]
        marks = ", ".join(["(%s, %s, %s)"] * len(rows))
        if rows:
            cursor.execute(f"INSERT INTO sqlite_stat1 VALUES {marks}", sum(rows, ()))
        cursor.execute("ANALYZE sqlite_master")


def _figures(table: str, index: str, is_unique: bool, columns: list[tuple[str, bool]]) -> str:
    """The rows in the index, then those that share its first column, its first two, and so on."""
    rows = [_LONG_ROWS if table in _LONG and index not in _SPARSE else _SHORT_ROWS]
    for column, may_be_null in columns:
        if column in _VALUES:
            rows.append(max(rows[-1] // _VALUES[column], 1))
        else:
            rows.append(min(rows[-1], _ROWS_A_NULL if may_be_null else _ROWS_A_VALUE))
    return " ".join(map(str, [*rows[:-1], 1 if is_unique else rows[-1]]))
