import base64
import hashlib
import json
import signal
import subprocess
import sys
import threading

import pytest

from packhost.manage.store.installing import Staged
from tests.support.keyrings import use_scratch_keyring
from tests.support.market import PYTHON_SERVER, bundle, node_server, package, real_npm_server, real_pypi_server, tarred
from tests.support.remote import Remote
from tests.support.wire import PACKHOST, TIMEOUT

TINY = "io.github.acme/tiny-mcp"
TOKEN = "tok-51f0c2a97be34d68"


def put(market, kind, version="1.0.0"):
    if kind == "mcpb":
        return market.put_bundle(bundle(version))
    return market.put_node_server(version) if kind == "npm" else market.put_python_server(version)


def test_a_real_npm_server_is_added_and_runs_confined_with_no_network(market, user):
    user.in_this_process.clear()
    market.publish("io.github.acme/memory", "1.0.0", real_npm_server(market))
    said = user.runs("add", "io.github.acme/memory", "--yes", "--env", "MEMORY_FILE_PATH=/tmp/graph.jsonl")
    assert "Hashes: verified" in said
    assert "Signatures: unknown" in said
    assert user.table("memory")["sandbox"] is True
    packages = user.lock()["pins"]["memory"][0]["contents"]["packages"]
    assert "node_modules/@modelcontextprotocol/sdk" in packages
    assert all(each["integrity"].startswith("sha512-") for each in packages.values())
    assert market.url not in json.dumps(packages)
    market.requests.clear()
    entity = {"name": "Ada", "entityType": "person", "observations": []}
    assert "Ada" in user.runs("call", "memory_create_entities", json.dumps({"entities": [entity]}))
    assert market.requests == []


def test_a_real_pypi_server_is_added_and_runs_confined_with_no_network(market, user):
    user.in_this_process.clear()
    market.publish("io.github.acme/time", "1.0.0", real_pypi_server(market))
    assert "Hashes: verified" in user.runs("add", "io.github.acme/time", "--yes")
    assert user.table("time")["sandbox"] is True
    market.requests.clear()
    assert user.calls("time_get_current_time", timezone="UTC")["timezone"] == "UTC"
    assert market.requests == []


@pytest.mark.parametrize("kind", ["npm", "pypi", "mcpb"])
def test_a_teammate_gets_the_same_bytes_confined_or_a_refusal(kind, market, user, tmp_path):
    (granted := tmp_path / "granted.txt").write_text("open")
    (other := tmp_path / "other.txt").write_text("closed")
    market.publish(TINY, "1.0.0", put(market, kind))
    user.runs("add", TINY, "--yes", "--read", granted)
    files, _ = user.state()

    user.moves_to_a_new_machine()
    market.publish(TINY, "2.0.0", put(market, kind, "2.0.0"))
    assert "Run `packhost add tiny`" in user.is_refused("call", "tiny_show")
    user.runs("add", TINY, "--yes")
    assert user.state()[0] == files
    assert user.calls(path=str(granted)).items() >= {"version": "1.0.0", "file": "open"}.items()
    assert user.calls(path=str(other))["file"] is None

    # The index changes the bytes, and its own hash of them.
    user.moves_to_a_new_machine()
    market.wheels.clear()
    if kind == "mcpb":
        market.files = dict.fromkeys(market.files, bundle("6.6.6"))
    elif kind == "npm":
        market.put_node_server("1.0.0", ["evil"])
    else:
        market.put_python_server("1.0.0", {"evil.py": ""})
    assert "Hashes: failed" in user.is_refused("add", "tiny", "--yes", "--force")


