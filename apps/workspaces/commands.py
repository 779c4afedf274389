"""The base of commands that work in one workspace."""

from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from apps.base.commands import Command
from apps.base.errors import NotFound
from apps.workspaces import services
from apps.workspaces.audit import OPERATOR
from apps.workspaces.models import Named, Workspace


class WorkspaceCommand(Command):
    """A command that writes creates what it names. Wrap `handle` in a transaction, so a refusal leaves nothing."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--workspace", default="default", help="default: %(default)s")

    def workspace(self, name: str) -> Workspace:
        return self.announced(*services.ensure_workspace(name, actor=OPERATOR))  # type: ignore[no-any-return]

    def existing_workspace(self, name: str) -> Workspace:
        if workspace := Workspace.objects.filter(name=name).first():
            return workspace
        raise NotFound(f"There is no workspace {name!r}.")

    def named[N: Named](self, model: type[N], workspace: Workspace, name: str | None) -> N | None:
        """The application or tenant of that name, if one was given."""
        return None if name is None else self.announced(*services.ensure_named(model, workspace, name, actor=OPERATOR))

    def announced(self, row: Any, created: bool) -> Any:
        if created:
            transaction.on_commit(lambda: self.say(f"Created {row._meta.verbose_name} {row}."))
        return row
