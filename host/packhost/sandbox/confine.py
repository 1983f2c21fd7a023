"""`Sandbox`, which turns one pack's grants into confined command lines."""

import os
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from packhost.environment import NETWORK_VARIABLES
from packhost.errors import PackhostError
from packhost.files import RepositoryTrust
from packhost.files.guard import Guard
from packhost.folders import config_folder
from packhost.hooks import Mount
from packhost.realpath import real_path
from packhost.sandbox.additions import Additions
from packhost.sandbox.gate import Gate, NetworkRules
from packhost.sandbox.grants import Grants
from packhost.sandbox.mechanism import Launch, Mechanism
from packhost.sandbox.proxy import Proxy
from packhost.sandbox.repositories import guard_repositories
from packhost.sandbox.runtimes import Runtimes
from packhost.sandbox.selftest import find_mechanism, prove
from packhost.sandbox.survey import Survey
from packhost.sandbox.view import Access, View, links_on_way
from packhost.session import DESKTOP_VARIABLES
from packhost.threads import run_in_thread
from packhost.versions import json_digest

_LEFT_OUT = {*DESKTOP_VARIABLES, "TMPDIR", *(name for name in NETWORK_VARIABLES if name.lower().endswith("proxy"))}
_CERTIFICATE_FILES = [name for name in NETWORK_VARIABLES if re.search("(?i)(?<!client_)cert|_ca", name)]
"""The variables that name certificates to trust. A client's certificate comes with its key, so it must be granted."""


@dataclass(frozen=True)
class Confined:
    """One run of a program. Start `words` with `environment` and `pass_fds`, in a new session."""

    words: Sequence[str]
    environment: Mapping[str, str]
    pass_fds: Sequence[int]
    gate: Gate
    guarded: Mapping[Path, Access]
    """The hidden and protected files inside the grants."""
    replaced_files: Callable[[], list[Path]]
    """A blocking function that returns those which were replaced from outside. On Linux, that lifts their guard."""
    find_additions: Callable[[], dict[Path, str]]
    """A blocking function that returns, and logs, the auto-run files that have appeared since the start."""


