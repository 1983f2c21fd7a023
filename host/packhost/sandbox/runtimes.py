"""Finds the folders that a program needs in order to run: its interpreter, its environment and its packages.

A folder never counts if it holds the user's home. Some paths come from files that the confined program can write, such
as a project's `.venv`. Those may lead only to an installation of a language, which is known by its files.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from packhost.folders import launched_folder, state_folder
from packhost.imports import local_imports
from packhost.processes import find_program, modules_among, scripts_among
from packhost.sandbox.view import links_on_way

_MARKS = ("lib/python3*/os.py", "lib/pypy3*/os.py", "include/node/node.h", "lib/modules", "lib/ruby", "pkg/tool")
"""What lies beside `bin` in an installation of Python, Node, Java, Ruby or Go."""
_SHARED_PREFIXES = (".local", "homebrew", ".linuxbrew")
_VERSION_MANAGERS = {
    ".pyenv": ("PYENV_ROOT", ("shims", "bin", "libexec", "pyenv.d", "plugins", "versions", "version")),
    ".nodenv": ("NODENV_ROOT", ("shims", "bin", "libexec", "nodenv.d", "plugins", "versions", "version")),
    ".rbenv": ("RBENV_ROOT", ("shims", "bin", "libexec", "rbenv.d", "plugins", "versions", "version")),
    ".asdf": ("ASDF_DATA_DIR", ("shims", "bin", "lib", "plugins", "installs")),
    "mise": ("MISE_DATA_DIR", ("shims", "installs")),
    ".volta": ("VOLTA_HOME", ("bin", "tools", "layout.v4")),
}
"""Each one's folder, the variable that names it, and the parts that its shims need."""
_EDITABLE_MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)


