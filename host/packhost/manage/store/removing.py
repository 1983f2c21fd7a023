"""Frees what the store has installed for a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout

from packhost.config.lock import change_lock, read_lock
from packhost.errors import PackhostError, explain
from packhost.files import atomic
from packhost.state.edits import edit_lock
from packhost.state.servers import server_folder


def free(file: Path, name: str) -> list[str]:
    """Delete the pins and the folder of a table that has been removed, and return what the user should be told."""
    pins = read_lock(file).pins.get(name, ())
    images = [pin.package[4:] for pin in pins if pin.package.startswith("oci:")]
    if pins:
        change_lock(file, lambda lock: lock.with_pins(name, []))
    if not (folder := server_folder(file, name)).exists():
        return []
    try:
        with exclusively(folder):
            atomic.remove(folder)
    except (OSError, PackhostError) as error:
        return [f"{folder} could not be deleted. {explain(error)}"]
    return [f"Deleted {folder}.", *(f"The image {image} stays in your container engine." for image in images)]


@contextmanager
def exclusively(home: Path) -> Iterator[None]:
    """Keep other commands from changing a server's folder."""
    try:
        held = edit_lock(home).acquire(blocking=False)
    except Timeout:
        raise PackhostError("Another packhost command is changing this server. Try again when it has ended.") from None
    with held:
        yield