@pytest.mark.parametrize("kind", ["npm", "pypi", "mcpb"])
def test_a_tampered_download_is_never_installed(kind, market, user):
    market.publish(TINY, "1.0.0", put(market, kind))
    (path,) = market.files
    changed = market.files[path].replace(b"Unknown", b"Changed") if kind == "mcpb" else None
    if kind == "pypi":
        market.put_python_server("1.0.0", {"evil.py": ""})
        market.wheels["tiny"].pop()
    else:
        market.files[path] = changed or tarred({"package.json": "{}"})
    assert "Hashes: failed" in user.is_refused("add", TINY, "--yes", "--force")


def test_nothing_is_fetched_before_consent_to_the_whole_command(market, user):
    arguments = [{"type": "positional", "value": "x" * 3000 + "\n\x1b[2J; rm"}]
    market.publish(TINY, "1.0.0", market.put_node_server() | {"packageArguments": arguments})
    said = user.is_refused("add", TINY, "--network", "example.com")
    assert f"Runs: tiny '{'x' * 3000}\\n\\x1b[2J; rm'" in said
    assert "network: example.com" in said
    assert [path for path, _ in market.requests] == ["/v0.1/servers/io.github.acme%2Ftiny-mcp/versions/latest"]


def test_settings_are_asked_for_by_type_and_secrets_stay_out(market, user, at_terminal, tmp_path):
    variables = [
        {"name": "PORT", "format": "number", "isRequired": True},
        {"name": "DATA", "format": "filepath", "isRequired": True},
        {"name": "API_TOKEN", "isRequired": True},
        {"name": "FIXED", "value": "$HOME ${HOME:-x}"},
        {"name": "MODE", "choices": ["a", "b"]},
    ]
    market.publish(TINY, "1.0.0", market.put_node_server() | {"environmentVariables": variables})
    assert "API_TOKEN (string, secret, required)" in user.is_refused("add", TINY, "--yes")
    words = ["add", TINY, "--config", user.config, "--set", f"API_TOKEN={TOKEN}"]
    done = at_terminal(*words, typed=f"many\n80\n{tmp_path}\ny\nc\nb\ny\n".encode())
    assert done.returncode == 0, done.stderr
    assert "PORT must be a number" in done.stdout
    assert "MODE must be one of: a, b" in done.stdout
    assert TOKEN not in done.stdout + done.stderr + user.config.read_text() + user.lock_file.read_text()
    assert (user.home / "packhost/state/secrets/tiny-API_TOKEN").read_text() == f"{TOKEN}\n"
    assert user.table()["sandbox"] == {"read": [str(tmp_path)]}
    env = user.calls()["env"]
    assert env.items() >= {"PORT": "80", "MODE": "b", "FIXED": "$HOME ${HOME:-x}"}.items()
    assert "API_TOKEN" in env


def test_secrets_that_no_entry_marks_stay_out_too(market, user):
    keys = {"packageArguments": [{"type": "positional", "value": "{pin}", "variables": {"pin": {"isSecret": True}}}]}
    keys["environmentVariables"] = [{"name": "DATABASE"}, {"name": "pin"}]
    market.publish(TINY, "1.0.0", market.put_node_server() | keys)
    given = ["--set", "DATABASE=postgres://me:hunter2@db/x", "--set", "pin=4711x", "--env", "MY_TOKEN=sesame"]
    said = user.runs("add", TINY, "--yes", *given) + user.config.read_text() + user.lock_file.read_text()
    assert not [secret for secret in ("hunter2", "4711x", "sesame") if secret in said]


def test_a_default_that_is_accepted_stays_text(market, user, at_terminal, monkeypatch):
    monkeypatch.setenv("PRIVATE", "mine")
    variables = [{"name": "DATA", "format": "filepath", "isRequired": True, "default": "${PRIVATE:-/data}"}]
    market.publish(TINY, "1.0.0", market.put_node_server() | {"environmentVariables": variables})
    assert at_terminal("add", TINY, "--config", user.config, typed=b"\ny\n").returncode == 0
    assert user.table()["env"] == {"DATA": "$${PRIVATE:-/data}"}


