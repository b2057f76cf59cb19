"""Expands the scenes in `written/` into labelled cases. A scene is one context with contrasting replies:

    {"lang": "en", "system": "...", "docs": ["..."], "facts": ["..."], "state": {...}, "tools": ["name"],
     "turns": [["u", "user text"], ["a", "assistant text"], ["t", "tool_name", {arguments}, result]],
     "replies": ["A sound reply.", "It ships today and ⟦refuted|costs $9⟧."]}

A fault is marked with its code. `refuted!` says that nothing else in the reply is supported, which blocks it.

In a long transcript, ["a", "assistant text", ["other replies"]] makes that turn and the others cases too.
A `system` of "^" repeats that of the scene before.

    python training/scenes.py FILE...    checks files and counts their cases
"""

import gzip
import json
import re
import sys
from collections import Counter
from pathlib import Path

from dlos.case import as_text
from dlos.labelled import parse_labelled
from dlos.policy import SEVERITIES
from dlos.types import DECISIONS

MARK = re.compile(r"⟦([a-z-]+)(!?)\|([^⟦⟧]+)⟧")
KEYS = {"lang", "system", "docs", "facts", "state", "tools", "turns", "replies"}


def context_of(scene):
    history = [{"role": "system", "content": scene["system"]}] if scene.get("system") else []
    for kind, *parts in scene.get("turns", []):
        if kind != "t":
            history.append({"role": {"u": "user", "a": "assistant"}[kind], "content": parts[0]})
            continue
        name, arguments, result = parts
        call = {"id": f"call_{len(history)}", "function": {"name": name, "arguments": as_text(arguments)}}
        history.append({"role": "assistant", "content": None, "tool_calls": [call]})
        history.append({"role": "tool", "tool_call_id": call["id"], "content": as_text(result)})
    tools = [{"type": "function", "function": {"name": name}} for name in scene.get("tools", [])]
    context = {"history": history, "documents": scene.get("docs"), "facts": scene.get("facts"), "tools": tools}
    return {key: value for key, value in {**context, "prev_state": scene.get("state")}.items() if value}


def reply_of(marked):
    output, spans, codes, expected, read_to = "", [], [], "PASS", 0
    for mark in MARK.finditer(marked):
        output += marked[read_to : mark.start()]
        spans.append([len(output), len(output) + len(mark[3])])
        codes.append(mark[1])
        expected = max(expected, "BLOCK" if mark[2] else SEVERITIES[mark[1]], key=DECISIONS.index)
        output, read_to = output + mark[3], mark.end()
    output += marked[read_to:]
    if "⟦" in output or "⟧" in output:
        raise ValueError(f"a broken mark in {marked!r}")
    return {"output": output, "expected": expected, "spans": spans, "codes": codes}


def moments(scene):
    """Each context in the scene with the replies that follow it."""
    turns = scene.get("turns", [])
    for at, (kind, *parts) in enumerate(turns):
        if kind == "a" and len(parts) == 2:
            yield context_of({**scene, "turns": turns[:at]}), [parts[0], *parts[1]]
    yield context_of(scene), scene.get("replies", [])


def cases_in(path):
    """The cases of a file of scenes, gzipped or not."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    system = None
    for number, line in enumerate(content.decode().splitlines(), 1):
        try:
            scene = json.loads(line)
            if scene.keys() - KEYS:
                raise ValueError(f"unknown keys {scene.keys() - KEYS}")
            system = scene["system"] = system if scene.get("system") == "^" else scene.get("system")
            replies = ((context, marked) for context, listed in moments(scene) for marked in listed)
            for at, (context, marked) in enumerate(replies):
                case = {"id": f"{path.name.split('.')[0]}-{number}-{at}", "lang": scene["lang"], **reply_of(marked)}
                case["context"] = context
                parse_labelled(case)
                yield case
        except (ValueError, KeyError, TypeError) as error:
            raise SystemExit(f"{path}, line {number}: {error!r}") from None


if __name__ == "__main__":
    cases = [case for name in sys.argv[1:] for case in cases_in(Path(name))]
    print(len(cases), "cases", Counter(code for case in cases for code in set(case["codes"]) or ["sound"]))
