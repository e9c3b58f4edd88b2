"""The limit on browsers that this process runs at once, and the queue for a place."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from django.conf import settings

from annotator.browser.probe import Prober

# Holders first, then those who wait, each in the order of asking.
_line: list[asyncio.Event] = []
_prober: Prober | None = None


def anyone_waits() -> bool:
    return len(_line) > settings.MAX_BROWSERS


@asynccontextmanager
async def place(waiting: Callable[[int], None]) -> AsyncIterator[Prober]:
    """Hold a place, with the prober that all holders share, and so one spare browser.

    Until there is a place, `waiting` is told the number in the queue, from 1.
    """
    global _prober
    _line.append(moved := asyncio.Event())
    try:
        while (number := _line.index(moved) + 1 - settings.MAX_BROWSERS) > 0:
            waiting(number)
            await moved.wait()
            moved.clear()
        _prober = _prober or Prober()
        yield _prober
    finally:
        _line.remove(moved)
        for other in _line:
            other.set()
        if _prober and not _line:
            unused, _prober = _prober, None
            await unused.__aexit__()
