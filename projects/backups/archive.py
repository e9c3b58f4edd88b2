"""Writing a backup's zip, and reading it back."""

import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings

from projects import files
from projects.backups.tables import load_database, save_database
from projects.errors import BadInput, Conflict
from projects.models import Project, User

DATABASE, KEY, FILES = "database.sqlite3", "secret-key", "files/"


def back_up(path: Path) -> int:
    """Returns the number of stored files. `path` appears whole or not at all."""
    with TemporaryDirectory(prefix=".backup-", dir=path.parent) as scratch:
        database, packed, count = Path(scratch, DATABASE), Path(scratch, "zip"), 0
        # The rows first: a file is stored before its row, so none that they name is missed.
        save_database(database)
        packed.touch(mode=0o600)
        with packed.open("wb") as stream:
            with ZipFile(stream, "w") as archive:
                archive.write(database, DATABASE, ZIP_DEFLATED)
                archive.writestr(KEY, settings.SECRET_KEY)
                for name in files.all_names():
                    # One that is erased meanwhile must not live on in a backup.
                    with suppress(FileNotFoundError), files.open_file(name) as content:
                        with archive.open(FILES + name, "w", force_zip64=True) as member:
                            shutil.copyfileobj(content, member)
                        count += 1
            stream.flush()
            os.fsync(stream.fileno())
        packed.replace(path)
    return count


def restore(path: Path, overwrite: bool = False) -> int:
    """Returns the number of stored files. If it fails, the database is as it was."""
    if not overwrite and (User.objects.exists() or Project.objects.exists()):
        raise Conflict(
            "The database already holds projects or people. Restore into an empty one, or add "
            "--overwrite to replace all that it holds."
        )
    try:
        with ZipFile(path) as archive, TemporaryDirectory(dir=settings.DATA_DIR) as scratch:
            if not {DATABASE, KEY} <= set(archive.namelist()):
                raise BadZipFile("it holds no database")
            key, database = archive.read(KEY).decode(), Path(archive.extract(DATABASE, scratch))
            names = {_restore_file(archive, m) for m in archive.namelist() if m.startswith(FILES)}
            load_database(database)
    except (BadZipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{path}: this is not a whole Foreclick backup ({error}).") from None
    (settings.DATA_DIR / KEY).touch(mode=0o600)
    (settings.DATA_DIR / KEY).write_text(key)
    # Other stored files stay: a second database may share this data folder.
    return len(names)


def _restore_file(archive: ZipFile, member: str) -> str:
    with archive.open(member) as content:
        name = files.store_stream(content, "".join(Path(member).suffixes))
    if FILES + name != member:
        raise BadZipFile(f"{member} is damaged")
    return name