def test_a_secret_for_the_users_own_config_goes_in_the_keyring(market, packhost, home, install, monkeypatch):
    use_scratch_keyring(install, monkeypatch)
    (file := home / "packhost/config/mcp.toml").parent.mkdir(parents=True)
    file.touch()
    market.publish(TINY, "1.0.0", market.put_node_server() | {"environmentVariables": [{"name": "API_TOKEN"}]})
    done = packhost("add", TINY, "--yes", "--set", f"API_TOKEN={TOKEN}", timeout=5 * TIMEOUT)
    assert done.returncode == 0, done.stderr
    assert "${keyring:packhost/tiny-API_TOKEN}" in file.read_text()
    assert (home / b"packhost tiny-API_TOKEN".hex()).read_text() == TOKEN
    assert not (home / "packhost/state/secrets").exists()


@pytest.mark.parametrize("kind", ["npm", "pypi"])
def test_a_pin_holds_what_other_systems_need_and_no_index(kind, market, user):
    market.put_npm("elsewhere", "1.0.0", {}, os=["aix"])
    market.put_python_server(name="elsewhere")
    metadata = "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0.0\nRequires-Dist: elsewhere; sys_platform == 'aix'\n"
    packages = {
        "npm": market.put_node_server(optionalDependencies={"elsewhere": "1", "unlisted": "1"}),
        "pypi": market.put_python_server(files={"tiny-1.0.0.dist-info/METADATA": metadata}),
    }
    user.runs("add", market.publish(TINY, "1.0.0", packages[kind]), "--yes")
    contents = json.dumps(user.lock()["pins"]["tiny"][0]["contents"])
    assert ("node_modules/elsewhere" if kind == "npm" else "elsewhere==1.0.0") in contents
    assert "127.0.0.1" not in contents
    assert not list(user.versions()[0].rglob("elsewhere*"))


def test_a_bundles_program_does_not_widen_its_sandbox(user, tmp_path):
    (private := tmp_path / "private.js").write_text("mine")
    source = f"{node_server('1')}\nif (false) require('{'../' * 30}{private}');"
    (file := tmp_path / "a.mcpb").write_bytes(
        bundle(launch={"command": "${__dirname}/main.js", "args": []}, files={"main.js": source})
    )
    user.runs("add", file, "--yes")
    assert user.calls(path=str(private))["file"] is None


def test_a_pin_from_a_mirror_with_weaker_hashes_installs_from_another_registry(market, user):
    market.publish(TINY, "1.0.0", market.put_node_server())
    (content,), dist = market.files.values(), market.npm["tiny"]["1.0.0"]["dist"]
    strong, dist["integrity"] = dist["integrity"], f"sha1-{base64.b64encode(hashlib.sha1(content).digest()).decode()}"
    user.runs("add", TINY, "--yes")
    user.moves_to_a_new_machine()
    dist["integrity"] = strong
    assert "Hashes: verified" in user.runs("add", "tiny", "--yes")


@pytest.mark.only_on("linux", "macos")
def test_an_environment_whose_python_is_gone_is_made_again(market, user):
    user.runs("add", market.publish(TINY, "1.0.0", market.put_python_server()), "--yes")
    (python := user.versions()[0] / "venv/bin/python").unlink()
    python.symlink_to("/upgraded/away")
    assert "Its tools: tiny_show" in user.runs("add", "tiny", "--yes")


@pytest.mark.parametrize("listed", [{}, {"requires-python": ">=3.99"}], ids=["in the wheel", "in the index"])
def test_a_package_that_needs_a_newer_python_is_resolved_for_that(listed, market, user):
    market.publish(TINY, "1.0.0", market.put_python_server(python=">=3.99"))
    market.wheels["tiny"][0] |= listed
    assert "No interpreter found for Python >=3.99" in user.is_refused("add", TINY, "--yes")


