"""Checks a wheel's PEP 740 attestation with PyPI's own verifier."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import urljoin

from packaging.tags import parse_tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from pydantic import Field

from packhost.config.lock import Pin
from packhost.errors import PackhostError
from packhost.manage.store.checks import HASHES, PROVENANCE, Check, CheckFailed, repository_key
from packhost.manage.store.entries import Lenient
from packhost.manage.store.installer import Installer
from packhost.manage.store.web import Web
from packhost.packs.installers import ProgramFailed

_SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"


class _File(Lenient):
    filename: str
    url: str
    hashes: dict[str, str] = Field(default_factory=dict)
    provenance: str = ""


class _Project(Lenient):
    files: list[_File]


def check_attestation(
    installer: Installer, pin: Pin, wheel: Distribution, index: str | None, verifier: Callable[[Path], list[object]]
) -> Check:
    """Check the installed wheel. `verifier` gives the verifier's command, and may use a scratch folder to get it."""
    page, file = f"{(index or '').rstrip('/')}/{canonicalize_name(wheel.name)}/", None
    with Web() as web, tempfile.TemporaryDirectory(prefix="packhost-") as scratch:
        with suppress(PackhostError, ValueError):  # Many indexes have no JSON, or want a login that only uv has.
            files = _Project.model_validate(web.json(page, accept=_SIMPLE_JSON)).files if index else []
            file = next((file for file in files if _is_installed(file, wheel, pin)), None)
        if not (file and file.provenance):
            return Check(PROVENANCE, "unknown", "Your package index serves no attestation for it.")
        if not pin.repository:
            return Check(PROVENANCE, "unknown", "It has an attestation, but no entry names its repository.")
        copy, provenance = Path(scratch, file.filename), Path(scratch, "provenance.json")
        try:
            provenance.write_text(json.dumps(document := web.json(urljoin(page, file.provenance))), encoding="utf-8")
            with copy.open("wb") as stream:
                web.download(urljoin(page, file.url), stream)
            command = verifier(Path(scratch))
        except PackhostError as error:
            return Check(PROVENANCE, "unknown", f"Its attestation could not be checked. {error}")
        if hashlib.sha256(copy.read_bytes()).hexdigest() != file.hashes["sha256"]:
            raise CheckFailed(HASHES, f"Your package index now serves other bytes as {file.filename}.")
        repository = f"https://{repository_key(pin.repository)}"
        match document:
            case {"attestation_bundles": [{"publisher": {"repository": str(name)}, "attestations": [_, *_]}, *_]}:
                # The verifier minds the case of a name, which GitHub and GitLab do not.
                if repository.endswith(f"/{name.lower()}"):
                    repository = repository.removesuffix(name.lower()) + name
            case _:
                return Check(PROVENANCE, "unknown", "Its attestation names no repository.")
        options = ["--offline", "--repository", repository, "--provenance-file", provenance, copy]
        try:
            installer.run([*command, "verify", "pypi", *options], Path(scratch))
        except ProgramFailed as failure:
            raise CheckFailed(PROVENANCE, " ".join(failure.errors.strip().splitlines()[-1:])) from None
    return Check(PROVENANCE, "verified", f"It was built from {repository}.")


def _is_installed(file: _File, wheel: Distribution, pin: Pin) -> bool:
    is_pinned = any(f"sha256:{file.hashes.get('sha256')}" in hashes for hashes in pin.contents["requirements"].values())
    if not (is_pinned and file.filename.endswith(".whl") and Path(file.filename).name == file.filename):
        return False
    lines = (wheel.read_text("WHEEL") or "").splitlines()
    tags = {tag for line in lines if line.startswith("Tag:") for tag in parse_tag(line[4:].strip())}
    return parse_wheel_filename(file.filename)[3] == tags
