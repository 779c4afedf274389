"""The `interlock` command: Django's management commands, on a database that is ready for them."""

import gc
import os
import sys
import threading

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

# These either need no database or manage its schema themselves.
LEAVE_SCHEMA_ALONE = {"check", "classify", "help", "makemigrations", "migrate", "restore", "showmigrations", "version"}
EXIT_SECONDS = 10


def main() -> None:
    gc.set_threshold(50_000)  # At the usual 700, a fifth of a start goes on walking objects that live for ever.
    os.environ["DJANGO_SETTINGS_MODULE"] = "interlock.settings"
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        django.setup()
        if command not in LEAVE_SCHEMA_ALONE and not {"-h", "--help", "--version"} & set(sys.argv):
            from interlock.startup import prepare_database

            prepare_database(serving=command == "serve")
        execute_from_command_line()
    except (ImproperlyConfigured, PermissionError) as error:
        sys.exit(f"interlock: {error}")
    except OperationalError as error:
        sys.exit(f"interlock: The database can't be used: {error}")
    finally:
        if command in ("serve", "worker"):
            deadline = threading.Timer(EXIT_SECONDS, _leave_unfinished)
            deadline.daemon = True
            deadline.start()


def _leave_unfinished() -> None:
    """Python waits at exit for every thread, even one in an hour's shell command whose result nothing would record."""
    print("interlock: Stopped with work unfinished. An effect that was in flight goes to the inbox.", file=sys.stderr)
    os._exit(1)
