"""The real settings, on a data folder that is thrown away."""

import atexit
import os
import shutil
import tempfile

os.environ["FORECLICK_DATA_DIR"] = tempfile.mkdtemp(prefix="foreclick-tests-")
atexit.register(shutil.rmtree, os.environ["FORECLICK_DATA_DIR"], ignore_errors=True)

from foreclick.settings import *  # noqa: E402, F403
from foreclick.settings import DATA_DIR, DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in production: an in-memory database has neither WAL nor real locking.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
