"""The way in."""

from apps.workbench.host.bounds import Bounds
from apps.workbench.shell import script
from apps.workbench.shell.findings import Finding, Judgement, Risk, Unclear
from apps.workbench.shell.use import Scene, Use


def classify(command: str, bounds: Bounds) -> Judgement:
    """What the command would do if bash ran it in the project's folder."""
    scene = Scene(command, bounds, script.follow)
    try:
        script.follow(Use(scene, bounds.root, []), command, [])
    except Unclear as unclear:
        scene.judgement.findings.append(Finding(Risk.UNCLEAR, str(unclear), command))
    except RecursionError, UnicodeError, OSError:
        reason = "It is nested too deeply, or has text that can't be a path."
        scene.judgement.findings.append(Finding(Risk.UNCLEAR, reason, command))
    return scene.judgement
