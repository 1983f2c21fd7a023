"""Carries out a plan: installs a version beside the one in use, tries it, and then swaps it in.

The one step that swaps is the write to mcp.toml. Before it, the lock holds the pins of both versions and both have
their folders, so a process that is killed at any point leaves a config that works.
"""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from packhost.calls import Json
from packhost.config.lock import REMOTE, LockedPack, Pin, change_lock, lock_beside, read_lock
from packhost.environment import exporting
from packhost.errors import PackhostError
from packhost.escape import escape_unseen
from packhost.files import atomic, write_private
from packhost.manage.locking import LockPlan
from packhost.manage.store.bundles import BundleInstaller
from packhost.manage.store.checks import PROVENANCE, Check, compare_repositories
from packhost.manage.store.installer import Installer
from packhost.manage.store.npm import NpmInstaller
from packhost.manage.store.oci import OciInstaller
from packhost.manage.store.pins import pin_in
from packhost.manage.store.planning import InstallPlan
from packhost.manage.store.pypi import VENV, PypiInstaller
from packhost.manage.store.removing import exclusively
from packhost.manage.trial import Progress, TrialResult, run_trial
from packhost.packs.installers import python_in
from packhost.state.servers import Installed, read_installed, server_folder, version_folder, write_installed
from packhost.versions import json_digest

_INSTALLERS: dict[str, type[Installer]] = {"npm": NpmInstaller, "pypi": PypiInstaller, "oci": OciInstaller}


@dataclass(frozen=True)
class Staged:
    """A version that is installed and has been tried, but is not in use yet."""

    plan: InstallPlan
    current: Pin | None
    checks: Sequence[Check]
    trial: TrialResult
    _undo: ExitStack

    @property
    def losses(self) -> list[str]:
        """A sentence on each thing that vouched for the version in use, and does not for this one."""
        if not (old := self.current):
            return []
        new = self.plan.pin
        lost = [name for name, verdict in old.checks.items() if verdict == "verified" != new.checks.get(name)]
        lines = [f"Loss of {name}: verified for the version in use, but not for this one." for name in lost]
        if old.repository != new.repository:
            lines.append(
                f"Its repository was {old.repository or 'not named'}, and is now {new.repository or 'not named'}."
            )
        return lines

    def changes(self) -> str:
        """Return a diff of its definitions against those of the version in use."""
        name, old = self.plan.name, None
        with suppress(OSError, ValueError):
            old = self.current and LockedPack.model_validate_json(
                _definitions_file(self.plan, self.current).read_bytes()
            )
        if not (new := self._definitions):
            return "Its tools are not known, since it did not start."
        if not old:
            return f"The tools of the version in use are not known here. This one has: {', '.join(new.tools)}."
        old = old.model_copy(update={"version": new.version})
        diff = LockPlan(self.plan.edit.document.file, {name: old}, {name: new}, []).diff()
        both = old.tools.keys() & new.tools.keys()
        kinds = {"added": new.tools.keys() - both, "removed": old.tools.keys() - both}
        kinds["changed"] = {tool for tool in both if old.tools[tool] != new.tools[tool]}
        summary = [f"Tools {kind}: {', '.join(sorted(tools))}." for kind, tools in kinds.items() if tools]
        return "\n".join(
            filter(None, [diff, *(map(escape_unseen, summary) if summary else ["Its tools are unchanged."])])
        )

    def commit(self) -> list[str]:
        """Swap it in, and return what the user should be told."""
        plan, pin = self.plan, self.plan.pin
        file, name, before = plan.edit.document.file, plan.name, read_lock(plan.edit.document.file)
        is_restored = pin == self.current
        pins = [
            pin,
            *(old for old in [self.current, *before.pins.get(name, ())] if old and _version(old) != _version(pin)),
        ]
        if self.trial.definitions:
            if not (saved := _definitions_file(plan, pin)).exists():
                self._undo.callback(_remove, saved)
            write_private(saved, json.dumps(self.trial.definitions).encode())
        # Last, since the first pin that fits a table counts, and any remote one fits the old table.
        both = [*before.pins.get(name, ()), *([] if is_restored else [pin])]
        change_lock(file, lambda lock: lock.with_pins(name, both))
        try:
            remarks = replace(plan.edit, tables={name: plan.table}).apply()
        except BaseException:
            if plan.edit.document.read(file).get(("packs", name)) != plan.table:
                change_lock(file, lambda lock: lock.with_pins(name, before.pins.get(name, [])))
            else:
                self._undo.pop_all()
            raise
        self._undo.pop_all()
        # What a teammate locked is not replaced by what this machine happens to see.
        definitions = {name: new} if (new := self._definitions) and not is_restored else {}
        change_lock(file, lambda lock: lock.with_pins(name, pins[:2], definitions))
        _prune(plan, pins[:2])
        return [*remarks, f"{name} is in {file}, and pinned in {lock_beside(file).name}."]

    @property
    def _definitions(self) -> LockedPack | None:
        return LockedPack.model_validate(self.trial.definitions) if self.trial.definitions else None


