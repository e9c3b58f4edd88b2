"""Links and a host through a real Redis. A made-up `foreclick record` stands in for Chromium."""

import asyncio
import json

import msgspec
import pytest
from channels.db import database_sync_to_async
from django.db import connections

from foreclick_gate.gate import Outcome
from frontend.recordings import sessions
from frontend.recordings.relay import links, protocol, registry
from frontend.recordings.relay.host import Host


class End:
    """A socket's far end."""

    def __init__(self, kind, team):
        self._frames, self._kind = asyncio.Queue(), kind
        self.link = links.Link(kind, team.project, team.annotator, self._frames.put)
        self.running = asyncio.create_task(self.link.run())

    async def say(self, message):
        encode = json.dumps if self._kind == "page" else msgspec.msgpack.encode
        await self.link.hear(encode(message))

    async def next(self):
        frame = await asyncio.wait_for(self._frames.get(), 60)
        if self._kind == "window":
            return msgspec.msgpack.decode(frame)
        return frame if isinstance(frame, bytes) else json.loads(frame)

    async def until(self, **wanted):
        while True:
            told = await self.next()
            if isinstance(told, dict) and wanted.items() <= told.items():
                return told


@pytest.fixture
async def redis(own_redis, settings, monkeypatch):
    settings.REDIS_URL = own_redis.url
    monkeypatch.setattr(registry, "GRACE_SECONDS", 1)
    async with protocol.connect() as client:
        monkeypatch.setattr(links, "_shared_redis", lambda: client)
        yield client
    await database_sync_to_async(connections.close_all)()


async def test_a_slow_page_gets_the_latest_picture_and_no_backlog(redis, transactional_db, team):
    assert await End("page", team).next() == {"type": "no browsers"}
    hosting = asyncio.create_task(Host().run())
    while not await registry.live_hosts(redis):  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    page = End("page", team)
    await page.until(state="closed")
    window = End("window", team)
    await window.until(type="start")
    await window.say({"type": "started"})
    await page.until(state="open")

    for number in range(30):
        await window.say(b"picture %d" % number)
        await window.until(type="seen")
    assert [await page.next(), await page.next()] == [b"picture 0", b"picture 1"]
    await page.say({"type": "seen"})
    assert await page.next() == b"picture 29"

    # As when its web process is killed: nobody says goodbye.
    window.running.cancel()
    await asyncio.wait([window.running])
    await page.until(reason="The connection to your own browser has ended.")
    hosting.cancel()
    await asyncio.wait([hosting, page.running])
    assert await registry.live_hosts(redis) == {}


async def test_a_link_that_is_cancelled_in_the_midst_of_a_message_stops(redis):
    async def write():
        for _ in range(20):
            await protocol.post(redis, "nobody", protocol.Ping("link"))

    for turns in range(20):
        writing = asyncio.create_task(write())
        for _ in range(turns):
            await asyncio.sleep(0)
        writing.cancel()
        await asyncio.wait([writing])
        assert writing.cancelled()


@pytest.mark.parametrize("end", ["sent", "page lost", "redis lost"])
async def test_a_held_write_is_decided_through_redis_or_else_refused(
    redis, own_redis, transactional_db, team, site, settings, end
):
    settings.ALLOW_HOSTS = [site.host]
    site.pages["/"] = "<body onload=order.submit()><form id=order method=post action=/order>"
    hosting = asyncio.create_task(Host().run())
    while not await registry.live_hosts(redis):  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    page = End("page", team)
    try:
        await page.until(state="closed")
        await page.say({"type": "open", "url": site.url, "profile": {}})
        while not (question := (await page.until(type="held"))["question"]):
            pass
        (write,) = sessions.all_sessions()[0]._browser._browser.writes.gate.held
        if end == "sent":
            numbers = question["requests"][0]["numbers"]
            for _ in range(2):
                await page.say({"type": "decide", "answer": "send", "numbers": numbers})
            await page.until(type="sent", status=200)
        elif end == "page lost":
            page.running.cancel()
        else:
            own_redis.kill()
        outcome = await asyncio.wait_for(write.outcome, 60)
        assert outcome is (Outcome.SENT if end == "sent" else Outcome.REFUSED)
    finally:
        for task in (hosting, page.running):
            task.cancel()
        await asyncio.wait([hosting, page.running])
    assert site.requests.count("POST /order") == (end == "sent")
