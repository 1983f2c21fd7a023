import gc
import io
import json
import os
import shutil
import sys
import tomllib
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from unittest import mock

import pytest

from packhost.cli import main
from tests.support.market import only_market
from tests.support.wire import TIMEOUT


@pytest.fixture(autouse=True)
def market(home, config, monkeypatch):
    """The only registry and indexes that the test's programs know, and a config that names the first."""
    with only_market(monkeypatch) as market:
        config.write_text("# Mine.\n[packs.notes]\n")
        yield market


class User:
    """Someone who runs commands on one config. Those that start no host run in this process, to save their imports."""

    def __init__(self, packhost, config, home):
        self._packhost, self.config, self.home = packhost, config, home
        self.lock_file = config.with_name("mcp.lock")
        self.in_this_process = {"add", "remove", "search", "update"}

    def tries(self, *words):
        words = [*map(str, words), "--config", str(self.config)]
        if words[0] not in self.in_this_process:
            done = self._packhost(*words)
            return done.returncode, done.stdout + done.stderr
        thresholds = gc.get_threshold()
        with redirect_stdout(said := io.StringIO()), redirect_stderr(said), mock.patch("sys.stdin", io.StringIO()):
            status = main(words)
        gc.set_threshold(*thresholds)
        return status, said.getvalue()

    def runs(self, *words):
        status, said = self.tries(*words)
        assert status == 0, said
        return said

    def is_refused(self, *words):
        before = self.state()
        status, said = self.tries(*words)
        assert status, said
        assert self.state() == before
        return said

    def calls(self, tool="tiny_show", **arguments):
        done = self._packhost("call", tool, json.dumps(arguments), "--config", self.config)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def table(self, name="tiny"):
        return tomllib.loads(self.config.read_text(encoding="utf-8"))["packs"][name]

    def lock(self):
        return json.loads(self.lock_file.read_bytes())

    def versions(self):
        return sorted(path for path in self.home.glob("packhost/state/servers/*/*") if path.is_dir())

    def state(self):
        files = [self.config, self.lock_file, *sorted(self.home.glob("packhost/state/secrets/*"))]
        return [file.read_bytes() for file in files if file.exists()], self.versions()

    def moves_to_a_new_machine(self):
        for folder in ("packhost", ".npm", ".cache"):
            shutil.rmtree(self.home / folder, ignore_errors=True)


@pytest.fixture
def user(packhost, config, home):
    return User(partial(packhost, timeout=5 * TIMEOUT), config, home)  # An install runs several programs.


@pytest.fixture
def at_terminal(at_terminal):
    return partial(at_terminal, timeout=5 * TIMEOUT)


@pytest.fixture
def put_on_path(tmp_path_factory, monkeypatch):
    """Put a Python script on PATH in the place of a program."""
    folder = tmp_path_factory.mktemp("bin")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def put(name, source):
        (folder / name).write_text(f"#!{sys.executable}\n{source}")
        (folder / name).chmod(0o755)

    return put
