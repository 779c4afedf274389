"""One streamed chat completion from an OpenAI-compatible endpoint."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import httpx2

from apps.base.errors import Refused
from apps.base.jsons import JsonObject
from apps.egress.aio import async_client
from apps.loop import context
from apps.loop.endpoints import Model

ATTEMPTS = 5
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60
LONGEST_SILENCE = 300
LONGEST_TURN = 3600
LARGEST_REPLY = 4_000_000
MOST_CALLS = 256


class _Passing(Exception):
    """A failure that may be gone in a moment."""

    def __init__(self, why: str, retry_after: str = "") -> None:
        super().__init__(why)
        self.seconds = int(retry_after) if retry_after.isdecimal() else 0


@dataclass
class Reply:
    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[JsonObject] = field(default_factory=list)
    finish_reason: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = True  # The endpoint reported no usage.
    _by_index: dict[Any, JsonObject] = field(default_factory=dict)
    _size: int = 0

    @property
    def message(self) -> JsonObject:
        message: JsonObject = {"role": "assistant", "content": "".join(self.text)}
        if self.calls:
            message["tool_calls"] = [
                {**call, "function": {**call["function"], "arguments": "".join(call["function"]["arguments"])}}
                for call in self.calls
            ]
            if self.reasoning:  # Endpoints that send it want it back with the calls' results.
                message["reasoning_content"] = "".join(self.reasoning)
        return message

    def add(self, chunk: JsonObject) -> str:
        """Take in a chunk, or a whole completion. Returns the text that it adds."""
        if error := chunk.get("error"):
            raise _Passing(_complaint(json.dumps({"error": error})))
        if (usage := chunk.get("usage")) and usage.get("prompt_tokens") is not None:
            counts = (min(max(int(usage.get(name) or 0), 0), 2**31) for name in ("prompt_tokens", "completion_tokens"))
            self.input_tokens, self.output_tokens = counts
            self.estimated = False
        choice = (chunk.get("choices") or [{}])[0]
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        delta = choice.get("delta") or choice.get("message") or {}
        for piece in delta.get("tool_calls") or []:
            self._add_call(piece)
        if reasoning := delta.get("reasoning_content"):
            self.reasoning.append(self._counted(reasoning))
        content = delta.get("content") or delta.get("refusal") or ""
        text = "".join(part.get("text", "") for part in content) if isinstance(content, list) else content
        self.text.append(self._counted(text))
        return text

    def _add_call(self, piece: JsonObject) -> None:
        # Some endpoints give every call the same index, or none, so a new id also begins a new call.
        call, function = self._by_index.get(piece.get("index")), piece.get("function") or {}
        if call is None or (piece.get("id") and piece["id"] != call["id"] and function.get("name")):
            call_id = str(piece.get("id") or f"call_{uuid4().hex[:24]}")
            call = {"id": call_id, "type": "function", "function": {"name": "", "arguments": []}}
            self._by_index[piece.get("index")] = call
            self.calls.append(call)
            if len(self.calls) > MOST_CALLS:
                raise Refused(f"it made more than {MOST_CALLS} tool calls in one reply")
        call["function"]["name"] = self._counted(function.get("name") or call["function"]["name"][:128])
        arguments = function.get("arguments") or ""
        call["function"]["arguments"].append(
            self._counted(json.dumps(arguments) if type(arguments) is dict else arguments)
        )
        if "extra_content" in piece:  # Gemini's signature of the call, which it wants back.
            call["extra_content"] = piece["extra_content"]

    def _counted(self, text: object) -> str:
        if not isinstance(text, str):
            raise TypeError(text)
        self._size += len(text)
        if self._size > LARGEST_REPLY:
            raise Refused(f"its reply is longer than {LARGEST_REPLY:,} characters")
        return text


def client_for(model: Model) -> httpx2.AsyncClient:
    headers = {"Authorization": f"Bearer {model.key}"} if model.key else {}
    timeout = httpx2.Timeout(LONGEST_SILENCE, connect=15)
    return async_client(private=model.endpoint.allow_private, headers=headers, timeout=timeout)


async def complete(
    model: Model,
    messages: list[JsonObject],
    tools: list[JsonObject],
    on_text: Callable[[str], None],
    on_retry: Callable[[str], None],
) -> Reply:
    """Asking again is harmless, since nothing acts on a reply until it is whole. Raises Refused with a clause."""
    request = {"model": model.name, "messages": messages, "stream": True, "stream_options": {"include_usage": True}}
    body = json.dumps({**request, "tools": tools} if tools else request).encode()
    async with client_for(model) as client:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                reply = await _ask(client, f"{model.endpoint.base_url}/chat/completions", body, on_text)
                break
            except _Passing as failure:
                if attempt == ATTEMPTS:
                    raise Refused(f"{failure} (tried {ATTEMPTS} times)") from None
                on_retry(str(failure))
                await asyncio.sleep(min(failure.seconds or FIRST_PAUSE * 2 ** (attempt - 1), LONGEST_PAUSE))
    if reply.estimated:
        reply.input_tokens, reply.output_tokens = context.tokens([messages, tools]), context.tokens(reply.message)
    return reply


async def _ask(client: httpx2.AsyncClient, url: str, body: bytes, on_text: Callable[[str], None]) -> Reply:
    reply = Reply()
    try:
        async with (
            asyncio.timeout(LONGEST_TURN),
            client.stream("POST", url, content=body, headers={"Content-Type": "application/json"}) as response,
        ):
            if not response.is_success:
                why = f"HTTP {response.status_code}, {_complaint(await _whole(response))}"
                if response.status_code in (408, 409, 429) or response.status_code >= 500:
                    raise _Passing(why, response.headers.get("retry-after", ""))
                raise Refused(why)
            async for data in _chunks(response):
                if data.strip() == "[DONE]":
                    return reply
                try:
                    text = reply.add(json.loads(data))
                except ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError:
                    raise Refused("its reply is not a chat completion") from None
                if text:
                    on_text(text)
    except httpx2.ConnectError as error:
        raise _Passing(f"could not connect ({error})") from None
    except httpx2.HTTPError as error:
        raise _Passing(f"the connection failed ({type(error).__name__})") from None
    except TimeoutError:
        raise Refused(f"its reply took more than {LONGEST_TURN} seconds") from None
    if not reply.finish_reason:
        raise _Passing("its reply ended early")
    return reply


async def _chunks(response: httpx2.Response) -> AsyncIterator[str]:
    if response.headers.get("content-type", "").lower().startswith("text/event-stream"):
        async for event in httpx2.EventSource(response, max_event_size=2 * LARGEST_REPLY):
            if event.data:
                yield event.data
    else:  # Some endpoints never stream.
        yield await _whole(response)


async def _whole(response: httpx2.Response) -> str:
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > 2 * LARGEST_REPLY:
            raise Refused(f"its reply is longer than {LARGEST_REPLY:,} characters")
    return body.decode(errors="replace")


def _complaint(body: str) -> str:
    try:
        return str(json.loads(body)["error"]["message"])
    except ValueError, TypeError, LookupError, RecursionError:
        return " ".join(body.split()) or "with no explanation"
