"""The store's use of the sandbox: whether there is one, what to grant, and running install scripts in it."""

import asyncio
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import ValidationError

from packhost.calls import Json
from packhost.config.problems import Origin
from packhost.config.tables import Table
from packhost.errors import InvalidValues, PackhostError
from packhost.manage.store.entries import first_problem
from packhost.manage.store.settings import Answers, Setting, absolute, for_config
from packhost.packs.installers import output_of
from packhost.plugins import Plugins
from packhost.processes import running
from packhost.sandbox import Confined, Grants, Sandbox
from packhost.session import Session
from packhost.threads import run_in_thread

SCRIPT_TIMEOUT = 600.0
NO_NETWORK = "--network=none"
CONTAINER_LIMITS = ("--cap-drop=ALL", "--security-opt=no-new-privileges")


def why_no_sandbox(session: Session) -> str | None:
    """Return the reason why this system cannot confine a server, if it cannot."""
    try:
        asyncio.run(_sandbox(session, Grants()).check())
    except PackhostError as error:
        return re.sub(r"\s*To run the pack unconfined.*", "", str(error))
    return None


def run_confined(session: Session, words: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
    """Run a program that can write one folder, and has no network."""

    def run(confined: Confined) -> None:
        with running(confined.words, folder, confined.environment, pass_fds=confined.pass_fds) as process:
            try:
                output_of(process, Path(words[0]).stem, SCRIPT_TIMEOUT)
            except subprocess.TimeoutExpired:
                raise PackhostError(f"They did not end within {SCRIPT_TIMEOUT:g} s.") from None

    async def main() -> None:
        # Its home is inside the folder, so that one package's scripts leave nothing for the next one's.
        sandbox = _sandbox(session, Grants(write=[folder]))
        sandbox.home = folder / "home"
        async with sandbox.confine(words, folder, environment, uses_path=True) as confined:
            await run_in_thread(run, confined)

    asyncio.run(main())


def implied_grants(settings: Sequence[Setting], answers: Answers, session: Session) -> dict[str, list[str]]:
    """Grant what the user's own answers name: paths to read, and the hosts of web addresses. Defaults grant nothing."""
    grants: dict[str, list[str]] = {"read": [], "network": []}
    for setting, text in ((each, answer) for each in settings for answer in answers.get(each.name, ())):
        if setting.type == "path" and (text.startswith("${project}") or session.locate(text).exists()):
            grants["read"].append(for_config(text))
        elif re.match(r"(?i)https?://", text) and not setting.hides(text):
            with suppress(ValueError):
                grants["network"] += Grants(network=[urlsplit(text).netloc.rpartition("@")[2]]).network
    return grants


def spell_grants(typed: Mapping[str, Sequence[str]], session: Session) -> dict[str, list[str]]:
    """Check the grants that the user has typed, and spell them for mcp.toml."""
    try:
        Grants(network=list(typed["network"]))
    except ValidationError as error:
        raise InvalidValues.of("network", first_problem(error)) from None
    paths = {key: [for_config(absolute(path, session)) for path in typed[key]] for key in ("read", "write")}
    return paths | {"network": list(typed["network"])}


def with_grants(sandbox: object, *more: Mapping[str, Sequence[str]]) -> Json | bool:
    """Return the value of a `sandbox` key with more grants in it."""
    sources = [sandbox if isinstance(sandbox, dict) else {}, *more]
    grants = {
        key: [*dict.fromkeys(item for each in sources for item in each.get(key, ()))] for key in Grants.model_fields
    }
    grants["read"] = [path for path in grants["read"] if path not in grants["write"]]
    return {key: items for key, items in grants.items() if items} or True


def _sandbox(session: Session, grants: Grants) -> Sandbox:
    return Sandbox(Plugins().mount(Table("install", Origin(None, session))), grants)
