"""Installs a Python package with the user's own uv. Only wheels are used, since building a package runs its code."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from packhost.calls import Json
from packhost.config.lock import Pin
from packhost.errors import PackhostError
from packhost.manage.store.attestations import check_attestation
from packhost.manage.store.checks import HASHES, Check, CheckFailed
from packhost.manage.store.installer import Installer, name_and_version
from packhost.manage.store.names import check_pypi
from packhost.manage.store.recipes import Package, Refused
from packhost.packs.installers import ProgramFailed, UvSources, python_in, uv_sources
from packhost.processes import find_program

VENV = "venv"
_HOSTS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_VERIFIER = "pypi-attestations"
_NEEDS_PYTHON = re.compile(r"(?:satisfy|requires)\s+Python\s*[>=]=\s*(3\.\d+(?:\.\d+)?)")
"""uv's words differ by whether the index or only the wheel says which Python it needs."""


class PypiInstaller(Installer):
    def require_programs(self) -> None:
        self._program()

    def resolve(self, package: Package, scratch: Path) -> tuple[str, Json]:
        wanted = f"{package.name}=={package.version}" if package.version else package.name
        contents = self.resolve_requirements([wanted, *package.extras], scratch)
        name, pinned = canonicalize_name(Requirement(wanted).name), map(Requirement, contents["requirements"])
        version = next(str(each.specifier) for each in pinned if canonicalize_name(each.name) == name)
        return f"pypi:{package.name}@{version.lstrip('=')}", contents | (
            {"extras": list(package.extras)} if package.extras else {}
        )

    def resolve_requirements(self, requirements: Sequence[str], scratch: Path, python: str = _HOSTS_PYTHON) -> Json:
        """Return a pin's contents: the hashes of each requirement, for every system, and the oldest Python."""
        (scratch / "wanted.in").write_text("\n".join(map(_from_index, requirements)), encoding="utf-8")
        try:
            text = self._compile_widely(
                scratch, "wanted.in", "--generate-hashes", "--no-annotate", "--python-version", python
            )
        except ProgramFailed as failure:
            if (newer := max([python, *_NEEDS_PYTHON.findall(failure.errors)], key=Version)) != python:
                return self.resolve_requirements(requirements, scratch, newer)
            if re.search(r"no\s+usable\s+wheels", failure.errors):
                raise PackhostError(
                    f"It needs a package that has no wheel, and building one would run its code unconfined. {failure}"
                ) from None
            raise
        lines = [line.split("--hash=") for line in re.sub(r"\\\r?\n", "", text).splitlines() if line[:1].isalnum()]
        pinned = {requirement.strip(): [each.strip() for each in hashes] for requirement, *hashes in lines}
        return {"python": python, "requirements": pinned}

    def install(self, pin: Pin, folder: Path) -> list[Check]:
        name, version = name_and_version(pin)
        hashes = self.install_requirements(pin.contents, folder)
        wheel = _distribution(folder, name)
        if wheel.version != version and not Requirement(f"{name}=={version}").specifier.contains(wheel.version):
            raise Refused(f"mcp.lock does not hold the hashes of {name} {version}. Restore it.")
        return [hashes, check_attestation(self, pin, wheel, self._index_of(wheel, pin, folder), self._verifier)]

    def install_requirements(self, contents: Json, folder: Path, *code: Path) -> Check:
        """Make an environment with a pin's contents in it. `code` holds more folders that it will import from."""
        requirements, python = contents.get("requirements"), str(contents.get("python"))
        if not (isinstance(requirements, dict) and re.fullmatch(r"3\.\d+(\.\d+)?", python)):
            raise Refused("mcp.lock does not hold the hashes of its Python packages. Restore it.")
        lines = [" --hash=".join([_from_index(each), *_hashes(each, hashes)]) for each, hashes in requirements.items()]
        (folder / "requirements.txt").write_text("\n".join(lines), encoding="utf-8")
        suits = tuple(map(int, python.split("."))) <= sys.version_info[:3]
        self._uv(folder, "venv", "--no-project", "--python", sys.executable if suits else f">={python}", VENV)
        interpreter = python_in(folder / VENV)
        base = _base_python(folder / VENV)
        try:
            options = ["--python", interpreter, "--require-hashes", "--link-mode=copy", *self._sources]
            self._uv(folder, "pip", "install", *options, "--no-compile-bytecode", "--requirements", "requirements.txt")
        except ProgramFailed as failure:
            if mismatch := re.search(r"Hash\s+mismatch\s+for\s+(\S+)", failure.errors):
                raise CheckFailed(HASHES, f"What uv fetched for {mismatch[1]} does not have the pinned hash.") from None
            raise
        # Not by uv, which would compile in the environment, and so run its .pth files.
        self.save_bytecode(base, _site_packages(folder), *code)
        return Check(HASHES, "verified", f"uv checked each package that it fetched, of {len(lines)} pinned.")

    def save_bytecode(self, python: Path | str, *folders: Path) -> None:
        """Compile code ahead of time, since a confined server cannot save its own bytecode."""
        with suppress(ProgramFailed):  # Packages ship files that are not meant to compile.
            self.run([python, "-I", "-S", "-m", "compileall", "-qq", "-j0", *folders], folders[0].parent)

    def finish(self, pin: Pin, folder: Path) -> list[str]:
        python, name = python_in(folder / VENV), name_and_version(pin)[0]
        if module := re.fullmatch(r"-m ([\w.]+)", pin.program):
            return [str(python), "-P", "-m", module[1]]
        wheel = _distribution(folder, name)
        scripts = sorted(wheel.entry_points.select(group="console_scripts").names)
        own = [script for script in scripts if canonicalize_name(script) == canonicalize_name(wheel.name)]
        likely = scripts if len(scripts) == 1 else [script for script in scripts if "mcp" in script]
        for script in filter(None, [pin.program, *own, *likely * (len(likely) == 1), wheel.name]):
            if program := find_program(Path(script).name, {"PATH": str(python.parent)}):
                return [str(program)]
        found = f"several programs, and none of its own name: {', '.join(scripts)}" if scripts else "no program to run"
        raise Refused(f"{name} has {found}.")

    def _index_of(self, wheel: Distribution, pin: Pin, folder: Path) -> str | None:
        """Ask uv which of the user's indexes a package comes from."""
        (folder / "main.in").write_text(_from_index(f"{wheel.name}=={wheel.version}"), encoding="utf-8")
        options = ["--no-deps", "--emit-index-annotation", "--python-version", pin.contents["python"]]
        index = re.search(r"# from (https?://\S+)", self._compile(folder, "main.in", *options))
        return index[1] if index else None

    def _verifier(self, folder: Path) -> list[object]:
        """Return the command of PyPI's verifier. It is large, so it is fetched only when there is an attestation."""
        if program := find_program(_VERIFIER, self.session.environment, project=self.session.project):
            return [program]
        self.progress(f"Fetching {_VERIFIER}, to check its attestation...")
        self._uv(folder, "venv", "--no-project", "--python", sys.executable, "verifier")
        python = python_in(folder / "verifier")
        self._uv(folder, "pip", "install", "--python", python, *self._sources, f"{_VERIFIER}>=0.0.31")
        return [python, "-I", "-m", "pypi_attestations"]

    def _compile_widely(self, folder: Path, *words: object) -> str:
        with suppress(ProgramFailed):
            return self._compile(folder, "--universal", *words)
        text = self._compile(folder, *words)
        self.progress("Your index lacks what it needs on some other system, so it is pinned for this one alone.")
        return text

    def _compile(self, folder: Path, *words: object) -> str:
        return self._uv(folder, "pip", "compile", "--python", sys.executable, "--no-header", *self._sources, *words)

    @property
    def _sources(self) -> list[str]:
        return ["--only-binary", ":all:", *self._indexes.options]

    @cached_property
    def _indexes(self) -> UvSources:
        return uv_sources(self.session.environment)

    def _uv(self, folder: Path, *words: object) -> str:
        return self.run([self._program(), *words], folder, self._indexes.variables)

    def _program(self) -> Path:
        return self.find("uv", advice="Install it, as with `pipx install uv`.")


