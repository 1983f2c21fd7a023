"""Makes a virtual environment and installs packages into it, with uv if the user has that, or else with pip."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from packaging.specifiers import SpecifierSet

from packhost.errors import PackhostError
from packhost.packs.installers import python_in, run_installer, uv_sources
from packhost.processes import find_program


class Installer:
    """The commands for one virtual environment. Each method blocks, and ends its process if it is cancelled."""

    def __init__(self, venv: Path, environment: Mapping[str, str], project: Path | None = None) -> None:
        self._venv, self._environment, self._project = venv, dict(environment), project
        self._uv = find_program("uv", environment, project=project)
        if self._uv:
            variables, self._no_index = uv_sources(environment)
            self._environment |= variables | {"VIRTUAL_ENV": str(venv)}

    def create(self, python: SpecifierSet | None) -> None:
        """Make the environment, with a Python in this range, or else with the host's own."""
        if self._uv:
            self._run(self._uv, "venv", "--no-project", "--python", str(python or sys.executable), self._venv)
        else:
            without_pip = ["--without-pip"] if find_spec("pip") else []
            self._run(
                self._find_python(python) if python else sys.executable, "-I", "-m", "venv", *without_pip, self._venv
            )

    def sync(self, script: Path) -> None:
        """Install a script's dependencies by its own settings for uv, which `uv pip` would ignore."""
        if not self._uv:
            raise PackhostError("It has settings under [tool.uv], which only uv can follow. Install uv.")
        self._run(self._uv, "sync", "--script", script, "--active", *self._no_index, "--python", python_in(self._venv))

    def install(self, requirements: Sequence[str], constraints: Sequence[str]) -> None:
        """Install the packages that the environment does not have yet."""
        (self._venv / "constraints.txt").write_text("\n".join(constraints), encoding="utf-8")
        # Relative, since uv splits this option's value at spaces.
        words = ["--constraint", f"{self._venv.name}/constraints.txt", *requirements]
        python = python_in(self._venv)
        if self._uv:
            self._run(self._uv, "pip", "install", "--python", python, *self._no_index, *words)
        else:
            pip = [sys.executable, "-P", "-m", "pip", "--python", python] if find_spec("pip") else [python, "-m", "pip"]
            self._run(*pip, "install", "--quiet", "--no-input", "--no-user", "--disable-pip-version-check", *words)

    def ask_python(self, code: str) -> str:
        return self._run(python_in(self._venv), "-I", "-X", "utf8", "-c", code)

    def _find_python(self, wanted: SpecifierSet) -> Path:
        for name in [*(f"python3.{minor}" for minor in range(20, 10, -1)), "python3", "python"]:
            if program := find_program(name, self._environment, project=self._project):
                with suppress(PackhostError):  # Such as a version manager's stub.
                    if wanted.contains(self._run(program, "--version").rpartition(" ")[2], prereleases=True):
                        return program
        raise PackhostError(f"No Python {wanted} is on PATH. Install one, or install uv, which can fetch it.")

    def _run(self, *words: object) -> str:
        # Not in the script's folder, where a file that a tool wrote could give uv another index.
        return run_installer("uv" if self._uv else "pip", words, self._venv.parent, self._environment)
