"""What a shell command needs beyond the sandbox, and the verdict that shows it to an approver."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from apps.gate.permissions import Level, Verdict
from apps.inbox.topics import Shown
from apps.workbench import programs
from apps.workbench.host import sandbox
from apps.workbench.host.bounds import Bounds
from apps.workbench.models import Project
from apps.workbench.shell.findings import Finding, Judgement, Reach, Risk

NEEDS = {
    "network": (Risk.NETWORK, "The agent asks for the network."),
    "protected_files": (
        Risk.TRUST,
        "The agent asks to change git's hooks and settings, skills, MCP configuration and code that runs on the host.",
    ),
}
_NEVER_LIFTED = ("/proc", "/sys", "/dev")
_RUNS_UNSEEN_CODE = (Risk.CHECK, Risk.BUILD)


@dataclass
class Clearance:
    project: Project
    bounds: Bounds
    sandboxed: bool
    read_only: bool
    guards_folders: bool = False  # Of code that runs on the host.
    needs_placeholders: bool = False
    network: bool = False
    readable: set[Path] = field(default_factory=set)
    writable: set[Path] = field(default_factory=set)
    unprotected: set[Path] = field(default_factory=set)
    secrets: list[str] = field(default_factory=list)

    @property
    def lifts(self) -> dict[str, str]:
        lifts = {
            "Network": "open" if self.network else "",
            "May read": ", ".join(sorted(map(str, self.readable - self.writable))),
            "May change": ", ".join(sorted(map(str, self.writable))),
            "Unprotects": ", ".join(sorted(map(self.bounds.name, self.unprotected))),
            "Secrets": ", ".join(self.secrets),
        }
        return {name: value for name, value in lifts.items() if value}

    def admit(self, reach: Reach) -> None:
        path = reach.path
        if path.is_relative_to(self.bounds.root):
            self.unprotected.add(path)
            return
        stands_for_many = re.search(r"[*?[…]", str(path))
        if stands_for_many or reach.how == "change":
            path = path.parent
        while reach.how != "read" or stands_for_many:
            if os.path.lexists(path) or (path == reach.path and reach.how == "fill" and os.path.lexists(path.parent)):
                break
            path = path.parent
        if path != path.parent and not any(map(path.is_relative_to, _NEVER_LIFTED)):
            (self.readable if reach.how == "read" else self.writable).add(path)


def verdict(project: Project, command: str, needs: list[str]) -> Verdict:
    from apps.workbench.shell.classifier import classify

    bounds = programs.guarded_bounds(project)
    judgement = classify(command, bounds)
    judgement.findings += [Finding(*NEEDS[need], f"{command}, with {need}") for need in needs]
    secrets = _secrets_for(project, judgement)
    judgement.findings += [Finding(Risk.OUTSIDE, f"It is given the secret {alias}.", part) for alias, part in secrets]
    sandboxed = sandbox.available()
    if not sandboxed:
        hides_state = any(folder.is_relative_to(bounds.root) for folder in bounds.hidden)
        if judgement.risk > Risk.READ or not judgement.certain or hides_state:
            reason = "There is no sandbox here, so it runs with all the rights of the server."
            judgement.findings.append(Finding(Risk.UNCLEAR, reason, command))

    clearance = Clearance(project, bounds, sandboxed, read_only=judgement.risk is Risk.READ)
    # Found here, where a failed query is a refusal. Once the command is begun, it would be an unknown outcome.
    clearance.guards_folders = not clearance.read_only and bool(bounds.code.folders)
    # They are for code that can't be seen. Git's clean, stash and checkout would trip over them, as would a scaffolder.
    if judgement.risk <= Risk.UNCLEAR and not any(words[0] == "git" for words, _ in judgement.parts):
        clearance.needs_placeholders = any(f.risk in (*_RUNS_UNSEEN_CODE, Risk.UNCLEAR) for f in judgement.findings)
    if judgement.risk < Risk.DESTROY:
        return Verdict(Level(judgement.risk.level), judgement.reason, stays_in_project=True, notes=clearance)
    clearance.secrets = sorted({alias for alias, _ in secrets})
    clearance.network = any(finding.risk is Risk.NETWORK for finding in judgement.findings)
    clearance.unprotected |= {bounds.root} if "protected_files" in needs else set()
    for finding in judgement.findings:
        if finding.reach:
            clearance.admit(finding.reach)
    shown = _shown(command, judgement, clearance)
    title = f"Run {' '.join(command.split())[:100]}"
    return Verdict(Level.DANGEROUS, judgement.reason, judgement.stays_in_project, title, shown, clearance)


def _secrets_for(project: Project, judgement: Judgement) -> list[tuple[str, str]]:
    return [
        (alias, part)
        for alias, commands in project.secrets.items()
        for wanted in map(str.split, commands)
        for words, part in judgement.parts
        if words[: len(wanted)] == wanted
    ]


def _shown(command: str, judgement: Judgement, clearance: Clearance) -> Shown:
    lifts, findings = clearance.lifts, judgement.findings
    confined = "on, apart from what is listed here" if lifts else "on, with no network and no files but the project's"
    facts = {"Project": f"{clearance.project} ({clearance.bounds.root})", "Sandbox": confined, **lifts}
    if not clearance.sandboxed:
        facts = {"Project": facts["Project"], "Sandbox": "none"} | {n: v for n, v in lifts.items() if n == "Secrets"}
    # Whatever is lifted is lifted for the whole command, so a remembered push mustn't carry a script along.
    riders = [finding for finding in findings if lifts and finding.risk in _RUNS_UNSEEN_CODE]
    allows = [_remembered(finding) for finding in findings if finding.risk >= Risk.DESTROY]
    allows += [f"{finding.part}, with {' and '.join(lifts).lower()}" for finding in riders]
    allows += [f"{command}, with its secrets"] if clearance.secrets else []  # Any part of it could print them.
    shown = Shown(command=command, facts=facts, allows=list(dict.fromkeys(allows)))
    if riders:
        shown["warnings"] = ["It also runs code from the project, which gets the same access."]
    if judgement.risk is Risk.PRIVILEGED and clearance.sandboxed:
        shown["warnings"] = [*shown.get("warnings", []), "No approval gives it the host's privileges or processes."]
    return shown


def _remembered(finding: Finding) -> str:
    """The same words are another command if a redirection or a link now takes them somewhere else."""
    return f"{finding.part} → {finding.reach.path}" if finding.reach else finding.part
