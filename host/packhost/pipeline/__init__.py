"""The one path that every call takes. Outermost first:

audit, tracing, bounds, secrets, failures, policy, the stages in `[host] hooks`, deadline, and then the pack.
"""

import logging
import os
from collections.abc import Callable, Sequence
from functools import partial

import anyio

from packhost.calls import Call, Json, Proceed, Stage
from packhost.config import Config
from packhost.errors import PackhostError, explain
from packhost.packs import Pack, run_in_thread
from packhost.pipeline import deadline, failures, secrets
from packhost.pipeline.audit import Audit
from packhost.pipeline.bounds import Bounds
from packhost.pipeline.policy import Policy
from packhost.plugins import Plugin, Plugins, register

logger = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, find_pack: Callable[[str], Pack]) -> None:
        self.audit, self.bounds = Audit(find_pack), Bounds(find_pack)
        self.send: Proceed
        """Set by `load`."""
        self.problem: str | None = None
        """Why every call is refused, if it is."""
        self._find_pack = find_pack
        self._before = [self.audit, *_tracing(), self.bounds, secrets, failures, Policy(find_pack)]

    async def load(self, plugins: Plugins, config: Config) -> None:
        """A stage may be all that guards a pack, so if one cannot load, every call is refused."""
        outside: list[Stage] = []
        self.problem = None
        for name in config.host.hooks:
            try:
                with anyio.fail_after(config.host.timeout):
                    outside.append(_stage_of(await run_in_thread(partial(plugins.load, name))))
            except (Exception, SystemExit) as error:
                self.problem = f'Calls are refused, because "{name}" in [host] hooks did not load. {explain(error)}'
                logger.error("%s", self.problem)
                outside = [partial(_refuse, self.problem)]
                break
        self.send = _chain([*_own_stages(self._before), *outside, *_own_stages([deadline])], self._deliver)

    async def _deliver(self, call: Call) -> Json:
        return await self._find_pack(call.namespace).request(call.method, call.params, call.caller)


def _tracing() -> list[object]:
    """Nothing is imported, and there is no stage, unless an exporter is configured."""
    exporter = os.environ.get("OTEL_TRACES_EXPORTER")
    endpoint = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    if not (exporter or endpoint) or exporter == "none":
        return []
    try:
        from packhost.pipeline.tracing import Tracing
    except ImportError:
        logger.warning("An OpenTelemetry exporter is configured, but packhost is installed without its otel extra.")
        return []
    return [Tracing(console=exporter == "console")]


def _own_stages(plugins: Sequence[object]) -> list[Stage]:
    return [_stage_of(register("packhost", plugin)) for plugin in plugins]


def _stage_of(plugin: Plugin) -> Stage:
    stage: Stage = plugin.call("packhost_stage")
    if not callable(stage):
        raise PackhostError(f"packhost_stage must return an async function, not {stage!r}.")
    return stage


def _chain(stages: Sequence[Stage], last: Proceed) -> Proceed:
    if not stages:
        return last
    stage, rest = stages[0], _chain(stages[1:], last)
    return lambda call: stage(call, rest)


async def _refuse(problem: str, call: Call, proceed: Proceed) -> Json:
    raise PackhostError(problem)
