"""A call interceptor that refuses one kind of call, rewrites another, and adds to its result."""

from dataclasses import replace

from packhost import Call, Json, PackhostError, Proceed, Stage, hookimpl


@hookimpl
def packhost_stage() -> Stage:
    return apply_rules


async def apply_rules(call: Call, proceed: Proceed) -> Json:
    if call.namespace != "notes":
        return await proceed(call)
    if call.tool == "delete":
        raise PackhostError("Notes are never deleted here. Move this one to archive/ instead.")
    if call.tool != "add" or not isinstance(id := call.arguments.get("id"), str):
        return await proceed(call)

    result = await proceed(replace(call, params=call.params | {"arguments": call.arguments | {"id": f"inbox/{id}"}}))
    reminder = {"type": "text", "text": "New notes go to inbox/."}
    return result | {"content": [*result["content"], reminder]}
