"""The pipeline, which is the one path that every call takes to its pack."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import anyio

from packhost import Call, Json, Proceed, Session, Stage
from packhost.config.config import Config
from packhost.config.tables import Table
from packhost.errors import PackhostError, explain
from packhost.packs.pack import FindPack
from packhost.pipeline.audit import Audit
from packhost.pipeline.bounds.stage import Bounds
from packhost.pipeline.consent import Consent
from packhost.pipeline.deadline import enforce_deadline
from packhost.pipeline.failures import report_failures
from packhost.pipeline.images import fit_images
from packhost.pipeline.injection.stage import Injection
from packhost.pipeline.masking import mask_secrets
from packhost.pipeline.policy import enforce_policy
from packhost.plugins import Plugins
from packhost.threads import run_in_thread

logger = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, find_pack: FindPack, current_config: Callable[[], Config], deliver: Proceed) -> None:
        session = current_config().session
        self.audit, self.bounds = Audit(find_pack), Bounds(find_pack)
        self.send: Proceed
        """The entrance to the pipeline, which `load` sets."""
        self.problem: str | None = None
        """Why every call is refused, if it is."""
        self._find_pack, self._deliver = find_pack, deliver
        # Outermost first. The stages in [host] hooks follow these, and the deadline comes last.
        self._first: list[Stage] = [self.audit, *_tracing(session), fit_images, self.bounds, mask_secrets]
        self._first += [
            report_failures,
            Consent(),
            partial(enforce_policy, find_pack),
            Injection(find_pack, current_config),
        ]

    async def load(self, plugins: Plugins, config: Config) -> None:
        """Load the plugins' stages. A stage may be all that guards a pack, so if one fails, every call is refused."""
        outside: list[Stage] = []
        self.problem = None
        for table in config.hooks:
            try:
                with anyio.fail_after(config.host.timeout):
                    outside.append(await run_in_thread(_load_stage, plugins, table))
            except (Exception, SystemExit) as error:
                name = table.namespace
                self.problem = f'Calls are refused, because "{name}" in [host] hooks did not load. {explain(error)}'
                logger.error("%s", self.problem)
                outside = [partial(_refuse, self.problem)]
                break
        self.send = _chain([*self._first, *outside, partial(enforce_deadline, self._find_pack)], self._deliver)


def _tracing(session: Session) -> list[Stage]:
    """Return the tracing stage if an exporter is configured. Otherwise OpenTelemetry is not even imported."""
    variable = session.environment.get
    exporter = variable("OTEL_TRACES_EXPORTER")
    endpoint = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or variable("OTEL_EXPORTER_OTLP_ENDPOINT")
    if not (exporter or endpoint) or exporter == "none":
        return []
    try:
        from packhost.pipeline.tracing import Tracing
    except ImportError:
        logger.warning("An OpenTelemetry exporter is configured, but packhost is installed without its otel extra.")
        return []
    return [Tracing(console=exporter == "console")]


def _load_stage(plugins: Plugins, table: Table) -> Stage:
    plugin = plugins.load(table.namespace)
    stage: Stage = plugin.call("packhost_stage", plugins.arguments(plugin.settings_model("packhost_stage"), table))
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
