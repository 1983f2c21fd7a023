"""Searching the registry's servers and the installed packs together."""

from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points

from packhost.config.config import Config
from packhost.errors import NotFound, PackhostError
from packhost.manage.store.entries import Entry, one_line
from packhost.manage.store.mirror import MAX_AGE, Mirror
from packhost.manage.store.offers import offers_of
from packhost.manage.store.recipes import Recipe
from packhost.manage.store.registry import Registry
from packhost.manage.trial import Progress
from packhost.plugins import GROUP

_MAX_QUERY_LENGTH = 300


@dataclass(frozen=True)
class Result:
    name: str
    """What `packhost add` takes."""
    version: str
    description: str
    publisher: str
    runs: list[str]
    """The ways in which it can run, with the one that `add` would choose first."""
    needs: list[str] = field(default_factory=list)
    """The programs and the settings that it cannot do without."""
    repository: str = ""
    status: str = "active"
    """Active or deprecated, or "installed" for a pack."""
    refusal: str = ""
    """Why it cannot be added, if it cannot."""
    enabled_as: list[str] = field(default_factory=list)


class Store:
    """A search that stays loaded between queries."""

    def __init__(self, config: Config) -> None:
        self._config, self._mirror = config, Mirror(Registry(config.host.registry))
        self.installed_packs = [
            self._installed(point) for point in sorted(entry_points(group=GROUP), key=lambda p: p.name)
        ]

    def refresh(self, progress: Progress, *, force: bool = False) -> list[str]:
        """Bring the local copy up to date unless it is fresh. A failure is told, and the copy goes on serving."""
        if (age := self._mirror.age) is not None and age < MAX_AGE and not force:
            return []
        try:
            return self._mirror.refresh(progress)
        except PackhostError as error:
            return [str(error), self.describe_copy()]

    @property
    def has_copy(self) -> bool:
        return self._mirror.age is not None

    def describe_copy(self) -> str:
        if (age := self._mirror.age) is None:
            return "There is no whole copy of the registry here yet, so servers are missing from the results."
        old = f"{age / 60:.0f} minutes" if age < 7200 else f"{age / 3600:.0f} hours"
        return f"The results come from the local copy, which is {old} old."

    def search(self, query: str, limit: int = 10) -> list[Result]:
        packs = [(pack.name, pack.description, "") for pack in self.installed_packs]
        found = self._mirror.search(query[:_MAX_QUERY_LENGTH], limit, packs)
        return [self.installed_packs[each] if isinstance(each, int) else self._listed(each) for each in found]

    def look_up(self, name: str) -> tuple[Result, list[Recipe]]:
        """Return a server of the local copy, with the ways in which it can run."""
        if not (entry := self._mirror.entry(name)):
            raise NotFound("The local copy of the registry has no such server. Search for it first.")
        return self._listed(entry), offers_of(entry)[0]

    def _installed(self, point: EntryPoint) -> Result:
        package = point.dist
        # The summary of a package with several packs describes none of them.
        alone = package and len(package.entry_points.select(group=GROUP)) == 1
        return Result(
            point.name,
            package.version if package else "",
            one_line(package.metadata.get_all("Summary", [""])[0]) if package and alone else "",
            package.name if package else point.module,
            ["inside the host"],
            status="installed",
            enabled_as=[name for name, table in self._config.packs.items() if table.use == point.name],
        )

    def _listed(self, entry: Entry) -> Result:
        recipes, refusals = offers_of(entry)
        pins = {name: table.pin for name, table in self._config.packs.items()}
        return Result(
            entry.name,
            entry.version,
            entry.description,
            entry.publisher,
            list(dict.fromkeys(one_line(str(recipe.package)) for recipe in recipes)),
            recipes[0].needs if recipes else [],
            entry.repository.url,
            entry.status,
            refusal="" if recipes else " ".join(refusals),
            enabled_as=[name for name, pin in pins.items() if pin and pin.server == entry.name],
        )
