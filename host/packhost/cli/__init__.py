"""The `packhost` command. A subcommand's module is imported only when it runs, so that `--help` is quick."""

import gc
import importlib
import io
import sys
from collections.abc import Sequence

from packhost.cli.arguments import parse_arguments
from packhost.cli.commands import SHARED_MODULES
from packhost.errors import ConfigError, PackhostError, explain
from packhost.session import Session

EXIT_FAILED = 1
EXIT_MISUSED = 2


def main(argv: Sequence[str] | None = None) -> int:
    # Imports make many objects and little garbage, and looking for it would take a fifth of their time.
    gc.set_threshold(1_000_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows has a code page that lacks most characters, and clients read their logs as UTF-8.
            stream.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace")
    options = parse_arguments(argv)
    try:
        module = next(
            (name for name, commands in SHARED_MODULES.items() if options.command in commands), options.command
        )
        run = getattr(importlib.import_module(f"packhost.cli.commands.{module}"), f"run_{options.command}")
        status: int = run(options, Session.of_this_process())
    except BrokenPipeError:
        return EXIT_FAILED
    except (PackhostError, OSError) as error:
        print(f"packhost: {explain(error)}", file=sys.stderr)
        return EXIT_MISUSED if isinstance(error, ConfigError) else EXIT_FAILED
    except KeyboardInterrupt:
        return 130
    return status
