"""Looks a server up, and chooses the way to run it and the name of its table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from packhost.calls import HOST_NAMESPACE
from packhost.config.lock import REMOTE, Pin
from packhost.errors import ConfigError, InvalidValues, PackhostError
from packhost.manage.clients.servers import valid_name
from packhost.manage.config_file import ConfigEdit, spell_path
from packhost.manage.store import bundles
from packhost.manage.store.bundles import Bundle
from packhost.manage.store.entries import BUNDLE_SUFFIXES, IN_REGISTRY, Entry
from packhost.manage.store.offers import offers_of
from packhost.manage.store.pins import pin_in, table_of_server
from packhost.manage.store.recipes import Package, Recipe
from packhost.manage.store.registry import Registry
from packhost.manage.store.settings import Setting
from packhost.manage.trial import Progress


@dataclass(frozen=True)
class Offer:
    """One way to run one version of a server, for one table. The user has yet to give its settings."""

    edit: ConfigEdit
    name: str
    recipe: Recipe
    pin: Pin
    """What is known so far of its pin."""
    entry: Entry | None = None
    bundle: Bundle | None = None

    @property
    def current(self) -> Pin | None:
        """The pin that it would replace."""
        return pin_in(self.edit, self.name)

    @property
    def must_download(self) -> bool:
        """Whether its command and its settings are in a bundle that is not on this machine."""
        return self.recipe.package.kind == "mcpb" and "://" in self.recipe.package.name

    @property
    def settings(self) -> list[Setting]:
        """The settings that have no answer from an earlier version."""
        return [each for each in self.recipe.settings if not (self.current and each.name in self.current.answers)]

    def describe(self) -> list[str]:
        if not (entry := self.entry):
            return []
        lines = [f"{entry.name} {entry.version}, from {entry.publisher}", *filter(None, [entry.description])]
        lines += [f"Repository: {entry.repository.url or 'none is named'}"]
        return lines + [f"Its publisher has deprecated it. {entry.status_message}"] * (entry.status == "deprecated")

    @contextmanager
    def opened(self, progress: Progress) -> Iterator["Offer"]:
        """Give the whole offer for the length of the block. For a bundle, that means fetching it."""
        if (package := self.recipe.package).kind != "mcpb":
            yield self
            return
        with bundles.fetched(
            package.name if self.must_download else Path(package.name), package.sha256, progress
        ) as bundle:
            recipe = (manifest := bundle.manifest).recipe(package)
            recipe = replace(
                recipe, env=self.recipe.env | recipe.env, arguments=recipe.arguments or self.recipe.arguments
            )
            offer = replace(self, recipe=recipe, bundle=bundle, name=self.name or _name_for(manifest.name))
            family = f"mcpb:{bundles.label_of(manifest).partition('@')[0]}@"
            if not (self.entry or (offer.current and offer.current.package.startswith(family))):
                _refuse_if_taken(self.edit, offer.name)
            yield offer


def find_offer(edit: ConfigEdit, what: str, name: str | None = None, via: str | None = None) -> Offer:
    """Look a server up. `via` chooses among the kinds of package that it has."""
    if not (match := IN_REGISTRY.fullmatch(what)) or what.lower().endswith(BUNDLE_SUFFIXES):
        if not (file := edit.session.locate(what)).is_file():
            raise ConfigError(f"{file}: no such file.")
        source = spell_path(file.resolve(), edit.document.file).replace("$${", "${")
        return Offer(edit, name or "", Recipe(Package("mcpb", str(file))), Pin(package="", source=source))
    registry = Registry(edit.config().host.registry)
    entry = registry.entry(match["name"], match["version"] or "latest")
    if not (existing := table_of_server(edit, entry.name, name)):
        _refuse_if_taken(edit, name := name or _name_for(entry.name))
    return offer_of(edit, existing or name or "", entry, registry, via)


def offer_of(edit: ConfigEdit, name: str, entry: Entry, registry: Registry, via: str | None = None) -> Offer:
    """Choose an entry's recipe. A table that has one keeps its kind."""
    recipes, refusals = offers_of(entry)
    if current := pin_in(edit, name):
        via = current.package.partition(":")[0]
        recipes.sort(key=lambda recipe: not current.package.startswith(f"{via}:{recipe.package.name}@"))
    if not (recipe := next((recipe for recipe in recipes if via in (None, recipe.package.kind)), None)):
        kinds = ", ".join(dict.fromkeys(recipe.package.kind for recipe in recipes))
        reasons = [f"It has no {via} package that can be used, only: {kinds}."] if recipes else []
        raise PackhostError(f"{entry.name} {entry.version} cannot be installed. {' '.join([*reasons, *refusals])}")
    package = recipe.package
    pin = Pin(
        package=REMOTE if package.kind == "remote" else "",
        program=package.program,
        source=package.name if package.kind == "mcpb" else "",
        registry=str(registry),
        server=entry.name,
        server_version=entry.version,
        repository=entry.repository.url,
    )
    return Offer(edit, name, recipe, pin, entry)


def _name_for(server: str) -> str:
    namespace, _, short = server.rpartition("/")
    words = [word for word in re.split(r"[\W_]+", short) if word.lower() not in ("mcp", "server", "")]
    return valid_name("-".join(words) or namespace.rpartition(".")[2] or short)


def _refuse_if_taken(edit: ConfigEdit, name: str) -> None:
    if name == HOST_NAMESPACE or name in edit.inherited_packs | edit.packs:
        raise InvalidValues.of(
            "name", f'There is another pack named "{name}". Choose another name, or remove that one.'
        )
