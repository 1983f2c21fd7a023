import json
import subprocess
import sys
from pathlib import Path

import pytest

from packhost.config.locate import user_config_file
from tests.support.sessions import load_config
from tests.support.wire import PACKHOST

pytestmark = pytest.mark.usefixtures("sample")

SAMPLE = "[packs.s]\nuse = 'sample'\n"


def test_help_imports_neither_the_sdk_nor_pydantic():
    done = subprocess.run([sys.executable, "-X", "importtime", *PACKHOST[1:], "--help"], capture_output=True, text=True)
    assert "doctor" in done.stdout
    assert not {"mcp", "pydantic"} & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.windows
def test_init_writes_a_trusted_config_and_never_overwrites(packhost):
    assert packhost("init").returncode == 0
    loaded = load_config()
    assert (loaded.file, list(loaded.packs)) == (Path.cwd() / "mcp.toml", ["fs", "git", "notes", "browser"])
    Path("mcp.toml").write_text("# mine")
    assert packhost("init").returncode == 2
    assert Path("mcp.toml").read_text() == "# mine"


def test_init_takes_roots_and_never_assumes_home(packhost, home):
    assert "packhost init ~/projects" in packhost("init", cwd=home).stderr
    root = home / "my ${odd} 😀 'projects'"
    root.mkdir()
    assert packhost("init", "--user", root, cwd=home).returncode == 0
    assert '["${project}", "~/my ' in user_config_file().read_text(encoding="utf-8")
    assert load_config(user_config_file()).packs["fs"].values()["roots"] == [str(Path.cwd()), root.as_posix()]


@pytest.mark.only_on("linux", "macos")
def test_a_found_config_is_used_only_after_trust(packhost, serve, at_terminal):
    Path("mcp.toml").write_text(SAMPLE)
    wire = serve()
    assert "s_echo" not in wire.tools()
    assert "packhost trust" in wire.stderr()
    assert "packhost trust" in wire.greeting["instructions"]

    declined = at_terminal("trust", typed=b"\n")
    assert (declined.returncode, load_config().file) == (1, None)
    assert "use = 'sample'" in declined.stdout
    assert at_terminal("trust", typed=b"y\n").returncode == 0
    assert "s_echo" in serve().tools()

    Path("mcp.toml").write_text("[packs.t]")
    assert "enables: t" in packhost("trust", "--yes").stdout
    assert list(load_config().packs) == ["t"]


@pytest.mark.only_on("linux", "macos")
def test_serve_at_a_terminal_explains_itself(at_terminal):
    done = at_terminal("serve", typed=b"\x04")
    assert (done.returncode, done.stdout) == (0, "")
    assert "waiting for an MCP client" in done.stderr
    assert sys.executable in done.stderr


def test_list_for_people_and_for_programs(packhost):
    table = packhost("list", "--resources", toml=SAMPLE).stdout.splitlines()
    assert table[1].split(maxsplit=1) == ["s_echo", "Repeat text."]
    assert {"s_welcome", "sample://motto#pack=s"} < set(table)
    listed = json.loads(packhost("list", "--json", toml=SAMPLE).stdout)
    assert listed["tools"][0]["inputSchema"]["required"] == ["text"]

    partial = packhost("list", "--json", toml=SAMPLE + "[packs.absent]")
    assert (partial.returncode, list(json.loads(partial.stdout)["failures"])) == (1, ["absent"])


@pytest.mark.parametrize(
    ("words", "input"),
    [
        (["text=07", "times=2"], ""),
        (['{"text": "07"}', "times=2"], ""),
        (["-"], '\ufeff{"text": "07", "times": 2}\r\n'),
        ([], '{"text": "0707"}'),
        (["times=2", "--stdin", "text"], "07"),
    ],
)
def test_call_takes_arguments_in_every_form(packhost, words, input):
    done = packhost("call", "s_echo", *words, toml=SAMPLE, input=input)
    assert (done.returncode, done.stdout) == (0, "0707\n")


def test_call_takes_options_before_and_between_arguments(packhost, config):
    config.write_text(SAMPLE)
    done = packhost("call", "--config", config, "s_echo", "--json", "text=a")
    assert json.loads(done.stdout)["content"] == [{"type": "text", "text": "a"}]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["s_fail", "how=refuse"], 1, "Not today."),
        (["s_echo", "txt=a"], 1, 'Did you mean "text"?'),
        (["s_ecko"], 2, 'Did you mean "s_echo"?'),
        (["s_echo", "{oops"], 2, "not valid JSON"),
        (["s_echo", "hello"], 2, "NAME=VALUE"),
    ],
)
def test_call_has_a_true_exit_status(packhost, words, status, message):
    done = packhost("call", *words, toml=SAMPLE)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_call_shows_progress_and_saves_images(packhost):
    assert "step 2" in packhost("call", "s_count", toml=SAMPLE).stderr
    assert packhost("call", "s_picture", "--output", "a.png", toml=SAMPLE).returncode == 0
    assert Path("a.png").read_bytes() == b"\x89PNG"


def test_a_config_error_is_one_plain_message(packhost, config):
    done = packhost("serve", toml="[hots]")
    assert (done.returncode, done.stdout) == (2, "")
    assert (
        done.stderr
        == f'packhost: {config}: hots: unknown key. Did you mean "host"? Known keys: host, http, packs, hooks.\n'
    )


@pytest.mark.windows
def test_doctor_shows_what_a_pack_says_is_missing(packhost, sample):
    assert "All is well." in packhost("doctor", toml=SAMPLE).stdout
    sample.write_text(sample.read_text() + "\n@hookimpl\ndef packhost_check():\n    yield 'Install a widget.'")
    doctor = packhost("doctor", toml=SAMPLE)
    assert doctor.returncode == 1
    assert "s:\n  Install a widget." in doctor.stdout
