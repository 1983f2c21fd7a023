import json
import os
import shutil
import stat
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import tomli

from packhost.config.locate import user_config_file
from packhost.state.trust import trust
from tests.support.remote import Remote
from tests.support.sessions import load_config
from tests.support.wheels import write_wheel
from tests.support.wire import TIMEOUT

PACK = """
from mcp.server.mcpserver import MCPServer
from packhost import hookimpl

@hookimpl
def packhost_server():
    server = MCPServer("weather")
    server.add_tool(lambda: "sunny", name="today")
    return server
"""


def tables(file):
    return tomli.loads(file.read_text())["packs"]


def test_the_first_add_keeps_the_bundled_packs_and_caches_the_lists(packhost, serve, server):
    words = [server["command"], *server["args"], "--yes", "--", "--config"]
    done = packhost("add", "tiny", "--env", "TOKEN=hush", "--", *words)
    assert (done.returncode, "tiny_show" in done.stdout) == (0, True)
    assert list(load_config().packs) == ["fs", "git", "notes", "browser", "tiny"]
    wire = serve()
    assert "tiny_show" in wire.tools()
    assert not [child for child in wire.family() if server["args"][0] in child.cmdline()]
    assert json.loads(wire.call("tiny_show")) == ["hush", "--yes", "--", "--config"]


def test_a_command_can_be_named_by_the_option_and_a_lock_is_said_to_hold_its_tools_back(packhost, config, server):
    words = [server["command"], *server["args"]]
    config.write_text("")
    assert packhost("lock", "--config", config, "--yes").returncode == 0
    assert "a command needs a name" in packhost("add", "--config", config, "--", *words).stderr
    said = packhost("add", "--config", config, "--name", "tiny", "--", *words).stdout
    assert [tables(config)["tiny"]["command"], *tables(config)["tiny"]["args"]] == words
    assert "The lock holds back these tools: tiny_show" in said
    assert "none" not in said


def test_add_and_remove_keep_the_rest_of_the_file(packhost, config, install):
    install("sample")
    config.write_text(original := "# Mine.\n[packs.s] # off for now\nuse = 'sample'\nenabled = false\n")
    (script := config.with_name("my tools.py")).write_text("def double(n: int) -> int:\n    return 2 * n\n")
    assert "my-tools_double" in packhost("add", script, "--config", config).stdout
    assert tables(config)["my-tools"] == {"script": "my tools.py"}
    assert packhost("remove", "my-tools", "--config", config).returncode == 1
    assert packhost("remove", "my-tools", "--yes", "--config", config).returncode == 0
    assert config.read_text() == original

    assert packhost("add", "sample", "--set", "timeout=7", "--config", config).returncode == 0
    assert config.read_text() == original.replace("enabled = false", "timeout = 7")


@pytest.mark.only_on("linux", "macos")
def test_a_url_is_tried_with_its_headers_and_a_secret_makes_the_config_private(packhost, config):
    config.touch(0o644)
    with Remote("new") as remote:
        done = packhost("add", url := f"{remote.origin}/mcp", "--header", "X-Key: hush", toml="")
    assert ("remote_echo" in done.stdout, "hush" in done.stdout + done.stderr) == (True, False)
    assert remote.headers[-1]["X-Key"] == "hush"
    assert tables(config) == {"remote": {"url": url, "headers": {"X-Key": "hush"}}}
    assert stat.S_IMODE(config.stat().st_mode) == 0o600


@pytest.mark.parametrize(("status", "options"), [(401, []), (503, ["--force"])])
def test_a_pack_that_does_not_start_is_added_to_log_in_or_by_force(packhost, config, status, options):
    with Remote("new") as remote:
        remote.status = status
        assert packhost("add", f"{remote.origin}/mcp", *options, toml="").returncode == 0
    assert list(tables(config)) == ["remote"]


def test_a_refused_key_or_talk_of_a_login_is_no_reason_to_add_a_pack(packhost, config):
    with Remote("new") as remote:
        remote.status = 401
        assert packhost("add", f"{remote.origin}/mcp", "--header", "Authorization=Bearer old", toml="").returncode == 1
    talker = [sys.executable, "-c", "raise SystemExit('Run packhost login x')"]
    assert packhost("add", "x", "--config", config, "--", *talker).returncode == 1
    assert config.read_text() == ""


