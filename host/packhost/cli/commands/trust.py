import sys
from argparse import Namespace
from pathlib import Path

from packhost.cli.asking import confirm, show
from packhost.config import FILE_NAME, parse_config, read_config_file, trust


def run(options: Namespace) -> int:
    file = (options.config or Path(FILE_NAME)).expanduser().absolute()
    content = read_config_file(file)
    config = parse_config(file, content)
    if sys.stdin.isatty() and not options.yes:
        show(content.decode("utf-8-sig").replace("\r\n", "\n"))
    if not confirm("This file can start programs and open folders to a model. Trust it?", options.yes):
        return 1
    trust(file, content)
    show(f"Trusted {file}, until it changes. It enables: {', '.join(config.packs) or 'no pack'}.")
    return 0
