"""Declared commands and the shell, in real bubblewrap."""

import json
import re
import subprocess

import psutil
import pytest
from mcp.types import ElicitResult

from tests.support.sandboxes import web_server
from tests.support.user import User
from tests.support.wire import eventually

pytestmark = pytest.mark.only_on("linux")


@pytest.fixture
def project(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", project := tmp_path / "my project"], check=True)
    (project / ".env").write_text("TOKEN=private\n")
    (project / "main.py").write_text("TOKEN = read()\n")
    monkeypatch.chdir(project)
    return project


@pytest.fixture
def shell(mount_pack, project):
    return mount_pack("commands", shell=True, sandbox={"write": ["${project}"]})


def tool(*run, **more):
    return {"t": {"description": "A test.", "run": run, **more}}


def job_in(reply):
    return int(re.search(r"as job (\d+)", reply)[1])


def is_running(word):
    return any(word in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))


@pytest.mark.parametrize(("open_files", "expected"), [([], ["./main.py"]), ([".env"], ["./.env", "./main.py"])])
def test_grep_prints_no_closed_file(mount_pack, project, open_files, expected):
    tools = tool("grep", "-rl", "TOKEN", ".")
    pack = mount_pack("commands", tools=tools, open_files=open_files, sandbox={"read": ["${project}"]})
    assert sorted(pack.call("t").split()) == expected


def test_a_folder_that_is_not_granted_does_not_pass_for_empty(mount_pack, project):
    reply = mount_pack("commands", tools=tool("ls"), sandbox=True).call("t")
    assert reply == f"[The sandbox does not grant {project}, so that folder looks empty.]"


def test_a_command_keeps_its_input_its_errors_and_its_status(mount_pack, project):
    tools = tool("sh", "-c", "cat; echo oh > /dev/stderr; exit 3", stdin="text", arguments={"text": {}})
    pack = mount_pack("commands", tools=tools, sandbox={"read": ["${project}"]})
    assert pack.refused("t", text="é") == "The command exited with status 3.\né\n[stderr]\noh"


def test_a_command_keeps_its_time_limit(mount_pack, project):
    pack = mount_pack("commands", tools=tool("sleep", "601.1", time_limit=0.1), sandbox={"read": ["${project}"]})
    assert "was ended after 0.1 s" in pack.refused("t")
    assert not is_running("601.1")


def test_the_shell_needs_a_sandbox(packhost):
    report = json.loads(packhost("doctor", "--json", toml="[packs.commands]\nshell = true").stdout)
    assert 'Add sandbox = { write = ["${project}"] } under [packs.commands]' in report["packs"][0]["problems"][0]


def test_the_shell_works_in_the_project_and_nowhere_else(shell, project, home):
    assert shell.call("shell", command="echo a | tr a b | tee made; git status -s main.py") == "b\n?? main.py"
    assert (project / "made").read_text() == "b\n"
    assert "hides this file" in shell.call("shell", command="cat .env")
    assert "Read-only" in shell.refused("shell", command="touch .git/hooks/pre-commit")
    assert "No such file" in shell.refused("shell", command=f"cat {home}/.gitconfig")
    assert shell.call("shell", command="yes | head -1") == "y"


def test_a_long_command_goes_on_as_a_job(shell, project):
    replies = [shell.call("shell", command="echo first; until [ -e go ]; do sleep 0.02; done; echo last", wait=0)]
    job = job_in(replies[0])
    eventually(lambda: replies.append(shell.call("shell_output", job=job, wait=0)) or "first" in str(replies))
    assert "no job" in shell.another_caller().refused("shell_output", job=job)
    (project / "go").touch()
    assert shell.call("shell_output", job=job) == "last"
    assert "no job" in shell.refused("shell_output", job=job)


@pytest.mark.parametrize("ending", ["stop", "leave", "close"])
def test_a_job_ends_with_all_that_it_started(shell, ending, tmp_path):
    caller, mark = shell.another_caller(mode="legacy"), f"602.{abs(hash(tmp_path))}"
    job = job_in(caller.call("shell", command=f"env -i setsid sleep {mark} & wait", wait=0))
    eventually(lambda: is_running(mark))
    if ending == "stop":
        assert caller.call("shell_stop", job=job).startswith(f"Job {job} was stopped.")
    else:
        getattr(caller, ending)()
    eventually(lambda: not is_running(mark))


@pytest.mark.parametrize(
    ("command", "made"),
    [
        ("echo make > .envrc", ".envrc"),
        ("mkdir x; echo {} > x/tasks.json; mv x .vscode", ".vscode/tasks.json"),
        ("ln -s /usr .vscode", ".vscode"),
        ("git init -q sub", "sub/.git"),
        ("git init -q --bare sub", "sub/HEAD"),
        ("mkdir -p a/b; touch a/b/mcp.toml", "a/b/mcp.toml"),
    ],
)
def test_a_new_auto_run_file_is_renamed_if_no_one_approves_it(shell, project, command, made):
    assert f"{project / made} was not approved" in shell.call("shell", command=command)
    assert not (project / made).exists()
    assert (project / f"{made}~held").exists()


def test_the_user_can_keep_a_new_auto_run_file_and_is_asked_about_no_other(shell, project):
    (project / ".npmrc").symlink_to("main.py")
    user = User(shell)
    caller, questions = user.pack, user.questions
    caller.call("shell", command="touch .mcp.json model.pth; /usr/bin/python3 -m venv --without-pip venv")
    caller.call("shell", command="true")
    assert len(questions) == 1
    assert re.findall(r"my project/(\S+) ", questions[0]) == [".mcp.json"]
    assert (project / ".mcp.json").exists()


def test_what_the_user_may_have_made_during_a_job_is_reported_and_left_alone(shell, project):
    job = job_in(shell.call("shell", command="sleep 600", wait=0))
    (project / ".envrc").touch()
    assert f"can run code outside its sandbox: {project / '.envrc'}" in shell.call("shell_stop", job=job)
    assert (project / ".envrc").exists()


def test_a_job_is_stopped_when_an_editor_replaces_a_closed_file(shell, project):
    job = job_in(shell.call("shell", command="touch begun; sleep 600", wait=0))
    eventually((project / "begun").exists)
    (project / ".env").unlink()  # As git does it. The new file often gets the old one's inode.
    (project / ".env").write_text("TOKEN=new\n")
    assert ".env was replaced by another program, so the sandbox stopped" in shell.call("shell_output", job=job)


def test_one_answer_holds_for_a_whole_command(shell):
    async def answer(context, params):
        questions.append(params.message)
        return ElicitResult(action="accept" if len(questions) == 1 else "decline")

    questions, caller = [], shell.another_caller(elicitation_callback=answer)
    with web_server() as site:
        fetch = f"/usr/bin/python3 -c \"import urllib.request as u; print(u.urlopen('{site.url}').status)\""
        assert caller.call("shell", command=f"{fetch} && {fetch}") == "200\n200"
        assert f"refused a connection to {site.host}. The user declined." in caller.refused("shell", command=fetch)
    assert len(questions) == 2
