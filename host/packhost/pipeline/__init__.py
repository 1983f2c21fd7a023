"""The one path that every call takes: failures, then the stages in `[host] hooks`, then the deadline, then the pack."""

import logging
from collections.abc import Sequence
from functools import partial

import anyio.to_thread

from packhost.calls import Call, Json, Proceed, Stage
from packhost.errors import PackhostError, explain
from packhost.pipeline import deadline, failures
from packhost.plugins import Plugin, Plugins, register

logger = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, stages: Sequence[Stage], deliver: Proceed, problem: str | None = None) -> None:
        self.problem = problem
        """Why every call is refused, if it is."""
        self.send = deliver
        for stage in reversed(stages):
            self.send = partial(_run_stage, stage, self.send)


async def load_pipeline(plugins: Plugins, hooks: Sequence[str], deliver: Proceed, timeout: float) -> Pipeline:
    """A stage may be all that guards a pack, so if one cannot load, the pipeline refuses every call."""
    first, last = _stage_of(register("failures", failures)), _stage_of(register("deadline", deadline))
    outside: list[Stage] = []
    for name in hooks:
        try:
            with anyio.fail_after(timeout):
                plugin = await anyio.to_thread.run_sync(plugins.load, name, abandon_on_cancel=True)
            outside.append(_stage_of(plugin))
        except (Exception, SystemExit) as error:
            problem = f'Calls are refused, because "{name}" in [host] hooks did not load. {explain(error)}'
            logger.error("%s", problem)
            return Pipeline([first], partial(_refuse, problem), problem)
    return Pipeline([first, *outside, last], deliver)


def _stage_of(plugin: Plugin) -> Stage:
    stage: Stage = plugin.call("packhost_stage")
    if not callable(stage):
        raise PackhostError(f"packhost_stage must return an async function, not {stage!r}.")
    return stage


async def _run_stage(stage: Stage, proceed: Proceed, call: Call) -> Json:
    return await stage(call, proceed)


async def _refuse(problem: str, call: Call) -> Json:
    raise PackhostError(problem)
