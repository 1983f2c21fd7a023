"""The setting that every pack with roots offers, as `open_files: OpenFiles = []`."""

from typing import Annotated

from pydantic import Field

OpenFiles = Annotated[
    list[str],
    Field(description='Key and credential files that tools may use after all: ".env", "tests/*.pem", ".aws/".'),
]
