"""The dialogue of an install from the store, which `add` and `update` share."""

import getpass
import subprocess
import sys
from argparse import Namespace
from collections.abc import Sequence

from packhost.calls import Json
from packhost.cli.console import TerminalPrompter, confirm, show
from packhost.cli.pairs import parse_pair, parse_value
from packhost.config.model import PackConfig
from packhost.environment import ProcessVariables
from packhost.errors import ConfigError, InvalidValues
from packhost.manage.config_file import ConfigEdit
from packhost.manage.store.choosing import Offer, find_offer
from packhost.manage.store.confining import spell_grants
from packhost.manage.store.dialogue import UNCONFINED_QUESTION, StoreDialogue
from packhost.manage.store.installing import Staged
from packhost.manage.store.pins import owner_of, pin_in, table_of_server
from packhost.manage.store.planning import InstallPlan, plan_install
from packhost.manage.store.settings import Setting, match_answers
from packhost.session import Session


class TerminalStore(StoreDialogue):
    """The store's dialogue at a terminal, where options answer what they can."""

    def __init__(self, options: Namespace) -> None:
        super().__init__(TerminalPrompter(options.yes), options.force, options.no_sandbox)
        self._options = options

    def plan_for(self, offer: Offer) -> InstallPlan:
        options, session, settings = self._options, offer.edit.session, offer.recipe.settings
        pairs, extra = _sort_out(options, settings)
        answers = match_answers(settings, pairs, session)
        unasked = [each for each in offer.settings if each.name not in answers]
        optional = [each for each in unasked if not each.required]
        if sys.stdin.isatty() and not options.yes:
            answers |= {each.name: _ask(each, session) for each in unasked if each.required}
            question = f"It has {len(optional)} optional settings. Go through them? [y/N] "
            if optional and _read(question).lower() in ("y", "yes"):
                answers |= {each.name: _ask(each, session) for each in optional}
        elif optional:
            show(f"Optional settings, for --set: {', '.join(each.name for each in optional)}")
        return plan_install(offer, answers, grants_in(options, session), extra)

    def accepts_unconfined(self) -> bool:
        # Not for --yes, or a script would come to run servers unconfined with nobody the wiser.
        if not sys.stdin.isatty():
            print("Nothing was installed. To run it with all of your rights, add --no-sandbox.", file=sys.stderr)
            return False
        return confirm(UNCONFINED_QUESTION, yes=False)

    def conclude(self, stage: Staged) -> bool:
        options = self._options
        can_offer_login = stage.trial.wants_login and sys.stdin.isatty() and not options.yes
        if can_offer_login and confirm("It needs a login. Log in now?", yes=False):
            config = ["--config", str(options.config)] if options.config else []
            return not subprocess.call([sys.executable, "-P", "-m", "packhost", "login", stage.plan.name, *config])
        return super().conclude(stage)


def add_from_store(top: ConfigEdit, options: Namespace) -> int:
    """Add a server from the registry or a bundle's file. One that has a table already is installed as it is pinned."""
    ProcessVariables().set(top.config().host.env)  # For its proxies and certificates.
    what, is_table = options.what, options.what in top.inherited_packs | top.packs
    edit = owner_of(top, what) if is_table else top
    if name := what if is_table else table_of_server(edit, what, options.name):
        if not (options.set or options.env or options.header or any(grants_in(options, top.session).values())):
            return int(not TerminalStore(options).restore(edit, name))
        if not ((pin := pin_in(edit, name)) and pin.server):
            raise ConfigError(f"{name} is in no registry. Change its table in {edit.document.file} instead.")
        what, options.name = f"{pin.server}@{pin.server_version}", name
    return int(not TerminalStore(options).take_offer(find_offer(edit, what, options.name, options.via)))


def grants_in(options: Namespace, session: Session) -> dict[str, list[str]]:
    try:
        return spell_grants(vars(options), session)
    except InvalidValues as error:
        raise ConfigError(f"--{error}") from None


def _sort_out(options: Namespace, settings: Sequence[Setting]) -> tuple[list[tuple[str, str]], Json]:
    """Split --set, --env and --header into the answers to a server's settings, and other keys for its table."""
    names, pairs, extra = {setting.name for setting in settings}, [], Json()
    for name, text in map(parse_pair, options.set):
        if name not in names and (
            name in PackConfig.model_fields or name in ("sandbox", "era", "per_caller", "scopes")
        ):
            extra[name] = parse_value(text)
        else:
            pairs.append((name, text))
    for key, texts in (("env", options.env), ("headers", options.header)):
        for name, text in map(parse_pair, texts):
            if name in names:
                pairs.append((name, text))
            else:
                extra.setdefault(key, {})[name] = text
    return pairs, extra


def _ask(setting: Setting, session: Session) -> list[str]:
    show("", *filter(None, [setting.description]))
    values = list[str]()
    while True:
        prompt = "Another, or Enter to go on: " if values else f"{setting}: "
        if not (text := _read(prompt, unseen=setting.secret)):
            if values or setting.default or not setting.required:
                return values or setting.accepted_default
            continue
        try:
            values.append(setting.check(text, session))
        except ConfigError as error:
            show(str(error))
            continue
        if not setting.repeated:
            return values


def _read(prompt: str, *, unseen: bool = False) -> str:
    try:
        return (getpass.getpass(prompt) if unseen else input(prompt)).strip()
    except EOFError:
        raise ConfigError("The input ended, so nothing was installed.") from None
