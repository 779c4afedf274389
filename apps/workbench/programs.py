"""The programs that Interlock starts outside the shell's sandbox, in any workspace, since folders can be shared."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from django.db.models import TextField
from django.db.models.functions import Cast

from apps.manifests import lookup
from apps.manifests.models import Manifest
from apps.workbench import projects
from apps.workbench.host.bounds import Bounds
from apps.workbench.host.programs import Program, code_in
from apps.workbench.models import Project


def _commands() -> Iterator[Program]:
    """Of every version, since an earlier one can still be started."""
    manifests = Manifest.objects.alias(text=Cast("document", TextField())).filter(text__contains='"command":')
    if found := list(manifests.values_list("workspace", "document")):
        folders = {(project.workspace_id, project.name): project.folder for project in Project.objects.all()}
        for workspace_id, document in found:
            for entrypoint in lookup.entrypoints(document).values():
                if words := entrypoint.get("command"):
                    yield Program(words, folders.get((workspace_id, document.get("project"))), lives_there=True)


finders: list[Callable[[], Iterable[Program]]] = [_commands]


def guarded_bounds(project: Project) -> Bounds:
    """For whatever may change the project."""
    bounds = projects.bounds_of(project)
    return replace(bounds, find_code=lambda: code_in(bounds.root, (program for find in finders for program in find())))
