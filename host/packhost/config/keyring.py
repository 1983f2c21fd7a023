"""`${keyring:SERVICE/NAME}`: a secret from the system's keyring."""

from functools import cache

from packhost.masking import note_secret


@cache
def keyring_secret(service: str, name: str) -> str:
    """Read once, since the system may ask the user each time. This blocks, and raises `ValueError`."""
    import keyring

    try:
        secret = keyring.get_password(service, name)
    except keyring.errors.KeyringError as error:
        raise ValueError(f"the system keyring cannot be read: {error}") from None
    if secret is None:
        raise ValueError(f"the keyring has no such secret. Store it with `python -m keyring set {service} {name}`.")
    note_secret(name, secret)
    return secret