def installer_for(plan: InstallPlan, progress: Progress) -> Installer | None:
    """Return the plan's installer, or raise if this machine lacks its programs.

    A remote server needs none, and nor does a bundle that is unpacked already.
    """
    session = exporting(plan.edit.session, plan.edit.config().host.env)
    if plan.package.kind not in _INSTALLERS and not plan.bundle:
        return None
    installer = (
        BundleInstaller(session, progress, plan.bundle)
        if plan.bundle
        else _INSTALLERS[plan.package.kind](session, progress)
    )
    installer.require_programs()
    return installer


def resolved(plan: InstallPlan, progress: Progress) -> InstallPlan:
    """Settle a plan on exact versions, which runs none of their code. A version that the lock has keeps its hashes."""
    if plan.package.kind == "remote":
        return plan
    pin, known = plan.pin, {pin.package: pin for pin in read_lock(plan.edit.document.file).pins.get(plan.name, ())}
    if not pin.package and (installer := installer_for(plan, progress)):
        package, contents = str(plan.package), Json()
        if package not in known:
            progress(f"Resolving {plan.package.name}...")
            with tempfile.TemporaryDirectory(prefix="packhost-") as scratch:
                package, contents = installer.resolve(plan.package, Path(scratch).resolve())
        same = known[package].model_dump(include={"contents", "checks", "program"}) if package in known else {}
        if same.get("checks", {}).get(PROVENANCE) == "verified":  # Its entry may have come to name another repository.
            same["checks"][PROVENANCE] = compare_repositories(known[package].repository, pin.repository).verdict
        pin = pin.model_copy(update={"package": package, "contents": contents} | same)
    return replace(plan, pin=pin, table={"pinned": pin.package} | plan.table | {"pinned": pin.package})


@contextmanager
def staged(plan: InstallPlan, progress: Progress, *, force: bool = False) -> Iterator[Staged]:
    """Install a plan's version and start it once. Unless the block commits it, all of that is undone."""
    home, current = server_folder(plan.edit.document.file, plan.name), pin_in(plan.edit, plan.name)
    with exclusively(home), ExitStack() as undo:
        undo.callback(_remove_if_empty, home)
        plan, checks = resolved(plan, progress), list[Check]()
        if installer := installer_for(plan, progress):
            checks = _install(installer, plan, undo)
        if checks and plan.pin != current:
            plan = replace(plan, pin=plan.pin.model_copy(update={"checks": {c.name: c.verdict for c in checks}}))
        for secret, value in plan.secrets.items():
            if not secret.exists():
                secret.store(value)
                undo.callback(secret.remove)
        edit = replace(plan.edit, tables={plan.name: plan.table | {"enabled": True}})
        trial = run_trial(edit, [plan.name], progress, define=True).packs[plan.name]
        # What the lock pins stays installed, since this machine may only lack a secret.
        is_excused = force or trial.wants_login or plan.pin == current or edit.config().packs[plan.name].missing_project
        if trial.problem and not is_excused:
            problem = "\n".join(map(escape_unseen, trial.problem.split("\n")))  # It quotes the server.
            raise PackhostError(
                f'"{plan.name}" did not start, so nothing was changed (--force goes on anyway). {problem}'
            )
        yield Staged(plan, current, checks, trial, undo)


def is_installed(file: Path, name: str, pin: Pin) -> bool:
    """Whether a pin's folder is whole. It is not once the Python that it was made from is gone, as after an upgrade."""
    if not (installed := read_installed(folder := version_folder(file, name, pin.package))):
        return pin.package == REMOTE
    programs = [*map(Path, installed.command), *([python_in(folder / VENV)] if "requirements" in pin.contents else [])]
    return installed.pin == pin.digest and all(path.exists() for path in programs if path.is_absolute())


def _install(installer: Installer, plan: InstallPlan, undo: ExitStack) -> list[Check]:
    pin, file = plan.pin, plan.edit.document.file
    folder = version_folder(file, plan.name, pin.package)
    if is_installed(file, plan.name, pin) and plan.package.kind != "oci":  # An engine's images come and go.
        return []
    installer.progress(f"Installing {pin.package}...")
    if not is_installed(file, plan.name, pin):
        _remove(folder)
        undo.callback(_remove, folder)
        folder.mkdir(mode=0o700, parents=True)
    checks = installer.install(pin, folder)
    write_installed(folder, Installed(pin=pin.digest, command=installer.finish(pin, folder)))
    return checks


def _version(pin: Pin) -> tuple[str, str]:
    return pin.package, pin.server_version if pin.package == REMOTE else ""


def _definitions_file(plan: InstallPlan, pin: Pin) -> Path:
    return server_folder(plan.edit.document.file, plan.name) / f"tools-{json_digest(_version(pin))[:10]}.json"


def _prune(plan: InstallPlan, pins: Sequence[Pin]) -> None:
    """Delete the versions that are no longer pinned, and what an interrupted install has left."""
    file = plan.edit.document.file
    kept = {
        path for pin in pins for path in (version_folder(file, plan.name, pin.package), _definitions_file(plan, pin))
    }
    for path in set(server_folder(file, plan.name).glob("*")) - kept:
        with suppress(OSError):  # Windows keeps the files of a server that is running. The next update gets them.
            atomic.remove(path)


def _remove(folder: Path) -> None:
    with suppress(FileNotFoundError):
        atomic.remove(folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
