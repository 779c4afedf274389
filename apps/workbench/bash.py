"""Running a cleared shell command."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from apps.base.errors import Refused
from apps.base.jsons import JsonObject
from apps.base.threads import release_connection
from apps.runs.models import Run
from apps.secrets import aliases, vault
from apps.workbench import projects
from apps.workbench.clearance import Clearance
from apps.workbench.host import placeholders, process, sandbox
from apps.workbench.host.bounds import Place
from apps.workbench.host.guard import Guard
from apps.workbench.host.sandbox import Access, Mount

LONGEST_OUTPUT = 30_000
TIMED_OUT = 124  # As timeout(1) reports it.

# Plain words only, so that this holds whatever the classifier made of the command.
_BRANCH = re.compile(r"git branch( +(-[mMcCdDfqt]+|--(move|copy|delete|force|track)|\w[\w./@+-]*))*", re.ASCII)
_GIT_SETTINGS = Path(sandbox.__file__).with_name("gitconfig")


def run(run: Run, clearance: Clearance, command: str, seconds: float) -> JsonObject:
    # A plain read gets the whole project read-only, which spares it the search for what to protect.
    if clearance.read_only or not clearance.sandboxed:
        return _run(run, clearance, command, seconds, None)
    lock = projects.store_folder(clearance.project) / "placeholders.lock"
    with placeholders.kept(clearance.bounds.root, lock, make=clearance.needs_placeholders):
        lifted = clearance.unprotected | (
            {clearance.bounds.root / ".git" / "config"} if _only_branches(command) else set()
        )
        return _run(run, clearance, command, seconds, Guard(clearance.bounds, lifted))


def _only_branches(command: str) -> bool:
    """Renaming, copying or deleting a branch rewrites git's settings, and can put nothing there that runs."""
    return all(_BRANCH.fullmatch(part.strip()) for part in re.split("&&|;", command))


def _run(run: Run, clearance: Clearance, command: str, seconds: float, guard: Guard | None) -> JsonObject:
    bounds, environment = clearance.bounds, _environment(run, clearance, command)

    def stop() -> bool:
        if guard:
            guard.sweep(folders=1)
        try:
            state = Run.objects.filter(pk=run.pk, status__in=Run.OPEN).values_list("state", flat=True).first()
            # Ctrl-C at the console raises this count, and leaves the run open.
            return bool(state is None or state.get("interrupts") != run.state.get("interrupts"))
        finally:
            release_connection()

    release_connection()
    words, made = ["bash", "-c", "--", command], []
    try:
        if clearance.sandboxed:
            made = [path for path in clearance.writable if not os.path.lexists(path)]
            _make_empty(made)
            words = sandbox.wrap(_mounts(clearance, guard), cwd=bounds.root, network=clearance.network) + words
        done = process.run(
            words,
            cwd=bounds.root,
            environment=environment,
            timeout=seconds,
            limit=LONGEST_OUTPUT,
            stop=stop,
            merge_stderr=True,
            contained=clearance.sandboxed,
        )
    finally:
        if guard:
            guard.sweep()
    for path in made if done.exit_code else []:
        if path.is_file() and not path.stat().st_size:
            path.unlink()
    if done.ending == "stopped":
        raise Refused("The command was stopped part of the way through, because its run was interrupted or ended.")
    output = done.stdout.text(vault.redactor_for(run.workspace_id).text)
    notes = [f"It was ended after {seconds:g} seconds."] if done.ending == "timeout" else []
    if guard and guard.set_aside:
        notes.append(f"It may not create {', '.join(guard.set_aside[:20])}, so that was renamed to *.untrusted-*.")
    if guard and re.search("could not write config file .*: Device or resource busy", output):
        notes.append(
            "Git did the rest, but could not record it in its settings, which are read-only. A `git branch` command "
            'can when it is run by itself. For any other, pass needs: ["protected_files"].'
        )
    elif guard and (guard.set_aside or re.search("Read-only file system|Device or resource busy", output)):
        notes.append('To change what other programs run or trust, such as hooks, pass needs: ["protected_files"].')
    return {
        "exitCode": TIMED_OUT if done.ending == "timeout" else done.exit_code,
        "output": output + "".join(f"\n[Interlock: {note}]" for note in notes),
        **({"timedOut": True} if done.ending == "timeout" else {}),
    }


