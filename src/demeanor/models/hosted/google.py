"""The Gemini API."""

import aiohttp
from google import genai
from google.genai import errors, types

from demeanor.models.hosted.access import Access
from demeanor.models.hosted.endpoint import Completion, Fault, Request, http_fault, transport_fault
from demeanor.models.protocol import Finish, Reply, Usage
from demeanor.models.settings import ModelSettings

_FINISHES: dict[types.FinishReason | None, Finish] = {
    None: "stop",
    types.FinishReason.STOP: "stop",
    types.FinishReason.MAX_TOKENS: "length",
}


class GoogleEndpoint:
    def __init__(self, settings: ModelSettings, access: Access, timeout: float) -> None:
        self._model = settings.model
        options = types.HttpOptions(
            base_url=access.url,
            timeout=round(timeout * 1000),
            # Unless told how often to try, the SDK resends a dropped request by itself, past the budget.
            retry_options=types.HttpRetryOptions(attempts=1),
            extra_body=settings.extra,
        )
        self._client = genai.Client(api_key=access.key, vertexai=False, http_options=options)

    async def aclose(self) -> None:
        await self._client.aio.aclose()

    async def send(self, request: Request) -> Completion:
        config = types.GenerateContentConfig(
            system_instruction="\n\n".join(m.content for m in request.messages if m.role == "system") or None,
            temperature=request.temperature,
            top_p=None if request.temperature is None else 1,  # the default is 0.95
            candidate_count=request.n if request.n > 1 else None,
            max_output_tokens=request.decoding.max_tokens,
            thinking_config=_thinking(request.decoding.reasoning_effort),
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        prompt = "\n\n".join(m.content for m in request.messages if m.role == "user")
        try:
            response = await self._client.aio.models.generate_content(model=self._model, contents=prompt, config=config)
        except errors.APIError as error:
            raise http_fault(error.code, error.details, getattr(error.response, "headers", {})) from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise transport_fault(error) from error
        except (ValueError, TypeError, AttributeError) as error:
            raise Fault("malformed", f"not a response: {error}") from error
        replies = [_reply(candidate) for candidate in response.candidates or []]
        if response.prompt_feedback and response.prompt_feedback.block_reason:
            replies = [Reply("", "filtered")] * request.n
        return Completion(replies, _usage(response.usage_metadata), response.model_version)


def _thinking(effort: str | None) -> types.ThinkingConfig | None:
    if effort == "none":
        return types.ThinkingConfig(thinking_budget=0)
    return types.ThinkingConfig(thinking_level=types.ThinkingLevel(effort.upper())) if effort else None


def _reply(candidate: types.Candidate) -> Reply:
    parts = candidate.content.parts if candidate.content else None
    text = "".join(part.text or "" for part in parts or [] if not part.thought)
    return Reply(text, _FINISHES.get(candidate.finish_reason, "filtered"))


def _usage(used: types.GenerateContentResponseUsageMetadata | None) -> Usage | None:
    if used is None or used.prompt_token_count is None:
        return None
    thought = used.thoughts_token_count or 0
    written = (used.candidates_token_count or 0) + thought
    return Usage(used.prompt_token_count, written, thought, used.cached_content_token_count or 0)
