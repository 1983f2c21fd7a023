"""Shorthands for the functions that take a session. Each uses the folder and the variables that the test has set."""

import textwrap

from packhost import Mount, Session
from packhost.config import locate
from packhost.state.trust import trust


def here():
    return Session.of_this_process()


def load_config(given=None):
    return locate.load_config(here(), given)


def mount_at(folder, host_paths=list):
    return Mount("fs", None, folder / "data", folder / "state", folder / "cache", host_paths, here())


def write_trusted(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content := textwrap.dedent(text).encode())
    trust(file, content)
    return file
