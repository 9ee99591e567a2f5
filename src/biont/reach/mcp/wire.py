"""What both ends of the protocol agree on. The `biont` command imports it, so it imports nothing heavy."""

import base64
import json
import re
from typing import Any

import biont

Json = dict[str, Any]
MODERN = "2026-07-28"
WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
META = "io.modelcontextprotocol/"
IDENTITY = {"name": "biont", "version": biont.__version__}
MAX_MESSAGE = 8 << 20
NOT_JSON, BAD_REQUEST, NO_METHOD, BAD_PARAMS, INTERNAL = -32700, -32600, -32601, -32602, -32603
BAD_HEADER, BAD_REVISION = -32020, -32022
LISTEN, ACKNOWLEDGED = "subscriptions/listen", "notifications/subscriptions/acknowledged"
TOOLS_CHANGED = "notifications/tools/list_changed"


def decoded(raw: bytes | str) -> Any:
    """Raises ValueError for whatever is not JSON."""
    try:
        return json.loads(raw, parse_constant=lambda _: None)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def success(request: object, result: Json) -> Json:
    return {"jsonrpc": "2.0", "id": request, "result": result}


def failure(request: object, code: int, message: str, **more: object) -> Json:
    return {"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": message, **more}}


def not_json() -> Json:
    return failure(None, NOT_JSON, "The message is not JSON.")


def too_large() -> Json:
    return failure(None, BAD_REQUEST, f"A message may hold {MAX_MESSAGE >> 20} MB.")


def notification(method: str, subscription: object = None, **params: object) -> Json:
    params |= {} if subscription is None else {"_meta": {f"{META}subscriptionId": subscription}}
    return {"jsonrpc": "2.0", "method": method} | ({"params": params} if params else {})


def field(value: object, *path: str) -> Any:
    """What lies at `path` in a stranger's JSON, or None."""
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def revision_of(message: object) -> Any:
    """Only the modern revision's requests state one."""
    return field(message, "params", "_meta", f"{META}protocolVersion")


def acknowledgement(request: Json) -> Json:
    """The first answer to `subscriptions/listen`. Of all that may be asked for, only tools are told of."""
    return notification(
        ACKNOWLEDGED, request["id"], notifications={"toolsListChanged": True} if wants_tools(request) else {}
    )


def wants_tools(request: Json) -> bool:
    return field(request, "params", "notifications", "toolsListChanged") is True


def routing_headers(message: Json) -> dict[str, str]:
    """What a modern request repeats in its HTTP headers."""
    if (revision := revision_of(message)) is None:
        return {}
    repeated = {"MCP-Protocol-Version": revision, "Mcp-Method": message["method"]}
    if message["method"] == "tools/call":
        repeated["Mcp-Name"] = field(message, "params", "name")
    return {name: header_value(value) for name, value in repeated.items()}


def header_value(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    if re.fullmatch(r"[ -~]*", text) and text == text.strip() and not re.fullmatch(r"=\?base64\?.*\?=", text):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
