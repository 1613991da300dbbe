"""Chat Completions, for OpenAI and the servers that follow it."""

import json
import re
from typing import Any

import aiohttp
import httpx2
import openai

from demeanor.models.hosted.access import Access
from demeanor.models.hosted.endpoint import Completion, Fault, Request, http_fault, transport_fault
from demeanor.models.protocol import Finish, Reply, Usage
from demeanor.models.providers import PROVIDERS
from demeanor.models.settings import ModelSettings

_FINISHES: dict[str | None, Finish] = {"length": "length", "content_filter": "filtered"}
_OWNERS = {"llamacpp": "llamacpp", "vllm": "vllm", "sglang": "vllm"}


class OpenAIEndpoint:
    def __init__(self, settings: ModelSettings, access: Access, timeout: float) -> None:
        self._settings = settings
        self._provider = PROVIDERS[settings.provider]
        self._unidentified = settings.provider == "openai" and access.url != self._provider.url
        # OpenAI has moved on to the longer name. Other servers may ignore it, and then nothing caps the bill.
        from_openai = settings.provider in ("openai", "azure") and not self._unidentified
        self._cap_field = "max_completion_tokens" if from_openai else "max_tokens"
        headers = dict.fromkeys(map(str.lower, access.withheld), openai.omit) | {
            "authorization": f"Bearer {access.key}"
        }
        self._options: openai.RequestOptions = {"headers": headers} if access.withheld else {}
        self._client = openai.AsyncOpenAI(
            base_url=access.url,
            api_key=access.key,
            timeout=timeout,
            max_retries=0,
            http_client=openai.DefaultAioHttpClient(),
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def send(self, request: Request) -> Completion:
        try:
            if self._unidentified:
                await self._identify()
            # `post` is the SDK's own transport without its typed wrappers, which cost more than the rest of a move.
            response = await self._client.post(
                "/chat/completions", body=self._body(request), cast_to=httpx2.Response, options=self._options
            )
        except openai.APIStatusError as error:
            fault = http_fault(error.status_code, error.body, error.response.headers)
            if error.code == "content_filter":
                return Completion([Reply("", "filtered")] * request.n, Usage(0, 0))
            if fault.kind == "rejected" and "model output limit was reached" in fault.message:
                return Completion([Reply("", "length")] * request.n)
            if (
                self._cap_field == "max_tokens"
                and fault.kind == "rejected"
                and "max_completion_tokens" in fault.message
            ):
                self._cap_field = "max_completion_tokens"
                raise Fault("server", fault.message) from error
            raise fault from error
        except (openai.APIConnectionError, aiohttp.ClientError) as error:
            raise transport_fault(error) from error
        try:
            return _completion(response.json())
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Fault("malformed", f"not a chat completion: {response.text}") from error

    async def _identify(self) -> None:
        """A server that says it is llama.cpp or vLLM gets its hidden samplers switched off, under `openai/` too."""
        try:
            listing = await self._client.get("/models", cast_to=httpx2.Response, options=self._options)
            if owner := re.search(rf'"owned_by":\s*"({"|".join(_OWNERS)})"', listing.text):
                self._provider = PROVIDERS[_OWNERS[owner[1]]]
        except openai.APIStatusError as error:
            if error.status_code == 503:  # still loading
                raise
        self._unidentified = False

    def _body(self, request: Request) -> dict[str, object]:
        decoding, effort = request.decoding, request.decoding.reasoning_effort
        body: dict[str, object] = {
            "model": self._settings.model,
            "messages": [message._asdict() for message in request.messages],
            self._cap_field: decoding.max_tokens,
            "temperature": request.temperature,
            "n": request.n if request.n > 1 else None,
            "seed": request.seed % 2**self._provider.seed_bits if self._provider.seed_bits else None,
            "verbosity": decoding.verbosity,
            # Left out, a project's own default may be a tier that costs more than the budget allows for.
            "service_tier": self._settings.service_tier or ("default" if self._is_openai else None),
            **self._provider.fields,
        }
        if effort:
            routed = self._settings.provider == "openrouter"
            body |= {"reasoning": {"effort": effort}} if routed else {"reasoning_effort": effort}
        for key, value in json.loads(decoding.extra).items():
            preset = body.get(key)
            body[key] = preset | value if isinstance(preset, dict) and isinstance(value, dict) else value
        return {key: value for key, value in body.items() if value is not None}

    @property
    def _is_openai(self) -> bool:
        return self._client.base_url.host == "api.openai.com"


def _completion(body: dict[str, Any]) -> Completion:
    if error := body.get("error"):  # OpenRouter reports a host's failure inside a 200
        code = error.get("code")
        raise http_fault(code if isinstance(code, int) else 502, body, {})
    replies = [_reply(choice) for choice in body["choices"] if choice.get("finish_reason") not in ("error", "abort")]
    served_by = " via ".join(str(body[key]) for key in ("model", "provider") if body.get(key))
    return Completion(replies, _usage(body.get("usage") or {}), served_by or None, body.get("service_tier"))


def _reply(choice: dict[str, Any]) -> Reply:
    finish = _FINISHES.get(choice.get("finish_reason"), "stop")
    message = choice.get("message") or {} if finish == "filtered" else choice["message"]
    if refusal := message.get("refusal"):
        return Reply(str(refusal), "refusal")
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return Reply(content, finish)


def _usage(usage: dict[str, Any]) -> Usage | None:
    if not all(isinstance(usage.get(key), int) for key in ("prompt_tokens", "completion_tokens")):
        return None
    read, written = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
    return Usage(
        usage["prompt_tokens"],
        usage["completion_tokens"],
        int(written.get("reasoning_tokens") or 0),
        int(read.get("cached_tokens") or 0),
        int(read.get("cache_write_tokens") or 0),
    )
