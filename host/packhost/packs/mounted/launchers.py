"""Lets a server that `npx` or `uvx` would fetch run in a sandbox that has no network and none of the user's caches.

A package that is installed already is run where it lies. Any other is fetched outside the sandbox, by npm or uv with
the user's own settings, in a way that runs none of the package's code. Only the server is then started, confined.
"""

import json
import logging
import re
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from packhost.errors import PackhostError
from packhost.folders import launched_folder
from packhost.packs.installers import NPM_OPTIONS, ProgramFailed, run_installer, taking_turns, uv_sources
from packhost.processes import find_program
from packhost.versions import json_digest

logger = logging.getLogger(__name__)

MAX_AGE = 24 * 3600.0
"""Seconds after which a package that has no exact version is fetched again."""
_READY = "ready"


def without_launcher(words: Sequence[str], cwd: Path, environment: Mapping[str, str]) -> Sequence[str]:
    """Return the command that a launcher would run, or the same words if they are not understood. This blocks."""
    kind: type[_Launcher] | None = {"npx": _Npx, "uvx": _Uvx}.get(Path(words[0]).name)
    if not (kind and (launcher := kind.parse(words, environment))):
        return words
    return [str(launcher.installed(cwd) or launcher.fetched()), *launcher.arguments]


@dataclass
class _Launcher(ABC):
    SWITCHES: ClassVar[Sequence[str]]
    """The options with no value. Those that start with two dashes mean the same to the installer."""
    VALUED: ClassVar[Sequence[str]]
    PACKAGE_OPTIONS: ClassVar[Sequence[str]]
    SPEC: ClassVar[re.Pattern[str]]
    """A package from a registry. A path or a repository would have to be built, which runs its code."""

    program: Path
    environment: Mapping[str, str]
    options: list[str]
    packages: list[str]
    """The packages that options name. If there are none, `target` is one."""
    target: str
    arguments: list[str]

    @classmethod
    def parse(cls, words: Sequence[str], environment: Mapping[str, str]) -> "_Launcher | None":
        rest, options, packages = list(words[1:]), list[str](), list[str]()
        while rest[1:] and rest[0].startswith("-") and (word := rest.pop(0)) != "--":
            name, _, value = word.partition("=")
            if name in cls.PACKAGE_OPTIONS:
                packages.append(value or rest.pop(0))
            elif name in cls.VALUED:
                options += [name, value or rest.pop(0)]
            elif word not in cls.SWITCHES:
                return None
            elif word.startswith("--"):
                options.append(word)
        if not (rest and all(map(cls.SPEC.fullmatch, [*packages, rest[0]]))):
            return None
        return cls(Path(words[0]), environment, options, packages, rest[0], rest[1:])

    @property
    def specs(self) -> list[str]:
        return self.packages or [self.target]

    @abstractmethod
    def installed(self, cwd: Path) -> Path | None:
        """Return the server's program, if the user has installed it."""

    @abstractmethod
    def _install(self, folder: Path) -> None: ...

    @abstractmethod
    def _program_in(self, folder: Path) -> Path | None: ...

    def fetched(self) -> Path:
        sources = {name: value for name, value in self.environment.items() if re.match("(?i)npm_config_|uv_", name)}
        store = launched_folder() / json_digest([self.program, self.specs, self.options, sources])[:16]
        with taking_turns(store / "lock"):
            folder = self._newest(store)
        if not (program := self._program_in(folder)):
            raise PackhostError(f'{" and ".join(self.specs)} has no program that "{self.target}" could stand for.')
        return program

    def _newest(self, store: Path) -> Path:
        """Return the folder of the latest install. Each has a new one, since a server may be running in the last."""
        ready = sorted(mark.parent for mark in store.glob(f"*/{_READY}"))
        is_pinned = all(re.search(r"(@|==)\d+\.\d+\.\d[\w.+-]*$", spec) for spec in self.specs)
        if ready and (is_pinned or time.time() - (ready[-1] / _READY).stat().st_mtime < MAX_AGE):
            return ready[-1]
        logger.info("Fetching %s, without running any of its code.", " and ".join(self.specs))
        (folder := store / str(time.time_ns())).mkdir()
        try:
            self._install(folder)
        except PackhostError as error:
            shutil.rmtree(folder, ignore_errors=True)
            if not ready:
                raise
            logger.warning("The version that was fetched earlier is used. %s", error)
            folder = ready[-1]
        (folder / _READY).touch()
        for old in set(store.glob("[0-9]*")) - {folder, *ready[-1:]}:
            shutil.rmtree(old, ignore_errors=True)
        return folder

    def _run(self, folder: Path, installer: str, *words: str) -> None:
        beside = {"PATH": str(self.program.parent)}
        if not (program := find_program(installer, beside) or find_program(installer, self.environment)):
            raise PackhostError(f"{installer} is needed to fetch {self.specs[0]}, and was not found.")
        try:
            run_installer(installer, [program, *words], folder, self.environment)
        except ProgramFailed as failure:
            wanted = " and ".join(self.specs)
            raise PackhostError(f"{installer} could not fetch {wanted} for its sandbox. {failure}") from None


