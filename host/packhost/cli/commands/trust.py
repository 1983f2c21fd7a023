import re
import sys
from argparse import Namespace
from pathlib import Path

from packhost.config import FILE_NAME, parse_config, read_config_file, trust

# Shown as they are, these could hide lines from the person who is deciding.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def run(options: Namespace) -> int:
    file = (options.config or Path(FILE_NAME)).expanduser().absolute()
    content = read_config_file(file)
    config = parse_config(file, content)
    if sys.stdin.isatty() and not options.yes:
        print(_CONTROL.sub("\ufffd", content.decode("utf-8-sig").replace("\r\n", "\n")))
        print("This file can start programs and open folders to a model. Trust it? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            print("Not trusted.")
            return 1
    trust(file, content)
    print(f"Trusted {file}, until it changes. It enables: {', '.join(config.packs) or 'no pack'}.")
    return 0