class Sandbox:
    def __init__(
        self,
        mount: Mount,
        grants: Grants,
        save_host: Callable[[str], Awaitable[None]] | None = None,
        *,
        self_contained: bool = False,
    ) -> None:
        """Describe a pack's sandbox. `save_host` is called when the user allows a host for good.

        A `self_contained` program is a stranger's, so what its arguments, variables and files point to is not shown.
        """
        self.grants, self._mount, self._self_contained = grants, mount, self_contained
        config_name = str(mount.file_of("sandbox", "network") or "mcp.toml")
        self.network = NetworkRules(mount.namespace, list(grants.network), config_name, save_host)
        self._trust = RepositoryTrust(mount)
        self.additions = Additions(mount.namespace, self._trust)
        name = re.sub(r"\W", "_", mount.namespace)[:40]
        self.home = mount.state_folder / "homes" / f"{name}-{json_digest([mount.config_file, mount.namespace])[:12]}"
        """The program's private home, which lasts."""
        self._writable = [real_path(path) for path in grants.write]
        self._guard = Guard(mount, self._writable)

    @property
    def refusals(self) -> list[str]:
        """A message for each of the latest hosts that were refused, and one for new auto-run files."""
        return [*self.network.refusals.values(), *self.additions.warnings()]

    async def check(self) -> None:
        """Raise `PackhostError`, with the remedy, unless programs can be confined with these grants."""
        await self._proven_mechanism()

    @asynccontextmanager
    async def confine(
        self,
        words: Sequence[str],
        cwd: Path,
        environment: Mapping[str, str],
        *,
        code: Iterable[Path] = (),
        open_files: Sequence[str] = (),
        uses_path: bool = False,
        serves_many_calls: bool = False,
    ) -> AsyncIterator[Confined]:
        """Give the confined form of a command, whose program is a whole path. Its network lasts as long as the block.

        Args:
            code: Files and folders of its own, beyond those that its command line shows.
            open_files: Patterns of the closed files that it may see all the same.
            uses_path: Whether it may run any program on PATH, as a shell does.
            serves_many_calls: Whether it is a server, so that "once" means one call and not its whole run.
        """
        mechanism, session = await self._proven_mechanism(), self._mount.session
        shared = filter(None, [session.project, self._mount.config_file and self._mount.config_file.parent])
        runtimes = Runtimes(environment, shared, self._writable)

        def describe() -> tuple[View, list[Survey]]:
            runtimes.add_command(words[:1] if self._self_contained else words, cwd)
            if self._self_contained:
                runtimes.sources.clear()
            if uses_path:
                runtimes.add_path_folders()
            for path in code:
                runtimes.add_code(path)
            runtimes.add_certificates(cwd / environment[name] for name in _CERTIFICATE_FILES if environment.get(name))
            return self._view(mechanism, runtimes, open_files)

        view, surveys = await run_in_thread(describe)
        find_additions = partial(self.additions.find, surveys, time.monotonic())
        kept = {name: value for name, value in environment.items() if name not in _LEFT_OUT}
        launch = Launch(words, runtimes.variables | kept | {"HOME": str(self.home)})
        guarded = {
            path: access
            for path, access in view.rules.items()
            if access is not Access.WRITE and view.access_to(path.parent) not in (None, access)
        }
        gate = Gate(self.network, serves_many_calls=serves_many_calls)
        with closing(Proxy(gate, environment)) as proxy:
            async with mechanism.wrap(launch, cwd, view, proxy) as wrapped:
                replaced = partial(wrapped.unguarded, guarded)
                yield Confined(
                    wrapped.words, wrapped.environment, wrapped.pass_fds, gate, guarded, replaced, find_additions
                )

    async def _proven_mechanism(self) -> Mechanism:
        mechanism = find_mechanism(self._mount.session.environment, self._writable)
        for path in [*self.grants.read, *self.grants.write]:
            self._check_grant(path)
        await prove(mechanism, self._mount.cache_folder)
        return mechanism

    def _check_grant(self, path: Path) -> None:
        where, real = f"sandbox under [packs.{self._mount.namespace}]", Path(os.path.realpath(path))
        if not real.exists():
            raise PackhostError(f"{path} is granted, but does not exist. Create it, or correct {where}.")
        if any(real.is_relative_to(each.resolve()) for each in (self._mount.state_folder, self._mount.cache_folder)):
            raise PackhostError(f"{path} is among the host's own records, which cannot be granted. Correct {where}.")
        for link, _ in links_on_way(path):
            if any(link.is_relative_to(folder) and not real.is_relative_to(folder) for folder in self._writable):
                raise PackhostError(
                    f"{path} leads through the link {link}, which the pack could change. Name {real} in {where}."
                )

    def _view(self, mechanism: Mechanism, runtimes: Runtimes, open_files: Sequence[str]) -> tuple[View, list[Survey]]:
        view, mount = mechanism.system_view(), self._mount
        if view.access_to(Path.home().resolve()) and Path.home().resolve() not in view.rules:
            view.add(Path.home(), Access.HIDDEN)  # It lies in one of the system's folders.
        surveyed = [view.add(path, Access.READ) for path in self.grants.read]
        surveyed += [view.add(path, Access.WRITE) for path in self.grants.write]
        # Outermost first, so that a file inside a folder that is shown needs no rule of its own.
        for path in sorted(runtimes.installed | runtimes.sources, key=lambda path: len(path.parts)):
            if (real := view.show(path)) and path in runtimes.sources:
                surveyed.append(real)
        private = [mount.state_folder, mount.cache_folder, config_folder()]
        for folder in private:
            if view.access_to(folder.resolve()) and folder.resolve() not in surveyed:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # Or the program could make it.
                view.pin(view.add(folder, Access.HIDDEN))
                for path in runtimes.installed | runtimes.sources:
                    if path.is_relative_to(folder):  # A script's environment lies in the cache.
                        view.show(path)
        others = {str(path) for path, access in view.rules.items() if path in surveyed or access is Access.HIDDEN}
        surveys = []
        for top in dict.fromkeys(surveyed):
            view.pin(top)
            protector = self._guard.protector(top) if view.rules[top] is Access.WRITE else None
            surveys.append(survey := Survey(mount, top, protector, open_files))
            survey.apply_to(view, others)
        mount.state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        guard_repositories(view, self._writable, self._trust)
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        view.add(self.home, Access.WRITE)
        return view, surveys
