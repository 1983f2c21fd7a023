"""Finds plugins in the entry-point group `packhost`, and registers them with pluggy one at a time.

pluggy's own loader imports every entry point, stops at the first broken one and skips a repeated name in silence.
"""

import importlib
import inspect
import site
import sys
from collections.abc import Callable, Collection, Mapping
from importlib.metadata import EntryPoint, entry_points, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_type_hints

import pluggy
from pydantic import BaseModel

from packhost.calls import Json
from packhost.config.tables import Table
from packhost.errors import PackhostError, did_you_mean, explain
from packhost.folders import cache_folder, data_folder, state_folder
from packhost.hooks import Folders, Hooks, Mount

GROUP = "packhost"


class NoSettings(BaseModel):
    pass


class Plugin:
    """One loaded plugin. Each has a plugin manager of its own, so that a bad hook is never blamed on another."""

    def __init__(self, name: str, module: object) -> None:
        self._name, self._manager = name, pluggy.PluginManager(GROUP)
        self._manager.add_hookspecs(Hooks)
        try:
            self._manager.register(module, name)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise PackhostError(f'The plugin "{name}" does not fit this host: {error}') from error
        self.confines_its_programs = getattr(module, "CONFINES_ITS_PROGRAMS", False) is True
        """Whether the pack only runs other programs, and runs each in `mount.sandbox` if it has one."""
        self.hooks = {hook.name: hook for hook in self._manager.get_hookcallers(module) or ()}
        for hook in self.hooks.values():
            if any(inspect.iscoroutinefunction(each.function) for each in hook.get_hookimpls()):
                raise PackhostError(
                    f'The plugin "{name}" defines {hook.name} with "async def", but hooks are synchronous.'
                )

    def call(self, hook: str, arguments: Json) -> Any:
        """Call a hook through pluggy. The result is None if the plugin does not implement it."""
        return getattr(self._manager.hook, hook)(**arguments)

    def settings_model(self, hook: str = "packhost_server") -> type[BaseModel]:
        """Return the model that a hook's `settings` is annotated with. The plugin must implement that hook."""
        if hook not in self.hooks:
            raise PackhostError(f'The plugin "{self._name}" has no function {hook} marked with @packhost.hookimpl.')
        model = get_type_hints(self.hooks[hook].get_hookimpls()[0].function).get("settings", NoSettings)
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise PackhostError(f'In "{self._name}", annotate the argument `settings` with a pydantic model.')
        return model


class Plugins:
    """The plugins installed beside this host. None is imported until it is loaded by name."""

    def __init__(
        self,
        host_paths: Callable[[], Collection[Path]] = list,
        shared_folders: Callable[[], Mapping[str, Folders]] = dict,
    ) -> None:
        self._entry_points = entry_points(group=GROUP)
        self._host_paths, self._shared_folders = host_paths, shared_folders

    def arguments(self, model: type[BaseModel], table: Table) -> Json:
        """Return the arguments that every hook is offered."""
        return {"settings": table.settings(model), "mount": self.mount(table)}

    def mount(self, table: Table) -> Mount:
        folders, origin = (data_folder(), state_folder(), cache_folder()), table.origin
        return Mount(
            table.namespace,
            origin.file,
            *folders,
            self._host_paths,
            origin.session,
            self._shared_folders,
            lambda key: origin.overlay_of((table.section, table.namespace, *key)),
        )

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

    def is_bundled(self, name: str) -> bool:
        """Whether a plugin comes with packhost, and so is as much to be trusted as the host."""
        return comes_with_host(self.find(name))

    def code_of(self, name: str) -> list[Path]:
        """Return the paths of a plugin's package or module, if it is installed. Nothing is imported."""
        for entry_point in self._entry_points.select(name=name):
            if spec := find_spec(entry_point.module.partition(".")[0]):
                # The guard follows the imports of a file that is named. A bundled pack has none outside its package.
                module = None if comes_with_host(entry_point) else spec.origin
                return [Path(place) for place in (*(spec.submodule_search_locations or ()), module) if place]
        return []

    def load(self, name: str) -> Plugin:
        entry_point = self.find(name)
        _refuse_incompatible(entry_point)
        try:
            module = entry_point.load()
        except (Exception, SystemExit) as error:
            is_missing = isinstance(error, ModuleNotFoundError)
            advice = "Install the package that has that module, or reinstall" if is_missing else "Reinstall"
            raise PackhostError(
                f"Importing {entry_point.value} failed: {explain(error)}. "
                f"{advice} or upgrade {distribution_of(entry_point)}."
            ) from error
        return Plugin(name, module)


def _refuse_incompatible(entry_point: EntryPoint) -> None:
    """Refuse a plugin that requires another version of packhost, even under an extra, where pip ignores it."""
    ours = version("packhost")
    for line in (entry_point.dist and entry_point.dist.requires) or ():
        if line.lower().startswith("packhost"):
            from packaging.requirements import Requirement  # No bundled pack comes this way.

            requirement = Requirement(line)
            if requirement.name.lower() == "packhost" and not requirement.specifier.contains(ours, prereleases=True):
                raise PackhostError(
                    f"{distribution_of(entry_point)} is made for packhost{requirement.specifier}, and this is {ours}. "
                    "Install a version of the pack that fits, or change the host's."
                )


def comes_with_host(entry_point: EntryPoint) -> bool:
    return bool(entry_point.dist and entry_point.dist.name == "packhost")


def distribution_of(entry_point: EntryPoint) -> str:
    return f"{entry_point.dist.name} {entry_point.dist.version}" if entry_point.dist else entry_point.value


def hosts_code() -> list[Path]:
    """Return the host's interpreter and the folders that it imports from, which a child that runs them must see."""
    return [Path(sys.executable), *map(Path, site_folders()), Path(__file__).parent]


def site_folders() -> list[str]:
    """Return the folders that the host's packages are installed in, in the order in which they are searched."""
    return [*([site.getusersitepackages()] if site.ENABLE_USER_SITE else []), *site.getsitepackages()]


def imported_files(package: str) -> list[str]:
    """Return the files of a package's imported modules, which an editable install changes with no new version."""
    modules = (module for name, module in sys.modules.copy().items() if name.partition(".")[0] == package)
    return [file for module in modules if (file := getattr(module, "__file__", None))]
