from argparse import Namespace

from packhost.cli.editing import editors_schema_file
from packhost.cli.inventory import schema_text
from packhost.cli.terminal import Terminal
from packhost.files import write_private


def run(options: Namespace) -> int:
    terminal = Terminal()
    if options.save:
        write_private(file := editors_schema_file(), schema_text(bundled_only=False).encode())
        terminal.print(f"Saved. Editors find it through this first line of mcp.toml:\n#:schema {file.as_uri()}")
    else:
        terminal.print(schema_text(bundled_only=True))
    return 0
