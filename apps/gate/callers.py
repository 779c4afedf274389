"""Who is calling. Every caller works in a run: a worker's, or one attached to an outside client's token."""

import asyncio
import hmac
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.base.errors import Refused
from apps.base.jsons import JsonObject
from apps.base.threads import in_thread
from apps.manifests import lookup
from apps.runs import services as runs
from apps.runs.grants import Grants
from apps.runs.leases import Lease
from apps.runs.models import ATTACHED, Run
from apps.secrets import keyring
from apps.workspaces import tokens
from apps.workspaces.models import Token, Workspace

# A revoked token or a changed setting takes effect within this time, on every process.
REMEMBER_SECONDS = 0.5

# Higher apps add other ways from a bearer's text to an agent's token.
token_finders: list[Callable[[str], Token | None]] = [tokens.find]

_remembered: dict[str, tuple[float, asyncio.Future[Caller]]] = {}


class Unauthorized(Refused):
    pass


@dataclass(frozen=True)
class Caller:
    run: Run  # Loaded with its workspace, tenant and manifest, up to REMEMBER_SECONDS ago.
    lease: Lease | None = None  # Held when a worker executes the run. Such a caller's calls are replayed.

    @property
    def workspace(self) -> Workspace:
        return self.run.workspace

    @cached_property
    def grants(self) -> Grants:
        return Grants(**self.run.grants)

    @property
    def manifest(self) -> JsonObject:
        """The agent's manifest, which is empty for a token without an agent."""
        return self.run.manifest.document if self.run.manifest else {}


def run_token(lease: Lease) -> str:
    """A bearer token for the run's own process. It is stored nowhere, and dies with the lease."""
    return _run_token(lease.run.pk, lease.id)


async def identify(bearer: str) -> Caller:
    until, finding = _remembered.get(bearer, (0, None))
    if finding is None or time.monotonic() >= until:
        if len(_remembered) > 10_000:
            _remembered.clear()
        # Calls that arrive meanwhile share the one look-up.
        finding = asyncio.ensure_future(in_thread(_leased if bearer.startswith("ilr_") else _attached, bearer))
        _remembered[bearer] = time.monotonic() + REMEMBER_SECONDS, finding
    return finding.result() if finding.done() else await asyncio.shield(finding)


def for_token(token: Token) -> Caller:
    """The token's attached run. A newly applied manifest starts a new one."""
    if token.user_id:
        raise Unauthorized("A person's token can't call tools. Create an agent's token for this.")
    manifest = lookup.find(token.workspace_id, token.agent_name) if token.agent_name else None
    grants = Grants.of(manifest, token)
    attached = _runs().filter(token=token, kind=ATTACHED, status=Run.Status.RUNNING, manifest=manifest)
    if (run := attached.first()) is None:
        with transaction.atomic():
            Token.objects.select_for_update(no_key=True).get(pk=token.pk)  # Or two first calls would start two runs.
            run = attached.first() or runs.start(
                ATTACHED,
                grants=grants,
                status=Run.Status.RUNNING,
                workspace=token.workspace,
                tenant=token.tenant,
                token=token,
                manifest=manifest,
                started_by=str(token),
            )
    if timezone.now() - run.active_at > timedelta(seconds=30) or run.grants != grants.to_json():
        run.grants = grants.to_json()
        attached.update(active_at=timezone.now(), grants=run.grants)
    return Caller(run)


def _attached(bearer: str) -> Caller:
    if token := next(filter(None, (find(bearer) for find in token_finders)), None):
        return for_token(token)
    raise Unauthorized("This token is unknown, revoked or expired.")


def _leased(bearer: str) -> Caller:
    # Until a sweeper takes it back, an overdue lease may be renewed. Its process would then repeat a call that was
    # made, having been refused the result.
    recent = timezone.now() - timedelta(seconds=settings.LEASE_SECONDS * 2)
    try:
        run = _runs().filter(pk=UUID(bearer[4:36]), lease_ends_at__gt=recent).first()
    except ValueError:
        run = None
    if run and run.lease and hmac.compare_digest(bearer.encode(), _run_token(run.pk, run.lease).encode()):
        return Caller(run, Lease(run, run.lease))
    raise Unauthorized("This run token has ended with its lease.")


def _run_token(run_id: UUID, lease: UUID) -> str:
    return f"ilr_{run_id.hex}{keyring.sign(b'run token' + lease.bytes)}"


def _runs() -> QuerySet[Run]:
    return Run.objects.select_related("workspace", "tenant", "manifest")
