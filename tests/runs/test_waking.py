from concurrent.futures import ThreadPoolExecutor, wait

from apps.base.threads import release_connection
from apps.runs import services as runs
from apps.runs.grants import Grants
from apps.runs.leases import locked
from apps.runs.models import Run


def test_a_queued_run_is_not_claimed_until_what_woke_it_is_committed(world):
    """Claimed sooner, it would not see the news, and would go back to sleep for ever."""
    parent = runs.start("command", grants=Grants(), status="waiting", workspace=world.workspace)
    child = runs.start("command", grants=Grants(), status="waiting", parent=parent)
    Run.objects.filter(pk=child.pk).update(status="queued", queue="no worker's")

    def claim():
        try:
            return runs.claim(child.pk)
        finally:
            release_connection()

    with ThreadPoolExecutor(1) as worker:
        with locked(child):
            runs.wake(child)
            claiming = worker.submit(claim)
            assert not wait([claiming], 1).done
        assert claiming.result()
    runs.cancel(parent, actor="the test")
