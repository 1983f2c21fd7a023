"""One declared command as a tool: its signature, its command line and its reply."""

import asyncio
import re
import sys
from collections.abc import Mapping
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

from packhost import Mount, PackhostError, current_call, hints
from packhost.addresses import OUTSIDE_URL
from packhost.binding import with_parameters
from packhost.environment import child_environment, login_variables
from packhost.files import Roots
from packhost.processes import find_program, program_files, program_names, scripts_among, why_passed_over
from packhost.threads import run_in_thread
from packhost_commands.process import CommandResult, run
from packhost_commands.settings import Argument, Settings

if TYPE_CHECKING:
    from packhost.sandbox import Sandbox

# Many programs read further options from `@file`, and editors run `+command`. Windows turns other dashes into "-".
_OPTION_SIGNS = "-@+" + ("/‐‑–—―−－" if sys.platform == "win32" else "")
# cmd.exe parses a batch file's arguments again, and no quoting holds for all that a batch file may do with them.
_UNSAFE_IN_CMD = re.compile(r"[^\w .:/\\@+#~-]")
_ALSO_INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "TZ")
_PLAIN_OUTPUT = {"TERM": "dumb", "NO_COLOR": "1", "PYTHONIOENCODING": "utf-8"}


def command_environment(mount: Mount, *own: Mapping[str, str]) -> dict[str, str]:
    return child_environment(mount.session, _PLAIN_OUTPUT, mount.session.exported, *own, also=_ALSO_INHERITED)


