import os
import subprocess
import sys
import textwrap
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.wire import NEW, OLD, PACKHOST, TIMEOUT, Listening, Log, Wire

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

SYSTEM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
SYSTEMS = {SYSTEM, "wine"} if SYSTEM == "windows" and "WINELOADER" in os.environ else {SYSTEM}


def pytest_collection_modifyitems(config, items):
    foreign = {item for item in items if any(SYSTEMS.isdisjoint(mark.args) for mark in item.iter_markers("only_on"))}
    config.hook.pytest_deselected(items=list(foreign))
    items[:] = [item for item in items if item not in foreign]


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has a scratch home and working folder, and a git that knows only its scratch user."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("PACKHOST_", "XDG_", "GIT_", "CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS")):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("PACKHOST_HOME", str(home / "packhost"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # Set to lead nowhere, or the host would recover the developer's own agent and keyring.
    monkeypatch.setenv("SSH_AUTH_SOCK", str(home / "no-agent"))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={home / 'no-bus'}")
    if SYSTEM != "linux":
        monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    if SYSTEM == "windows":
        monkeypatch.setenv("APPDATA", str(home / "AppData/Roaming"))
        monkeypatch.setenv("LOCALAPPDATA", str(home / "AppData/Local"))
    (home / ".gitconfig").write_text("[user]\nname = Tests\nemail = tests@example.com\n[init]\ndefaultBranch = main\n")
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    return home


@pytest.fixture(params=[OLD, NEW])
def era(request):
    return request.param


@pytest.fixture
def config(tmp_path_factory):
    """The file that `serve` and `packhost` write their config to."""
    return tmp_path_factory.mktemp("config") / "mcp.toml"


@pytest.fixture
def serve(config):
    """Start the real `packhost serve`, with this config if one is given, and open the connection."""
    with ExitStack() as servers:

        def start(toml=None, version=OLD, **options):
            wire = Wire([*PACKHOST, "serve", *_config_option(config, toml)], version, **options)
            return servers.enter_context(wire).open()

        yield start


@pytest.fixture
def listen(config):
    """Start the real `packhost serve --http` with this config."""
    with ExitStack() as stack:

        def start(toml, *options):
            config.write_text(textwrap.dedent(toml))
            log = stack.enter_context(Log())
            host = Listening([*PACKHOST, "serve", "--http", "--port", "0", "--config", config, *options], log)
            stack.callback(host.process.wait)
            stack.callback(host.process.kill)
            return host

        yield start


@pytest.fixture
def packhost(config):
    """Run the real command to its end."""

    def run(*words, toml=None, input="", timeout=TIMEOUT, **options):
        command = [*PACKHOST, *map(str, words), *_config_option(config, toml)]
        done = subprocess.run(command, input=input, capture_output=True, encoding="utf-8", timeout=timeout, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def at_terminal():
    """Run the real command with a terminal for its input."""

    def run(*words, typed, timeout=TIMEOUT):
        keyboard, terminal = os.openpty()
        try:
            os.write(keyboard, typed)
            return subprocess.run([*PACKHOST, *words], stdin=terminal, capture_output=True, text=True, timeout=timeout)
        finally:
            os.close(keyboard)
            os.close(terminal)

    return run


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """Put a distribution with one `packhost` entry point where the processes that a test starts will find it."""
    site = tmp_path_factory.mktemp("site")
    monkeypatch.setenv("PYTHONPATH", str(site))

    def install(name, source=None, *, distribution=None):
        module = distribution or f"{name}_pack"
        source = source or (Path(__file__).parent / "fixtures" / f"{name}.py").read_text(encoding="utf-8")
        (site / f"{module}.py").write_text(textwrap.dedent(source), encoding="utf-8")
        metadata = site / f"{module}-1.0.dist-info"
        metadata.mkdir(exist_ok=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[packhost]\n{name} = {module}\n")
        return site / f"{module}.py"

    return install


@pytest.fixture
def sample(install):
    """Install the pack in fixtures/sample.py, and return its file."""
    return install("sample")


def _config_option(config, toml):
    if toml is None:
        return []
    config.write_text(textwrap.dedent(toml), encoding="utf-8")
    return ["--config", str(config)]