def _from_index(text: str) -> str:
    """Respell a requirement, which must name a package in an index, and so cannot be an option or an address."""
    with suppress(InvalidRequirement):
        if not (requirement := Requirement(text)).url and text.isprintable():
            check_pypi(requirement.name, "")
            return str(requirement)
    raise Refused(f"{text} does not come from a package index, so it cannot be pinned and checked.")


def _hashes(requirement: str, hashes: object) -> list[str]:
    if not (
        isinstance(hashes, list) and hashes and all(re.fullmatch(r"sha\d{3}:[0-9a-f]+", str(each)) for each in hashes)
    ):
        raise Refused(f"{requirement} has no hash, so it cannot be pinned.")
    return hashes


def _base_python(venv: Path) -> Path:
    """Return the interpreter that an environment was made from. Ask before a package can have changed the answer."""
    home = re.search(r"(?m)^home = (.*)", (venv / "pyvenv.cfg").read_text(encoding="utf-8"))
    return Path(home[1], "python.exe") if home and sys.platform == "win32" else python_in(venv).resolve()


def _site_packages(folder: Path) -> Path:
    return next((folder / VENV).glob("Lib/site-packages" if sys.platform == "win32" else "lib/*/site-packages"))


def _distribution(folder: Path, name: str) -> Distribution:
    for found in distributions(name=name.partition("[")[0], path=[str(_site_packages(folder))]):
        return found
    raise Refused(f"mcp.lock does not hold the hashes of {name}. Restore it.")
