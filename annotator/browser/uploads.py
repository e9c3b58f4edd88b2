"""Stands in for Chromium's file chooser: the files come from the person's own machine."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error, FileChooser, FilePayload

from annotator.browser.steps import StepLog
from projects.errors import BadInput, Conflict

MAX_BYTES = 10_000_000


@dataclass(frozen=True)
class Upload:
    name: str
    type: str
    content: bytes


class Uploads:
    def __init__(self, steps: StepLog, tell: Callable[[dict[str, Any]], None]) -> None:
        self._steps, self._tell = steps, tell
        self._chooser: FileChooser | None = None

    async def ask(self, chooser: FileChooser) -> None:
        self._chooser = chooser
        with suppress(Error):
            accept = await chooser.element.get_attribute("accept") or ""
            limits = {"accept": accept[:500], "multiple": chooser.is_multiple(), "most": MAX_BYTES}
            self._tell({"type": "upload", **limits})

    async def give(self, uploads: list[Upload]) -> None:
        if sum(len(upload.content) for upload in uploads) > MAX_BYTES:
            raise BadInput(f"The files are over {MAX_BYTES // 10**6} MB. Choose smaller ones.")
        chooser, self._chooser = self._chooser, None
        if chooser:
            payloads = [
                FilePayload(
                    name=u.name, mimeType=u.type or "application/octet-stream", buffer=u.content
                )
                for u in uploads
            ]
            with suppress(Error):
                url = chooser.page.url
                await chooser.set_files(payloads, timeout=10_000)
                # A file's name may be personal, and reviewers have no use for it.
                self._steps.add(
                    "upload", url, value=f"{len(uploads)} file{'s' * (len(uploads) != 1)}"
                )
                return
        raise Conflict("The page no longer waits for a file. Click its file field again.")
