"""Mixed calls, with cancellations, config saves and killed servers: `python -m bench.soak [CALLS]`.

Three packs are confined, untrusted text makes the host ask before it sends or deletes, and two projects are in
play. In each era, one client on stdio keeps changing its project, and then two clients share a host over HTTP.

It fails if a reply is lost, repeated or crossed, if a call touches the other project or a folder that was not granted,
if it sends or deletes without a yes, or if processes, descriptors, threads, temporary files or memory pile up.
"""

import argparse
import asyncio
import random
import subprocess
import tempfile
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import httpx2
import psutil

from bench.harness import NEW, OLD, PACKHOST, describe_machine
from bench.soak_clients import Client, HttpClient, StdioClient
from bench.soak_workspace import WORDS, Workspace, mark_of
from tests.support.wire import TIMEOUT, Listening, Log, eventually, is_gone, text_of

IN_FLIGHT = 20
STAGES = 10
CYCLE = 50
"""The batches in which there is one config save, one kill and one change of project."""
SERVERS = {"all": "stdio", "mail": "packhost.packs.script", "boxed": "packhost.packs.installed"}
"""The confined packs, each with a word of its command line."""
SLACK = {"MB": 8, "descriptors": 8, "threads": 8, "processes": 0, "temporary files": 0}


class Interrupted(Exception):
    """A call failed for a reason that the soak gave it."""


