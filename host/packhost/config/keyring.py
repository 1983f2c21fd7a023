"""`${keyring:SERVICE/NAME}`: a secret from the system's keyring."""

import shlex
import sys
from functools import cache

from packhost.errors import explain
from packhost.masking import note_secret


@cache
def keyring_secret(service: str, name: str) -> str:
    """Read once, since the system may ask the user each time. This blocks, and raises `ValueError`."""
    import keyring

    note_secret(name, "")
    try:
        secret = keyring.get_password(service, name)
    except Exception as error:  # Backends raise what their own libraries do, and that must stop one pack only.
        raise ValueError(f"the system keyring cannot be read: {explain(error)}") from None
    if secret is None:
        command = shlex.join([sys.executable, "-m", "keyring", "set", service, name])
        raise ValueError(f"the keyring has no such secret. Store it with `{command}`.")
    note_secret(name, secret)
    return secret