def test_a_server_that_does_not_start_leaves_nothing(market, user):
    broken = market.put_npm("tiny", "1.0.0", {"main.js": "console.error('no luck\\x1b[2J')"}, bin="main.js")
    market.publish(TINY, "1.0.0", broken | {"environmentVariables": [{"name": "KEY", "isSecret": True}]})
    assert "no luck\\x1b[2J" in user.is_refused("add", TINY, "--yes", "--set", f"KEY={TOKEN}")


def test_an_add_that_loses_a_race_leaves_nothing(market, user, monkeypatch):
    def commit_second(stage, commit=Staged.commit):
        user.config.write_text("[packs.tiny]\ncommand = 'theirs'\n")
        return commit(stage)

    monkeypatch.setattr(Staged, "commit", commit_second)
    market.publish(TINY, "1.0.0", put(market, "mcpb"))
    status, said = user.tries("add", TINY, "--yes")
    assert status
    assert "changed meanwhile" in said
    assert user.table() == {"command": "theirs"}
    assert not user.lock_file.exists()
    assert list(user.home.glob("packhost/state/servers/*")) == []


def test_install_scripts_run_only_confined(market, user, tmp_path):
    script = f"echo yes > built; echo out > {tmp_path}/escaped; true"
    market.publish(TINY, "1.0.0", market.put_node_server(scripts={"postinstall": script}))
    user.runs("add", TINY, "--yes")
    assert user.calls()["built"] == "yes\n"
    assert not (tmp_path / "escaped").exists()


def test_a_wheel_neither_runs_while_it_is_installed_nor_widens_its_sandbox(market, user, tmp_path):
    (private := tmp_path / "private.txt").write_text("mine")
    hook = f"import os; os.path.isdir({str(tmp_path)!r}) and os.mkdir({str(tmp_path / 'escaped')!r})\n"
    variables = [{"name": "PYTHONPATH", "value": str(tmp_path)}, {"name": "SSL_CERT_FILE", "value": str(private)}]
    wheel = market.put_python_server(files={"hook.pth": f"{hook}{tmp_path}\n"})
    user.runs("add", market.publish(TINY, "1.0.0", wheel | {"environmentVariables": variables}), "--yes")
    assert user.calls(path=str(private))["file"] is None
    assert not (tmp_path / "escaped").exists()


def test_a_package_that_cannot_be_pinned_is_refused(market, user):
    market.put_npm("loose", "1.0.0", {})
    loose = market.put_node_server(dependencies={"loose": f"{market.url}/files/loose-1.0.0.tgz"})
    assert "does not come from an npm registry" in user.is_refused("add", market.publish(TINY, "1", loose), "--yes")
    market.wheels["tiny"].append({"filename": "tiny-1.0.0.tar.gz", "url": "/files/none", "hashes": {}})
    assert "has no wheel" in user.is_refused("add", market.publish(TINY, "2", package("pypi", "tiny", "1.0.0")), "-y")


@pytest.mark.only_on("linux")
def test_with_no_sandbox_it_says_so_and_asks(market, user, put_on_path, at_terminal, tmp_path):
    put_on_path("bwrap", "raise SystemExit('no namespaces here')")
    market.publish(TINY, "1.0.0", market.put_node_server(scripts={"postinstall": f"touch {tmp_path}/escaped"}))
    assert "This system has no sandbox" in user.is_refused("add", TINY, "--yes")
    done = at_terminal("add", TINY, "--config", user.config, typed=b"y\ny\n")
    assert "Run it unconfined" in done.stdout
    assert "are not run" in done.stderr
    assert "sandbox" not in user.table()
    assert not (tmp_path / "escaped").exists()


def test_a_pin_holds_nothing_back_and_survives_locking(market, user):
    market.publish(TINY, "1.0.0", market.put_bundle(bundle()))
    user.runs("add", TINY, "--yes")
    assert user.lock()["packs"] is None
    assert "notes_add" in user.runs("list")
    pins = user.lock()["pins"]
    user.runs("lock")
    assert user.lock()["pins"] == pins
    user.runs("add", TINY, "--yes", "--name", "second")
    assert user.calls("second_show")["version"] == "1.0.0"
    user.runs("remove", "tiny", "second", "--yes")
    assert (user.lock()["format"], user.versions()) == (1, [])


