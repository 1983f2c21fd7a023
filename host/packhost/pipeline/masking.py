"""The stage that masks secrets in all that a pack sends back."""

from dataclasses import replace

from mcp.shared.exceptions import MCPError

from packhost.bulk import is_large
from packhost.calls import Call, Json, Proceed
from packhost.secrets.masking import Secrets
from packhost.threads import run_in_thread_if


async def mask_secrets(call: Call, proceed: Proceed) -> Json:
    caller = call.caller
    if not (secrets := caller.session.secrets):
        return await proceed(call)
    masked = replace(
        caller,
        notify=lambda method, params: caller.notify(method, secrets.mask_json(params)),
        ask=lambda method, params: caller.ask(method, secrets.mask_json(params)),
    )
    try:
        result = await proceed(replace(call, caller=masked))
    except MCPError as error:
        raise masked_error(error, secrets) from None
    return await run_in_thread_if(is_large(result), secrets.mask_json, result)


def masked_error(error: MCPError, secrets: Secrets) -> MCPError:
    return MCPError(error.code, secrets.mask(error.message), secrets.mask_json(error.data))
