"""A project's mcp.toml on top of the user's, and `${project}` in either."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic import BaseModel

from packhost import Session
from packhost.config.locate import load_config, user_config_file
from packhost.errors import ConfigError
from packhost.packs.mounted.settings import CommandSettings
from packhost.state.trust import trust
from tests.support.sessions import write_trusted
from tests.support.wire import eventually

SERVER = "[packs.a]\ncommand = 'npx'\nargs = ['ours']\nenv = {TOKEN = 'mine'}\ndeny = ['drop']\nread_only = true\n"


class Folders(BaseModel):
    roots: list[Path] = []
    named: dict[str, Path] = {}


def layered(users, projects):
    write_trusted(user_config_file(), users)
    write_trusted(Path("mcp.toml").absolute(), projects)
    return load_config(Session.of_this_process())


def test_keys_are_replaced_one_by_one_and_rules_accumulate():
    config = layered(
        "[host]\ntimeout = 5\nhooks = ['x']\n[hooks.x]\nk = 1\n[packs.notes]\n[packs.off]\nenabled = false\n"
        "[packs.git]\nroots = ['a']\npush = true\ndeny = ['a']\nask = ['b']\nallow = ['c']\n",
        "[host]\nhooks = ['y']\n[packs.notes]\nenabled = false\n[packs.off]\ndeny = ['a']\n[packs.own]\n"
        "[packs.git]\nroots = ['b']\ndeny = ['d']\nask = []\nallow = ['e']\n",
    )
    git = config.packs["git"]
    assert (list(config.packs), config.host.hooks, git.timeout) == (["git", "own"], ["x", "y"], 5)
    assert git.own_keys == {"roots": ["b"], "push": True}
    assert (git.rules.deny, git.rules.ask, git.rules.allow) == (["a", "d"], ["b"], ["e"])


def test_a_relative_path_starts_at_the_file_that_wrote_it():
    config = layered(
        "[packs.f]\nroots = ['r']\nnamed = {a = 'a', b = 'b'}\n" + SERVER,
        "[packs.f]\nnamed = {b = 'b'}\n[packs.a]\nargs = ['./data']",
    )
    users, here = user_config_file().parent, Path.cwd()
    expected = Folders(roots=[users / "r"], named={"a": users / "a", "b": here / "b"})
    assert config.packs["f"].settings(Folders) == expected
    assert (config.packs["a"].origin.folder, config.packs["a"].settings(CommandSettings).cwd) == (users, here)


@pytest.mark.parametrize(
    "source", ["command = 'other'", "command = 'npx'\nargs = ['theirs']", "url = 'http://127.0.0.1:1'", "use = 'git'"]
)
def test_another_source_inherits_the_rules_and_nothing_else(source):
    pack = layered(SERVER, f"[packs.a]\n{source}").packs["a"]
    assert not {"mine", "ours"} & set(str(pack.own_keys).split("'"))
    assert (pack.rules.deny, pack.rules.read_only, pack.origin.folder) == (["drop"], True, Path.cwd())


def test_the_same_source_keeps_the_users_keys_unless_it_is_a_relative_path():
    assert layered(SERVER, "[packs.a]\ncommand = 'npx'\nenv = {B = 1}").packs["a"].own_keys["env"] == {
        "TOKEN": "mine",
        "B": 1,
    }
    assert "env" not in layered(SERVER.replace("npx", "./run"), "[packs.a]\ncommand = './run'").packs["a"].own_keys


@pytest.mark.parametrize("mistake", ["[host]\ntimeout = 'x'", "[packs.f]\ndeny = 'x'", "[packs.f]\nrots = []"])
def test_an_error_names_the_file_that_has_it(mistake):
    sound = "[host]\nrun = true\n[packs.f]\ndeny = ['a']\nroots = []"
    for files, culprit in (((mistake, sound), user_config_file()), ((sound, mistake), Path("mcp.toml").absolute())):
        with pytest.raises(ConfigError) as raised:
            layered(*files).packs["f"].settings(Folders)
        assert str(raised.value).startswith(f"{culprit}: ")


def test_one_file_can_be_used_alone():
    assert list(layered("not TOML", "[host]\ninherit = false\n[packs.own]").packs) == ["own"]
    layered(SERVER, "[packs.own]")
    assert list(load_config(Session.of_this_process(), Path("mcp.toml")).packs) == ["own"]


def test_the_nearest_trusted_file_above_the_project_is_used(home):
    write_trusted(home / "mcp.toml", "[packs.home]")
    (project := home / "work" / "clone").mkdir(parents=True)
    session = replace(Session.of_this_process(), project=project)
    assert load_config(session).file is None
    write_trusted(home / "work" / "mcp.toml", "[packs.work]")
    (project / "mcp.toml").write_text("[packs.clone]")
    config = load_config(session)
    assert list(config.packs) == ["work"]
    assert config.notice.startswith(f"{project / 'mcp.toml'} is ignored")


def test_with_no_project_a_root_is_left_out_but_an_argument_is_not():
    write_trusted(
        user_config_file(),
        """
        [packs.f]
        roots = ["${project}/src", "/srv", "${project:-/else}"]
        [packs.a]
        command = "x"
        args = ["--root", "${project}"]
        """,
    )
    here = Session.of_this_process()
    inside, outside = (load_config(replace(here, project=project)).packs for project in (here.folder, None))
    assert inside["f"].values()["roots"] == [f"{here.folder}/src", "/srv", str(here.folder)]
    assert (inside["a"].values()["args"], inside["a"].missing_project) == (["--root", str(here.folder)], None)
    assert outside["f"].values()["roots"] == ["/srv", "/else"]
    assert "packs.a.args: this needs ${project}" in outside["a"].missing_project


def test_doctor_and_trust_show_what_comes_from_where(packhost):
    layered("[packs.notes]\n[packs.git]", "[packs.git]\ndeny = ['commit']\n[packs.filesystem]")
    users, projects = str(user_config_file()), str(Path("mcp.toml").absolute())
    report = json.loads(packhost("doctor", "--json").stdout)
    assert (report["project"], report["files"]) == (str(Path.cwd()), [users, projects])
    assert [pack["files"] for pack in report["packs"]] == [[users], [users, projects], [projects]]
    assert "user + project" in packhost("doctor").stdout
    Path("src").mkdir()
    shown = packhost("trust", "--yes", cwd="src").stdout
    assert f"From {users}: notes, git\nFrom {projects}: filesystem\nFor git, {projects} sets deny" in shown


def test_each_lock_holds_the_packs_of_its_own_file(packhost, tmp_path):
    layered("[packs.notes]\n[packs.git]", "[packs.git]\npush = true\n[packs.filesystem]")
    assert packhost("lock").returncode == 0
    locks = [user_config_file().with_name("mcp.lock"), Path("mcp.lock")]
    users, projects = (json.loads(lock.read_text())["packs"] for lock in locks)
    assert (set(users), set(projects)) == ({"notes", "git"}, {"git", "filesystem"})
    assert set(projects["git"]["tools"]) - set(users["git"]["tools"]) == {"push"}
    assert packhost("lock", "--check", cwd=tmp_path).returncode == 0

    for lock in locks:
        lock.write_text(lock.read_text().replace('"description": "', '"description": "Once: '))
    listed = json.loads(packhost("list", "--json").stdout)["tools"]
    assert {tool["name"].partition("_")[0] for tool in listed} == {"host"}


def test_add_changes_the_projects_file_and_remove_the_one_with_the_table(packhost):
    layered("[packs.notes]\n[packs.fs]\nuse = 'filesystem'\nenabled = false", "")
    before = user_config_file().read_text()
    assert packhost("add", "fs", "--set", 'deny=["write"]').returncode == 0
    pack = load_config(Session.of_this_process()).packs["fs"]
    assert (pack.use, pack.rules.deny, user_config_file().read_text()) == ("filesystem", ["write"], before)
    assert "now applies alone" in packhost("remove", "fs", "--yes").stdout
    assert str(user_config_file()) in packhost("remove", "notes", "--yes").stdout
    assert load_config(Session.of_this_process()).packs == {}


def test_a_running_host_follows_both_files_and_trust(serve):
    write_trusted(user_config_file(), "[packs.git]")
    wire, file = serve(), Path("mcp.toml").absolute()
    assert "git_commit" in wire.tools()
    write_trusted(file, "[packs.git]\ndeny = ['commit']")
    eventually(lambda: "git_commit" not in wire.tools())
    write_trusted(user_config_file(), "[packs.git]\ndeny = ['log']")
    eventually(lambda: "git_log" not in wire.tools())
    file.write_text("")
    eventually(lambda: "packhost trust" in wire.call("host_status"))
    assert "git_commit" not in wire.tools()
    trust(file, b"")
    eventually(lambda: "git_commit" in wire.tools())


@pytest.mark.only_on("linux", "macos")
def test_a_pack_follows_the_file_that_set_each_key(packhost, monkeypatch):
    top = Path.cwd()
    layered(
        "[packs.fs]\nuse = 'filesystem'\nroots = ['.']\n[packs.dev]\nuse = 'commands'\n",
        "[packs.fs]\nroots = ['gone']\n[packs.dev.tools.lint]\ndescription = 'Lint.'\nrun = ['./lint']\n",
    )
    for folder in (top, user_config_file().parent):
        (folder / "lint").write_text(f"#!/bin/sh\necho {folder}")
        (folder / "lint").chmod(0o755)
    (top / "part").mkdir()
    monkeypatch.chdir("part")
    assert f"correct [packs.fs] in {top / 'mcp.toml'}." in packhost("doctor").stdout
    assert packhost("call", "dev_lint").stdout.strip() == str(top)
