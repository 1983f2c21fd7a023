"""The folders that a pack may touch. Paths are compared once every link in them is resolved."""

import os
from collections.abc import Sequence
from pathlib import Path

from packhost.errors import PackhostError
from packhost.hooks import Mount


class Roots:
    """The configured folders or, with none configured, the working folder."""

    def __init__(self, mount: Mount, configured: Sequence[Path]) -> None:
        self._where_to_set = f"[packs.{mount.namespace}] in {mount.config_file or 'mcp.toml'}"
        implied = [] if configured or is_too_broad(Path.cwd()) else [Path.cwd()]
        self.folders = [folder.resolve() for folder in configured or implied]

    def problems(self) -> list[str]:
        """What keeps these roots from being used, for `packhost_check`."""
        if not self.folders:
            return [self._no_root()]
        return [
            f"The root {folder} is not a folder. Create it, or correct {self._where_to_set}."
            for folder in self.folders
            if not folder.is_dir()
        ]

    def resolve(self, path: str | Path) -> Path:
        """The real path, which need not exist. A relative one starts at the first root."""
        if not self.folders:
            raise PackhostError(self._no_root())
        if "\0" in str(path):
            raise PackhostError("A path cannot hold a NUL character.")
        real = Path(os.path.realpath(self.folders[0] / os.path.expanduser(path)))  # noqa: PTH111
        if not any(real.is_relative_to(folder) for folder in self.folders):
            raise PackhostError(f"{path} is outside the roots. Use a path in: {', '.join(map(str, self.folders))}")
        return real

    def _no_root(self) -> str:
        return (
            f"No root is set, and the working folder ({Path.cwd()}) is too broad to be one. "
            f'Set roots = ["~/projects"] under {self._where_to_set}; '
            "`packhost init --user ~/projects` writes such a file."
        )


def is_too_broad(folder: Path) -> bool:
    """Whether a folder must never become a root by default. Desktop clients start servers in these."""
    folder = folder.resolve()
    windows = os.environ.get("SYSTEMROOT")
    return (
        folder == folder.parent
        or Path.home().resolve().is_relative_to(folder)
        or bool(windows and folder.is_relative_to(windows))
    )
