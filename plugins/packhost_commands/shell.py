"""The shell tools, which run any command line in the pack's sandbox. A command that takes long goes on as a job."""

import asyncio
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from packhost import Mount, NotFound, PackhostError, current_call, current_caller
from packhost.files import Roots
from packhost.hints import ALTERS, ALTERS_OUTSIDE, READS_OUTSIDE, NonEmpty
from packhost.processes import find_program
from packhost.sandbox import Sandbox
from packhost_commands.confined import ConfinedRun
from packhost_commands.settings import Settings
from packhost_commands.tool import command_environment

DEFAULT_WAIT = 30.0
MAX_RUNNING = 16
"""The most jobs that one caller may have running."""
MAX_KEPT = 100
"""The most jobs of one caller, counting those that have ended and are not yet read."""

Wait = Annotated[float | None, Field(ge=0, le=50, description="Seconds to wait for it to end. The default is 30.")]


class Shell:
    def __init__(self, settings: Settings, roots: Roots, mount: Mount, sandbox: Sandbox) -> None:
        self._roots, self._sandbox, self._open_files = roots, sandbox, settings.open_files
        self._environment = command_environment(mount, settings.env)
        self._jobs: dict[str, dict[int, ConfinedRun]] = {}
        """Each caller's jobs, by id."""
        self._ids = count(1)

    def add_to(self, server: MCPServer[None]) -> None:
        server.add_tool(self.shell, annotations=ALTERS_OUTSIDE, structured_output=False)
        server.add_tool(self.shell_output, annotations=READS_OUTSIDE, structured_output=False)
        server.add_tool(self.shell_stop, annotations=ALTERS, structured_output=False)

    @asynccontextmanager
    async def lifespan(self, _: MCPServer[None]) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await asyncio.gather(*map(self._stop_all, list(self._jobs)))

    async def shell(self, command: NonEmpty[str], wait: Wait = None) -> str:
        """Run a bash command in the project, such as a build, tests or a dev server. One that outlasts `wait` goes on
        as a job, so do not use `&`. It is sandboxed: keys and .env are hidden, .git is read-only, /tmp is new each
        time, and the user is asked about each host."""
        if "\0" in command:
            raise PackhostError("A command cannot hold a NUL character.")
        jobs = self._own_jobs()
        if sum(not job.ended.done() for job in jobs.values()) >= MAX_RUNNING:
            raise PackhostError(f"{MAX_RUNNING} of your jobs are running. Stop one of: {', '.join(map(str, jobs))}.")
        bash = find_program("bash", self._environment, project=self._roots.session.project) or "/bin/sh"
        jobs[id := next(self._ids)] = job = await ConfinedRun.start(
            self._sandbox,
            [str(bash), "-c", command],
            self._roots.start,
            self._environment | {"PYTHONUNBUFFERED": "1"},
            open_files=self._open_files,
            stderr=subprocess.STDOUT,
        )
        for old in [old for old, each in jobs.items() if each.ended.done()][: max(0, len(jobs) - MAX_KEPT)]:
            del jobs[old]
        try:
            return await self._report(id, job, wait)
        except asyncio.CancelledError:
            job.stop()  # No one has its id, so no one else could stop it.
            raise

    async def shell_output(self, job: int, wait: Wait = None) -> str:
        """Wait for a shell job to end, and get what it has printed since you last looked."""
        return await self._report(job, self._find(job), wait)

    async def shell_stop(self, job: int) -> str:
        """Kill a shell job and all that it started, and get the rest of its output."""
        (run := self._find(job)).stop()
        await asyncio.wait([run.ended])
        return await self._report(job, run, 0)

    async def _report(self, id: int, job: ConfinedRun, wait: float | None) -> str:
        call = current_call()
        # A script or a pipe would take the first part for the whole, so it waits as long as the pack's timeout allows.
        wanted = wait if wait is not None else DEFAULT_WAIT if call.caller.bounded else call.timeout
        await job.attend(min(wanted, call.timeout * 0.9))
        is_over, result = job.ended.done(), await job.take_result()
        if not is_over:
            ending = f"It is still running, as job {id}. Use shell_output to wait for more, or shell_stop."
            return "\n".join(filter(None, [result.output, f"[{ending}]"]))
        self._own_jobs().pop(id, None)
        if result.status == 0:
            return result.output or "The command exited with status 0, and printed nothing."
        if result.status is None:
            return f"Job {id} was stopped.\n{result.output}".rstrip()
        raise PackhostError(f"The command exited with status {result.status}.\n{result.output}".rstrip())

    def _own_jobs(self) -> dict[int, ConfinedRun]:
        if (caller := current_caller()).id not in self._jobs:
            caller.on_leave_weakly(self._stop_all, caller.id)
        return self._jobs.setdefault(caller.id, {})

    def _find(self, id: int) -> ConfinedRun:
        if id not in (jobs := self._own_jobs()):
            raise NotFound(f"There is no job {id}. Your jobs: {', '.join(map(str, jobs)) or 'none'}.")
        return jobs[id]

    async def _stop_all(self, caller: str) -> None:
        jobs = self._jobs.pop(caller, {}).values()
        for job in jobs:
            job.stop()
        await asyncio.gather(*(job.ended for job in jobs))