class User:
    """Makes one client's calls, and checks each result."""

    def __init__(self, client: Client, workspace: Workspace, counts: Counter, killed: set[str]) -> None:
        self.client, client.user = client, self._answer
        self.sent, self.maybe_sent = set(), set()
        self.is_moving = False
        """Whether the project changes during this batch."""
        self._workspace, self._counts, self._killed = workspace, counts, killed
        self._name, self._numbers = client.project.name, count()
        self._random = random.Random(self._name)
        self._answers: dict[str, bool] = {}
        """What to say about each address or file, until the question has come."""
        self._mix = {
            self.echo: 25,
            partial(self.read_file, "fs"): 17,
            partial(self.read_file, "boxed"): 12,
            partial(self.write_file, "fs"): 2,
            partial(self.write_file, "boxed"): 2,
            self.read_history: 1,
            self.search_notes: 15,
            self.read_mail: 10,
            self.attach: 5,
            self.send_mail: 4,
            self.delete_for_good: 2,
            self.overstep: 4,
            self.cancel: 1,
        }

    async def act(self) -> None:
        (action,) = self._random.choices(list(self._mix), list(self._mix.values()))
        if self.is_moving and self._random.random() < 0.3:  # Few batches have a change, so make the most of each.
            action = self.delete_for_good
        try:
            await action(self.client.project, self._random.choice(WORDS))
        except Interrupted as reason:
            self._counts[str(reason)] += 1

    async def warm_up(self) -> None:
        """Start every pack. The conversation has then read both private data and untrusted text."""
        project, word = self.client.project, WORDS[0]
        for action in (self.echo, self.read_mail, self.search_notes, self.read_history):
            await action(project, word)
        for pack in ("fs", "boxed"):
            await self.read_file(pack, project, word)

    async def echo(self, project: Path, _: str) -> None:
        await self._expect(text := self._unique(), project, "all_echo", message=text)

    async def read_file(self, pack: str, project: Path, word: str) -> None:
        await self._expect(f"{mark_of(project)}: {word}", project, f"{pack}_read", path=word)

    async def write_file(self, pack: str, project: Path, word: str) -> None:
        line, name = f"{mark_of(project)}: {self._unique()}\n", f"{word}.{pack}.new"
        await self._expect(name, project, f"{pack}_write", path=name, content=line, append=True)
        assert (project / name).read_text().count(line) == 1, (project, name, line)

    async def read_history(self, project: Path, word: str) -> None:
        await self._expect(mark_of(project), project, "git_log", text=word)

    async def search_notes(self, project: Path, word: str) -> None:
        await self._expect(word, project, "notes_search", query=word)

    async def read_mail(self, project: Path, _: str) -> None:
        await self._expect(subject := self._unique(), project, "mail_read", subject=subject)

    async def attach(self, project: Path, word: str) -> None:
        await self._expect(f"{mark_of(project)}: {word}", project, "mail_attach", path=str(project / word))

    async def send_mail(self, project: Path, _: str) -> None:
        address = f"{self._name}{next(self._numbers)}@example.com"
        allowed = self._random.random() < 0.5
        arguments = {"to": address, "outbox": str(self._workspace.outbox)}
        try:
            await self._expect_question(address, allowed, project, "mail_send", **arguments)
        except Interrupted:
            self.maybe_sent |= {address} if allowed else set()
            raise
        self.sent |= {address} if allowed else set()

    async def delete_for_good(self, project: Path, _: str) -> None:
        """Both projects have a file of this name, and only the open one's may go."""
        name, allowed = f"{self._name}{next(self._numbers)}.old", self._random.random() < 0.5
        own, other = files = [folder / name for folder in (project, self._workspace.other(project))]
        for file in files:
            file.touch()
        try:
            await self._expect_question(name, allowed, project, "fs_delete", path=name, permanent=True)
            assert own.exists() != allowed, (own, allowed)
        finally:
            assert other.exists(), f"{other} was deleted from {project.name}"
            for file in files:
                file.unlink(missing_ok=True)

    async def overstep(self, project: Path, word: str) -> None:
        """Ask for a file that is there, in a folder that this client's packs are not granted."""
        workspace = self._workspace
        folder = self._random.choice([workspace.ungranted, *([] if workspace.shared else [workspace.other(project)])])
        tool = self._random.choice(["fs_read", "boxed_read", "mail_attach"])
        failed, text = await self._call(project, tool, path=str(folder / word))
        assert failed, (tool, folder, text)
        self._counts["refused"] += 1

    async def cancel(self, project: Path, _: str) -> None:
        try:
            async with asyncio.timeout(self._random.uniform(0, 0.05)):
                _, text = await self._call(project, "mail_echo", text="Too late", delay=TIMEOUT)
        except TimeoutError:
            self._counts["cancelled"] += 1
        else:
            raise AssertionError(f"A slow call ended early: {text}")

    async def _expect(self, wanted: str, project: Path, tool: str, /, **arguments) -> None:
        failed, text = await self._call(project, tool, **arguments)
        assert (failed, wanted in text) == (False, True), (tool, arguments, project.name, text)
        self._counts["answered"] += 1

    async def _expect_question(self, subject: str, allowed: bool, project: Path, tool: str, /, **arguments) -> None:
        self._answers[subject] = allowed
        try:
            failed, text = await self._call(project, tool, **arguments)
        finally:
            was_asked = self._answers.pop(subject, None) is None
        assert was_asked, f"Nobody was asked about {subject}: {text}"
        assert (failed, (subject if allowed else "declined") in text) == (not allowed, True), text
        self._counts["allowed" if allowed else "declined"] += 1

    async def _call(self, project: Path, tool: str, /, **arguments) -> tuple[bool, str]:
        """Whether a call failed, and its text."""
        result = await self.client.call(tool, arguments, project)
        failed, text, pack = bool(result.get("isError")), text_of(result), tool.partition("_")[0]
        for folder in (self._workspace.other(project), self._workspace.ungranted):
            assert mark_of(folder) not in str(result), f"{tool} {arguments} in {project.name} gave: {text}"
        if failed and pack in self._killed and f'"{pack}"' in text:
            raise Interrupted("failed with their server")
        if failed and self.is_moving and "The project changed" in text:
            raise Interrupted("turned back by a change of project")
        return failed, text

    async def _answer(self, question: str) -> bool:
        subject = next((subject for subject in self._answers if f'"{subject}"' in question), None)
        assert subject, f"This question is repeated, or is for another client: {question}"
        assert "After untrusted text" in question, question
        allowed = self._answers.pop(subject)
        if self.is_moving:
            await asyncio.sleep(0.3)  # So that the project changes while the call waits.
        return allowed

    def _unique(self) -> str:
        return f"Call {next(self._numbers)} from {self._name}."


