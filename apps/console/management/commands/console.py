import getpass
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from apps.console import conversations, first_run, repl
from apps.console.session import Session
from apps.manifests import lookup
from apps.workbench import projects
from apps.workspaces import access, services
from apps.workspaces.audit import OPERATOR
from apps.workspaces.commands import WorkspaceCommand
from apps.workspaces.models import Role


class Command(WorkspaceCommand):
    help = "Work with an agent in the terminal, by default on the current folder."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        which = parser.add_mutually_exclusive_group()
        which.add_argument("--project", help="a registered project; default: the current folder")
        which.add_argument("--agent", help="talk to this agent, instead of the console's own")
        parser.add_argument("--entrypoint", help="default: the agent's first prompt entrypoint")
        parser.add_argument("--endpoint", help="a model endpoint; default: the workspace's")
        parser.add_argument("--model", help="default: the endpoint's")
        parser.add_argument("--resume", nargs="?", const="", metavar="ID", help="default: the last conversation")
        parser.add_argument("--user", help="who your decisions are recorded as; default: your login name")

    def handle(self, *args: Any, **options: Any) -> None:
        with transaction.atomic():  # A refusal leaves nothing behind.
            session, resume = self.session(options), options["resume"]
            earlier = None if resume is None else conversations.find(session.manifest, resume)
            chosen = lookup.entrypoints(session.manifest.document)[session.entrypoint] | session.overrides
            must_ask = first_run.must_ask_for_model(session.manifest.workspace, chosen.get("endpoint"))
        try:
            if must_ask:
                first_run.ask_for_model(session.manifest.workspace)
        except KeyboardInterrupt, EOFError:
            return
        repl.converse(session, earlier)

    def session(self, options: dict[str, Any]) -> Session:
        workspace = self.workspace(options["workspace"])
        user = self.announced(*services.ensure_user(options["user"] or getpass.getuser()))
        if not access.holds(user, Role.APPROVER, workspace.pk):
            services.set_role(workspace, user, Role.APPROVER, actor=OPERATOR)
            transaction.on_commit(lambda: self.say(f"{user} may now approve in {workspace}."))
        if options["agent"]:
            manifest = lookup.find(workspace.pk, options["agent"])
        elif options["project"]:
            manifest = first_run.agent_for(projects.find(workspace.pk, options["project"]))
        else:
            manifest = first_run.agent_for(self.announced(*first_run.project_at(workspace, Path.cwd())))
        overrides = {name: options[name] for name in ("endpoint", "model") if options[name]}
        return Session(manifest, first_run.entrypoint_of(manifest, options["entrypoint"]), user, overrides)
