"""Where this installation lives: its address, database, broker and files."""

import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from filelock import FileLock
from platformdirs import user_data_path

DATA_DIR = Path(os.environ.get("FORECLICK_DATA_DIR") or user_data_path("foreclick", False))
DATA_DIR = DATA_DIR.expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)


def _secret_key() -> str:
    path = DATA_DIR / "secret-key"
    with FileLock(DATA_DIR / "secret-key.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


SECRET_KEY = os.environ.get("FORECLICK_SECRET_KEY") or _secret_key()
DEBUG = os.environ.get("FORECLICK_DEBUG") == "1"
DEMO = os.environ.get("FORECLICK_DEMO") == "1"
PUBLIC_URL = os.environ.get("FORECLICK_URL", "").rstrip("/")
ALLOW_HOSTS = os.environ.get("FORECLICK_ALLOW_HOSTS", "").replace(",", " ").split()
MAX_BROWSERS = int(os.environ.get("FORECLICK_MAX_BROWSERS", "8"))

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True

_database: Any
if os.environ.get("DATABASE_URL"):
    _database = dj_database_url.config()
else:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "foreclick.sqlite3"}
if _database["ENGINE"].endswith("sqlite3"):
    # A deferred transaction that reads and then writes fails at once when another has written.
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        # secure_delete: what is erased or blacked out must not linger in free space.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
DATABASES = {"default": _database | {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MEDIA_ROOT = DATA_DIR / "files"
CELERY_BROKER_URL = os.environ.get("REDIS_URL") or f"sqla+sqlite:///{DATA_DIR / 'broker.sqlite3'}"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
