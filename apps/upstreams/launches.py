"""A server's settings with their secrets filled in. These live in memory only."""

import re
from dataclasses import dataclass, field

from apps.base.errors import Refused
from apps.base.threads import in_thread
from apps.runs.models import Run
from apps.secrets import vault
from apps.upstreams import credentials
from apps.upstreams.models import Upstream


@dataclass(frozen=True, repr=False)
class Launch:
    upstream: Upstream = field(compare=False)
    generation: int
    overrides: tuple[int, ...]  # The secrets of an application or a tenant that it uses. They get their own session.
    url: str
    headers: dict[str, str]
    command: list[str]
    env: dict[str, str]

    @classmethod
    def of(cls, upstream: Upstream, application_id: int | None = None, tenant_id: int | None = None) -> Launch:
        values, overrides = {}, []
        for alias in credentials.aliases_of(upstream):
            secret = vault.find(upstream.workspace_id, alias, application_id=application_id, tenant_id=tenant_id)
            if secret is None:
                raise Refused(f"The secret {alias} is not set. Store it with `interlock set_secret {alias}`.")
            values[alias] = vault.reveal(secret)
            if secret.application_id or secret.tenant_id:
                overrides.append(secret.pk)

        _check_inert(upstream, values)

        def fill(text: str) -> str:
            return credentials.REFERENCE.sub(lambda match: values[match[1]], text)

        return cls(
            upstream,
            upstream.generation,
            tuple(overrides),
            fill(upstream.url),
            {name: fill(value).strip() for name, value in upstream.headers.items()},
            [fill(word) for word in upstream.command],
            {name: fill(value) for name, value in upstream.env.items()},
        )


def _check_inert(upstream: Upstream, values: dict[str, str]) -> None:
    """A workspace's admin can change a secret, which must not let them rewrite the operator's script or host."""
    scripts = [word for word in upstream.command if re.search(r"[\s;&|]", word)]
    authority = re.findall(r"^\w+://([^/?#]*)", upstream.url)
    for texts, harmless, place in ((scripts, r"[\w.+/=:@%,~-]*", "command"), (authority, r"[^/?#\\]*", "address")):
        for alias in credentials.REFERENCE.findall(" ".join(texts)):
            if not re.fullmatch(harmless, values[alias]):
                raise Refused(
                    f"The secret {alias} has characters that could change the {place} around it. "
                    "Pass it in a variable or a header instead."
                )


@dataclass
class Launcher:
    """Remembers each caller's launch. It is replaced whenever the server or any secret changes."""

    upstream: Upstream
    known: dict[tuple[int | None, int | None], Launch] = field(default_factory=dict)

    async def launch_for(self, run: Run) -> Launch:
        scope = run.application_id, run.tenant_id
        if scope not in self.known:
            self.known[scope] = await in_thread(Launch.of, self.upstream, *scope)
        return self.known[scope]
