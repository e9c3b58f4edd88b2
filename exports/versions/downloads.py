"""A version in one form, put together in a scratch folder and kept as a zip file.

Every later export is a copy of that file, so its bytes outlast any upgrade of Foreclick, Pillow
or pyarrow. An export to a folder keeps a thin one, so that it needs no room for its pictures twice.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.db import transaction
from filelock import FileLock, Timeout

from exports.formats import FORMATS, Form
from exports.formats.archive import move_member
from exports.formats.dataset import PROGRESS_EVERY, Progress, no_progress
from exports.formats.folder import replacing, write_export
from exports.formats.manifest import MANIFEST, read_manifest, read_packed_manifest
from exports.formats.thin_zip import THIN, open_thin, write_thin
from exports.versions.models import Download, Version
from exports.versions.store import provisional_files
from exports.versions.versions import (
    ACTIONS,
    VersionKind,
    check_version_name,
    freeze_version,
    open_version,
    require_open,
)
from projects import audit, files
from projects.errors import BadInput, Refused
from projects.jobs import start_job
from projects.locks import exclusively
from projects.models import Job, Project, User
from projects.roles import require_role
from review.blindness import OVERSEERS, reveal_verdicts

_PACKED = "download.zip"


@contextmanager
def scratch_folder(version: Version) -> Iterator[Path]:
    """An empty folder for one writer at a time, on whichever machine."""
    name = f"version-{version.pk}"
    folder = Path(settings.DATA_DIR, "exporting", name)
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")), exclusively(name):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned() -> None:
    """What killed writers left here. An erasure that another machine runs cannot reach it."""
    for folder in Path(settings.DATA_DIR, "exporting").glob("*/"):
        with suppress(Timeout), FileLock(folder.with_suffix(".lock"), timeout=0):
            shutil.rmtree(folder, ignore_errors=True)


def start_export(
    project: Project, user: User, kind: VersionKind, name: str, form: Form, seed: int | None
) -> Job:
    """Its job freezes the version if it is new, and writes the download."""
    require_role(project, user, *OVERSEERS)
    check_version_name(name)
    title = f"Export {name}" + ("" if kind is ACTIONS else f" of the {kind.name}")
    link = {"url": kind.download_url(project, name, form), "title": f"Download {name}"}
    return start_job(
        project, user, kind.task, title, name=name, seed=seed, next=link, **form._asdict()
    )


def run_export(job: Job, progress: Progress, kind: VersionKind = ACTIONS) -> dict[str, Any]:
    asked = job.arguments
    form = Form.of(asked["format"], asked.get("images"))
    version = freeze_version(job.project, asked["name"], asked["seed"], job.author, progress, kind)
    with files.open_file(make_download(version, form, progress).file) as packed:
        manifest = read_packed_manifest(packed)
    size = f"{kind.name.label}: {version.size:,}"
    return {
        "message": f"Version {version.name} is ready as {form}. {size}.",
        "warnings": manifest.get("warnings", []),
        "next": asked["next"],
    }


def make_download(version: Version, form: Form, progress: Progress = no_progress) -> Download:
    if download := _kept(version, form):
        return download
    with scratch_folder(version) as folder:
        version.refresh_from_db()
        if download := _kept(version, form):
            return download
        manifest = write_export(open_version(version, progress), form, folder)
        packed = folder / _PACKED
        _pack(folder, manifest, packed, progress)
        return _keep(version, form, packed, ".zip", packed.stat().st_size)


def open_download(download: Download) -> IO[bytes]:
    """Its zip file."""
    if download.file.endswith(THIN):
        return open_thin(download.file, files.open_file)
    return files.open_file(download.file)


def export_to(version: Version, form: Form, folder: Path) -> dict[str, Any]:
    """Put the export in `folder`, in place of any earlier one, and return its manifest."""
    with replacing(folder) as new:
        if not (download := _kept(version, form)):
            with scratch_folder(version) as scratch:
                version.refresh_from_db()
                if not (download := _kept(version, form)):
                    dataset = replace(open_version(version), images=form.images)
                    hashes = write_export(dataset, form, new)["files"]
                    size = write_thin(dataset, new, hashes, scratch / _PACKED)
                    _keep(version, form, scratch / _PACKED, THIN, size)
        if download:
            _unpack(download, new)
        version.refresh_from_db()
        require_open(version)
        return read_manifest(new)


def _unpack(download: Download, folder: Path) -> None:
    try:
        with open_download(download) as packed:
            ZipFile(packed).extractall(folder)
    except (BadZipFile, FileNotFoundError) as error:
        raise Refused(
            f"The stored files of this export are damaged: {error}. Restore them from a backup."
        ) from None


def _kept(version: Version, form: Form) -> Download | None:
    require_open(version)
    if form.format not in (known := version.manifest.get("formats", FORMATS)):
        raise BadInput(
            f'"{form.format}" is not a format of this version. Use one of {", ".join(known)}.'
        )
    return version.downloads.filter(**form._asdict()).first()


def _keep(version: Version, form: Form, packed: Path, suffix: str, size: int) -> Download:
    with provisional_files() as store:
        # Already now: an erasure's job may be over, and would not find what a kill left.
        version.refresh_from_db()
        require_open(version)
        stored = {"size": size, "file": store(packed, suffix)}
        with transaction.atomic():
            locked = Version.every.select_for_update(no_key=True)
            version.refresh_from_db(from_queryset=locked)
            require_open(version)
            return version.downloads.get_or_create(**form._asdict(), defaults=stored)[0]


def record_download(download: Download, user: User, kind: VersionKind) -> str:
    """Note that the person now knows the labels, and return the name to give the file."""
    version, form = download.version, download.format
    project, name = version.project, version.name
    require_role(project, user, *OVERSEERS)
    reveal_verdicts(project, user)
    kind.reveal(version, user)
    if download.images != Form.of(form).images:
        form += f"-{download.images}"
    stem, entry = name, f"downloaded {name} as {form}"
    if kind is not ACTIONS:
        stem, entry = f"{kind.name}-{name}", f"downloaded the {kind.name} of {name}"
    audit.record(audit.Kind.DOWNLOAD, user, project, entry)
    return f"{project.slug}-{stem}-{form}.zip"


def _pack(folder: Path, manifest: dict[str, Any], packed: Path, progress: Progress) -> None:
    names = [MANIFEST, *manifest["files"]]
    with ZipFile(packed, "w") as archive:
        for done, name in enumerate(names):
            if done % PROGRESS_EVERY == 0:
                progress("Packing", done, len(names))
            move_member(archive, name, folder / name)
