"""The steps of an install or an update, with the consent that each needs. The terminal and the page share them."""

from abc import ABC, abstractmethod

from packhost.errors import ConfigError
from packhost.escape import escape_unseen
from packhost.manage.config_file import ConfigEdit
from packhost.manage.prompter import Prompter
from packhost.manage.store.choosing import Offer
from packhost.manage.store.confining import why_no_sandbox
from packhost.manage.store.converting import plan_conversion, runner_line
from packhost.manage.store.installing import Staged, installer_for, is_installed, staged
from packhost.manage.store.pins import pin_in
from packhost.manage.store.planning import InstallPlan
from packhost.manage.store.upkeep import find_update, planned_restore, planned_return

UNCONFINED_QUESTION = "Run it unconfined, with all of your rights?"


class StoreDialogue(ABC):
    """Each task blocks, and returns whether it was carried out."""

    def __init__(self, prompter: Prompter, force: bool = False, unconfined: bool = False) -> None:
        self.prompter, self.force, self.unconfined = prompter, force, unconfined

    @abstractmethod
    def plan_for(self, offer: Offer) -> InstallPlan | None:
        """Get the user's settings and grants for a server. None means that the user has given up."""

    def accepts_unconfined(self) -> bool:
        return self.prompter.confirm(UNCONFINED_QUESTION)

    def conclude(self, stage: Staged) -> bool:
        """Tell the user how the server's first start went."""
        self.prompter.show(*stage.trial.describe())
        is_restored = stage.plan.pin == stage.current
        return not (stage.trial.problem and is_restored) or stage.trial.wants_login or self.force

    def take_offer(self, offer: Offer) -> bool:
        self.prompter.show(*offer.describe())
        question = escape_unseen(f"Download {offer.recipe.package.name} to read its command? Nothing in it is run yet.")
        if offer.must_download and not self.prompter.confirm(question):
            return False
        with offer.opened(self.prompter.progress) as whole:
            plan = self.plan_for(whole)
            return bool(plan and self.install(plan))

    def install(self, plan: InstallPlan) -> bool:
        """Show a plan, get consent, and install. A new version needs consent again before it is swapped in."""
        prompter = self.prompter
        if self.unconfined:
            plan = plan.unconfined()
        elif plan.needs_sandbox and (reason := why_no_sandbox(plan.edit.session)):
            prompter.show(*plan.unconfined().describe(), f"This system has no sandbox to confine it in. {reason}")
            if not self.accepts_unconfined():
                return False
            plan = plan.unconfined()
        prompter.show(*plan.describe())
        installer_for(plan, prompter.progress)
        if not prompter.confirm(f"{'Install and start' if plan.command else 'Connect to'} it, as {plan.name}?"):
            return False
        with staged(plan, prompter.progress, force=self.force) as stage:
            prompter.show(*map(str, stage.checks))
            is_new_version = stage.current and stage.current != stage.plan.pin
            if is_new_version and not prompter.confirm("Swap it in?", "\n".join([stage.changes(), *stage.losses])):
                return False
            prompter.show(*stage.commit())
        return self.conclude(stage)

    def restore(self, edit: ConfigEdit, name: str) -> bool:
        with planned_restore(edit, name, self.prompter.progress) as plan:
            return self.install(plan)

    def go_back(self, edit: ConfigEdit, name: str) -> bool:
        with planned_return(edit, name, self.prompter.progress) as plan:
            return self.install(plan)

    def update(self, edit: ConfigEdit, name: str, grants: dict[str, list[str]]) -> bool | None:
        """Update a pinned server, or pin an `npx` or `uvx` line with these grants. None means that it is up to date."""
        if runner_line(edit.packs[name]):
            return self.install(plan_conversion(edit, name, grants))
        if not ((pin := pin_in(edit, name)) or "pinned" in edit.packs[name]):
            raise ConfigError(f"{name} did not come from the store, and has no npx or uvx line to pin.")
        update = find_update(edit, name, self.prompter.progress)
        assert pin
        if not update:
            here = is_installed(edit.document.file, name, pin)
            ending = "." if here else f", but not installed here. Run `packhost add {name}`."
            self.prompter.show(f"{name} is up to date{ending}")
            return None
        self.prompter.show(f"{name} is at {pin.server_version or pin.package}, and there is a new version.")
        return self.take_offer(update) if isinstance(update, Offer) else self.install(update)
