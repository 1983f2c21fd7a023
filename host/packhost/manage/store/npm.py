"""Installs an npm package with the user's own npm. A pin's contents are the packages of a package-lock.json."""

import base64
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from cryptography import x509

from packhost.calls import Json
from packhost.config.lock import Pin
from packhost.errors import PackhostError
from packhost.manage.store.checks import HASHES, PROVENANCE, SIGNATURES, Check, CheckFailed, compare_repositories
from packhost.manage.store.confining import run_confined, why_no_sandbox
from packhost.manage.store.installer import Installer, name_and_version
from packhost.manage.store.names import check_npm
from packhost.manage.store.recipes import Package, Refused
from packhost.packs.installers import NPM_OPTIONS, ProgramFailed

# These override the user's settings. Fetching from git would run scripts in spite of the first.
_SETTINGS = {
    "npm_config_ignore_scripts": "true",
    "npm_config_allow_git": "none",
    "npm_config_omit_lockfile_registry_resolved": "true",
}
_UNPINNED = ("funding", "license", "deprecated")
_SOURCE_REPOSITORY = x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.12")
"""The extension in which Sigstore's certificates name the repository of a build."""
_FORGERIES = {"EINTEGRITYSIGNATURE": SIGNATURES, "EEXPIREDSIGNATUREKEY": SIGNATURES}
_FORGERIES |= {"EATTESTATIONVERIFY": PROVENANCE, "EATTESTATIONSUBJECT": PROVENANCE}


class NpmInstaller(Installer):
    def require_programs(self) -> None:
        self._program()

    def resolve(self, package: Package, scratch: Path) -> tuple[str, Json]:
        _write(scratch / "package.json", {"dependencies": {package.name: package.version or "latest"}})
        self._npm(scratch, "install", "--package-lock-only", "--lockfile-version=3")
        locked = json.loads((scratch / "package-lock.json").read_bytes())["packages"]
        packages = {
            place: {key: value for key, value in item.items() if key not in _UNPINNED}
            for place, item in locked.items()
            if place and "version" in item
        }
        # An optional package that the registry lacks stays out, or `npm ci` would call the pin incomplete.
        names = {place.rpartition("node_modules/")[2] for place in packages}
        for item in packages.values():
            for name in item.get("optionalDependencies", {}).keys() - names:
                del item["optionalDependencies"][name]
                item.get("dependencies", {}).pop(name, None)
        return f"npm:{package.name}@{packages[f'node_modules/{package.name}']['version']}", {"packages": packages}

    def install(self, pin: Pin, folder: Path) -> list[Check]:
        name, version = name_and_version(pin)
        check_npm(name, version)
        root, packages = {"dependencies": {name: version}}, _pinned_packages(pin)
        _write(folder / "package.json", root)
        _write(folder / "package-lock.json", {"lockfileVersion": 3, "packages": {"": root, **packages}})
        try:
            self._npm(folder, "ci", "--include=optional", "--include=peer")
        except ProgramFailed as failure:
            if "EINTEGRITY" not in failure.errors:
                raise
            raise CheckFailed(HASHES, f"What npm fetched for {name} does not have the pinned hash.") from None
        hashes = Check(HASHES, "verified", f"npm checked each package that it fetched, of {len(packages)} pinned.")
        return [hashes, *self._audit(pin, folder, packages[f"node_modules/{name}"]["integrity"])]

    def finish(self, pin: Pin, folder: Path) -> list[str]:
        packages, name = _pinned_packages(pin), name_and_version(pin)[0]
        scripted = [
            place for place, item in packages.items() if item.get("hasInstallScript") and (folder / place).exists()
        ]
        if names := ", ".join(place.rpartition("node_modules/")[2] for place in scripted):
            self._run_scripts(folder, names)
        programs = packages[f"node_modules/{name}"].get("bin", {})
        # As npx chooses.
        only = next(iter(programs.values())) if len(set(programs.values())) == 1 else None
        if not (chosen := programs.get(pin.program) or only or programs.get(name.rpartition("/")[2])):
            raise Refused(f"{name} has {'no program of its own name' if programs else 'no program to run'}.")
        file = (folder / "node_modules" / name / chosen).resolve()
        if not (file.is_file() and file.is_relative_to(folder.resolve())):
            raise Refused(f"The program {chosen} is not in the package {name}.")
        with file.open("rb") as stream:
            runner = re.match(rb"#!.*\b(node|bun)\b", stream.readline(200))
        if runner or file.suffix in (".js", ".mjs", ".cjs"):
            return [runner[1].decode() if runner else "node", str(file)]
        return [str(file)]

    def _run_scripts(self, folder: Path, names: str) -> None:
        """Run the install scripts in a sandbox, or not at all. Many servers work without them, so a failure is told."""
        if why_no_sandbox(self.session):
            self.progress(f"The install scripts of {names} are not run, since there is no sandbox to run them in.")
            return
        self.progress(f"Running the install scripts of {names}, confined and with no network...")
        environment = {"PATH": self.session.environment.get("PATH", "")}
        if ((prefix := self.find("node", advice="").resolve().parent.parent) / "include/node").is_dir():
            environment["npm_config_nodedir"] = str(prefix)  # Or node-gyp would download the headers.
        # On a copy, since no sandbox may write the host's own folders.
        with tempfile.TemporaryDirectory(prefix="packhost-") as scratch:
            copy = shutil.copytree(folder, Path(scratch).resolve() / "server", symlinks=True)
            try:
                run_confined(self.session, [str(self._program()), "rebuild", "--offline"], copy, environment)
            except PackhostError as error:
                self.progress(f"The install scripts failed, so the server is tried without them. {error}")
                return
            if not (built := copy / "node_modules").is_symlink():
                shutil.rmtree(folder / "node_modules")
                shutil.move(built, folder / "node_modules")

    def _audit(self, pin: Pin, folder: Path, integrity: str) -> list[Check]:
        """Have npm verify the signatures and the attestations, and compare what they say with the pin."""
        name, version = name_and_version(pin)
        dist = _object_in(self._npm(folder, "view", f"{name}@{version}", "dist", "--json"))
        # Registries differ in the kinds of hash that they give. Some mirrors have only SHA-1.
        pinned, served = _by_algorithm(integrity), _by_algorithm(dist.get("integrity", integrity))
        if any(pinned[algorithm] != served[algorithm] for algorithm in pinned.keys() & served.keys()):
            raise CheckFailed(HASHES, f"Your npm registry now gives {name}@{version} another hash than the pinned one.")
        if not (dist.get("signatures") or dist.get("attestations")):
            return _unchecked("Your npm registry serves none for it.")
        if pinned.keys().isdisjoint(served):
            return _unchecked("Your npm registry signs another kind of hash than the pinned one.")
        self.progress("Checking signatures...")
        try:
            report = _object_in(self._npm(folder, "audit", "signatures", "--json", "--include-attestations"))
        except ProgramFailed as failure:
            report = _object_in(failure.output) or {"error": {"summary": str(failure)}}
        error = report.get("error", {})
        for fault in [*report.get("invalid", ()), *([error] if error.get("code") in _FORGERIES else [])]:
            raise CheckFailed(
                _FORGERIES.get(fault["code"], SIGNATURES), fault.get("message") or fault.get("summary", "")
            )
        if error or "invalid" not in report:
            return _unchecked(f"npm could not check. {error.get('summary', '')}")
        signatures = Check(SIGNATURES, "verified", "npm checked its registry's signatures.")
        if unsigned := [item["name"] for item in report.get("missing", ())] or [name] * (not dist.get("signatures")):
            signatures = Check(SIGNATURES, "unknown", f"There is none for {', '.join(unsigned)}.")
        return [signatures, _provenance(report, pin, integrity, is_attested="attestations" in dist)]

    def _npm(self, folder: Path, *words: str) -> str:
        return self.run(
            [self._program(), *words, "--prefix", folder, "--package-lock", *NPM_OPTIONS], folder, _SETTINGS
        )

    def _program(self) -> Path:
        return self.find("npm", advice="Install Node.js, which comes with it.")


