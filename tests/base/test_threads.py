import asyncio
from contextlib import suppress

import pytest
from django.conf import settings
from django.db import OperationalError

from apps.base import sql
from apps.base.threads import in_thread
from tests.support.clients import run


def test_a_connection_that_breaks_is_not_passed_to_the_rest_of_the_batch(world):
    if settings.EMBEDDED:
        pytest.skip("Only a connection to PostgreSQL can break.")

    def lose_it():
        with suppress(OperationalError):  # As the gate does, which makes a result of it.
            sql.first_row("SELECT pg_terminate_backend(pg_backend_pid())")

    async def main():
        batch = [in_thread(lose_it), *(in_thread(sql.first_row, "SELECT 1") for _ in range(2000))]
        return await asyncio.gather(*batch)

    assert run(main()) == [None, *[(1,)] * 2000]
