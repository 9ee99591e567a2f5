"""What both ends of the protocol agree on."""

import biont
from biont.gateway.wire import Json

MODERN = "2026-07-28"
WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
META = "io.modelcontextprotocol/"
IDENTITY = {"name": "biont", "version": biont.__version__}
MAX_MESSAGE = 4 << 20
NOT_JSON, BAD_REQUEST, NO_METHOD, BAD_PARAMS, INTERNAL, BAD_REVISION = -32700, -32600, -32601, -32602, -32603, -32022


def failure(request: object, code: int, message: str, **more: object) -> Json:
    return {"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": message, **more}}