class _Npx(_Launcher):
    SWITCHES = ("-y", "--yes", "-q", "--quiet", "--silent", "--offline", "--prefer-offline", "--prefer-online")
    VALUED = ("--registry", "--cache")
    PACKAGE_OPTIONS = ("-p", "--package")
    SPEC = re.compile(
        r"(?!.*\.(?:tgz|tar|gz)$)(?P<name>(?:@[\w.-]+/)?\w[\w.-]*)(?:@(?P<version>[\w^~<>=*][\w.^~<>=*+ -]*))?"
    )

    def installed(self, cwd: Path) -> Path | None:
        node = find_program("node", self.environment) or self.program
        prefixes = {self.program.parent.parent, node.resolve().parent.parent}
        prefixes |= {Path(value) for name, value in self.environment.items() if name.lower() == "npm_config_prefix"}
        folders = [cwd, *cwd.parents, *(prefix / "lib" for prefix in sorted(prefixes))]
        return next(filter(None, (self._program_in(folder, checks_versions=True) for folder in folders)), None)

    def _install(self, folder: Path) -> None:
        # With no git, since npm builds a dependency that it clones even when told to ignore scripts.
        safely = [*NPM_OPTIONS, "--git=/usr/bin/false"]
        self._run(folder, "npm", "install", *self.options, *safely, "--prefix", str(folder), "--", *self.specs)

    def _program_in(self, folder: Path, *, checks_versions: bool = False) -> Path | None:
        packages, programs = folder / "node_modules", dict[str, Path]()
        for spec in filter(None, map(self.SPEC.fullmatch, self.specs)):
            try:
                manifest = json.loads((packages / spec["name"] / "package.json").read_bytes())
            except (OSError, ValueError):
                return file if not self.packages and (file := packages / ".bin" / self.target).is_file() else None
            if checks_versions and spec["version"] not in (None, manifest.get("version")):
                return None
            name, declared = spec["name"].rpartition("/")[2], manifest.get("bin") or {}
            files = {name: declared} if isinstance(declared, str) else declared
            programs |= {each: packages / spec["name"] / file for each, file in files.items()}
        if not self.packages and len(set(programs.values())) == 1:
            program = next(iter(programs.values()))
        elif (wanted := self.target if self.packages else name) in programs:
            program = programs[wanted]
        else:
            return None
        return program if ".." not in program.relative_to(folder).parts else None


class _Uvx(_Launcher):
    SWITCHES = ("-q", "--quiet", "--offline", "--refresh", "--no-cache", "--native-tls", "--no-index")
    VALUED = (
        "--with",
        "--python",
        "-p",
        "--index",
        "--index-url",
        "--default-index",
        "--extra-index-url",
        "--find-links",
    )
    PACKAGE_OPTIONS = ("--from",)
    SPEC = re.compile(
        r"(?!.*\.(?:whl|gz|zip)$)(?P<name>\w[\w.-]*)(?:\[[\w,.-]+\])?(?:@[\w.!+]+|[<>=!~][\w.,<>=!~*+ ]+)?"
    )

    def fetched(self) -> Path:
        if not any(re.match(r"--[\w-]*index", word) for word in self.options):
            variables, options = uv_sources(self.environment)
            self.environment, self.options = {**self.environment, **variables}, [*self.options, *options]
        return super().fetched()

    def installed(self, cwd: Path) -> Path | None:
        data = self.environment.get("XDG_DATA_HOME") or Path.home() / ".local/share"
        tools = Path(self.environment.get("UV_TOOL_DIR") or Path(data, "uv/tools"))
        is_plain = re.fullmatch(r"[\w.-]+", self.specs[0]) and {"--with", "--python", "-p"}.isdisjoint(self.options)
        return self._program_in(tools / re.sub(r"[_.]", "-", self.specs[0].lower())) if is_plain else None

    def _install(self, folder: Path) -> None:
        python, options, extra = list[str](), list[str](), list[str]()
        words = iter(self.options)
        for word in words:
            if word == "--with":
                extra.append(next(words))
            elif word in ("--python", "-p"):
                python += [word, next(words)]
            else:
                options.append(word)
        specs = [spec.removesuffix("@latest").replace("@", "==") for spec in self.specs]
        self._run(folder, "uv", "venv", "--no-project", "--allow-existing", *python, str(folder))
        # Building a package, or starting the new environment's Python to compile one, would run its code.
        safely = ["--no-build", "--no-compile-bytecode", "--python", str(folder)]
        self._run(folder, "uv", "pip", "install", *options, *safely, "--", *specs, *extra)

    def _program_in(self, folder: Path) -> Path | None:
        program = folder / "bin" / re.split(r"[^\w.-]", self.target)[0]
        return program if program.is_file() else None
