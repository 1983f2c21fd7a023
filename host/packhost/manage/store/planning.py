"""Plans an install: the table that a server will get, its whole command and its grants. Nothing is installed here."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count

from packhost.calls import Json
from packhost.config.layers import SANDBOX_KEY, confines
from packhost.config.locate import user_config_file
from packhost.config.lock import Pin
from packhost.errors import ConfigError, PackhostError
from packhost.escape import escape_unseen, shell_line
from packhost.manage.config_file import ConfigEdit
from packhost.manage.secrets import StoredSecret
from packhost.manage.store.bundles import Bundle
from packhost.manage.store.choosing import Offer
from packhost.manage.store.confining import CONTAINER_LIMITS, NO_NETWORK, implied_grants, with_grants
from packhost.manage.store.installer import name_and_version
from packhost.manage.store.merging import merged
from packhost.manage.store.recipes import Package
from packhost.manage.store.settings import Answers, Setting, for_config, unanswered
from packhost.packs.mounted.pinned import engine_arguments
from packhost.secrets.detect import is_credential_name
from packhost.state import keyring
from packhost.state.secrets import read_secret
from packhost.state.servers import read_installed, version_folder


@dataclass(frozen=True)
class InstallPlan:
    edit: ConfigEdit
    name: str
    package: Package
    pin: Pin
    """It has no contents yet, unless the plan is for a version that the lock has."""
    table: Json
    secrets: Mapping[StoredSecret, str] = field(default_factory=dict, repr=False)
    remarks: Sequence[str] = ()
    bundle: Bundle | None = None

    @property
    def needs_sandbox(self) -> bool:
        return confines(self.table)

    def unconfined(self) -> "InstallPlan":
        table = {key: value for key, value in self.table.items() if key != SANDBOX_KEY}
        if "engine_args" in table:
            table["engine_args"] = [
                word for word in table["engine_args"] if word not in (NO_NETWORK, *CONTAINER_LIMITS)
            ]
        remarks, file = list(self.remarks), self.edit.document.file
        if confines(self.edit.packs.get(self.name, {})):
            remarks.append(f"This takes its sandbox and its grants out of {file}, for everyone who shares that file.")
        return replace(self, table=table, remarks=remarks)

    @property
    def command(self) -> list[str]:
        """The whole command, in which a package stands for its program. A remote server has none."""
        package, args = self.package, list(map(str, self.table.get("args", ())))
        if package.kind == "oci":
            options = list(map(str, self.table.get("engine_args", ())))
            return ["docker", *engine_arguments(package.name, options, self.table.get("env", ())), *args]
        if self.bundle:
            return [self.bundle.manifest.recipe(package).command, *args]
        if package.kind == "mcpb":
            installed = read_installed(version_folder(self.edit.document.file, self.name, self.pin.package))
            return [*installed.command, *args] if installed else args
        if package.program.startswith("-m "):
            return ["python", *package.program.split(), *args]
        return [] if package.kind == "remote" else [package.program or package.name, *args]

    @property
    def grants(self) -> Json | None:
        """What its sandbox allows, or None if it has none."""
        return (grants if isinstance(grants := self.table[SANDBOX_KEY], dict) else {}) if self.needs_sandbox else None

    def describe(self) -> list[str]:
        """Say all that the user consents to. Nothing is cut short."""
        if self.command:
            lines = [f"Installs: {self.package}", f"Runs: {shell_line(self.command)}"]
        else:
            lines = [f"Connects to: {self.table['url']}"]
        lines += [f"Variable: {name}={value}" for name, value in self.table.get("env", {}).items()]
        lines += [f"Header: {name}: {value}" for name, value in self.table.get("headers", {}).items()]
        lines += [f"Secret: {secret} is kept in {secret.place}." for secret in self.secrets]
        lines += [*self._confinement(), *self.remarks]
        return [escape_unseen(self.edit.session.secrets.mask(line)) for line in lines]

    def _confinement(self) -> list[str]:
        if self.package.kind == "remote":
            return ["It runs on its publisher's computers, which see all that its tools are given."]
        if self.package.kind == "oci" and not self.needs_sandbox:
            network = "no network" if NO_NETWORK in self.table.get("engine_args", ()) else "the whole network"
            return [f"Confined by its container, with {network}, and no folder but those in the command."]
        if (grants := self.grants) is None:
            return ["Not confined: it runs with all of your rights."]
        read, write, network = (", ".join(map(str, grants.get(key, ()))) for key in ("read", "write", "network"))
        return [
            "Confined by a sandbox, with a private home and these grants:",
            f"  read: {read or 'nothing'}",
            f"  write: {write or 'nothing'}",
            f"  network: {network or 'no host'} (you are asked about any other)",
        ]


def plan_install(
    offer: Offer, answers: Answers, grants: Mapping[str, Sequence[str]] | None = None, extra: Json | None = None
) -> InstallPlan:
    """Plan an offer with checked answers. `grants` go to its sandbox, and `extra` holds more keys for its table."""
    recipe, edit, current = offer.recipe, offer.edit, offer.current
    assert offer.bundle or recipe.package.kind != "mcpb", "A bundle must be opened first."
    if missing := unanswered(offer.settings, answers):
        lines = [f"  {setting}: {setting.description}".removesuffix(": ") for setting in missing]
        raise ConfigError("\n".join(["It needs these settings. Give each as --set NAME=VALUE.", *lines]))
    secrets: dict[StoredSecret, str] = {}
    spelt = {
        each.name: current.answers[each.name] for each in recipe.settings if current and each not in offer.settings
    }
    for setting in (each for each in recipe.settings if answers.get(each.name)):
        spelt[setting.name] = [_spell(offer, setting, text, secrets) for text in answers[setting.name]]
    keys, grants = recipe.keys(spelt), grants or {}
    table, remarks = merged(edit.packs.get(offer.name, {}), current.keys if current else {}, keys)
    for key, value in (extra or {}).items():
        if key in ("env", "headers") and isinstance(value, dict):
            value = table.get(key, {}) | {
                name: _spell(offer, Setting(name, secret=is_credential_name(name)), str(text), secrets)
                for name, text in value.items()
            }
        table[key] = value
    remarks += _confine(table, offer, answers, grants)
    was = current and (current.keys.get("url") or name_and_version(current)[0])
    if was and recipe.package.kind in ("npm", "pypi", "remote") and was != keys.get("url", recipe.package.name):
        remarks.append(f"The version in use is {was}, so your settings and secrets go to another.")
    pin = offer.pin.model_copy(update={"answers": spelt, "keys": keys})
    return InstallPlan(edit, offer.name, recipe.package, pin, table, secrets, [*recipe.remarks, *remarks], offer.bundle)


def _spell(offer: Offer, setting: Setting, text: str, secrets: dict[StoredSecret, str]) -> str:
    """Spell an answer for mcp.toml. A secret gets a name that no other value is stored under, and goes in `secrets`."""
    if not (text and setting.hides(text)):
        return for_config(text)
    session, base = offer.edit.session, re.sub(r"[^\w-]", "_", f"{offer.name}-{setting.name}")
    session.secrets.add(setting.name, text)
    for name in (f"{base}-{number}" if number > 1 else base for number in count(1)):
        secret, stored = StoredSecret(session, "", name), read_secret(name)
        # Any other config may be shared with a machine that has no keyring.
        if offer.edit.document.file == user_config_file():
            with suppress(PackhostError):
                secret, stored = StoredSecret(session, "packhost", name), keyring.read(session, "packhost", name)
        if secrets.get(secret, stored) in (None, text):
            break
    secrets[secret] = text
    return secret.reference


def _container_options(options: list[str], grants: Mapping[str, Sequence[str]], *, is_new: bool) -> list[str]:
    """Add the grants to an engine's options. An engine cannot allow single hosts, so any host opens the network."""
    options = [*(NO_NETWORK, *CONTAINER_LIMITS) * is_new, *options]
    for key, mode in (("read", "ro"), ("write", "rw")):
        options += [word for path in grants.get(key, ()) for word in ("--volume", f"{path}:{path}:{mode}")]
    return [word for word in options if not (word == NO_NETWORK and grants.get("network"))]


def _confine(table: Json, offer: Offer, answers: Answers, grants: Mapping[str, Sequence[str]]) -> list[str]:
    """Put the grants in a table, and return a remark on each path that is not granted."""
    recipe, edit, current, remarks = offer.recipe, offer.edit, offer.current, list[str]()
    if recipe.package.kind == "oci":
        table["engine_args"] = _container_options(table.get("engine_args", []), grants, is_new=not current)
    elif recipe.package.kind == "remote":
        if any(grants.values()):
            raise ConfigError("A remote server runs no program here, so there is nothing to grant.")
    elif confines(table) or (SANDBOX_KEY not in table and (not current or any(grants.values()))):
        implied = implied_grants(recipe.settings, answers, edit.session)
        table[SANDBOX_KEY] = with_grants(table.get(SANDBOX_KEY), implied, grants)
        for setting in (each for each in offer.settings if each.type == "path"):
            paths = [p for p in answers.get(setting.name) or setting.default if for_config(p) not in implied["read"]]
            remarks += [
                f"{path} is not granted, as it is missing or only a default. See --read and --write." for path in paths
            ]
    return remarks