class CommandTool:
    def __init__(self, name: str, settings: Settings, roots: Roots, mount: Mount) -> None:
        self._name, self._roots = name, roots
        self._command = command = settings.tools[name]
        self._table = f"[packs.{mount.namespace}.tools.{name}]"
        config_file = mount.file_of("tools", name, "run")
        self._config_folder = config_file.parent if config_file else mount.session.folder
        self._hints: ToolAnnotations = getattr(hints, command.effect.upper())
        self._environment = command_environment(mount, settings.env, command.env)
        self._open_files = settings.open_files
        self._login_session = mount.session.environment

    def add_to(self, server: MCPServer[None], sandbox: "Sandbox | None") -> None:
        def call(**given: Any) -> str:
            return self._call(given)

        async def call_confined(**given: Any) -> str:
            assert sandbox
            return await self._call_confined(given, sandbox)

        parameters = [_parameter(index, *item) for index, item in enumerate(self._command.arguments.items())]
        description = self._command.description
        function = with_parameters(call_confined if sandbox else call, parameters)
        server.add_tool(function, self._name, description=description, annotations=self._hints)

    def code_files(self) -> list[Path]:
        """Return the program and the script that the command runs. Neither need exist yet."""
        program, *words = (word for group in self._command.run for word in group)
        # The answer is kept for all callers, and the host starts a relative path at each one's own project.
        homes = [self._config_folder, *self._roots.folders[:1], self._roots.session.project or Path(), Path()]
        programs = program_files(program, self._environment, *homes[:2], session=self._roots.session)
        if Path(program).name != program:
            programs += [folder / name for folder in homes for name in program_names(program, self._environment)]
        folders = [self._command.cwd] if self._command.cwd else homes
        return [*programs, *(folder / script for script in scripts_among(words)[:1] for folder in folders)]

    def locate(self) -> Path:
        """Return the program's path, or raise with the reason that it cannot run."""
        if not self._cwd.is_dir():
            raise PackhostError(f"{self._table} runs in {self._cwd}, which is not a folder. Create it, or set cwd.")
        ((program,), *_) = self._command.run
        # The config's folder comes first, so that no project can put its own program in place of the user's.
        paths = [str(folder / program) for folder in (self._config_folder, self._default_folder)]
        places = [program] if Path(program).name == program else list(dict.fromkeys(paths))
        for place in places:
            if found := find_program(place, self._environment, project=self._roots.session.project):
                return found
        wanted = '" or "'.join(places)
        advice = "Give each word as an item of run, or give" if " " in program else "Install it, or give"
        if reason := why_passed_over(program, self._environment):
            advice = f"{reason} To run it, give"
        raise PackhostError(
            f'{self._table} runs "{wanted}", which was not found as a program. {advice} its whole path.'
        )

    @property
    def _default_folder(self) -> Path:
        return self._roots.start if self._roots.folders else self._config_folder

    @property
    def _cwd(self) -> Path:
        return self._command.cwd or self._default_folder

    def _call(self, given: dict[str, Any]) -> str:
        words, stdin = self._command_line(given)
        # git signs and pushes as the user, here as in the git pack.
        login = login_variables(self._login_session) if Path(words[0]).stem.lower() == "git" else {}
        return self._reply(run(words, self._cwd, login | self._environment, stdin, self._command.time_limit))

    async def _call_confined(self, given: dict[str, Any], sandbox: "Sandbox") -> str:
        from packhost_commands.confined import ConfinedRun

        words, stdin = await run_in_thread(self._command_line, given)
        job = await ConfinedRun.start(
            sandbox, words, self._cwd, self._environment, open_files=self._open_files, stdin=stdin
        )
        try:
            await job.attend(self._command.time_limit)
            was_stopped = job.is_stopping
        finally:
            job.stop()
        await asyncio.wait([job.ended])
        return self._reply(await job.take_result(), was_stopped=was_stopped)

    def _command_line(self, given: dict[str, Any]) -> tuple[list[str], str]:
        """Check a call's values, and return the command's words and its input."""
        command, program = self._command, self.locate()
        values = {name: self._texts(argument, given[name]) for name, argument in command.arguments.items()}
        for name in command.template.used:
            for text in values[name]:
                _refuse_unpassable(name, text, program)
        signs = {name: _refused_signs(argument) for name, argument in command.arguments.items()}
        _, *words = command.template.fill(values, signs)
        if not command.states_effect and any(OUTSIDE_URL.search(word) for word in words):
            current_call().flow.note_untrusted()
        return [str(program), *words], "\n".join(values[command.stdin]) if command.stdin else ""

    def _texts(self, argument: Argument, value: Any) -> list[str]:
        if argument.flag:
            return [argument.flag] if value else []
        value = argument.without_blanks(value)
        items = [] if value is None else value if argument.many else [value]
        if argument.type == "path":
            return [str(self._confine(item)) for item in items]
        return [str(item).removesuffix(".0") if argument.type == "number" else str(item) for item in items]

    def _confine(self, path: str) -> Path:
        """Check a path against the roots. A symlink stays unresolved, or `rm` would remove its target."""
        write = not self._hints.read_only_hint
        self._roots.resolve(path, write=write)
        return self._roots.resolve(path, write=write, follow=False)

    def _reply(self, outcome: CommandResult, *, was_stopped: bool = False) -> str:
        status, output = outcome.status, outcome.output
        if status == 0 and status in self._command.success and output:
            return output
        if status is None and was_stopped:
            ending = "was stopped"
        elif status is None:
            ending = f"was ended after {self._command.time_limit:g} s, the time_limit under {self._table}"
        else:
            ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        report = f"The command {ending}" + (f".\n{output}" if output else ", and printed nothing.")
        if status not in self._command.success:
            raise PackhostError(report)
        return report


def _parameter(index: int, name: str, argument: Argument) -> Parameter:
    """Build a tool parameter. Its name is an alias, as Python or pydantic may reserve it, like `from` or `json`."""
    default = False if argument.flag and argument.default is None else argument.default
    annotation = argument.annotation | None if default is None and argument.optional else argument.annotation
    return Parameter(
        f"argument_{index}",
        Parameter.KEYWORD_ONLY,
        annotation=Annotated[annotation, Field(alias=name, description=argument.description)],
        default=Parameter.empty if argument.is_required else default,
    )


def _refused_signs(argument: Argument) -> str:
    """Return the characters that a value may not start with. Flags and choices come from the config, so are trusted."""
    if argument.flag or argument.choices:
        return ""
    return "".join(sign for sign in _OPTION_SIGNS if sign not in argument.allow_leading)


def _refuse_unpassable(name: str, text: str, program: Path) -> None:
    if "\0" in text:
        raise PackhostError(f'"{name}" cannot hold a NUL character.')
    through_cmd = program.suffix.lower() in (".bat", ".cmd") or program.name.lower() == "cmd.exe"
    if through_cmd and (unsafe := _UNSAFE_IN_CMD.search(text)):
        raise PackhostError(
            f'"{name}" cannot hold {unsafe[0]!r}, because {program.name} runs through cmd.exe, which would act on it.'
        )