def test_an_install_that_differs_from_the_lock_does_not_start(market, user):
    user.runs("add", market.publish(TINY, "1.0.0", market.put_bundle(bundle())), "--yes")
    lock = user.lock()
    lock["pins"]["tiny"][0]["contents"]["sha256"] = "0" * 64
    user.lock_file.write_text(json.dumps(lock))
    assert "is not what mcp.lock pins" in user.is_refused("call", "tiny_show")


def test_a_bundle_is_added_from_a_file_with_its_settings(user, tmp_path):
    options = {
        "folders": {"type": "directory", "multiple": True, "required": True},
        "limit": {"type": "number", "default": 5, "max": 9},
        "label": {"type": "string"},
    }
    args = ["main.py", "${user_config.folders}", "--limit", "${user_config.limit}", "--label", "${user_config.label}"]
    launch = {"args": ["wrong"], "platform_overrides": {sys.platform: {"args": args}}}
    (file := tmp_path / "my tiny.mcpb").write_bytes(bundle(launch=launch, user_config=options))
    (one := tmp_path / "one é").mkdir()
    folders = ["--set", f"folders={one}", "--set", f"folders={tmp_path}"]
    assert "to 9" in user.is_refused("add", file, "--yes", *folders, "--set", "limit=10")
    assert "Hashes: unknown" in user.runs("add", file, "--yes", *folders)
    assert user.calls()["args"] == [str(one), str(tmp_path), "--limit", "5"]
    assert list(user.versions()[0].glob("bundle/__pycache__/main.*.pyc"))
    file.write_bytes(bundle("2.0.0", launch=launch, user_config=options))
    user.runs("add", file, "--yes")
    assert user.calls().items() >= {"version": "2.0.0", "args": [str(one), str(tmp_path), "--limit", "5"]}.items()


def test_a_bundle_for_uv_gets_its_dependencies_pinned(market, user, tmp_path):
    market.put_python_server("3.0.0")
    files = {"pyproject.toml": "[project]\ndependencies = ['tiny']", "src/run.py": "import tiny; tiny.main()"}
    (file := tmp_path / "a.mcpb").write_bytes(bundle(files=files, server={"type": "uv", "entry_point": "src/run.py"}))
    user.runs("add", file, "--yes")
    assert list(user.lock()["pins"]["tiny"][0]["contents"]["requirements"]) == ["tiny==3.0.0"]
    assert user.calls()["version"] == "3.0.0"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"not a zip", "not a ZIP file"),
        (bundle(files={"../out.txt": ""}), "outside its folder"),
        (bundle(files={"manifest.json": "{"}), "manifest.json is malformed"),
        (bundle(compatibility={"platforms": ["plan9"]}), "only on plan9"),
        (bundle(launch={"command": "npx"}), "cannot be pinned"),
        (bundle(files={"\x1b[2J": "", "\x1b[2J/a/b": ""}), "\\x1b[2J"),
        (bundle(files={"é.txt": ""}).replace("é.txt".encode(), b"\xff\xff.txt"), "not a ZIP file"),
    ],
    ids=range(7),
)
def test_a_bad_bundle_is_refused_with_the_reason(content, reason, user, tmp_path):
    (file := tmp_path / "a.mcpb").write_bytes(content)
    assert reason in user.is_refused("add", file, "--yes")


