import re
import subprocess
import tempfile
import textwrap
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.wire import PACKHOST, eventually


class Listening:
    """A real `packhost serve --http` on a free port of loopback."""

    def __init__(self, command, log):
        self.process, self._log = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=log), Path(log.name)
        found = eventually(lambda: re.search(r"Serving at (\S+)/mcp", self.stderr()) or self.process.poll())
        assert isinstance(found, re.Match), self.stderr()
        self.origin, self.url = found[1], f"{found[1]}/mcp"

    def stderr(self):
        return self._log.read_text()


@pytest.fixture
def listen(config):
    with ExitStack() as stack:

        def start(toml, *options):
            config.write_text(textwrap.dedent(toml))
            log = stack.enter_context(tempfile.NamedTemporaryFile())
            host = Listening([*PACKHOST, "serve", "--http", "--port", "0", "--config", config, *options], log)
            stack.callback(host.process.wait)
            stack.callback(host.process.kill)
            return host

        yield start
