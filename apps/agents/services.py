"""Starting an agent's run."""

import json
from typing import Any

from django.db import transaction

from apps.agents.models import StartKey
from apps.base import jsons
from apps.base.errors import NotFound, Refused
from apps.base.jsons import DEEPEST_NESTING, Json, is_deeper
from apps.manifests import lookup
from apps.manifests.models import Manifest
from apps.runs import services as runs
from apps.runs.grants import Grants
from apps.runs.models import Run
from apps.secrets import aliases, keyring
from apps.workspaces import audit
from apps.workspaces.models import Tenant, Workspace
from apps.workspaces.services import ensure_named

KINDS = ("command", "flow", "prompt")
LARGEST_INPUT = 2_000_000
LARGEST_COMMAND_INPUT = 130_000  # Linux takes no longer environment variable than 128 KiB.


class KeyReused(Refused):
    pass


@transaction.atomic
def start(
    workspace: Workspace,
    agent_name: str,
    entrypoint: str,
    input: Json = None,
    tenant: str | None = None,
    *,
    actor: object,
    version: str | None = None,
) -> Run:
    """Queue a run of the agent's current version, for a person or a schedule. A new tenant is created."""
    manifest = lookup.find(workspace.pk, agent_name, version)
    row = ensure_named(Tenant, workspace, tenant, actor=actor)[0] if tenant else None
    run = launch(manifest, entrypoint, input, workspace=workspace, tenant=row, started_by=str(actor))
    audit.record("run.started", run, actor=actor, workspace_id=workspace.pk, entrypoint=entrypoint)
    return run


@transaction.atomic
def start_once(key: str, workspace: Workspace, *, actor: object, **request: Any) -> Run:
    """`start`, unless this person has used the key before. Then it is the run that they started that time."""
    digest = keyring.sign(jsons.canonical(request))
    # A concurrent duplicate waits at the unique index until the first has committed.
    row, created = StartKey.objects.get_or_create(
        workspace=workspace, key=jsons.digest([str(actor), key]), defaults={"request": digest}
    )
    if created:
        row.run = start(workspace, actor=actor, **request)
        row.save()
    elif row.request != digest:
        raise KeyReused("This Idempotency-Key was used for a different request. Use a new key.")
    assert row.run is not None
    return row.run


def again(run: Run, actor: object) -> Run:
    """A new run with the same entrypoint, input and tenant, of the agent's current version."""
    tenant = run.tenant.name if run.tenant else None
    return start(run.workspace, run.agent_name, run.entrypoint, run.input, tenant, actor=actor)


def launch(manifest: Manifest, entrypoint: str, input: Json, **fields: Any) -> Run:
    """Check and queue a run, from `runs.start`'s arguments."""
    entrypoints = lookup.entrypoints(manifest.document)
    if entrypoint not in entrypoints:
        raise NotFound(
            f"{manifest} has no entrypoint {entrypoint[:130]!r}. It has: {', '.join(entrypoints) or 'none'}."
        )
    kind = lookup.kind_of(entrypoints[entrypoint])
    input = {} if input is None else input
    _check_input(kind, input)
    grants = Grants.of(manifest)
    aliases.check_open_to_agents(manifest.workspace_id, grants.secrets)  # A source may have taken one since.
    return runs.start(kind, grants=grants, manifest=manifest, entrypoint=entrypoint, input=input, **fields)


def _check_input(kind: str, input: Json) -> None:
    if kind == "flow" and not isinstance(input, dict):
        raise Refused("A flow's input must be an object: its parameters by name, and the request body under `body`.")
    if is_deeper(input):
        raise Refused(f"The input is nested more than {DEEPEST_NESTING} levels deep.")
    try:
        size = len(json.dumps(input, ensure_ascii=False, allow_nan=False).encode())
    except ValueError:
        raise Refused("The input holds NaN or half of a surrogate pair.") from None
    if size > (largest := LARGEST_COMMAND_INPUT if kind == "command" else LARGEST_INPUT):
        raise Refused(f"The input of a {kind} entrypoint may be up to {largest:,} bytes of JSON.")
