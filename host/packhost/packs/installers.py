"""Runs the user's own npm, pip and uv, for scripts, for sandboxed `npx` and `uvx` lines, and for the store."""

import configparser
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import anyio.from_thread
import filelock
import platformdirs

from packhost.errors import PackhostError
from packhost.escape import escape_unseen
from packhost.processes import running
from packhost.threads import start_thread, wait_for

NPM_OPTIONS = ("--ignore-scripts", "--global=false", "--no-audit", "--no-fund", "--no-update-notifier")
"""With these, npm only fetches into the folder that it is given, whatever the user's settings are."""
_SHOWN_LINES = 8
_TRUE = ("1", "true", "yes", "on")
_UV_NAMES = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "no-index": "UV_NO_INDEX",
}
"""pip's settings that say where packages come from, with uv's variable for each."""


class ProgramFailed(PackhostError):
    def __init__(self, program: str, output: str, errors: str) -> None:
        lines = (errors.strip() or output.strip()).splitlines()
        if len(lines) > 2 * _SHOWN_LINES:  # npm gives the cause first, and uv last.
            lines[_SHOWN_LINES:-_SHOWN_LINES] = ["..."]
        super().__init__("\n".join([f"{program} said:", *map(escape_unseen, lines)]))
        self.output, self.errors = output, errors


class UvSources(NamedTuple):
    """What uv must be given in order to look for packages where the user's settings say."""

    variables: dict[str, str]
    options: list[str]


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def run_installer(program: str, words: Sequence[object], folder: Path, environment: Mapping[str, str]) -> str:
    """Run a command from a worker thread, and return all that it prints. It is ended if the wait is cancelled."""
    with running(list(map(str, words)), folder, {**environment, "NO_COLOR": "1"}, stderr=subprocess.STDOUT) as process:
        wait_for(output := start_thread(output_of, process, program))
    return output.result().strip()


def output_of(process: subprocess.Popen[bytes], program: str, timeout: float | None = None) -> str:
    output, errors = ((data or b"").decode(errors="replace") for data in process.communicate(timeout=timeout))
    if process.returncode:
        raise ProgramFailed(program, output, errors)
    return output


@contextmanager
def taking_turns(lock_file: Path) -> Iterator[None]:
    """Wait in a worker thread until no other host is installing the same thing. The wait can be cancelled."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(lock_file, timeout=0.1)
    while not lock.is_locked:
        anyio.from_thread.check_cancelled()
        with suppress(filelock.Timeout):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def uv_sources(environment: Mapping[str, str]) -> UvSources:
    variables = _pip_indexes_for_uv(environment)
    # uv itself has no variable for this option.
    has_no_index = {**environment, **variables}.get("UV_NO_INDEX", "").lower() in _TRUE
    return UvSources(variables, ["--no-index"] if has_no_index else [])


def _pip_indexes_for_uv(environment: Mapping[str, str]) -> dict[str, str]:
    """Give pip's indexes to a uv that has none, or it would seek a private name on the public index."""
    xdg = Path(environment.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    roaming = platformdirs.user_config_path(roaming=True)
    if any(map(environment.get, ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_CONFIG_FILE", *_UV_NAMES.values()))):
        return {}
    for file in (Path("/etc/uv/uv.toml"), xdg / "uv/uv.toml", roaming / "uv/uv.toml"):
        if file.is_file() and re.search(rb"(?m)^[^#\n]*(index|find-links)", file.read_bytes()):
            return {}

    folders = (
        platformdirs.site_config_path() / "pip",
        Path("/etc"),
        Path.home() / ".pip",
        xdg / "pip",
        roaming / "pip",
    )
    files = [str(folder / ("pip.ini" if sys.platform == "win32" else "pip.conf")) for folder in folders]
    named, config = environment.get("PIP_CONFIG_FILE", ""), configparser.RawConfigParser()
    with suppress(configparser.Error, UnicodeError):
        config.read([] if named == os.devnull else [*files, named], encoding="utf-8-sig")
    translated = {}
    for setting, variable in _UV_NAMES.items():
        values = [config.get(section, setting, fallback="") for section in ("install", "global")]
        if words := (environment.get(f"PIP_{variable.removeprefix('UV_')}") or values[0] or values[1]).split():
            translated[variable] = ("," if setting == "find-links" else " ").join(words)
    if "UV_EXTRA_INDEX_URL" in translated:
        # pip looks in every index, while uv would stop at the first that has the name in any version.
        translated["UV_INDEX_STRATEGY"] = environment.get("UV_INDEX_STRATEGY", "unsafe-first-match")
    return translated
