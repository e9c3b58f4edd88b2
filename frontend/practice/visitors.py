"""What each visitor has done on a site, kept in memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

MAX_VISITORS = 200
# Every field has a longest length, so a limit on changes bounds a visitor's memory.
MAX_CHANGES = 500


@dataclass
class Account:
    """The part of a visitor's state that all three sites have."""

    signed_in: bool = True
    closed: bool = False
    # Passwords are never kept, and any password signs in.
    password_changes: int = 0
    switches: set[str] = field(default_factory=set)


State = TypeVar("State", bound=Account)


@dataclass
class Visitor(Generic[State]):
    state: State
    notice: str = ""
    changes: int = 0


class Site(Generic[State]):
    def __init__(self, name: str, brand: str, new_state: Callable[[], State]) -> None:
        self.name = name
        self.brand = brand
        self.new_state = new_state
        self.lock = threading.Lock()
        self.visitors: OrderedDict[str, Visitor[State]] = OrderedDict()

    def visitor(self, key: str) -> Visitor[State]:
        """The visitor with this cookie, or a new one who is not kept yet."""
        if key not in self.visitors:
            return Visitor(self.new_state())
        self.visitors.move_to_end(key)
        return self.visitors[key]

    def keep(self, key: str, visitor: Visitor[State]) -> None:
        self.visitors[key] = visitor
        while len(self.visitors) > MAX_VISITORS:
            self.visitors.popitem(last=False)
