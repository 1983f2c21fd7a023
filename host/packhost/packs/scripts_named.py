"""The programs and scripts that a pack's table says it runs, found without importing the pack."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from packhost.calls import Json

SCRIPT_SUFFIXES = {".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh", ".ps1", ".jar", ".php"}


def files_run_by(table: Json, config_folder: Path, cwd: Path | None = None) -> Iterator[Path]:
    """A list named `run`, at any depth, is a command line. It starts in the nearest `cwd` or first of `roots`."""
    match table:
        case {"cwd": str(folder)} | {"roots": [str(folder), *_]}:
            cwd = config_folder / folder
    match table:
        case {"run": [str(program), *words]}:
            if Path(program).name != program:
                yield config_folder / program
            elif found := shutil.which(program):
                yield Path(found).absolute()
            if script := next((word for word in words if Path(str(word)).suffix in SCRIPT_SUFFIXES), None):
                yield from (folder / script for folder in ([cwd] if cwd else [Path.cwd(), config_folder]))
    for value in table.values():
        if isinstance(value, dict):
            yield from files_run_by(value, config_folder, cwd)
