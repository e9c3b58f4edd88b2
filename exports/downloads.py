"""A version in one format, as a zip file to download."""

from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from zipfile import ZipFile

from django.conf import settings

from exports.formats.archive import add_member
from exports.formats.dataset import PROGRESS_EVERY, Progress, no_progress
from exports.formats.folder import write_export
from exports.formats.manifest import MANIFEST
from exports.models import Download, Version
from exports.versions import open_version
from projects import files


def make_download(version: Version, format: str, progress: Progress = no_progress) -> Download:
    if download := version.downloads.filter(format=format).first():
        return download
    with (
        TemporaryDirectory(prefix="export-", dir=settings.DATA_DIR) as scratch,
        TemporaryFile(dir=scratch) as packed,
    ):
        folder = Path(scratch, "export")
        names = [MANIFEST, *write_export(open_version(version, progress), format, folder)["files"]]
        with ZipFile(packed, "w") as archive:
            for done, name in enumerate(names):
                if done % PROGRESS_EVERY == 0:
                    progress("Packing", done, len(names))
                with (folder / name).open("rb") as content:
                    add_member(archive, name, content, (folder / name).stat().st_size)
        stored = {"size": packed.tell(), "file": files.store_stream(packed, ".zip")}
    progress("Packing", len(names), len(names))
    return Download.objects.get_or_create(version=version, format=format, defaults=stored)[0]
