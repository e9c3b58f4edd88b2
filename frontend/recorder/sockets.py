"""The recorder's two sockets: the page's, and that of `foreclick record` on a person's machine."""

import asyncio
import json
from collections.abc import Mapping
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import msgspec
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user

from annotator.browser.draft import plain
from annotator.browser.driver import Message
from annotator.browser.sender import Sender
from annotator.qualification import require_qualified
from frontend.recorder.sittings import Sitting, sitting_of
from frontend.recorder.window import Window
from projects.errors import BadInput, NotAllowed, Refused
from projects.models import Project, Role, User
from projects.roles import projects_of
from projects.tokens import token_owner

RECHECK_SECONDS = 15


class SignedOut(NotAllowed):
    """Signing in again will mend it."""


class _GatedSocket(AsyncWebsocketConsumer):
    """Open for as long as its person is signed in, an annotator and qualified."""

    sitting: Sitting | None = None

    def identify(self) -> User:
        raise NotImplementedError

    def join(self, sitting: Sitting) -> None:
        raise NotImplementedError

    async def deliver(self, message: Message | bytes) -> None:
        raise NotImplementedError

    async def connect(self) -> None:
        self.sender = Sender(self.deliver)
        self._tasks: list[asyncio.Task[None]] = []
        await self.accept()
        if admitted := await self._admitted():
            self.sitting = sitting_of(*admitted)
            self._tasks = [asyncio.create_task(job) for job in (self.sender.run(), self._recheck())]
            self.join(self.sitting)

    async def disconnect(self, code: int) -> None:
        self._leave()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def dispatch(self, message: Mapping[str, Any]) -> None:
        # Channels would wait for the database's thread before every move of the mouse.
        await getattr(self, message["type"].replace(".", "_"))(message)

    def _leave(self) -> None:
        if sitting := self.sitting:
            self.sitting = None
            sitting.leave(self.sender)

    async def _recheck(self) -> None:
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            if not await self._admitted():
                return

    async def _admitted(self) -> tuple[Project, User] | None:
        try:
            admitted: tuple[Project, User] = await database_sync_to_async(self._admit)()
        except Refused as error:
            kind = "signed out" if isinstance(error, SignedOut) else "refused"
            if kind == "refused" and self.sitting and self.sitting.page is self.sender:
                self.sitting.end()  # Or it would keep its place, and go on probing.
            self._leave()
            await self.deliver({"type": kind, "message": str(error)})
            await self.close()
            return None
        return admitted

    def _admit(self) -> tuple[Project, User]:
        user, slug = self.identify(), self.scope["url_route"]["kwargs"].get("slug")
        if not slug:
            own = user.memberships.filter(role=Role.ANNOTATOR)
            if len(slugs := sorted(own.values_list("project__slug", flat=True))) != 1:
                raise BadInput(
                    f"Name a project with --project. Yours: {', '.join(slugs) or 'none'}."
                )
            slug = slugs[0]
        if not (project := projects_of(user).filter(slug=slug).first()):
            raise NotAllowed(f'{user} is in no project "{slug}".')
        require_qualified(project, user, Role.ANNOTATOR)
        return project, user


class PageSocket(_GatedSocket):
    """JSON both ways, and pictures as binary messages."""

    def identify(self) -> User:
        key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)
        request: Any = SimpleNamespace(
            session=import_module(settings.SESSION_ENGINE).SessionStore(key)
        )
        if not isinstance(user := get_user(request), User):
            raise SignedOut("Your sign-in has expired.")
        return user

    def join(self, sitting: Sitting) -> None:
        sitting.join(self.sender)

    async def deliver(self, message: Message | bytes) -> None:
        if isinstance(message, bytes):
            await self.send(bytes_data=message)
        else:
            await self.send(json.dumps(message))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            command = msgspec.json.decode(text_data or "", type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError):
            self.sender.tell({"type": "notice", "message": "That message was not a JSON object."})
            return
        if command.get("type") == "seen":
            self.sender.seen()
        elif self.sitting and self.sitting.page is self.sender:
            await self.sitting.obey(command)


class WindowSocket(_GatedSocket):
    """MessagePack both ways."""

    def identify(self) -> User:
        header = dict(self.scope["headers"]).get(b"authorization", b"").decode("latin-1")
        if not (user := token_owner(header.removeprefix("Token "))):
            raise NotAllowed("This token is not valid. Make one under Password and tokens.")
        return user

    def join(self, sitting: Sitting) -> None:
        self._window = Window(self.sender, sitting)
        self.sender.tell({"type": "welcome", "project": sitting.project.slug})
        sitting.use_window(self._window)

    async def deliver(self, message: Message | bytes) -> None:
        await self.send(bytes_data=msgspec.msgpack.encode(plain(message)))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            message = msgspec.msgpack.decode(bytes_data or b"", type=dict[str, Any] | bytes)
        except (msgspec.DecodeError, RecursionError):
            await self.close()
            return
        if self.sitting and self.sitting.window is self._window:
            self._window.hear(plain(message))
