"""One logic for both of Playwright's APIs.

The client is written as coroutines. With the sync API nothing in them ever suspends, so they
run to their end without an event loop. Held writes need one, and use Playwright's own, which the
sync API runs during each of its calls.
"""

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from greenlet import greenlet  # type: ignore[import-untyped]

T = TypeVar("T")


def is_async(playwright_object: object) -> bool:
    return playwright_object.__class__.__module__.startswith("playwright.async_api")


async def done(result: Any) -> Any:
    """The result of a Playwright call, whichever API made it."""
    return await result if inspect.isawaitable(result) else result


def run_now(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    work.close()
    raise RuntimeError("One guard cannot serve Playwright's sync and async APIs together.")


class Loop:
    """Playwright's event loop, and the ways into and out of it."""

    def __init__(self, playwright_object: Any) -> None:
        self._anchor, self.is_async = playwright_object, is_async(playwright_object)
        self._loop: asyncio.AbstractEventLoop = playwright_object._loop
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def enter(self, work: Coroutine[Any, Any, T]) -> T:
        """From the agent's call, for work that suspends."""
        result: T = await work if self.is_async else self._anchor._sync(work)
        return result

    async def call(self, method: Callable[..., Any], *args: Any) -> Any:
        """From a task, for a method of Playwright's or a coroutine function that calls some."""

        async def work() -> Any:
            return await done(method(*args))

        if self.is_async:
            return await work()
        ending = self._loop.create_future()

        def run() -> None:
            try:
                result = run_now(work())
            except Exception as error:
                if not ending.done():
                    ending.set_exception(error)
            else:
                if not ending.done():
                    ending.set_result(result)

        # A sync call blocks its greenlet, so it gets its own, as Playwright's listeners do.
        self._loop.call_soon(lambda: greenlet(run).switch())
        return await ending
