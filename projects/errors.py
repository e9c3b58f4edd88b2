"""Errors whose message is written for the person who caused them.

Pages, routes and commands show these as they are; any other exception is a bug.
"""


class Refused(Exception):
    """The request cannot be met. The message says what is wrong, where, and what to do."""


class BadInput(Refused):
    """A file or value is not valid."""


class NotAllowed(Refused):
    """This person may not do that."""


class Conflict(Refused):
    """The request was fine once, but things have moved on."""
