"""What the commands that run a host share: its set-up, and the way they print."""

import json
import logging
import os
from argparse import Namespace
from collections.abc import Awaitable, Callable, Sequence

from packhost.cli.tables import format_table
from packhost.config import load_config
from packhost.host import Host, open_host
from packhost.logs import log_to_stderr
from packhost.masking import mask
from packhost.processes import claim_stdio, run_to_exit
from packhost.wire import mend_unicode

logger = logging.getLogger(__name__)


class Terminal:
    """The real standard streams, which packs cannot reach."""

    def __init__(self) -> None:
        self.stdio = claim_stdio()

    @property
    def columns(self) -> int | None:
        return os.get_terminal_size(self.stdio.output).columns if os.isatty(self.stdio.output) else None

    def read(self) -> bytes:
        with os.fdopen(self.stdio.input, "rb", closefd=False) as stream:
            return stream.read()

    def write(self, text: str) -> None:
        with os.fdopen(self.stdio.output, "wb", closefd=False) as stream:
            stream.write(fit_to_print(text).encode())

    def print(self, text: str = "") -> None:
        self.write(text if text.endswith("\n") else f"{text}\n")

    def print_json(self, value: object) -> None:
        self.print(as_json(value))

    def print_table(self, heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.print(format_table(heading, rows, self.columns))


def fit_to_print(text: str) -> str:
    return mend_unicode(mask(text))


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def run_with_host(
    options: Namespace, command: Callable[[Host, Terminal], Awaitable[int]], *, log_level: str | None = "warning"
) -> int:
    """`log_level` replaces the config's, unless that is debug."""
    terminal = Terminal()
    config = load_config(options.config)
    log_to_stderr(log_level if log_level and config.host.log_level != "debug" else config.host.log_level)
    if config.notice:
        logger.warning("%s", config.notice)

    async def main() -> int:
        async with open_host(config) as host:
            return await command(host, terminal)

    # A browser that was opened for a login is the user's to close.
    return run_to_exit(main(), adopt_children=options.command != "login")
