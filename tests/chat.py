"""Short ways to write a history."""

import json


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def system(text):
    return {"role": "system", "content": text}


def call(name, arguments=None, id="call_1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments or {})}}


def tool(name, arguments, result, id="call_1"):
    """A call and its result: two messages."""
    content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return [
        {"role": "assistant", "content": None, "tool_calls": [call(name, arguments, id)]},
        {"role": "tool", "tool_call_id": id, "content": content},
    ]
