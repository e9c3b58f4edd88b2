"""From a user's files to plain values. docs/importing.md says what is accepted.

A `bundle` holds files, a file holds `tables`, and `parts` tells what each table is about.
`actions`, `ratings` and `sites` read the three kinds.
"""