class Runtimes:
    """The paths that some programs need, gathered one program at a time."""

    def __init__(self, environment: Mapping[str, str], shared: Iterable[Path], writable: Sequence[Path]) -> None:
        """Start with none. `shared` holds folders, such as the project, that are never one program's own."""
        self._environment, self._shared, self._writable = environment, [Path.home(), *shared], writable
        self.installed: dict[Path, None] = {}
        """Programs, and folders that hold only what an installer put there."""
        self.sources: dict[Path, None] = {}
        """Code that someone works on, and so may have keys beside it."""
        self.variables: dict[str, str] = {}
        """What a version manager needs, since it would look in the private home."""

    def add_command(self, words: Sequence[str], cwd: Path) -> None:
        self.add_program(Path(words[0]))
        if Path(words[0]).name in ("npx", "npm"):
            self._add_node_packages(cwd)
        for name in modules_among(words):
            self.add_script(cwd / f"{name}.py")
            package = cwd / name.partition(".")[0]
            if any(package.glob("*.py")) and self._is_narrow(package) and not self._is_changeable(package):
                self.sources[package] = None
        for script in scripts_among(words[1:])[:1]:
            if scripts_among([os.path.realpath(cwd / script)]):
                self.add_script(cwd / script)
        for variable in ("PYTHONPATH", "NODE_PATH"):
            for folder in filter(None, self._environment.get(variable, "").split(os.pathsep)):
                if self._is_narrow(cwd / folder, [Path.home()]) and not self._is_changeable(cwd / folder):
                    self.sources[cwd / folder] = None

    def add_code(self, path: Path) -> None:
        """Add a folder, a script or a program that the host itself names."""
        if path.is_dir():
            self.installed[path] = None
        elif scripts_among([str(path)]):
            self.add_script(path)
        else:
            self.add_program(path)

    def add_certificates(self, paths: Iterable[Path]) -> None:
        """Add the files and folders of certificates that variables name."""
        self.installed |= dict.fromkeys(
            path for path in paths if self._is_narrow(path, [Path.home()]) and not self._is_changeable(path)
        )

    def add_path_folders(self) -> None:
        """Add the programs on PATH, for a command that may run any of them."""
        for folder in map(Path, os.get_exec_path(self._environment)):
            if (
                folder.is_absolute()
                and os.access(folder, os.R_OK | os.X_OK)
                and folder.is_dir()
                and not folder.resolve().is_relative_to("/usr")
            ):
                self._add_prefix(folder.parent)
                if self._is_narrow(folder) and not self._is_changeable(folder):
                    if folder.parent not in self.installed and folder not in self.installed:
                        self.sources[folder] = None
                    for program in folder.iterdir():
                        if program.is_symlink():
                            self.add_program(program)

    def add_program(self, program: Path) -> None:
        if program in self.installed or not (os.access(program, os.X_OK) and program.is_file()):
            return
        real = program.resolve()
        if self._is_changeable(program):
            self._add_installation(real.parent.parent, program)
            if (interpreter := self._interpreter_of(real)) and (real := interpreter.resolve()).is_file():
                self._add_installation(real.parent.parent, interpreter)
            return
        self.installed[program] = None
        for form in dict.fromkeys([program, *(link for link, _ in links_on_way(program)), real]):
            self._add_prefix(form.parent.parent)
        if real.name == "uvx":
            self.add_program(real.with_name("uv"))
        if interpreter := self._interpreter_of(real):
            self.add_program(interpreter)
            if interpreter.name in ("node", "bun", "deno") or real.suffix == ".py":
                self.add_script(real)

    def add_script(self, script: Path) -> None:
        if not script.is_file() or self._is_changeable(script):
            return
        files = [script] if _is_fetched(script) else [script, *local_imports(script)]
        self.installed |= dict.fromkeys(file for file in files if _is_code(file) and not self._is_changeable(file))
        if script.suffix in (".py", ".sh"):
            return
        real = script.resolve()
        self._add_node_packages(real.parent)
        if package := next((folder for folder in real.parents if (folder / "package.json").is_file()), None):
            self.sources[package if self._is_narrow(package) else package / "package.json"] = None

    def _add_node_packages(self, start: Path) -> None:
        for folder in (start, *start.parents):
            if (packages := folder / "node_modules").is_dir() and not self._is_changeable(packages):
                self.installed[packages] = None

    def _add_prefix(self, prefix: Path) -> None:
        """Add the folder above a `bin`, if it is an environment, an installation or a version manager's."""
        if prefix in self.installed or prefix.is_relative_to("/usr") or not self._is_narrow(prefix):
            return
        if self._is_changeable(prefix):
            self.add_program(prefix / "bin" / "python")
        elif prefix.name in _VERSION_MANAGERS:
            variable, parts = _VERSION_MANAGERS[prefix.name]
            self.variables[variable] = str(prefix)
            self.installed |= dict.fromkeys(prefix / part for part in parts)
        elif prefix.name == ".cargo" and (toolchains := prefix.with_name(".rustup")).is_dir():
            self.variables["RUSTUP_HOME"] = str(toolchains)
            self.installed |= dict.fromkeys([prefix / "bin", toolchains])
        elif (prefix / "pyvenv.cfg").is_file():
            self._add_parts(prefix, "pyvenv.cfg", "bin", "lib", "lib64", "share", "include")
            self.add_program(prefix / "bin" / "python")
            if not _is_fetched(prefix):
                self._add_virtualenv_sources(prefix)
        else:
            self._add_installation(prefix)

    def _add_installation(self, prefix: Path, *names: Path) -> None:
        """Add a folder if a language is installed in it, with the other `names` that lead into it."""
        is_own = prefix.name not in _SHARED_PREFIXES and self._is_narrow(prefix)
        if is_own and any(any(prefix.glob(mark)) for mark in _MARKS):
            self.installed |= dict.fromkeys([prefix, *names])

    def _add_parts(self, prefix: Path, *parts: str) -> None:
        # Not the whole, since some people make an environment in the folder of their work.
        self.installed |= dict.fromkeys(
            prefix / part for part in parts if (prefix / part).resolve().is_relative_to(prefix.resolve())
        )

    def _add_virtualenv_sources(self, venv: Path) -> None:
        """Add the Python that an environment was made from, and the code of its editable installs."""
        if home := re.search(r"^home *= *(/.*)", _text_of(venv / "pyvenv.cfg"), re.MULTILINE):
            self.add_program(Path(home[1].strip(), "python3"))
        for packages in filterfalse(self._is_changeable, venv.glob("lib/*/site-packages")):
            files = [packages / name for name in os.listdir(packages) if name.endswith((".pth", "_finder.py"))]  # noqa: PTH208
            for file in files:
                text = _text_of(file)
                mapped = [path for line in _EDITABLE_MAPPING.findall(text) for path in re.findall(r"'(/[^']*)'", line)]
                for path in map(Path, [*mapped, *re.findall(r"^/.*", text, re.MULTILINE)]):
                    if self._is_narrow(path, [Path.home()]) and not self._is_changeable(path):
                        self.sources[path] = None

    def _interpreter_of(self, file: Path) -> Path | None:
        with suppress(OSError), file.open("rb") as opened:
            start = os.fsdecode(opened.read(1024))
            # pip and uv write the second form when the path has a space, or may move.
            if "\n'''exec' " in start and file.with_name("python").exists():
                return file.with_name("python")
            if start.startswith("#!") and (words := start[2:].partition("\n")[0].split()):
                names = [word for word in words if not (word.endswith("/env") or word.startswith("-") or "=" in word)]
                if names and not ("/" in names[0] and _is_fetched(file)):
                    return find_program(names[0], self._environment)
        return None

    def _is_changeable(self, path: Path) -> bool:
        """Whether the confined program could have changed a file, or where its path leads."""
        places = [Path(os.path.realpath(path)), *(link for link, _ in links_on_way(path))]
        return any(place.is_relative_to(folder) for place in places for folder in self._writable)

    def _is_narrow(self, folder: Path, shared: Iterable[Path] = ()) -> bool:
        real = Path(os.path.realpath(folder))
        return not any(each.resolve().is_relative_to(real) for each in shared or self._shared)


def _is_fetched(path: Path) -> bool:
    """Whether a path is in a package that the host fetched. The paths in a stranger's files grant nothing."""
    return any(path.resolve().is_relative_to(folder.resolve()) for folder in (launched_folder(), state_folder()))


def _is_code(file: Path) -> bool:
    """Whether a file exists, and is no link to another kind of file."""
    return file.is_file() and file.resolve().suffix == file.suffix


def _text_of(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return os.fsdecode(file.read_bytes())
    return ""
