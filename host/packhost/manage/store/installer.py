"""The interface that each kind of package is installed through."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packhost.calls import Json
from packhost.config.lock import Pin
from packhost.environment import without_working_folder
from packhost.errors import PackhostError
from packhost.manage.store.checks import Check
from packhost.manage.store.recipes import Package
from packhost.manage.trial import Progress
from packhost.packs.installers import output_of
from packhost.processes import find_program, running
from packhost.session import Session


@dataclass(frozen=True)
class Installer(ABC):
    """No method but `finish` runs any of a package's code. All of them block."""

    session: Session
    progress: Progress

    @abstractmethod
    def require_programs(self) -> None:
        """Raise `PackhostError` unless this machine has the programs that this kind takes."""

    @abstractmethod
    def resolve(self, package: Package, scratch: Path) -> tuple[str, Json]:
        """Settle on exact versions, and return a pin's `package` and `contents`."""

    @abstractmethod
    def install(self, pin: Pin, folder: Path) -> list[Check]:
        """Put exactly what is pinned in an empty folder and check it, or raise."""

    @abstractmethod
    def finish(self, pin: Pin, folder: Path) -> list[str]:
        """Make a checked package ready to run, and return the words that start it."""

    def find(self, *names: str, advice: str) -> Path:
        for name in names:
            if program := find_program(name, self.session.environment, project=self.session.project):
                return program
        raise PackhostError(f"It needs {' or '.join(names)}, which is not on PATH. {advice}")

    def run(self, words: Sequence[object], folder: Path, variables: Mapping[str, str] | None = None) -> str:
        """Run one of the user's programs with the user's settings, and return its output."""
        environment = without_working_folder({**self.session.environment, "NO_COLOR": "1", **(variables or {})})
        with running(list(map(str, words)), folder, environment) as process:
            return output_of(process, Path(str(words[0])).stem)


def name_and_version(pin: Pin) -> tuple[str, str]:
    name, _, version = pin.package.partition(":")[2].rpartition("@")
    return name, version
