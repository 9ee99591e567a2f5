"""Answering the host: MCP, and the few methods that Biont adds to it."""

import json

import face
import sound
import tools

PAGE = 5


def hear(app, payload):
    """No message, however bad, ends the link."""
    try:
        message = json.loads(payload)
        method, params, number = message["method"], message.get("params") or {}, message.get("id")
    except Exception:
        app.link.send({"id": None, "error": {"code": -32700, "message": "That is no request."}})
        return
    try:
        result = answer(app, method, params)
        if number is not None:
            app.link.send({"id": number, "result": result or {}})
    except Exception as error:
        if number is not None:
            code = -32601 if isinstance(error, NotImplementedError) else -32603
            app.link.send({"id": number, "error": {"code": code, "message": words_for(error)}})


def words_for(error):
    return (str(error) if isinstance(error, ValueError) else repr(error))[:300]


def answer(app, method, params):
    if method == "initialize":
        about = {"name": "biont-k10", "version": app.update.running.version[:12]}
        return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return page_from(int(params.get("cursor") or 0))
    if method == "tools/call":
        return call(app, params["name"], params.get("arguments") or {})
    if method == "sound/store":
        return sound.store(params)
    if method in ("firmware/begin", "firmware/write", "firmware/switch", "firmware/settle"):
        return getattr(app.update, method.split("/")[1])(params)
    if method == "notifications/state" and params["state"] in face.STATES:
        app.face.title, app.face.state = str(params["creature"]), params["state"]
        app.face.refresh()
    elif method == "notifications/note":
        app.face.tell(str(params["text"]))
    elif method == "notifications/pulse":
        app.heartbeat_ms, app.unanswered = int(params["heartbeat_ms"]), None
    elif method not in ("ping", "notifications/initialized"):
        raise NotImplementedError(method)
    return None


def page_from(start):
    names = sorted(tools.TOOLS)
    page = {"tools": [tools.TOOLS[name][1] for name in names[start : start + PAGE]]}
    if start + PAGE < len(names):
        page["nextCursor"] = str(start + PAGE)
    return page


def call(app, name, arguments):
    function, about = tools.TOOLS[name]
    try:
        result = function(app, **tools.checked(name, arguments, about["inputSchema"]))
        text, failed = result if isinstance(result, str) else json.dumps(result), False
    except Exception as error:
        text, failed = words_for(error), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}
