"""Asking the running hosts for their state, and having them restart a pack."""

from collections.abc import Sequence
from pathlib import Path

from packhost.calls import Json
from packhost.config.config import Config
from packhost.errors import ConfigError, Unavailable, did_you_mean, explain
from packhost.state.hosts import RunningHost, running_hosts
from packhost.threads import start_thread


def host_statuses(config_file: Path | None = None, *, except_pid: int | None = None) -> list[Json]:
    """Return the state of each running host, or only of those that use a config file."""
    hosts = [host for host in running_hosts() if not config_file or has_pack_from(host.record, [config_file])]
    hosts = [host for host in hosts if host.record["pid"] != except_pid]
    return [
        record | {"clients": [], "packs": [], "problems": [answer["problem"]]}
        if "problem" in answer
        else record | answer
        for record, answer in _ask_all(hosts, {"status": True})
    ]


def restart_pack(config: Config, name: str) -> list[Json]:
    """Restart a pack in each host that has it from this config, and return the outcomes once all are known."""
    files = [str(file.resolve()) for file in config.files_of(name)]
    hosts = [host for host in running_hosts() if has_pack_from(host.record, config.files_of(name))]
    answers = _ask_all(hosts, {"restart": name, "config": files})
    return [record | {"name": name, "problems": []} | answer for record, answer in answers if answer]


def require_enabled(config: Config, name: str) -> None:
    if name not in config.packs:
        where = " and ".join(map(str, config.files)) or "the default config"
        advice = f" Run `packhost enable {name}`." if name in config.disabled else did_you_mean(name, config.packs)
        raise ConfigError(f'No pack named "{name}" is enabled in {where}.{advice}')


def has_pack_from(record: Json, files: Sequence[Path]) -> bool:
    """Whether a host uses one of the files that define a pack. With no file, both must run on the defaults."""
    own = {Path(file).resolve() for file in record["config"]}
    return any(file.resolve() in own for file in files) or not (files or own)


def _ask_all(hosts: Sequence[RunningHost], request: Json) -> list[tuple[Json, Json]]:
    """Ask hosts side by side, and return each one's record with its answer."""

    def ask(host: RunningHost) -> tuple[Json, Json]:
        try:
            return host.record, host.ask(request)
        except (Unavailable, OSError) as error:
            return host.record, {"problem": explain(error)}

    return [future.result() for future in [start_thread(ask, host) for host in hosts]]
