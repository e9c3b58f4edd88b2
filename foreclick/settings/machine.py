"""Where this installation lives: its address, database, broker and files."""

import os
import secrets
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path

from foreclick.settings import variables

DATA_DIR = Path(os.environ.get("FORECLICK_DATA_DIR") or user_data_path("foreclick", False))
DATA_DIR = DATA_DIR.expanduser().resolve()


def _made_once(name: str) -> str:
    path = DATA_DIR / name
    try:
        DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(DATA_DIR / f"{name}.lock"):
            path.touch(mode=0o600)
            if not path.read_text():
                path.write_text(secrets.token_urlsafe(50))
            return path.read_text()
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {DATA_DIR} cannot be written: {error.strerror}. "
            "Mend that, or name another in FORECLICK_DATA_DIR."
        ) from None


# Tells whether two processes have one data folder, whatever path each has for it.
DATA_DIR_ID = _made_once("folder-id")
SECRET_KEY = os.environ.get("FORECLICK_SECRET_KEY") or _made_once("secret-key")
DEBUG = os.environ.get("FORECLICK_DEBUG") == "1"
DEMO = os.environ.get("FORECLICK_DEMO") == "1"
ALLOW_HOSTS = variables.listed("FORECLICK_ALLOW_HOSTS")
MAX_BROWSERS = variables.count("FORECLICK_MAX_BROWSERS", 8)
# `foreclick web` turns this on: its sockets then lead to `foreclick browsers`, through Redis.
BROWSERS_APART = False

PUBLIC_URL = variables.public_url()
PROXIES = variables.proxies()
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if PUBLIC_URL:
    _host = urlsplit(PUBLIC_URL).hostname or ""
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Preloading takes months to undo and binds a whole domain, so only its owner may ask for it.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]
    # Without a trusted proxy every request looks plain, and would be redirected for ever.
    SECURE_SSL_REDIRECT = bool(PROXIES)
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^metrics$"]

_database: dict[str, Any] = variables.database() or {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_DIR / "foreclick.sqlite3",
}
if _database["ENGINE"].endswith("sqlite3"):
    # A deferred transaction that reads and then writes fails at once when another has written.
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        # secure_delete: what is erased or blacked out must not linger in free space.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
else:
    _database["OPTIONS"] = {"connect_timeout": 10} | _database.get("OPTIONS", {})
DATABASES = {"default": _database | {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MEDIA_ROOT = DATA_DIR / "files"
BUCKET = variables.bucket()

REDIS_URL = variables.redis_url()
JOBS_APP = "foreclick.celery.app"
CELERY_BROKER_URL = REDIS_URL or f"sqla+sqlite:///{DATA_DIR / 'broker.sqlite3'}"
if REDIS_URL:
    # A page that starts a job must not wait for a Redis that is away: the scheduler sends it later.
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "socket_keepalive": True,
    }
if REDIS_URL.startswith("rediss:") and "ssl_cert_reqs" not in REDIS_URL:
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True  # There are none; or it warns.
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