def _make_empty(paths: list[Path]) -> None:
    """Only what exists can be mounted, and mounting a new file's folder would open up its neighbours."""
    for path in paths:
        try:
            path.touch(exist_ok=False)
        except OSError as error:
            raise Refused(f"Can't create {path}: {error.strerror}.") from None


def _mounts(clearance: Clearance, guard: Guard | None) -> Iterator[Mount]:
    bounds = clearance.bounds
    shown = [Mount(path, Access.READ) for path in (*bounds.toolchains, *clearance.readable) if os.path.exists(path)]  # noqa: PTH110
    shown = [mount for mount in shown if bounds.place(mount.path) is not Place.HIDDEN]
    shown += [Mount(path, Access.WRITE) for path in clearance.writable]
    shown.append(Mount(bounds.root, Access.READ if clearance.read_only else Access.WRITE))
    home = Path.home()
    if home.name and not any(map(home.is_relative_to, (*sandbox.SYSTEM, *(mount.path for mount in shown)))):
        yield Mount(home, Access.SCRATCH)  # Empty, for the caches that tools keep there.
    yield Mount(_GIT_SETTINGS, Access.READ)
    yield from shown
    if guard:
        yield from guard.mounts()
    for hidden in bounds.hidden:
        if any(map(hidden.is_relative_to, (*sandbox.SYSTEM, *(mount.path for mount in shown)))):
            # Mounted on themselves, its parents can't be renamed to carry it out from under the cover.
            for writable in (mount.path for mount in shown if mount.access is Access.WRITE):
                yield from (Mount(parent, Access.WRITE) for parent in hidden.parents if writable in parent.parents)
            yield Mount(hidden, Access.HIDDEN)


def _environment(run: Run, clearance: Clearance, command: str) -> dict[str, str]:
    programs = [folder / "bin" if (folder / "bin").is_dir() else folder for folder in clearance.bounds.toolchains]
    environment = process.clean_environment(
        PATH=":".join([*map(str, programs), process.SYSTEM_PATH]),
        HOME=str(Path.home()),
        PAGER="cat",
        GIT_EDITOR="true",
        GIT_TERMINAL_PROMPT="0",
        GIT_CONFIG_SYSTEM=str(_GIT_SETTINGS),
    )
    # Unconfined, `git status` in a folder that an agent dressed up as a bare repository would obey its settings.
    settings = [] if clearance.sandboxed else [("safe.bareRepository", "explicit")]
    if _only_branches(command):  # A hook could run the agent's code while the settings are writable.
        settings.append(("core.hooksPath", "/dev/null"))
    if clearance.guards_folders:  # There, Python's caches are protected too.
        environment["PYTHONDONTWRITEBYTECODE"] = "1"
    if clearance.secrets:
        aliases.check_open_to_agents(run.workspace_id, clearance.secrets)
    for alias in clearance.secrets:
        secret = vault.find(run.workspace_id, alias, application_id=run.application_id, tenant_id=run.tenant_id)
        if secret is None:
            raise Refused(f"The project names the secret {alias!r} for this command, but it isn't set.")
        variable = re.sub(r"\W|^(?=\d)", "_", alias).upper()
        environment[variable] = vault.reveal(secret)
        if any(command.split()[0] == "git" for command in clearance.project.secrets[alias]):
            helper = f"!f() {{ echo username=x-access-token; printf 'password=%s\\n' \"${variable}\"; }}; f"
            origins = re.findall(r"url\s*=\s*(https?://)(?:[^/@\s]*@)?([^/\s]+)", clearance.bounds.git_config)
            settings += [(f"credential.{scheme}{host}.helper", helper) for scheme, host in origins]
    for number, (key, value) in enumerate(settings):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment | ({"GIT_CONFIG_COUNT": str(len(settings))} if settings else {})
