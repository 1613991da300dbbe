"""Anthropic's Messages API, which has neither `n` nor a temperature."""

import json

import anthropic
from anthropic.types import Message

from demeanor.models.hosted.access import Access
from demeanor.models.hosted.endpoint import Completion, Fault, Request, http_fault, transport_fault
from demeanor.models.protocol import Finish, Reply, Usage
from demeanor.models.settings import ModelSettings

_FINISHES: dict[str | None, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}


class AnthropicEndpoint:
    def __init__(self, settings: ModelSettings, access: Access, timeout: float) -> None:
        self._model = settings.model
        self._timeout = timeout
        headers = dict.fromkeys(map(str.lower, access.withheld), anthropic.omit) | {"x-api-key": access.key}
        self._headers = headers if access.withheld else None
        self._client = anthropic.AsyncAnthropic(
            base_url=access.url, api_key=access.key, max_retries=0, http_client=anthropic.DefaultAioHttpClient()
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def send(self, request: Request) -> Completion:
        fields = json.loads(request.decoding.extra)
        if (effort := request.decoding.reasoning_effort) == "none":
            fields.setdefault("thinking", {"type": "disabled"})
        elif effort:
            fields["output_config"] = fields.get("output_config", {}) | {"effort": effort}
        try:
            message = await self._client.messages.create(
                model=self._model,
                max_tokens=request.decoding.max_tokens,
                system="\n\n".join(m.content for m in request.messages if m.role == "system") or anthropic.omit,
                messages=[{"role": "user", "content": m.content} for m in request.messages if m.role == "user"],
                extra_body=fields,
                extra_headers=self._headers,
                timeout=self._timeout,
            )
            return _completion(message)
        except anthropic.APIStatusError as error:
            raise http_fault(error.status_code, error.body, error.response.headers) from error
        except anthropic.APIConnectionError as error:
            raise transport_fault(error) from error
        except (ValueError, TypeError, AttributeError) as error:
            raise Fault("malformed", f"not a message: {error}") from error


def _completion(message: Message) -> Completion:
    text = "".join(block.text for block in message.content if block.type == "text")
    used = message.usage
    read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
    thought = used.output_tokens_details.thinking_tokens if used.output_tokens_details else 0
    usage = Usage(used.input_tokens + read + written, used.output_tokens, thought, read, written)
    return Completion([Reply(text, _FINISHES.get(message.stop_reason, "stop"))], usage, message.model)
