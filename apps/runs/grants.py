"""What a run may use. It is fixed when the run starts, and a child never has more than its parent."""

from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase

from apps.base.jsons import JsonObject
from apps.manifests.models import Manifest
from apps.workspaces.models import Token


@dataclass(frozen=True)
class Grants:
    """Tools, sources and flows each hold one list of patterns for every party that narrows them. All must match."""

    tools: list[list[str]] = field(default_factory=list)
    sources: list[list[str]] = field(default_factory=list)
    flows: list[list[str]] = field(default_factory=list)
    secrets: dict[str, str] = field(default_factory=dict)  # `read` or `read_write`, by alias.

    @classmethod
    def of(cls, manifest: Manifest | None, token: Token | None = None) -> Grants:
        document = manifest.document if manifest else {}
        return cls(
            tools=[document.get("tools") or []],
            sources=_narrowing(document.get("sources"), token.sources or None if token else None),
            flows=_narrowing(document.get("flows"), token.flows or None if token else None),
            secrets=dict(document.get("secrets") or {}),
        )

    def within(self, parent: Grants) -> Grants:
        return Grants(
            tools=self.tools + parent.tools,
            sources=self.sources + parent.sources,
            flows=self.flows + parent.flows,
            secrets={
                alias: access if access == parent.secrets[alias] else "read"
                for alias, access in self.secrets.items()
                if alias in parent.secrets
            },
        )

    def allows_tool(self, name: str) -> bool:
        return bool(self.tools) and _all_match(self.tools, name)

    def allows_source(self, name: str) -> bool:
        return _all_match(self.sources, name)

    def allows_flow(self, source: str, flow: str) -> bool:
        """`flow` is the name without its source. A pattern may be written with the source or without."""
        return self.allows_source(source) and _all_match(self.flows, flow, f"{source}.{flow}")

    def to_json(self) -> JsonObject:
        return asdict(self)


def _narrowing(*lists: list[str] | None) -> list[list[str]]:
    return [patterns for patterns in lists if patterns is not None]


def _all_match(lists: list[list[str]], *names: str) -> bool:
    return all(any(fnmatchcase(name, pattern) for pattern in patterns for name in names) for patterns in lists)