def test_a_dotted_path_that_is_set_starts_at_the_working_folder(packhost, config):
    assert packhost("add", "filesystem", "--set", 'roots=["."]', toml="").returncode == 0
    assert tables(config)["filesystem"] == {"roots": [Path.cwd().as_posix()]}


def test_init_gives_roots_to_a_config_that_has_none_and_never_replaces_them(packhost, tmp_path, home):
    packhost("remove", "browser", "--yes")
    assert packhost("init", "--user", tmp_path).returncode == 0
    roots = {"roots": ["${project}", tmp_path.as_posix()]}
    assert packhost("init", "--user", home).returncode == 2
    assert tables(user_config_file()) == {"fs": {"use": "filesystem"} | roots, "git": roots, "notes": {}}


def test_commands_that_start_no_pack_do_not_import_the_sdk():
    names = ["clients", "completion", "configs", "new"]
    code = f"import sys; [__import__('packhost.cli.commands.' + name) for name in {names}]; print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["add", "notse", "--yes"], 'Did you mean "notes"?'),
        (["add", "--package", "packhost", "--yes"], "the host itself"),
        (["add", "--package", "weather-pack"], "Add --yes"),
        (["add", "absent.py"], "no such file"),
        (["add", "notes", "--name", "git"], "another pack"),
        (["add", "notes", "--name", "a b"], "cannot be a pack's name"),
        (["add", "notes", "--set", "valt=x"], 'Did you mean "vault"?'),
        (["add", "x", "--", "no-such-program"], "was not found"),
        (["remove", "gti", "--yes"], 'Did you mean "git"?'),
    ],
)
def test_a_mistake_changes_nothing(packhost, config, words, message, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    config.write_text("[packs.git]\n")
    done = packhost(words[0], "--config", config, *words[1:])
    assert done.returncode
    assert message in done.stderr
    assert config.read_text() == "[packs.git]\n"


def test_an_edit_renews_trust_and_never_grants_it(packhost):
    (file := Path("mcp.toml").absolute()).write_text("[packs.a]\n[packs.b]\n[packs.c]\n")
    assert "packhost trust" in packhost("remove", "a", "--yes").stderr
    assert packhost("trust").returncode == 1
    assert packhost("remove", "a", "--yes", "--config", file).returncode == 0
    assert (load_config().file, user_config_file().exists()) == (None, False)
    trust(file, file.read_bytes())
    assert packhost("remove", "b", "--yes").returncode == 0
    assert list(load_config().packs) == ["c"]


def wheel(folder, requirement):
    info = {"metadata": f"Requires-Dist: {requirement}\n", "entry_points": "[packhost]\nweather = weather_pack\n"}
    return write_wheel(folder, "weather-pack", "1.0", {"weather_pack.py": PACK}, **info)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_package_goes_into_the_hosts_own_environment(tmp_path, config, installer):
    """The environment links to this one's libraries, so that nothing is downloaded."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "my env"], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if library.name == "__pycache__" or (installer == "uv" and library.name.partition("-")[0] == "pip"):
            continue
        if library.suffix == ".dist-info":
            shutil.copytree(library, site / library.name)  # uv passes over links.
        else:
            (site / library.name).symlink_to(library, target_is_directory=library.is_dir())
    env = os.environ | {"PIP_NO_INDEX": "1", "UV_OFFLINE": "1", "PATH": sysconfig.get_path("scripts")}

    def packhost(*words):
        command = [venv / "bin/python", "-m", "packhost", *words, "--config", config]
        return subprocess.run(command, capture_output=True, text=True, env=env, timeout=TIMEOUT)

    config.touch()
    assert "could not be installed" in packhost("add", wheel(tmp_path, "packhost>=99"), "--yes").stderr
    done = packhost("add", wheel(tmp_path, "packhost"), "--yes")
    assert "weather_today" in done.stdout, done.stderr
    assert (site / "weather_pack.py").is_file()
    assert tables(config) == {"weather": {}}
    assert packhost("add", wheel(tmp_path, "packhost"), "--yes").returncode == 0


def test_packs_shows_versions_and_settings_and_imports_nothing_unasked(packhost, install):
    install("dormant", "raise SystemExit('It was imported.')")
    rows = {
        line.split()[0]: line.split() for line in packhost("packs", toml="[packs.notes]").stdout.splitlines() if line
    }
    assert rows["dormant"] == ["dormant", "dormant_pack", "1.0", "-"]
    assert " ".join(rows["notes"][3:]).startswith("notes vault")
    assert "headless: boolean, default true\n  False shows" in packhost("packs", "browser").stdout
