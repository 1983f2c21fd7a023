"""Finds plugins in the entry-point group `packhost`, and registers them with pluggy one at a time.

pluggy's own loader imports every entry point, stops at the first broken one and skips a repeated name in silence.
"""

import importlib
import inspect
import sys
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_type_hints

import pluggy
from packaging.requirements import Requirement

from packhost.errors import PackhostError, did_you_mean, explain
from packhost.hooks import Hooks

GROUP = "packhost"


@dataclass(frozen=True)
class Plugin:
    """One plugin's hook implementations."""

    name: str
    _hooks: dict[str, pluggy.HookImpl]

    def implements(self, hook: str) -> bool:
        return hook in self._hooks

    def call(self, hook: str, **offered: Any) -> Any:
        implementation = self._implementation(hook)
        return implementation.function(*(offered[name] for name in implementation.argnames))

    def annotation(self, hook: str, argument: str) -> Any:
        return get_type_hints(self._implementation(hook).function).get(argument)

    def _implementation(self, hook: str) -> pluggy.HookImpl:
        if hook not in self._hooks:
            raise PackhostError(f'The plugin "{self.name}" has no function {hook} marked with @packhost.hookimpl.')
        return self._hooks[hook]


class Plugins:
    """The plugins installed beside this host. None is imported until it is loaded by name."""

    def __init__(self) -> None:
        self._entry_points = entry_points(group=GROUP)

    def provides(self, name: str) -> bool:
        return name in self._entry_points.names

    def find(self, name: str) -> EntryPoint:
        if name not in self._entry_points.names:
            # It may have been installed since the host started.
            importlib.invalidate_caches()
            self._entry_points = entry_points(group=GROUP)
        match list(self._entry_points.select(name=name)):
            case [only]:
                return only
            case []:
                installed = sorted(self._entry_points.names)
                raise PackhostError(
                    f'No installed package provides "{name}".{did_you_mean(name, installed)} '
                    f"Installed: {', '.join(installed)}. Install its package into packhost's environment."
                )
            case rivals:
                names = " and ".join(sorted(map(distribution_of, rivals)))
                raise PackhostError(f'{names} both claim the name "{name}". Uninstall one of them.')

    def code_of(self, name: str) -> list[Path]:
        """The package or module behind a name, if it is installed. Nothing is imported."""
        for entry_point in self._entry_points.select(name=name):
            if spec := find_spec(entry_point.module.partition(".")[0]):
                return [Path(place) for place in (*(spec.submodule_search_locations or ()), spec.origin) if place]
        return []

    def load(self, name: str) -> Plugin:
        entry_point = self.find(name)
        _refuse_incompatible(entry_point)
        try:
            module = entry_point.load()
        except (Exception, SystemExit) as error:
            raise PackhostError(
                f"Importing {entry_point.value} failed: {explain(error)}. "
                f"Reinstall or upgrade {distribution_of(entry_point)}."
            ) from error
        return register(name, module)


def register(name: str, plugin: object) -> Plugin:
    """Check a plugin's hooks against their specifications."""
    # A manager for each plugin, so that one plugin's bad hook is never laid at another's door.
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(Hooks)
    try:
        manager.register(plugin, name)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise PackhostError(f'The plugin "{name}" does not fit this host: {error}') from error
    hooks = {hook.name: hook.get_hookimpls()[0] for hook in manager.get_hookcallers(plugin) or ()}
    for hook, implementation in hooks.items():
        if inspect.iscoroutinefunction(implementation.function):
            raise PackhostError(f'The plugin "{name}" defines {hook} with "async def", but hooks are synchronous.')
    return Plugin(name, hooks)


def _refuse_incompatible(entry_point: EntryPoint) -> None:
    """A pack names the hosts it fits as a requirement, usually under an extra so that pip never acts on it."""
    ours = version("packhost")
    for line in (entry_point.dist and entry_point.dist.requires) or ():
        if line.lower().startswith("packhost"):
            requirement = Requirement(line)
            if requirement.name.lower() == "packhost" and not requirement.specifier.contains(ours, prereleases=True):
                raise PackhostError(
                    f"{distribution_of(entry_point)} is made for packhost{requirement.specifier}, and this is {ours}. "
                    "Install a version of the pack that fits, or change the host's."
                )


def distribution_of(entry_point: EntryPoint) -> str:
    return f"{entry_point.dist.name} {entry_point.dist.version}" if entry_point.dist else entry_point.value


def imported_files(package: str) -> list[str]:
    """The files of a package's modules so far, which an editable install changes with no change of version."""
    modules = (module for name, module in sys.modules.copy().items() if name.partition(".")[0] == package)
    return [file for module in modules if (file := getattr(module, "__file__", None))]
