"""The stage that masks secrets in all that a pack sends back."""

from dataclasses import replace

from mcp.shared.exceptions import MCPError

from packhost.calls import Call, Json, Proceed, Stage
from packhost.hooks import hookimpl
from packhost.masking import has_secrets, mask, mask_json


@hookimpl
def packhost_stage() -> Stage:
    return mask_secrets


async def mask_secrets(call: Call, proceed: Proceed) -> Json:
    if not has_secrets():
        return await proceed(call)
    caller = call.caller
    masked = replace(
        caller,
        notify=lambda method, params: caller.notify(method, mask_json(params)),
        ask=lambda method, params: caller.ask(method, mask_json(params)),
    )
    try:
        result = await proceed(replace(call, caller=masked))
    except MCPError as error:
        raise masked_error(error) from None
    return mask_json(result)


def masked_error(error: MCPError) -> MCPError:
    return MCPError(error.code, mask(error.message), mask_json(error.data))