def _pinned_packages(pin: Pin) -> dict[str, Json]:
    """Return a pin's packages, each of which must have a hash and come from the user's own npm registry."""
    packages, (name, version) = pin.contents.get("packages"), name_and_version(pin)
    main = packages.get(f"node_modules/{name}") if isinstance(packages, dict) else None
    if not (
        isinstance(packages, dict)
        and isinstance(main, dict)
        and (main.get("name", name), main.get("version")) == (name, version)
    ):
        raise Refused(f"mcp.lock does not hold the hashes of {name}@{version}. Restore it.")
    for place, item in packages.items():
        is_inside = place.startswith("node_modules/") and ".." not in re.split(r"[\\/]", place)
        if not (is_inside and isinstance(item, dict)) or "resolved" in item or "link" in item:
            raise Refused(f"{place} does not come from an npm registry, so it cannot be pinned and checked.")
        if not (item.get("integrity") or (item.get("inBundle") and item is not main)):
            raise Refused(f"{place} has no hash, so it cannot be pinned.")
    return packages


def _by_algorithm(integrity: str) -> dict[str, str]:
    return {each.partition("-")[0]: each for each in integrity.split()}


def _unchecked(reason: str) -> list[Check]:
    return [Check(each, "unknown", reason) for each in (SIGNATURES, PROVENANCE)]


def _provenance(report: Json, pin: Pin, integrity: str, *, is_attested: bool) -> Check:
    place = f"node_modules/{name_and_version(pin)[0]}"
    verified = [item for item in report.get("verified", ()) if item.get("location") == place]
    for bundle in (each["bundle"] for item in verified for each in item.get("attestationBundles") or ()):
        for repository in _repositories_in(bundle):
            subject = json.loads(base64.b64decode(bundle["dsseEnvelope"]["payload"]))["subject"][0]
            if (
                f"sha512-{base64.b64encode(bytes.fromhex(subject['digest']['sha512'])).decode()}"
                not in integrity.split()
            ):
                raise CheckFailed(PROVENANCE, "Its attestation is for other bytes than the pinned ones.")
            return compare_repositories(repository, pin.repository)
    too_old = "This npm does not say which repository its attestation names. A newer one does."
    return Check(PROVENANCE, "unknown", too_old if is_attested else "It was published with no attestation.")


def _repositories_in(bundle: Json) -> Iterator[str]:
    """Yield the repository in a verified bundle's certificate. What the statement says is only the publisher's word."""
    material = bundle["verificationMaterial"]
    chain = material.get("x509CertificateChain", {}).get("certificates", [])
    for leaf in filter(None, [material.get("certificate"), *chain[:1]]):
        for extension in x509.load_der_x509_certificate(base64.b64decode(leaf["rawBytes"])).extensions:
            if extension.oid == _SOURCE_REPOSITORY:
                text = extension.value.public_bytes()  # A tag and a length, and then the address.
                yield text[text.find(b"https://") :].decode(errors="replace")


def _object_in(output: str) -> Json:
    with suppress(ValueError):
        match json.loads(output):
            case dict(found) | [dict(found)]:
                return found
    return {}


def _write(file: Path, value: Any) -> None:
    file.write_text(json.dumps(value), encoding="utf-8")
