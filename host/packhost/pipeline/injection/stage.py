"""The stage itself. It checks each call against its conversation, and records what the call wrote and read."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from packhost.bulk import is_large
from packhost.calls import HOST_NAMESPACE, Call, Json, Proceed
from packhost.config.config import Config
from packhost.config.rules import is_view
from packhost.packs.pack import FindPack, Pack
from packhost.pipeline.injection.conversation import MAX_RESULT_LENGTH, MAX_TEXT_BYTES, Conversations
from packhost.pipeline.injection.destinations import texts_in
from packhost.pipeline.injection.flow import CallFlow
from packhost.pipeline.injection.profiles import Profile, profile_of
from packhost.threads import run_in_thread_if

TRUST_ANNOTATIONS = "io.modelcontextprotocol/trust-annotations"

_THIS_COMPUTER = ""
"""The store that installed packs share, since one reads the files that another writes."""
_FOR_THE_MODEL = ("tools/call", "resources/read", "prompts/get")


class Injection:
    def __init__(self, find_pack: FindPack, current_config: Callable[[], Config]) -> None:
        self._find_pack, self._current_config = find_pack, current_config
        self._conversations = Conversations()
        self._profiles: dict[str, tuple[object, object, dict[str | None, Profile]]] = {}
        """For each pack, the table and the listing that its tools' profiles were made from."""

    async def __call__(self, call: Call, proceed: Proceed) -> Json:
        config = self._current_config()
        # The host's own tools are not judged, because each call that they make comes through here by itself.
        if config.host.injection == "off" or call.namespace == HOST_NAMESPACE or call.method not in _FOR_THE_MODEL:
            return await proceed(call)
        pack = self._find_pack(call.namespace)
        if call.method == "resources/read" and _is_listed_view(call.params["uri"], pack):
            return await proceed(call)
        profile, conversation = self._profile(call, pack), self._conversations.of(call.caller)
        flow = CallFlow(call, conversation, config)
        written = [call.arguments, call.params.get("uri")]
        written_text = await run_in_thread_if(is_large(written), _joined, written, MAX_TEXT_BYTES)
        await flow.check_arguments(profile)

        # All this comes first, since progress, errors and parallel calls can show a result before it is returned.
        stores = {call.namespace, _THIS_COMPUTER} if pack.source.in_process else {call.namespace}
        if profile.stores and conversation.sources:
            conversation.altered_stores |= {call.namespace, _THIS_COMPUTER}
        conversation.evidence.add_written(written_text)
        if profile.untrusted:
            flow.note_untrusted()
        if profile.private:
            flow.note_private()

        result = await proceed(replace(call, flow=flow))
        if isinstance(result, dict):
            claims, text = await run_in_thread_if(is_large(result), _read, result)
            _apply_annotations(claims, flow)
            if profile.vouches and not flow.is_untrusted and not result.get("isError"):
                conversation.evidence.add_result(text, vouches=conversation.altered_stores.isdisjoint(stores))
        return result

    def _profile(self, call: Call, pack: Pack) -> Profile:
        table, listing, profiles = self._profiles.get(call.namespace, (None, None, {}))
        if table is not pack.table or listing is not pack.listing:
            self._profiles[call.namespace] = pack.table, pack.listing, (profiles := {})
        if not (profile := profiles.get(call.tool)):
            profile = profiles[call.tool] = profile_of(call.tool, pack)
        return profile


def _is_listed_view(uri: str, pack: Pack) -> bool:
    """Whether a resource is the interface of an App, which the client fetches for itself and not for the model."""
    tools = pack.listing.tools if pack.listing and is_view(uri) else ()
    return any(text == uri for tool in tools for _, text in texts_in(tool.get("_meta")))


def _joined(value: object, limit: int) -> str:
    """Return the texts in a value, a line each. It stops soon after the limit, beyond which nothing is kept."""
    lines, length = [], 0
    for _, text in texts_in(value):
        lines.append(text[: limit + 1])
        if (length := length + len(text) + 1) > limit + 1:
            break
    return "\n".join(lines)


def _read(result: Json) -> tuple[list[Json], str]:
    """Return the trust annotations in a result, and its text, or at least the part that is kept."""
    parts = list(_parts_of(result))
    metas = [meta for part in (result, *parts) if isinstance(meta := part.get("_meta"), dict)]
    claims = [each for meta in metas if isinstance(each := meta.get(TRUST_ANNOTATIONS), dict)]
    texts = [part["text"] for part in parts if isinstance(part.get("text"), str)]
    return claims, "\n".join(texts) or _joined(result.get("structuredContent"), MAX_RESULT_LENGTH)


def _parts_of(result: Json) -> Iterator[Json]:
    """Yield the blocks, messages and resources in a result, which a pack may have given any shape."""
    pending = [result.get("content"), result.get("contents"), result.get("messages")]
    for value in pending:
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            yield value
            pending += filter(None, [value.get("content"), value.get("resource")])


def _apply_annotations(claims: list[Json], flow: CallFlow) -> None:
    """Apply the draft trust annotations. They can add to what the host assumes, and never take from it."""
    if any(each.get("untrusted") is True for each in claims):
        flow.note_untrusted()
    if any(each.get("sensitive") is True for each in claims):
        flow.note_private()
