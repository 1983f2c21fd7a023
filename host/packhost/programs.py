"""Finds the program that a name stands for, so that a file which a tool has written never runs in its place.

Two rules work together. The search here passes over the working folder and the project. The file guard treats every
other place that is searched as auto-run, so a tool cannot write there without the user's approval.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from packhost.realpath import real_path
from packhost.session import Session

NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""The `creationflags` without which Windows opens a console for the child of a host that has none."""
_WINDOWS_SUFFIXES = (".com", ".exe", ".bat", ".cmd")
"""What Windows can start. PATHEXT also lists scripts, such as `.js`, which only a shell can."""
_SHEBANG = re.compile(rb"#![ \t]*(?:\S*/env[ \t]+(?:(?:-\S*|\w+=\S*)[ \t]+)*)?([^\s\0]+)")


def find_program(name: str, environment: Mapping[str, str], *folders: Path, project: Path | None = None) -> Path | None:
    """Look for a bare name on the environment's PATH, or for a path in each of the folders.

    The relative folders on PATH are passed over, and so are those in `project`, except for an environment's such as
    `.venv/bin`. On Windows, the name may lack its suffix.
    """
    return next(find_programs(name, environment, *folders, project=project), None)


def find_programs(
    name: str, environment: Mapping[str, str], *folders: Path, project: Path | None = None
) -> Iterator[Path]:
    """Yield the program that `find_program` returns, and then each other one of that name."""
    return filter(_is_program, _candidates(name, environment, folders, project))


def program_files(name: str, environment: Mapping[str, str], *folders: Path, session: Session) -> list[Path]:
    """Return the files of a program and its interpreter, and any that would run in their place, for the guard."""
    files = _files_until_found(name, environment, folders, session, session.project)
    for interpreter in _interpreters_of(files[-1]) if files else ():
        # The system looks for this one, and passes over none of the project's folders.
        files += _files_until_found(interpreter, environment, (), session, None)
    return files


def program_names(name: str, environment: Mapping[str, str]) -> list[str]:
    """Return the names that a program's file may have. Only on Windows are there several."""
    if sys.platform != "win32" or name.lower().endswith(_WINDOWS_SUFFIXES):
        return [name]
    # Never the name alone: beside npx.cmd lies a shell script called npx.
    suffixes = dict.fromkeys([*environment.get("PATHEXT", "").lower().split(";"), *_WINDOWS_SUFFIXES])
    return [name + suffix for suffix in suffixes if suffix in _WINDOWS_SUFFIXES]


def why_passed_over(name: str, environment: Mapping[str, str]) -> str | None:
    """Explain why a program was not found, if PATH does lead to one in the project."""
    found = find_program(name, environment)
    return f"{found} is not used, because tools can write in the project." if found else None


def path_folders(environment: Mapping[str, str]) -> list[Path]:
    """Return the absolute folders on PATH. A relative or empty entry would start at the working folder."""
    entries = (entry.strip('"') if sys.platform == "win32" else entry for entry in os.get_exec_path(environment))
    return list(dict.fromkeys(filter(Path.is_absolute, map(Path, entries))))


def is_environment_folder(folder: Path) -> bool:
    """Whether a folder holds the programs of a virtual environment, a conda environment or node_modules."""
    name = folder.name.casefold()
    if name == ".bin":
        return folder.parent.name.casefold() == "node_modules"
    # On Windows, conda keeps programs at the top of an environment and in Library\bin too.
    homes = folder.parents[:2] if name in ("bin", "scripts") else ()
    return any(os.path.lexists(home / "pyvenv.cfg") for home in homes[:1]) or any(
        os.path.lexists(home / "conda-meta") for home in (folder, *homes)
    )


def _candidates(
    name: str, environment: Mapping[str, str], folders: tuple[Path, ...], project: Path | None
) -> Iterator[Path]:
    """Yield each file that a name could stand for, in the order in which they are tried."""
    searched: Iterable[Path] = [Path(name)] if Path(name).is_absolute() else map(Path.absolute, folders)
    if _is_bare(name):
        searched = (folder for folder in path_folders(environment) if not _is_the_projects(folder, project))
    names = program_names(name, environment)
    return (folder / each for folder in searched for each in names)


def _files_until_found(
    name: str, environment: Mapping[str, str], folders: tuple[Path, ...], session: Session, project: Path | None
) -> list[Path]:
    files, guarded = list[Path](), path_folders(session.environment) if _is_bare(name) else []
    for file in _candidates(name, environment, folders, project):
        if _is_program(file):
            return [*files, file]
        if file.parent not in guarded:
            files.append(file)
    return files


def _interpreters_of(file: Path) -> list[str]:
    """Return what a script's first line names. npm's batch files start the Node beside them, or else one on PATH."""
    if not _is_program(file):
        return []
    if file.suffix.lower() == ".cmd":
        return [str(file.with_name("node.exe")), "node"]
    with suppress(OSError), file.open("rb") as script:
        if shebang := _SHEBANG.match(script.read(256)):
            return [os.fsdecode(shebang[1])]
    return []


def _is_bare(name: str) -> bool:
    return Path(name).name == name


def _is_the_projects(folder: Path, project: Path | None) -> bool:
    if not project:
        return False
    inside = any(Path(form).is_relative_to(project) for form in (folder, real_path(folder)))
    return inside and not is_environment_folder(folder)


def _is_program(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.X_OK)  # noqa: PTH113 (it never raises)
