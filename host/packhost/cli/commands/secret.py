import getpass
import json
import sys
from argparse import Namespace

from packhost.cli.console import confirm, format_table, show
from packhost.config.locate import load_config
from packhost.errors import ConfigError
from packhost.manage.ancestry import refuse_if_run_by_a_tool
from packhost.manage.secrets import StoredSecret, known_secrets
from packhost.session import Session

MAX_BYTES = 64 * 1024


def run_secret(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()
    if options.action == "list":
        _list(session, _users(options, session), as_json=options.json)
        return 0
    words = options.names
    if not words:
        raise ConfigError(
            f"Name the secret to {options.action}, as in `packhost secret {options.action} github/token`."
        )
    if len(words) > 2 or (len(words) == 2 and "/" in words[0]):
        raise ConfigError("Name one secret. Its value is typed or piped in, since others can see a command line.")
    secret = StoredSecret.named(session, "/".join(words))
    if options.action == "remove":
        secret.require()
        if not confirm(f"Remove {secret} from {secret.place}?", options.yes):
            return 1
        secret.remove()
        show(f"Removed {secret}.")
        return 0
    # Looked up first, so that nobody types a value on a machine that has no keyring.
    verb = "Replaced" if secret.exists() else "Stored"
    secret.store(_read_value(secret))
    show(f'{verb} {secret} in {secret.place}. A config reads it as "{secret.reference}".')
    if packs := _users(options, session).get(str(secret)):
        show(f"A running host takes it up after `packhost restart {' '.join(packs)}`.")
    return 0


def _users(options: Namespace, session: Session) -> dict[str, list[str]]:
    try:
        return known_secrets(load_config(session, options.config))
    except ConfigError as error:  # The config may be broken for want of this very secret.
        print(f"The config cannot be read, so the secrets that it uses are not known. {error}", file=sys.stderr)
        return known_secrets(None)


def _read_value(secret: StoredSecret) -> str:
    if sys.stdin.isatty():
        try:
            return getpass.getpass(f"Value of {secret} (not shown): ")
        except EOFError:
            return ""
    if len(data := sys.stdin.buffer.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise ConfigError(f"A secret may be at most {MAX_BYTES >> 10} KiB, so nothing was stored.")
    try:
        return data.decode("utf-8-sig").removesuffix("\n").removesuffix("\r")
    except UnicodeDecodeError:
        raise ConfigError("The value is not UTF-8 text, so nothing was stored.") from None


def _list(session: Session, users: dict[str, list[str]], *, as_json: bool) -> None:
    found = [(StoredSecret.named(session, name), packs) for name, packs in users.items()]
    # One that is neither stored nor used was removed from the keyring by other means.
    rows = [(secret, is_stored, packs) for secret, packs in found if (is_stored := secret.exists()) or packs]
    if as_json:
        items = [{"name": str(s), "reference": s.reference, "stored": stored, "packs": p} for s, stored, p in rows]
        print(json.dumps(items, indent=2))
    elif rows:
        cells = [(str(s), s.reference, "yes" if stored else "no", ", ".join(p)) for s, stored, p in rows]
        show(format_table(("NAME", "IN A CONFIG", "STORED", "USED BY"), cells))
    else:
        print("No secret is stored. `packhost secret set SERVICE/NAME` stores one.")
