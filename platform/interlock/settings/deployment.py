"""The database, the broker and logging: what differs between the embedded and the production deployment."""

import os
import re
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from interlock.settings import home
from interlock.settings.home import count, env, origin, setting

HOME = home.HOME
REDIS_URL = setting("REDIS_URL", "", "like redis://HOST:6379/0", re.compile("rediss?://").match)
EMBEDDED = not env.str("DATABASE_URL", "")
DEMO = False  # `serve --demo` turns it on.

DATABASES: dict[str, dict[str, Any]]
if EMBEDDED:
    # SQLite gives its side files the mode of the database, so creating that one privately covers them all.
    if not (HOME / "interlock.sqlite3").exists():
        (HOME / "interlock.sqlite3").touch(mode=0o600)
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": HOME / "interlock.sqlite3",
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 60,
                # FULL, because an effect must be on disk before it is attempted.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    }
else:
    DATABASES = {"default": env.db("DATABASE_URL")}
    if "postgresql" not in DATABASES["default"].get("ENGINE", ""):
        raise ImproperlyConfigured("DATABASE_URL must name PostgreSQL (postgres://…). Leave it unset for SQLite.")
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
    DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {
        "min_size": 1,
        "max_size": count("INTERLOCK_DATABASE_POOL", 16),
        "timeout": 15,
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

LOCAL_URL = origin("INTERLOCK_LOCAL_URL")
VAULT_KEYS: str = env.str("INTERLOCK_VAULT_KEYS", "")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its spare threads spin, and take the cores from other calls.
MODEL_DIR: str = env.str("INTERLOCK_MODEL_DIR", "")

CALLS_A_SECOND: int = count("INTERLOCK_CALLS_A_SECOND", 5000)
MOST_PENDING_ITEMS: int = count("INTERLOCK_MOST_PENDING_ITEMS", 10_000)
RETENTION_DAYS: float = setting("INTERLOCK_RETENTION_DAYS", 0.0, "0 to 36500", lambda days: 0 <= days <= 36500)
METRICS_TOKEN: str = env.str("INTERLOCK_METRICS_TOKEN", "")

LEASE_SECONDS: float = setting("INTERLOCK_LEASE_SECONDS", 15.0, "1 to 3600", lambda seconds: 1 <= seconds <= 3600)
SWEEP_SECONDS = 0.5
WORKER_SLOTS = {"rides": count("INTERLOCK_RIDE_SLOTS", 16), "runs": count("INTERLOCK_RUN_SLOTS", 8)}

CELERY_BROKER_URL = REDIS_URL or "memory://localhost"
CELERY_BROKER_TRANSPORT = None if REDIS_URL else "apps.runs.embedded_broker:Transport"
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 5, "socket_connect_timeout": 2}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "chores"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # The sweeper rings again.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0


def _mailer(url: dict[str, Any]) -> dict[str, Any]:
    """django-environ names the parts of a URL after the settings that MAILERS replaces."""
    parts = {
        "smtp": {
            "host": url["EMAIL_HOST"],
            "port": url["EMAIL_PORT"],
            "username": url["EMAIL_HOST_USER"],
            "password": url["EMAIL_HOST_PASSWORD"],
            "use_tls": url.get("EMAIL_USE_TLS"),
            "use_ssl": url.get("EMAIL_USE_SSL"),
            "timeout": 20,
        },
        "filebased": {"file_path": url["EMAIL_FILE_PATH"]},
    }
    return {"BACKEND": url["EMAIL_BACKEND"], "OPTIONS": parts.get(url["EMAIL_BACKEND"].split(".")[-2], {})}


MAILERS = {"default": _mailer(env.email_url("EMAIL_URL"))} if env.str("EMAIL_URL", "") else {}
DEFAULT_FROM_EMAIL: str = env.str("INTERLOCK_EMAIL_FROM", "interlock@localhost")

_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
_LEVEL = setting("INTERLOCK_LOG_LEVEL", "WARNING", f"one of {', '.join(_LEVELS)}", lambda name: name.upper() in _LEVELS)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"safe": {"()": "apps.base.logs.Formatter", "as_json": env.bool("INTERLOCK_LOG_JSON", not EMBEDDED)}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "safe"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "apps": {"level": _LEVEL.upper()},
        "django": {"handlers": [], "level": "ERROR"},
    },
}