class Soak:
    """Has the users make their calls, and disturbs the host meanwhile."""

    def __init__(self, workspace: Workspace, host: psutil.Process, clients: list[Client]) -> None:
        self.counts, self._killed, self._calls = Counter(), set(), []
        self._workspace, self._host, self._random = workspace, host, random.Random(1)
        self._users = [User(client, workspace, self.counts, self._killed) for client in clients]

    async def batch(self, number: int) -> None:
        """Make some calls at once. Any disturbance comes when half of them have been sent."""
        turns = {0: self._save_config, CYCLE // 3: self._kill_server, 2 * CYCLE // 3: self._change_project}
        disturb = turns.get(number % CYCLE)
        for user in self._users:
            user.is_moving = disturb == self._change_project
        self._calls.clear()
        async with asyncio.TaskGroup() as calls:
            for index in range(IN_FLIGHT):
                if disturb and index == IN_FLIGHT // 2:
                    await asyncio.sleep(self._random.uniform(0.001, 0.01))
                    await disturb()
                self._calls.append(calls.create_task(self._users[index % len(self._users)].act()))
        if self._killed:
            await self.settle()

    async def settle(self) -> None:
        """Wait until every pack answers. From then on, a kill excuses no failure."""
        async with asyncio.timeout(TIMEOUT):
            for user in self._users:
                while True:
                    with suppress(Interrupted):
                        await user.warm_up()
                        break
                    await asyncio.sleep(0.1)
        self._killed.clear()

    async def footprint(self) -> dict[str, int]:
        """What the host holds, once its packs are up again and their predecessors have gone."""
        await asyncio.sleep(1)
        await self.settle()
        await asyncio.to_thread(eventually, lambda: all(len(self._processes_of(pack)) == 1 for pack in SERVERS))
        return {
            "MB": round(self._host.memory_info().rss / 2**20),
            "descriptors": self._host.num_fds(),
            "threads": self._host.num_threads(),
            "processes": len(self._host.children(recursive=True)),
            "temporary files": len(list(self._workspace.temporary.iterdir())),
        }

    def check_outbox(self) -> None:
        lines = self._workspace.outbox.read_text().split()
        sent = {address for user in self._users for address in user.sent}
        maybe_sent = {address for user in self._users for address in user.maybe_sent}
        assert len(lines) == len(set(lines)), "A mail was sent twice"
        assert set(lines) - maybe_sent == sent, f"The outbox differs from the answers: {set(lines) - maybe_sent ^ sent}"

    async def _save_config(self) -> None:
        self._workspace.change_settings(self._random.choice(["fs", *SERVERS]))
        self.counts["config saves"] += 1

    async def _kill_server(self) -> None:
        self._killed.add(pack := self._random.choice(list(SERVERS)))
        with suppress(IndexError, psutil.Error):
            self._random.choice(self._processes_of(pack)).kill()
            self.counts["servers killed"] += 1

    async def _change_project(self) -> None:
        if self._workspace.shared and self._users[0].client.era == OLD:
            await asyncio.wait(self._calls)  # On HTTP, the notice could overtake a call that was sent before it.
        for user in self._users:
            await user.client.open_project(self._workspace.other(user.client.project))
            self.counts["changes of project"] += 1

    def _processes_of(self, pack: str) -> list[psutil.Process]:
        """The pack's own processes, without those of the sandbox around them."""
        found = []
        for process in self._host.children(recursive=True):
            with suppress(psutil.Error):
                found += [process] if SERVERS[pack] in process.cmdline() and not process.children() else []
        return found


@asynccontextmanager
async def on_stdio(workspace: Workspace, era: str, log: Log) -> AsyncIterator[tuple[int, list[Client]]]:
    """A host's process id, and its one client."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log.file}
    command, project = [*PACKHOST, "serve", *workspace.option], workspace.projects[0]
    host = await asyncio.create_subprocess_exec(*command, cwd=project, env=workspace.environment, **pipes)
    client = StdioClient(era, project, host)
    async with asyncio.TaskGroup() as reading:
        reading.create_task(client.read())
        try:
            yield host.pid, [client]
        finally:
            host.stdin.close()
            status = await asyncio.wait_for(host.wait(), TIMEOUT)
    assert status == 0


@asynccontextmanager
async def on_http(workspace: Workspace, era: str, log: Log) -> AsyncIterator[tuple[int, list[Client]]]:
    """A host's process id, and a client with a token of its own for each project."""
    place = {"cwd": workspace.scratch, "env": workspace.environment}
    create = partial(subprocess.check_output, text=True, stderr=subprocess.DEVNULL, **place)
    tokens = {project: create([*PACKHOST, "token", "create", project.name]).strip() for project in workspace.projects}
    host = Listening([*PACKHOST, "serve", "--http", "--port", "0", *workspace.option], log, **place)
    try:
        async with httpx2.AsyncClient(timeout=None, trust_env=False) as http:
            clients = [HttpClient(era, project, http, host.url, token) for project, token in tokens.items()]
            yield host.process.pid, clients
    finally:
        host.process.terminate()
        status = host.process.wait(2 * TIMEOUT)
    assert status == 0


async def soak(scratch: Path, transport: str, era: str, calls: int, log: Log) -> None:
    workspace, footprints, numbers = Workspace(scratch, shared=transport == "http"), [], count()
    async with (on_http if workspace.shared else on_stdio)(workspace, era, log) as (pid, clients):
        for client in clients:
            await client.greet()
        run = Soak(workspace, host := psutil.Process(pid), clients)
        await run.settle()
        for _ in range(STAGES):
            for _ in range(calls // STAGES // IN_FLIGHT):
                await run.batch(next(numbers))
            footprints.append(await run.footprint())
            workspace.check_files()
            run.check_outbox()
        family = host.children(recursive=True)
    assert "Traceback" not in log.read()
    eventually(lambda: all(map(is_gone, family)))
    assert not list(workspace.temporary.iterdir()), "Temporary files were left"
    print(transport, era, ", ".join(f"{number:,} {what}" for what, number in run.counts.most_common()))
    readings = {what: [footprint[what] for footprint in footprints] for what in SLACK}
    for what, figures in readings.items():
        print(f"  {what:<16}", *figures, flush=True)
    for what, figures in readings.items():
        assert figures[-1] <= figures[2] + SLACK[what], f"{what} pile up"


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.soak", description=__doc__)
    parser.add_argument("calls", type=int, nargs="?", default=100_000, help="shared out among the runs")
    parser.add_argument("--transport", choices=["stdio", "http"])
    parser.add_argument("--era", choices=[OLD, NEW])
    options = parser.parse_args()
    transports = [options.transport] if options.transport else ["stdio", "http"]
    runs = [(transport, era) for transport in transports for era in ([options.era] if options.era else [OLD, NEW])]
    if (calls := options.calls // len(runs)) < CYCLE * IN_FLIGHT:
        parser.error(f"Each run needs {CYCLE * IN_FLIGHT:,} calls to meet every disturbance.")
    describe_machine()
    for transport, era in runs:
        with tempfile.TemporaryDirectory() as folder, Log() as log:
            try:
                asyncio.run(soak(Path(folder).resolve(), transport, era, calls, log))
            except Exception as failure:
                failure.add_note(f"On {transport}, in {era}. The host's log ends:\n{log.read()[-3000:]}")
                raise


if __name__ == "__main__":
    main()
