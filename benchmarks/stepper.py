"""One OpenAI-compatible server for Biont and its peers. It asks for 50 shell commands, and notes what it is sent."""

import json
import os
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

from biont.gateway.scripted import Json

STEPS = 50
SHELLS = ("bash", "exec", "terminal", "exec_command", "shell_command")
MODEL = "scripted"


@dataclass(frozen=True)
class Seen:
    time: float
    size: int
    request: Json
    is_step: bool


class Stepper(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.seen: list[Seen] = []
        self.finished = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """A peer is killed in the middle of its last request."""

    def steps(self) -> list[Seen]:
        return [each for each in self.seen if each.is_step][: STEPS + 1]

    def answer(self, content: bytes, arrived: float) -> Json:
        request = json.loads(content)
        tools = [each["function"] for each in request.get("tools") or ()]
        shell = next((each for each in tools if each["name"].lower() in SHELLS), None)
        self.seen.append(Seen(arrived, len(content), request, bool(shell)))
        number = sum(each.is_step for each in self.seen)
        if number > STEPS:
            self.finished.set()
        if not shell or number > STEPS:
            return {"role": "assistant", "content": "Done."}
        arguments = dict.fromkeys(shell["parameters"].get("required", ()), "Echo")
        arguments["cmd" if "cmd" in shell["parameters"]["properties"] else "command"] = f"echo $(({number} + 7000))"
        function = {"name": shell["name"], "arguments": json.dumps(arguments)}
        return {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}],
        }

    def figures(self, started: float) -> dict[str, float]:
        steps = self.steps()
        for number, each in enumerate(steps[1:], 1):
            assert str(number + 7000) in json.dumps(each.request["messages"]), f"command {number} did not run"
        prompts = [json.dumps([each.request["tools"], each.request["messages"]]) for each in steps]
        repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(prompts))  # noqa: RUF071
        return {
            "start, ms": (steps[0].time - started) * 1000,
            "step, ms": (steps[-1].time - steps[0].time) / STEPS * 1000,
            "sent, kB": sum(each.size for each in self.seen if each.time <= steps[-1].time) / 1000,
            "repeated, %": repeated / sum(map(len, prompts)) * 100,
        }


class Handler(BaseHTTPRequestHandler):
    server: Stepper
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.reply("application/json", json.dumps({"data": [{"id": MODEL, "object": "model"}], "object": "list"}))

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.path.endswith("/chat/completions"):
            return self.send_error(404)
        message = self.server.answer(content, time.perf_counter())
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        usage = {"prompt_tokens": len(content) // 4, "completion_tokens": 20, "total_tokens": len(content) // 4 + 20}
        about = {"id": "reply", "created": 1, "model": MODEL, "usage": usage}
        if self.server.seen[-1].request.get("stream"):
            chunk = about | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
            return self.reply("text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")
        whole = about | {"object": "chat.completion", "choices": [choice | {"message": {"content": None} | message}]}
        self.reply("application/json", json.dumps(whole))

    def reply(self, kind: str, text: str) -> None:
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(text)}\r\n\r\n"
        self.wfile.write((head + text).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
