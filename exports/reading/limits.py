"""How much a file may hold. docs/importing.md states these."""

MAX_FILE_BYTES = 1_000_000_000
# Compressed formats can hold far more than their size suggests.
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_EXPANSION = 100
# A JSON document, unlike JSONL, is held in memory whole.
MAX_JSON_CHARACTERS = 250_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_NESTING = 50
# Cells that are not read, such as a page's HTML, only have to fit on a line.
MAX_CELL_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 10_000_000
# The header is among this many first rows.
HEAD_ROWS = 50
