import json

import pytest

from packhost.masking import is_credential_name
from tests.support.unruly import converse, table
from tests.support.wire import eventually

SECRET = 'hunter2-"é"-secret'
KEYRING = """
from keyring.backend import KeyringBackend

class Backend(KeyringBackend):
    priority = 1
    def get_password(self, service, name):
        return "pin7" if (service, name) == ("team", "door") else None
    def set_password(self, *_): ...
"""


@pytest.mark.parametrize(
    "name", ["GITHUB_PERSONAL_ACCESS_TOKEN", "PGPASSWORD", "X-Api-Key", "apiKey", "Authorization", "DB_PWD"]
)
def test_credential_names(name):
    assert is_credential_name(name)


@pytest.mark.parametrize(
    "name", ["HOME", "PWD", "GIT_AUTHOR_NAME", "SSH_AUTH_SOCK", "TOKEN_FILE", "KEYBOARD", "MAX_TOKENS"]
)
def test_other_names(name):
    assert not is_credential_name(name)


def test_a_secret_reaches_its_server_and_nothing_else(serve, config, home, monkeypatch, era):
    monkeypatch.setenv("GIVEN", SECRET)
    (config.parent / "tools.json").write_text(json.dumps([{"name": "leaky", "description": SECRET}]))
    toml = "[host]\nlog_level = 'debug'\n" + table() + "env = { API_TOKEN = '${GIVEN}', PLACE = '${HOME}' }"
    wire = serve(toml, era)
    environment = converse(wire, "u_about")["env"]
    assert (environment["API_TOKEN"], environment["PLACE"]) == ("[masked:API_TOKEN]", str(home))

    seen = [
        wire.tools(),
        wire.result(
            "tools/call", name="u_give", arguments={"result": {"content": [], "structuredContent": {SECRET: [SECRET]}}}
        ),
        wire.error("tools/call", name="u_refuse", arguments={"error": {"code": 1, "message": SECRET, "data": SECRET}}),
        wire.result("tools/call", name="u_talk", arguments={"say": SECRET}, _meta={"progressToken": 1}),
        wire.messages,
        wire.refused("u_crash", last_words=SECRET),
        wire.call("host_status"),
    ]
    assert all("[masked:API_TOKEN]" in json.dumps(part) for part in seen)
    wire.leave()
    stored = [file.read_text() for file in (home / "packhost").rglob("*") if file.is_file()]
    assert "hunter2" not in json.dumps([seen, stored, wire.stderr()])


def test_a_secret_is_masked_in_other_packs_and_its_mask_is_never_written(serve, config, tmp_path):
    (tmp_path / "app.ini").write_text("key = abcdefgh12345\nport = 1\n")
    wire = serve(
        f"[packs.fs]\nuse = 'filesystem'\nroots = ['{tmp_path}']\n"
        + table()
        + "env.DATABASE_URL = 'pg://me:abcdefgh12345@db'"
    )
    read = wire.call("fs_read", path="app.ini")
    assert "key = [masked:password]" in read
    assert "would be lost" in wire.refused("fs_write", path="app.ini", content=read)
    wire.call("fs_edit", path="app.ini", edits=[{"old": "port = 1", "new": "port = 2"}])
    assert (tmp_path / "app.ini").read_text() == "key = abcdefgh12345\nport = 2\n"


def test_a_keyring_value_is_a_secret_whatever_its_name(serve, install, monkeypatch):
    install("ring", KEYRING)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "ring_pack.Backend")
    wire = serve(table() + "env.PLAIN = '${keyring:team/door}'\n" + table("v") + "env.PLAIN = '${keyring:team/none}'")
    assert converse(wire, "u_about")["env"]["PLAIN"] == "[masked:door]"
    wire.tools()
    eventually(lambda: "keyring set team none" in wire.call("host_status"))
