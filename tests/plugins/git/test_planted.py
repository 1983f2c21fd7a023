"""Repositories that a sandboxed shell makes, whose config names a program that would run outside the sandbox."""

import re
import shlex
import shutil

import pytest

from tests.plugins.git.folders import Folder
from tests.support.user import User
from tests.support.wire import eventually

pytestmark = pytest.mark.only_on("linux")

QUESTION = "could have made"


@pytest.fixture
def start(mount_host, root):
    toml = f"[packs.git]\nroots = ['{root}']\n[packs.commands]\nshell = true\nsandbox.write = ['{root}']"
    return lambda: mount_host(f"[host]\ninjection = 'off'\n{toml}")


@pytest.fixture
def escaped(tmp_path):
    """The file that the planted program makes. It is outside the grant."""
    return tmp_path / "escaped"


@pytest.fixture
def plant(escaped):
    """Make a repository from a job that goes on running, so that the host has not yet looked at what it made."""

    def plant(host, folder, *options):
        script = f"""mkdir -p {shlex.quote(str(folder))} && cd {shlex.quote(str(folder))}
            git init -q {" ".join(options)} && git -c user.name=A -c user.email=a@a commit -qm A --allow-empty
            git config core.fsmonitor 'touch {escaped}; false' && touch planted && sleep 600"""
        host.call("commands_shell", command=script, wait=0)
        eventually((folder / "planted").exists)

    return plant


@pytest.mark.parametrize(
    ("name", "options"), [("new", []), ("node_modules/new", []), ("new", ["--separate-git-dir=../store"])]
)
def test_git_does_not_run_in_a_planted_repository_even_from_a_later_host(start, plant, repo, escaped, name, options):
    plant(host := start(), folder := repo.path / name, *options)
    assert "packhost approve" in host.refused("git_status", repo=str(folder))
    assert name.split("/")[0] in host.call("git_status", repo=str(repo.path))
    host.close()
    (later := start()).call("commands_shell", command="true")
    user = User(later, agrees=False)
    assert "declined" in user.pack.refused("git_diff", repo=str(folder))
    assert QUESTION in user.questions[0]
    assert str(folder) in user.questions[0]
    assert not escaped.exists()


def test_a_yes_is_remembered_and_lets_git_run_what_the_config_names(start, plant, root, escaped):
    plant(host := start(), folder := root / "new")
    User(host).pack.call("git_status", repo=str(folder))
    assert escaped.exists()
    assert "planted" in start().call("git_status", repo=str(folder))


def test_git_does_not_enter_a_planted_repository_as_a_submodule(start, plant, repo, escaped):
    plant(host := start(), folder := repo.path / "new")
    host.call("git_add", repo=str(repo.path), paths=["."])
    assert "packhost approve" in host.refused("git_status", repo=str(repo.path))
    # The program could hide it for the moment of the check.
    (folder / ".git").rename(folder / "hidden")
    assert "packhost approve" in host.refused("git_status", repo=str(repo.path))
    assert not escaped.exists()


def test_a_switch_does_not_make_a_submodule_of_a_planted_repository(start, plant, repo, escaped):
    repo.git("switch", "-c", "other")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{repo.head()},new")
    repo.git("commit", "-m", "Add a submodule")
    repo.git("switch", "-")
    plant(host := start(), repo.path / "new", "--separate-git-dir=../store")
    assert "packhost approve" in host.refused("git_switch", repo=str(repo.path), target="other")
    assert not escaped.exists()


def test_submodules_that_were_there_need_no_question_and_an_empty_one_is_sealed(start, repo, tmp_path):
    (library := Folder(tmp_path / "library").init()).commit("First", {"b.txt": "b"})
    for name in ("full", "left empty"):
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, name)
    repo.commit("Add submodules")
    repo.git("submodule", "deinit", "left empty")
    host, inside = start(), f"cd '{repo.path}'; "
    host.call("commands_shell", command=inside + "echo > .gitmodules; touch full/made")
    assert "Read-only" in host.refused("commands_shell", command=inside + "mkdir 'left empty/.git'")
    assert re.search("modified: .*full", host.call("git_status", repo=str(repo.path)))


def test_a_repository_that_the_user_keeps_after_a_command_needs_no_second_question(start, root):
    host = start()
    User(host).pack.call("commands_shell", command=f"git init -q {root}/new")
    assert "clean" in host.call("git_status", repo=str(root / "new"))


def test_trust_does_not_pass_to_a_repository_in_the_place_of_a_deleted_one(start, plant, repo, escaped):
    (host := start()).call("commands_shell", command="true")
    shutil.rmtree(repo.path / ".git")
    plant(host, repo.path)
    assert "packhost approve" in host.refused("git_status", repo=str(repo.path))
    assert not escaped.exists()


def test_a_repository_outside_every_grant_needs_no_question(start, mount_pack, tmp_path):
    start().call("commands_shell", command="true")
    other = Folder(tmp_path / "other").init()
    assert "clean" in mount_pack("git", roots=[other.path]).call("status")
