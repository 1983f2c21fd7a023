"""Trusting a project's mcp.toml, once the user has seen what it adds to their own."""

from dataclasses import dataclass
from pathlib import Path

from packhost.config.config import Config
from packhost.config.locate import FILE_NAME, nearest_project_config, parse_project_config, read_config_file
from packhost.manage.prompter import Prompter
from packhost.session import Session
from packhost.state.trust import trust


@dataclass(frozen=True)
class TrustPlan:
    file: Path
    content: bytes
    config: Config

    @property
    def text(self) -> str:
        return self.content.decode("utf-8-sig").replace("\r\n", "\n")

    def offer(self, prompter: Prompter) -> bool:
        prompter.show(*self._sources())
        if not prompter.confirm("This file can start programs and open folders to a model. Trust it?"):
            return False
        trust(self.file, self.content)
        prompter.show(
            f"Trusted {self.file}, until it changes. It enables: {', '.join(self.config.packs) or 'no pack'}."
        )
        return True

    def _sources(self) -> list[str]:
        """Say which packs come from which file, and what the upper file changes in the lower one's."""
        config = self.config
        lines = [f"Project: {config.session.project or 'none'}"]
        for layer in config.layers:
            names = [name for name, pack in config.packs.items() if pack.origin.file == layer.file]
            lines.append(f"From {layer.file}: {', '.join(names) or 'no pack of its own'}")
        for name in config.layers[0].packs if len(config.layers) > 1 else ():
            if keys := config.layers[-1].packs.get(name):
                replaced = name in config.packs and config.packs[name].origin.file == config.file
                change = "replaces your pack of that name" if replaced else f"sets {', '.join(keys)} on top of yours"
                lines.append(f"For {name}, {config.file} {change}.")
        return lines


def plan_trust(session: Session, given: Path | None = None) -> TrustPlan:
    file = session.locate(given or nearest_project_config(session) or FILE_NAME)
    content = read_config_file(file)
    return TrustPlan(file, content, parse_project_config(session, file, content))


def untrusted_file(config: Config) -> Path | None:
    """Return the project's mcp.toml, if it is passed over for want of trust."""
    nearest = nearest_project_config(config.session)
    return nearest if config.notice and nearest not in config.files else None