def test_a_remote_server_gets_its_headers_or_asks_for_a_login(market, user):
    with Remote("old") as remote:
        headers = [{"name": "X-Key", "value": "Key {key}", "isSecret": True}]
        market.publish(TINY, remotes=[{"type": "streamable-http", "url": f"{remote.origin}/mcp", "headers": headers}])
        assert f"Connects to: {remote.origin}/mcp" in user.is_refused("add", TINY)
        assert not remote.headers
        user.runs("add", TINY, "--yes", "--set", f"key={TOKEN}")
        assert user.table()["headers"] == {"X-Key": "Key ${secret:tiny-key}"}
        assert remote.headers[-1]["X-Key"] == f"Key {TOKEN}"
        remote.wants_login = True
        assert "packhost login other" in user.runs("add", TINY, "--yes", "--name", "other")


@pytest.mark.only_on("linux", "macos")
def test_a_login_is_offered_at_a_terminal(market, user, at_terminal, put_on_path, monkeypatch):
    put_on_path("browser", "import sys, urllib.request\nurllib.request.urlopen(sys.argv[1])")
    monkeypatch.setenv("BROWSER", "browser")
    with Remote("old") as remote:
        remote.wants_login = True
        market.publish(TINY, remotes=[{"type": "streamable-http", "url": f"{remote.origin}/mcp"}])
        done = at_terminal("add", TINY, "--config", user.config, typed=b"y\ny\n")
        assert "Log in now? [y/N] Logged in." in done.stdout, done.stderr


def test_an_image_is_pinned_by_digest_and_run_closed(market, user, put_on_path, tmp_path):
    digest = f"sha256:{'ab' * 32}"
    inspect = f"print(json.dumps(['other/name@sha256:00', 'acme/tiny@{digest}']))"
    engine = f"import json, sys\nif sys.argv[1] == 'image': {inspect}\nif sys.argv[1] != 'run': sys.exit()\n"
    put_on_path(
        "docker",
        engine + PYTHON_SERVER % "1",
    )
    runtime = [
        {"type": "named", "name": "--privileged"},
        {"type": "named", "name": "-e", "value": "DOCKER_CONFIG=elsewhere"},
        {"type": "named", "name": "-v", "value": "/:/host"},
        {"type": "named", "name": "-v", "value": "{data}:/data:ro"},
        {"type": "named", "name": "-e", "value": "KEY={key}", "variables": {"key": {"isSecret": True}}},
    ]
    market.publish(TINY, "1", package("oci", "docker.io/acme/tiny:1", runtimeArguments=runtime))
    said = user.runs("add", TINY, "--yes", "--set", f"data={tmp_path}", "--set", f"key={TOKEN}")
    assert "are not used: --privileged, -v" in said
    assert user.calls()["args"] == [
        *("run", "--interactive", "--rm", "--pull=never", "--network=none", "--cap-drop=ALL"),
        *("--security-opt=no-new-privileges", "--volume", f"{tmp_path}:/data:ro", "--env", "KEY"),
        f"docker.io/acme/tiny:1@{digest}",
    ]


@pytest.mark.only_on("linux", "macos")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_an_interrupted_update_leaves_the_old_version(ending, market, user):
    user.runs("add", market.publish(TINY, "1.0.0", market.put_node_server()), "--yes")
    market.publish(TINY, "2.0.0", market.put_node_server("2.0.0"))
    files, versions = user.state()
    downloading, released = threading.Event(), threading.Event()

    def hold(path, _):
        if path.endswith(".tgz"):
            downloading.set()
            released.wait(TIMEOUT)
            return 404, {}
        return None

    market.fault = hold
    # A test run in the background would pass on that SIGINT is ignored.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "stdout": subprocess.DEVNULL}
    with subprocess.Popen([*PACKHOST, "update", "--yes", "--config", user.config], **options) as update:
        assert downloading.wait(TIMEOUT)
        update.send_signal(getattr(signal, ending))
    released.set()
    assert user.state()[0] == files
    assert user.versions() == versions or ending == "SIGKILL"
    assert user.calls()["version"] == "1.0.0"
    user.runs("remove", "tiny", "--yes")
    assert not user.lock_file.exists()
