"""Installs a package into the environment that runs the host, whichever tool made that."""

import importlib
import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.metadata import Distribution, entry_points, requires, version
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from packhost.errors import ConfigError, PackhostError
from packhost.plugins import GROUP

_REBUILT_BY = {"uv-receipt.toml": "`uv tool install` or `uv tool upgrade`", "pipx_metadata.json": "`pipx reinstall`"}


def install_package(package: str) -> list[str]:
    """Return the packs that it provides."""
    if _name_in(package) == "packhost":
        raise ConfigError("packhost is the host itself. `packhost packs` shows the packs that come with it.")
    before = entry_points(group=GROUP).names
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("\n".join(_constraints()), encoding="utf-8")
        command = [*_installer(), "--constraint", constraints.as_uri(), "--", package]
        status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode
    if status:
        raise PackhostError("The package could not be installed. The installer's own words are above.")
    for marker, commands in _REBUILT_BY.items():
        if Path(sys.prefix, marker).exists():
            print(f"{commands} can drop this package from packhost's environment. If so, add it again.")
    importlib.invalidate_caches()
    points = entry_points(group=GROUP)
    return sorted(p.name for p in points if p.name not in before or (p.dist and _came_from(p.dist, package)))


def _installer() -> list[str]:
    # pipx shares one pip among its environments, and uv's have none.
    if find_spec("pip"):
        return [sys.executable, "-P", "-m", "pip", "install", "--disable-pip-version-check"]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    raise PackhostError(f"packhost's environment has no pip. Put uv on PATH, or run: {sys.executable} -m ensurepip")


def _constraints() -> list[str]:
    """A pack may neither replace the host with an index's namesake, nor move a library out from under it."""
    needs = map(Requirement, requires("packhost") or ())
    libraries = [f"{n.name}{n.specifier}" for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return [f"packhost=={version('packhost')}", *libraries]


def _came_from(distribution: Distribution, package: str) -> bool:
    url = json.loads(distribution.read_text("direct_url.json") or "{}").get("url")
    address = Path(package).as_uri() if Path(package).is_absolute() else package.removeprefix("git+")
    return _name_in(package) == canonicalize_name(distribution.name) or url in (address, address.rpartition("@")[0])


def _name_in(package: str) -> str | None:
    with suppress(InvalidRequirement):
        return canonicalize_name(Requirement(package).name)
    return None
