"""A loopback server that speaks each provider's documented wire format, and does what a test tells it to."""

import asyncio
import os
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    time: float = field(default_factory=time.monotonic)

    @property
    def config(self):
        return self.body.get("generationConfig", self.body)

    @property
    def n(self):
        return self.config.get("n") or self.config.get("candidateCount") or 1

    @property
    def cap(self):
        names = ("max_tokens", "max_completion_tokens", "maxOutputTokens")
        return next(self.config[name] for name in names if name in self.config)

    @property
    def prompt(self):
        if "contents" in self.body:
            return self.body["contents"][0]["parts"][0]["text"]
        return self.body["messages"][-1]["content"]

    @property
    def key(self):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return self.headers.get("x-api-key") or self.headers.get("x-goog-api-key") or bearer


class OpenAI:
    @staticmethod
    def answer(texts, finish="stop", model="served-1"):
        reason = {"length": "length", "filtered": "content_filter"}.get(finish, "stop")
        kind = "refusal" if finish == "refusal" else "content"
        choices = [
            {"index": i, "finish_reason": reason, "message": {"role": "assistant", "content": None, kind: text}}
            for i, text in enumerate(texts)
        ]
        usage = {"prompt_tokens": 100, "completion_tokens": 7, "completion_tokens_details": {"reasoning_tokens": 4}}
        return web.json_response({"object": "chat.completion", "model": model, "choices": choices, "usage": usage})

    @staticmethod
    def error(kind, message="No.", param=None):
        status, code = {
            "key": (401, "invalid_api_key"),
            "model": (404, "model_not_found"),
            "quota": (429, "insufficient_quota"),
            "rate": (429, "rate_limit_exceeded"),
            "server": (500, None),
            "invalid": (400, "unsupported_value"),
            "filter": (400, "content_filter"),
        }[kind]
        body = {"error": {"message": message, "type": code, "param": param, "code": code}}
        return web.json_response(body, status=status, headers={"retry-after-ms": "300"} if kind == "rate" else {})


class Anthropic:
    @staticmethod
    def answer(texts, finish="stop", model="served-1"):
        reason = {"stop": "end_turn", "length": "max_tokens"}.get(finish, "refusal")
        content = [{"type": "thinking", "thinking": "Defect", "signature": "s"}, {"type": "text", "text": texts[0]}]
        usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 7}
        usage["output_tokens_details"] = {"thinking_tokens": 4}
        body = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": content}
        return web.json_response(body | {"stop_reason": reason, "usage": usage})

    @staticmethod
    def error(kind, message="No.", param=None):
        status, code, message = {
            "key": (401, "authentication_error", message),
            "model": (404, "not_found_error", message),
            "quota": (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
            "rate": (429, "rate_limit_error", message),
            "server": (529, "overloaded_error", message),
            "invalid": (400, "invalid_request_error", message),
        }[kind]
        body = {"type": "error", "error": {"type": code, "message": message}}
        return web.json_response(body, status=status, headers={"retry-after": "0.3"} if kind == "rate" else {})


class Google:
    @staticmethod
    def answer(texts, finish="stop", model="served-1"):
        reason = {"stop": "STOP", "length": "MAX_TOKENS"}.get(finish, "SAFETY")
        thought = {"text": "Defect", "thought": True}
        candidates = [
            {"content": {"role": "model", "parts": [thought, {"text": x}]}, "finishReason": reason} for x in texts
        ]
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 3, "thoughtsTokenCount": 4}
        return web.json_response({"candidates": candidates, "usageMetadata": usage, "modelVersion": model})

    @staticmethod
    def error(kind, message="No.", param=None):
        status, code, detail = {
            "key": (400, "INVALID_ARGUMENT", {"reason": "API_KEY_INVALID"}),
            "model": (404, "NOT_FOUND", {}),
            "quota": (
                429,
                "RESOURCE_EXHAUSTED",
                {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]},
            ),
            "rate": (429, "RESOURCE_EXHAUSTED", {"retryDelay": "0.3s"}),
            "server": (503, "UNAVAILABLE", {}),
            "invalid": (400, "INVALID_ARGUMENT", {}),
        }[kind]
        return web.json_response(
            {"error": {"code": status, "message": message, "status": code, "details": [detail]}}, status=status
        )


class Server:
    """`script` holds what to do with the next requests. After that, `usual(seen)` answers."""

    def __init__(self, wire):
        self.wire, self.seen, self.script, self.owner = wire, [], [], "someone"
        self.usual = lambda seen: wire.answer(["Cooperate"] * seen.n)
        self._loop = asyncio.new_event_loop()
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    async def _handle(self, request):
        if request.method == "GET":
            return web.json_response({"object": "list", "data": [{"id": "m", "owned_by": self.owner}]})
        seen = Seen(request.path, {k.lower(): v for k, v in request.headers.items()}, await request.json())
        self.seen.append(seen)
        action = self.script.pop(0) if self.script else self.usual
        response = action(seen) if callable(action) else action
        if response == "drop":
            request.transport.abort()
        elif response == "hang":
            await asyncio.sleep(1)
        return web.Response() if isinstance(response, str) else response

    def stop(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


@contextmanager
def llama_server(gguf):
    """A real llama-server on loopback. Yields its address once the model has loaded."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = ["llama-server", "-m", gguf, "--host", "127.0.0.1", "--port", str(port), "-np", "4", "-c", "8192"]
    command += ["--threads", str(os.cpu_count())]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
