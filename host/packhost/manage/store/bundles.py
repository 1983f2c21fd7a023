"""Fetches and unpacks an MCPB bundle, which is a ZIP file with a manifest."""

import hashlib
import re
import shutil
import stat
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from packhost.calls import Json
from packhost.config.lock import Pin
from packhost.errors import PackhostError, explain
from packhost.manage.store.checks import HASHES, PROVENANCE, Check, CheckFailed
from packhost.manage.store.entries import first_problem
from packhost.manage.store.installer import Installer
from packhost.manage.store.manifests import Manifest
from packhost.manage.store.pypi import VENV, PypiInstaller
from packhost.manage.store.recipes import Package, Refused
from packhost.manage.store.web import Web, is_secure
from packhost.manage.trial import Progress
from packhost.packs.installers import python_in
from packhost.processes import find_program
from packhost.state.servers import BUNDLE, BUNDLE_PLACEHOLDER

MAX_UNPACKED_BYTES = 2 << 30
MAX_FILES = 200_000
_MAX_TEXT_BYTES = 4 << 20


@dataclass(frozen=True)
class Bundle:
    """A private copy of a bundle, so that what is unpacked is what was hashed."""

    file: Path
    sha256: str
    had_hash: bool
    """Whether there was a hash to compare it with."""

    @cached_property
    def manifest(self) -> Manifest:
        try:
            return Manifest.model_validate_json(self.text_of("manifest.json"))
        except ValidationError as error:
            raise Refused(f"The bundle's manifest.json is malformed: {first_problem(error)}.") from None

    def text_of(self, name: str) -> str:
        with self._opened() as archive:
            if name not in archive.namelist() or archive.getinfo(name).file_size > _MAX_TEXT_BYTES:
                raise Refused(f"The bundle has no {name}, or one of over {_MAX_TEXT_BYTES >> 20} MB.")
            return archive.read(name).decode("utf-8-sig", errors="replace")

    def unpack(self, folder: Path) -> None:
        """Write its files. A link becomes a plain file, so that nothing leads out of the folder."""
        with self._opened() as archive:
            members = archive.infolist()
            if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                raise Refused(f"The bundle holds over {MAX_FILES:,} files or {MAX_UNPACKED_BYTES >> 30} GB.")
            for member in members:
                member.filename = name = member.filename.replace("\\", "/")
                if re.match(r"/|\w:", name) or ".." in PurePosixPath(name).parts:
                    raise Refused(f"The bundle would write outside its folder, to {name}.")
                file = Path(archive.extract(member, folder))
                if member.external_attr >> 16 & stat.S_IXUSR:
                    file.chmod(0o755)

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.file) as archive:
                yield archive
        except PackhostError:
            raise
        except OSError as error:  # It may quote a member's name.
            raise Refused(f"The bundle cannot be unpacked. {explain(error)}") from None
        except Exception as error:  # Each of the formats inside a ZIP file has errors of its own.
            raise Refused(f"The bundle is not a ZIP file that can be read: {error}.") from None


@contextmanager
def fetched(source: str | Path, sha256: str, progress: Progress) -> Iterator[Bundle]:
    """Download or copy a bundle for the length of the block, and compare it with its hash, if that is known."""
    with tempfile.TemporaryDirectory(prefix="packhost-") as scratch:
        file = Path(scratch, "bundle.zip")
        if isinstance(source, Path):
            shutil.copyfile(source, file)
        elif is_secure(source):
            progress("Downloading the bundle...")
            with Web() as web, file.open("wb") as stream:
                web.download(source, stream)
        else:
            raise Refused(f"The bundle's address, {source}, is not an https address.")
        with file.open("rb") as saved:
            found = hashlib.file_digest(saved, "sha256").hexdigest()
        if sha256 and found != sha256:
            raise CheckFailed(HASHES, f"The bundle's SHA-256 hash is {found}, and should be {sha256}.")
        yield Bundle(file, found, had_hash=bool(sha256))


@dataclass(frozen=True)
class BundleInstaller(Installer):
    bundle: Bundle

    def require_programs(self) -> None:
        if (command := self.bundle.manifest.command) in ("uv", "node"):
            self.find(command, advice="Install it.")
        elif Path(command).stem in ("npx", "uvx", "pipx", "bunx", "docker"):
            raise Refused(f"The bundle fetches its server with {command} at each start, so it cannot be pinned.")

    def resolve(self, package: Package, scratch: Path) -> tuple[str, Json]:
        manifest, contents = self.bundle.manifest, {"sha256": self.bundle.sha256}
        if manifest.command == "uv":
            try:
                needs = tomllib.loads(self.bundle.text_of("pyproject.toml"))["project"].get("dependencies", [])
            except (tomllib.TOMLDecodeError, KeyError, AttributeError):
                raise Refused("The bundle's pyproject.toml has no [project] table that can be read.") from None
            contents |= self._pypi.resolve_requirements(list(map(str, needs)), scratch)
        return f"mcpb:{label_of(manifest)}#{self.bundle.sha256[:16]}", contents

    def install(self, pin: Pin, folder: Path) -> list[Check]:
        if not pin.package.endswith(f"#{self.bundle.sha256[:16]}"):
            raise CheckFailed(
                HASHES, f"The bundle's SHA-256 hash is {self.bundle.sha256}, which mcp.toml does not name."
            )
        self.bundle.unpack(folder / BUNDLE)
        if self.bundle.manifest.command == "uv":
            self._pypi.install_requirements(pin.contents, folder, folder / BUNDLE)
        hashes = Check(HASHES, "verified", "The bundle has the expected SHA-256 hash.")
        if not self.bundle.had_hash:
            hashes = Check(HASHES, "unknown", f"There was none to compare. It is now pinned as {self.bundle.sha256}.")
        return [hashes, Check(PROVENANCE, "unknown", "The signatures of bundles are not checked.")]

    def finish(self, pin: Pin, folder: Path) -> list[str]:
        command, root = self.bundle.manifest.command, (folder / BUNDLE).resolve()
        if command == "uv":
            return [str(python_in(folder / VENV))]
        if command in ("python", "python3"):
            self._pypi.save_bytecode(python := getattr(sys, "_base_executable", sys.executable), root)
            return [python]
        file = (root / command.replace(BUNDLE_PLACEHOLDER, str(root))).resolve()
        if file.is_relative_to(root) and file.is_file():
            file.chmod(0o755)  # A bundle that was packed on Windows has no modes.
        if file.is_relative_to(root) and (program := find_program(str(file), self.session.environment)):
            return [str(program)]
        if re.fullmatch(r"[\w.+-]+", command):
            return [command]
        raise Refused(f"The bundle's program, {command}, is not in the bundle.")

    @cached_property
    def _pypi(self) -> PypiInstaller:
        return PypiInstaller(self.session, self.progress)


def label_of(manifest: Manifest) -> str:
    return "@".join(re.sub(r"[^\w.+-]+", "-", text, flags=re.ASCII)[:80] for text in (manifest.name, manifest.version))
