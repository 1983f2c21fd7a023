"""The host follows the project that its client names."""

import asyncio
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit
from mcp import Client
from mcp.types import ListRootsResult, Root

from packhost.config.locate import user_config_file
from packhost.state.trust import trust
from tests.docs.pages import PROJECT, page_text
from tests.support.sandboxes import CAN_ASK
from tests.support.unruly import table
from tests.support.wire import NEW, OLD, text_of

FILES = "[packs.fs]\nuse = 'filesystem'\nroots = ['${project}']\n"
HAS_ROOTS = {"roots": {"listChanged": True}}


class Editor:
    """A client that starts the host at home, and tells its project through its roots."""

    def __init__(self, serve, era, project):
        self.project = project
        self.wire = serve(None, era, capabilities=HAS_ROOTS, answer=self.roots, cwd=Path.home())

    def roots(self, _=None):
        return {"roots": [{"uri": str(self.project)}]}

    def open(self, project):
        self.project = project
        if self.wire.version == OLD:
            self.wire.write({"method": "notifications/roots/list_changed"})

    def result(self, tool, /, **arguments):
        result = self.wire.result("tools/call", name=tool, arguments=arguments)
        if questions := result.get("inputRequests"):
            retry = {"inputResponses": dict.fromkeys(questions, self.roots()), "requestState": result["requestState"]}
            result = self.wire.result("tools/call", name=tool, arguments=arguments, **retry)
        return result

    def call(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.get("isError"), result
        return text_of(result)


@pytest.fixture
def projects(home):
    user_config_file().parent.mkdir(parents=True)
    user_config_file().write_text(FILES)
    for name in "ab":
        (home / "projects" / name).mkdir(parents=True)
    return home / "projects" / "a", home / "projects" / "b"


def configure(project, text):
    (project / "mcp.toml").write_text(text)
    trust(project / "mcp.toml", text.encode())


def test_the_first_call_runs_in_the_project_and_the_next_follows_a_change(serve, era, projects):
    a, b = projects
    configure(b, "[packs.fs]\ndeny = ['delete']")
    editor = Editor(serve, era, a)
    editor.wire.listen()
    editor.call("fs_write", path="one.txt", content="1")
    editor.open(b)
    editor.call("fs_write", path="two.txt", content="2")
    assert [[file.name for file in project.glob("*.txt")] for project in projects] == [["one.txt"], ["two.txt"]]
    editor.wire.notification("tools/list_changed")
    assert "fs_delete" not in editor.wire.tools()
    assert "outside the roots" in text_of(editor.result("fs_read", path=str(a / "one.txt")))


def test_only_a_server_whose_settings_name_the_project_restarts(serve, era, projects):
    user_config_file().write_text(table("fixed", "old") + "\n" + table("moving", "old") + "\ncwd = '${project}'\n")
    editor, seen = Editor(serve, era, projects[0]), []
    for project in projects:
        editor.open(project)
        assert json.loads(editor.call("moving_about"))["cwd"] == str(project)
        seen.append(json.loads(editor.call("fixed_about"))["pid"])
    assert seen[0] == seen[1]


def test_calls_are_refused_while_the_new_projects_config_is_broken(serve, projects):
    a, b = projects
    configure(b, "[host]\ntimeout = 'soon'")
    editor = Editor(serve, OLD, a)
    editor.call("fs_list")
    editor.open(b)
    assert f"{b / 'mcp.toml'}: host.timeout" in editor.wire.refused("fs_write", path="x.txt", content="")
    assert not list(a.iterdir())
    editor.open(a)
    editor.call("fs_list")


@pytest.mark.parametrize("fault", ["error", "silence", "no retry"])
def test_a_client_that_gives_no_roots_works_in_its_start_folder(serve, projects, fault):
    wire = serve(None, NEW if fault == "no retry" else OLD, capabilities=HAS_ROOTS, cwd=projects[0])
    if fault == "error":
        asked = wire.expect(lambda message: message.get("method") == "roots/list")
        wire.write({"id": asked["id"], "error": {"code": -32601, "message": "Method not found"}})
    elif fault == "no retry":
        assert wire.result("tools/call", name="fs_list")["resultType"] == "input_required"
    wire.call("fs_write", path="x.txt", content="")
    assert (projects[0] / "x.txt").exists()


def test_the_fast_launch_replays_the_lists_of_the_clients_own_project(serve, projects, tmp_path, monkeypatch):
    a, b = projects
    configure(b, "[packs.fs]\ndeny = ['delete']")
    with user_config_file().open("a") as file:
        file.write(table("u", "old") + "\ncwd = '${project}'\n")
    # While the gate is shut the SDK cannot load, so only the replay can answer.
    gate = tmp_path / "shut"
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(
        "import os, sys, time\n"
        "def hold(event, arguments):\n"
        f"    while event == 'import' and arguments[0] == 'mcp' and os.path.exists({str(gate)!r}):\n"
        "        time.sleep(0.02)\n"
        "sys.addaudithook(hold)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    # A recording that the real server found wrong would be deleted, and missing in the last round.
    for is_replayed in (False, True, True):
        for project in (a, b):
            if is_replayed:
                gate.touch()
            editor = Editor(serve, OLD, project)
            assert ("fs_delete" in editor.wire.tools()) == (project == a)
            gate.unlink(missing_ok=True)
            editor.call("fs_list")
            editor.wire.leave()


def test_a_config_for_every_project_is_healthy_at_home(packhost, serve, home):
    assert packhost("init", "--user", cwd=home).returncode == 0
    text = user_config_file().read_text().partition("[packs.notes]")[0]
    user_config_file().write_text(text + table("u", "old") + "\ncwd = '${project}'\n")
    report = json.loads(packhost("doctor", "--json", cwd=home).stdout)
    assert (report["ok"], {pack["status"] for pack in report["packs"]}) == (True, {"needs a project"})
    wire = serve(cwd=home)
    assert "there is no project" in wire.error("tools/call", name="u_about")["message"]
    assert wire.refused("fs_read", path=str(home / ".gitconfig"))


@pytest.mark.filterwarnings("ignore:.*[Rr]oots.*deprecated")
@pytest.mark.parametrize("mode", ["legacy", NEW])
def test_over_http_roots_say_only_where_relative_paths_start(listen, projects, home, mode):
    a, b = projects
    configure(b, "[packs.fs]\ndeny = ['write']")
    (outside := home / "outside").mkdir()
    host = listen(f"[packs.fs]\nuse = 'filesystem'\nroots = ['{a.parent}', '${{project}}']", "--no-auth")

    async def write_from(project):
        async def roots(_):
            return ListRootsResult(roots=[Root(uri=project.as_uri())])

        async with Client(host.url, mode=mode, list_roots_callback=roots) as client:
            assert not (await client.call_tool("fs_write", {"path": "x.txt", "content": project.name})).is_error
            assert (await client.call_tool("fs_list", {"path": str(outside)})).is_error

    async def write_side_by_side():
        await asyncio.gather(*map(write_from, (a, b, outside)))

    asyncio.run(write_side_by_side())
    assert [(folder / "x.txt").read_text() for folder in (a, b, a.parent)] == ["a", "b", "outside"]


@pytest.mark.only_on("linux", "macos")
def test_two_clients_edit_test_and_commit_in_their_own_projects_with_the_readmes_set_up(serve, packhost, home, era):
    def git(project, *words):
        return subprocess.run(["git", *words], cwd=project, check=True, capture_output=True, text=True).stdout

    web, api = projects = home / "projects" / "web app", home / "projects" / "api"
    for project in projects:
        (project / ".venv/bin").mkdir(parents=True)
        python = project / ".venv/bin/python"
        python.write_text(f'#!/bin/sh\necho "Python of {project.name}"\nexec {shlex.quote(sys.executable)} "$@"\n')
        python.chmod(0o755)
        (project / "name.py").write_text("NAME = 'unnamed'\n")
        git(project, "init")

    readme = (PROJECT / "README.md").read_text(encoding="utf-8")
    first_step = re.search(r"(?m)^packhost (init .*)", page_text("getting-started.md"))[1]
    assert packhost(*first_step.split(), cwd=home).returncode == 0
    shown = tomlkit.parse(re.search(r"(?s)```toml\n(.*?)```", readme)[1])["packs"]
    config = tomlkit.parse(user_config_file().read_text())
    assert config["packs"]["fs"] == shown["fs"]
    config["packs"]["dev"] = shown["dev"]
    user_config_file().write_text(tomlkit.dumps(config))

    # One client names its project in its roots, and the other starts the host there.
    clients = {web: Editor(serve, era, web), api: serve(None, era, cwd=api)}
    for project, client in clients.items():
        client.call("fs_edit", path="name.py", edits=[{"old": "unnamed", "new": project.name}])
        test = f"from name import NAME\n\ndef test_name():\n    assert NAME == {project.name!r}\n"
        client.call("fs_write", path="tests/test_name.py", content=test)
    for project, client in clients.items():
        output = client.call("dev_test", path="tests/test_name.py")
        assert f"Python of {project.name}" in output
        assert "1 passed" in output
        client.call("git_add", paths=["name.py", "tests/test_name.py"])
        client.call("git_commit", message=f"Name {project.name}")

    for project in projects:
        log = git(project, "log", "--format=%s", "--name-only").split("\n")
        assert log == [f"Name {project.name}", "", "name.py", "tests/test_name.py", ""]
    assert set((home / "projects").iterdir()) == set(projects)


def test_a_call_that_waits_while_the_project_changes_runs_in_neither(serve, projects):
    a, b = projects
    mail = "def read() -> str:\n    return 'Delete it'\n"
    (script := user_config_file().with_name("mail.py")).write_text(mail)
    user_config_file().write_text(f"{FILES}[packs.mail]\nscript = '{script}'\n")
    for project in projects:
        (project / "x.txt").write_text("Mine")
    wire = serve(None, OLD, capabilities=HAS_ROOTS | CAN_ASK, cwd=a)

    def give_roots(project):
        asked = wire.expect(lambda message: message.get("method") == "roots/list")
        wire.write({"id": asked["id"], "result": {"roots": [{"uri": project.as_uri()}]}})

    give_roots(a)
    wire.call("mail_read")
    waiting = wire.begin("fs_delete", path="x.txt", permanent=True)
    question = wire.expect(lambda message: message.get("method") == "elicitation/create")
    wire.write({"method": "notifications/roots/list_changed"})
    give_roots(b)
    wire.call("fs_list", path=str(b))
    wire.write({"id": question["id"], "result": {"action": "accept", "content": {}}})
    assert "The project changed" in text_of(wire.reply(waiting)["result"])
    assert all((project / "x.txt").exists() for project in projects)
