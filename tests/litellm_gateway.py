"""Runs calls through LiteLLM's guardrail hooks, as its proxy does. Needs LiteLLM's own environment.

Reads `{"upstream": URL, "calls": [[YAML, request], ...]}`, and prints what each caller would get.
"""

import asyncio
import json
import sys
import uuid

import litellm
import yaml
from litellm.proxy._types import UserAPIKeyAuth
from litellm.proxy.guardrails.guardrail_hooks.generic_guardrail_api import initialize_guardrail
from litellm.proxy.guardrails.guardrail_hooks.unified_guardrail.unified_guardrail import UnifiedLLMGuardrails
from litellm.types.guardrails import LitellmParams


async def serve(upstream, config, request):
    (entry,) = yaml.safe_load(config)["guardrails"]
    guardrail = initialize_guardrail(LitellmParams(**entry["litellm_params"]), entry)
    hooks, key = UnifiedLLMGuardrails(), UserAPIKeyAuth(request_route="/chat/completions")
    data = {"model": "openai/m", **request, "litellm_call_id": str(uuid.uuid4()), "metadata": {}}
    logging, data = litellm.utils.function_setup("acompletion", litellm.utils.Rules(), None, **data)
    data["litellm_logging_obj"] = logging
    await hooks.async_pre_call_hook(key, None, {**data, "guardrail_to_apply": guardrail}, "acompletion")
    response = await litellm.acompletion(model="openai/m", api_base=upstream, api_key="k", **request)
    data["guardrail_to_apply"] = guardrail
    got = {"text": "", "calls": 0, "error": None}
    try:
        if request.get("stream"):
            async for chunk in hooks.async_post_call_streaming_iterator_hook(key, response, data):
                for choice in chunk.choices:
                    got["text"] += choice.delta.content or ""
                    got["calls"] += len(choice.delta.tool_calls or [])
        else:
            message = (await hooks.async_post_call_success_hook(data, key, response)).choices[0].message
            got |= {"text": message.content or "", "calls": len(message.tool_calls or [])}
    except litellm.exceptions.GuardrailRaisedException as error:
        got["error"] = error.message
    return got


async def main():
    job = json.load(sys.stdin)
    print(json.dumps([await serve(job["upstream"], *call) for call in job["calls"]]))


asyncio.run(main())
