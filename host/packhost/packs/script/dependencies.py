"""Gives a script the packages and the Python that it declares, in a cached virtual environment of its own.

The host's packages stay visible behind the script's, since the script is served with them. So only what the host lacks
is installed, and never into the host's environment.
"""

import importlib.metadata
import logging
import platform
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

import packhost
from packhost.errors import PackhostError
from packhost.folders import cache_folder
from packhost.packs.installers import python_in, taking_turns
from packhost.packs.script.installers import Installer
from packhost.packs.script.metadata import ScriptMetadata, read_metadata
from packhost.plugins import site_folders
from packhost.versions import json_digest

logger = logging.getLogger(__name__)

RUNNER = ["-P", "-m", "packhost.packs.script"]
STANDALONE_RUNNER = ["-P", str(Path(__file__).with_name("standalone.py"))]
_RUNNERS_PACKAGES = ("mcp", "psutil", "uvloop")
"""What the runner imports that is built for one Python, or depends on something that is."""
_OLDEST_PYTHON = ">=3.11"
_READY = "ready"


def command_for(script: Path, environment: Mapping[str, str], project: Path | None = None) -> list[str]:
    """Return the command that serves a script, after installing what that needs. This blocks."""
    metadata = read_metadata(script)
    needs = _Needs(metadata)
    if not (needs.requirements or needs.python or metadata.uv_settings):
        return [sys.executable, *RUNNER, str(script)]
    # A path under [tool.uv] starts at the script's folder.
    uv_settings = metadata.uv_settings and [metadata.uv_settings, metadata.dependencies, script.parent]
    key = [needs.requirements, needs.constraints, needs.python, uv_settings, sys.version, _hosts_folders()]
    venv = cache_folder() / "scripts" / json_digest(key)[:16]
    if not _is_ready(venv):
        try:
            _build_once(venv, needs, Installer(venv, environment, project), script if uv_settings else None)
        except PackhostError as error:
            raise PackhostError(f"What {script} declares could not be installed. {error}") from None
    packages = venv / (venv / _READY).read_text(encoding="utf-8")
    sdk = next(iter(importlib.metadata.distributions(name="mcp", path=[str(packages)])), None)
    has_other_sdk = sdk and sdk.version not in _hosts_requirement("mcp").specifier
    return [str(python_in(venv)), *(STANDALONE_RUNNER if has_other_sdk else RUNNER), str(script)]


class _Needs:
    """What must be installed for a script, beyond what the host has."""

    def __init__(self, metadata: ScriptMetadata) -> None:
        declared, python_fits = metadata.dependencies, platform.python_version().rstrip("+") in metadata.python
        self.python: SpecifierSet | None = None if python_fits else metadata.python & _OLDEST_PYTHON
        """The range of Pythons, if the host's is outside it."""
        missing = list(_unmet(declared)) if python_fits else declared
        sdk, version = _hosts_requirement("mcp"), importlib.metadata.version("mcp")
        brings_sdk = any(
            (name := canonicalize_name(need.name)) == "fastmcp" or (name == "mcp" and version not in need.specifier)
            for need in missing
        )
        if not python_fits:
            runners = map(_hosts_requirement, _RUNNERS_PACKAGES)
            missing = [*missing, *(need for need in runners if not (brings_sdk and need.name == "mcp"))]
        # A package that the host provides may also come in as another's dependency, and must still fit.
        limits = [*declared, *([] if brings_sdk else [sdk, *_requirements_of("mcp")])]
        self.requirements = sorted(map(str, missing))
        self.constraints = sorted(f"{n.name}{n.specifier}" for n in limits if n.specifier and _applies(n))


def _build_once(venv: Path, needs: _Needs, installer: Installer, script: Path | None) -> None:
    """Build an environment, or wait for the host that is building it. One that is left half built is begun again.

    `script` is given if its block has settings for uv.
    """
    with taking_turns(venv.with_suffix(".lock")):
        if not _is_ready(venv):
            _build(venv, needs, installer, script)


def _build(venv: Path, needs: _Needs, installer: Installer, script: Path | None) -> None:
    logger.info("Installing %s.", ", ".join(needs.requirements) or "the script's dependencies")
    shutil.rmtree(venv, ignore_errors=True)
    installer.create(needs.python)
    if script:
        installer.sync(script)
    try:
        if needs.requirements:
            installer.install(needs.requirements, needs.constraints)
    except PackhostError as error:
        note = "A version that the script does not ask for may be one that mcp, which serves it, needs."
        raise PackhostError(f"{error}\n{note}" if re.search("unsatisfiable|conflict", str(error)) else error) from None
    packages = Path(installer.ask_python("import sysconfig; print(sysconfig.get_path('purelib'))"))
    # Written last, or pip would take the host's packages for the environment's own.
    fallback = f"import site; list(map(site.addsitedir, {_hosts_folders()!a}))\n"
    (packages / "~packhost.pth").write_text(fallback, encoding="ascii")
    (venv / _READY).write_text(str(packages.resolve().relative_to(venv.resolve())), encoding="utf-8")


def _is_ready(venv: Path) -> bool:
    with suppress(OSError):
        return bool((venv / _READY).stat().st_size) and python_in(venv).exists()
    return False


def _hosts_folders() -> list[str]:
    return list(dict.fromkeys([*site_folders(), str(Path(packhost.__file__).parent.parent)]))


def _unmet(needs: Iterable[Requirement], extra: str = "") -> Iterator[Requirement]:
    """Yield the requirements that the host's packages do not meet, looking into the extras of those that they do."""
    for need in needs:
        if not _applies(need, extra):
            continue
        if not _is_installed(need):
            yield Requirement(f"{need.name}[{','.join(need.extras)}]{f' @ {need.url}' if need.url else need.specifier}")
            continue
        optional = [inner for inner in _requirements_of(need.name) if not _applies(inner)]
        for wanted in need.extras:
            yield from _unmet(optional, wanted)


def _is_installed(need: Requirement) -> bool:
    with suppress(importlib.metadata.PackageNotFoundError):
        return not need.url and need.specifier.contains(importlib.metadata.version(need.name), prereleases=True)
    return False


def _applies(need: Requirement, extra: str = "") -> bool:
    return not need.marker or need.marker.evaluate({"extra": extra})


def _requirements_of(name: str) -> list[Requirement]:
    return list(map(Requirement, importlib.metadata.requires(name) or ()))


def _hosts_requirement(name: str) -> Requirement:
    return next(need for need in _requirements_of("packhost") if need.name == name)
