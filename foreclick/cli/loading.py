"""Loading code without the garbage collector, which would take a quarter of the time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_code() -> Iterator[None]:
    """What is loaded stays until the end, so no later collection looks through it either."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
