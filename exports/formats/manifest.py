"""`manifest.json`: a version's facts, the hash of every file, and a checksum of itself."""

import hashlib
import json
import os
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from projects.errors import BadInput
from projects.threads import batches, in_threads

MANIFEST = "manifest.json"
FORMAT_VERSION = 1
# How a version is written. One that names none has revision 1, and keeps its bytes. Revision 2
# fits prompts to a trainer, and keeps what is too long for a workbook's cell. Revision 3 has the
# action's value, its surroundings and its evidence. Revision 4 writes boxed PNGs in bands, and
# Parquet in small row groups and several files, with its pictures uncompressed.
EXPORT_REVISION = 4
GENERATOR = "foreclick"
# A file browser leaves these in any folder that it shows.
_LITTER = {".DS_Store", "Thumbs.db"}


def list_files(folder: Path) -> list[str]:
    """All that is under `folder` but the manifest. A link is listed, never followed."""
    names = []
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        prefix = Path(parent).relative_to(folder)
        names += [(prefix / name).as_posix() for name in files + links if name not in _LITTER]
    return sorted(name for name in names if name != MANIFEST)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def manifest_bytes(manifest: dict[str, Any]) -> bytes:
    def encode(content: dict[str, Any]) -> bytes:
        # Sorted, as PostgreSQL does not keep the order of keys.
        text = json.dumps(content, ensure_ascii=False, indent=2, sort_keys=True)
        return text.encode(errors="replace") + b"\n"

    content = {key: value for key, value in manifest.items() if key != "checksum"}
    return encode(content | {"checksum": hashlib.sha256(encode(content)).hexdigest()})


def write_manifest(folder: Path, facts: dict[str, Any]) -> dict[str, Any]:
    def hashes(part: list[str]) -> dict[str, str]:
        return {name: file_hash(folder / name) for name in part}

    files: dict[str, str] = {}
    for found in in_threads(hashes, batches(list_files(folder), 100)):
        files |= found
    manifest = facts | {"generator": GENERATOR, "files": files}
    (folder / MANIFEST).write_bytes(manifest_bytes(manifest))
    return manifest


def read_packed_manifest(packed: IO[bytes]) -> dict[str, Any]:
    with ZipFile(packed) as archive:
        return dict(json.loads(archive.read(MANIFEST)))


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise BadInput(f"{folder} has no {MANIFEST}. Name the folder of an export, unzipped.")
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is damaged: {error}. Export the version again.") from None
    if (
        not isinstance(manifest, dict)
        or manifest.get("generator") != GENERATOR
        or not isinstance(manifest.get("files"), dict)
    ):
        raise BadInput(f"{path} is damaged, or is not the manifest of a Foreclick export.")
    return manifest
