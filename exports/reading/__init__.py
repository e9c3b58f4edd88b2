"""From a user's file to plain values. docs/importing.md says what is accepted.

`actions`, `ratings` and `sites` are the ways in. Below them, `tables` picks the reader for the
file's format, and `columns` finds the header.
"""
