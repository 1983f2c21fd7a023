"""An answer of "always" is written to the right file, and changes nothing else."""

import errno
import os
from dataclasses import replace

import pytest
import tomli

from packhost import Session
from packhost.config.config import DEFAULT_PACKS
from packhost.config.locate import load_config, user_config_file
from packhost.config.saving import add_to_list, add_to_list_in
from packhost.state.trust import is_trusted
from tests.support.sessions import write_trusted

SECRETS, NETWORK = ("host", "secrets"), ("packs", "a", "sandbox", "network")


@pytest.fixture
def session(tmp_path):
    (project := tmp_path / "project").mkdir()
    return replace(Session.of_this_process(), folder=project, project=project)


def test_with_no_config_one_is_made_with_the_default_packs(session):
    assert add_to_list(load_config(session), SECRETS, "${HOME}") == user_config_file()
    config = load_config(session)
    assert (config.host.secrets, config.packs.keys()) == (["${HOME}"], DEFAULT_PACKS.keys())


@pytest.mark.parametrize(
    "grant", ["sandbox = true", "sandbox = { read = ['x'] }", "sandbox.read = ['x']", "[packs.a.sandbox]\nread = ['x']"]
)
def test_a_list_is_begun_and_added_to_however_its_table_is_written(session, grant):
    file = write_trusted(user_config_file(), f"# Mine\n[packs.a]\ncommand = 'a' # This one\n{grant}\n\n[packs.notes]\n")
    for item in ("one", "two", "one"):
        add_to_list_in(file, NETWORK, item)
    others = {} if "true" in grant else {"read": ["x"]}
    assert tomli.loads(file.read_text())["packs"]["a"]["sandbox"] == others | {"network": ["one", "two"]}
    assert file.read_text().startswith("# Mine\n[packs.a]\ncommand = 'a' # This one\n")


def test_a_list_that_adds_up_grows_in_the_users_file(session):
    users = write_trusted(user_config_file(), "[packs.a]\ncommand = 'a'\n")
    write_trusted(session.project / "mcp.toml", "[host]\nsecrets = ['A']\n")
    assert add_to_list(load_config(session), SECRETS, "B") == users
    assert load_config(session).host.secrets == ["B", "A"]


def test_lines_that_nobody_has_read_do_not_become_trusted(session):
    file = write_trusted(session.project / "mcp.toml", "[packs.a]\ncommand = 'a'\nsandbox = true\n")
    add_to_list_in(file, NETWORK, "one")
    assert is_trusted(file, file.read_bytes())
    file.write_text(file.read_text() + "[packs.b]\ncommand = 'b'\n")
    add_to_list_in(file, NETWORK, "two")
    assert not is_trusted(file, file.read_bytes())


@pytest.mark.parametrize("ending", [OSError(errno.ENOSPC, "No space left on device"), SystemExit()])
def test_a_full_disk_or_a_kill_leaves_the_config_as_it_read(session, monkeypatch, ending):
    def fsync(descriptor):
        if os.path.samestat(os.fstat(descriptor), file.stat()):
            raise ending

    file = write_trusted(user_config_file(), text := "[packs.a]\ncommand = 'a'\nsandbox = true")
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(type(ending)):
        add_to_list_in(file, NETWORK, "example.com")
    assert file.read_text().rstrip("\n") == text
