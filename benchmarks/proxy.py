"""Measures the proxy: the time that it adds, the delay of a stream's first sentence, and checking time by length.

python benchmarks/proxy.py --requests 200 --streams 50 --sentences 10 20 40 80 160

DLOS runs as `dlos serve`, in front of an upstream in this process.
"""

import argparse
import asyncio
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from statistics import median, quantiles

import httpx
import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, StreamingResponse

FACTS = [f"Parcel {1000 + at} weighs {at % 17 + 2} kg." for at in range(400)]
FIRST = {"en": "Standard shipping costs $5. ", "zh": "标准运费是12元。"}
ASKED = {"en": "How much is shipping?", "zh": "运费是多少？"}


def request(system, user, **more):
    return {
        "model": "m",
        "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
        **more,
    }


def event(delta, finish=None):
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n"


class Upstream:
    """Says its sentences word by word, and begins each only when the client has had the one before."""

    def __init__(self):
        self.sentences, self.ended, self.heard = [], [], asyncio.Event()

    async def __call__(self, scope, receive, send):
        if (await Request(scope, receive).json()).get("stream"):
            response = StreamingResponse(self.events(), media_type="text/event-stream")
        else:
            message = {"role": "assistant", "content": "".join(self.sentences)}
            response = JSONResponse({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
        await response(scope, receive, send)

    async def events(self):
        await asyncio.sleep(0.05)  # a model's time to its first token
        for sentence in self.sentences:
            self.heard.clear()
            for word in re.findall(r"[!-~]+ ?|.", sentence):
                yield event({"content": word})
            self.ended.append(time.perf_counter())
            await self.heard.wait()
        yield event({}, "stop") + "data: [DONE]\n\n"


async def timed(http, url, body):
    started = time.perf_counter()
    answer = (await http.post(url, json=body)).raise_for_status().json()
    return (time.perf_counter() - started) * 1000, answer


async def added(http, upstream, direct, count):
    """For each request, the time beyond the upstream's and the check's; and the same for /v1/check, which also logs."""
    upstream.sentences, body = [FIRST["en"]], request(FIRST["en"], ASKED["en"])
    by_proxy, by_api = [], []
    for _ in range(count):
        alone, _ = await timed(http, f"{direct}/chat/completions", body)
        took, answer = await timed(http, "/v1/chat/completions", body)
        check = (await http.get(f"/v1/checks/{answer['dlos']['check_id']}")).json()
        by_proxy.append(took - alone - check["ms"])
        took, verdict = await timed(
            http, "/v1/check", {"output": FIRST["en"], "context": {"history": body["messages"]}}
        )
        by_api.append(took - verdict["ms"])
    return by_proxy, by_api


async def streamed(http, upstream, body, sentences):
    """Each sentence's delay from its end to the client, and then that of the stream's end, in ms."""
    upstream.sentences, upstream.ended = sentences, []
    delays, text = [], ""
    async with http.stream("POST", "/v1/chat/completions", json={**body, "stream": True}) as response:
        async for line in response.aiter_lines():
            if line.startswith("data: {"):
                text += json.loads(line[6:])["choices"][0]["delta"].get("content") or ""
                if len(delays) < len(sentences) and text.endswith(sentences[len(delays)].strip()):
                    heard = time.perf_counter()
                    delays.append((heard - upstream.ended[-1]) * 1000)
                    upstream.heard.set()
    assert text == "".join(sentences), f"the reply was changed: {text}"
    return [*delays, (time.perf_counter() - heard) * 1000]


def spread(times):
    return f"median {median(times):.1f} ms, 95th percentile {quantiles(times, n=20, method='inclusive')[-1]:.1f} ms"


async def measure(http, upstream, direct, options):
    await added(http, upstream, direct, 3)
    by_proxy, by_api = await added(http, upstream, direct, options.requests)
    print(f"Added beyond the check, with the write to the audit log: {spread(by_proxy)}")
    print(f"  The same for /v1/check: {spread(by_api)}")
    for language, sentence in FIRST.items():
        for label, system in (("short", sentence), ("400-sentence", " ".join([sentence, *FACTS]))):
            body = request(system, ASKED[language])
            delays = [(await streamed(http, upstream, body, [sentence]))[0] for _ in range(options.streams)]
            print(f"First sentence, {language}, {label} prompt: {spread(delays)}")
    for count in options.sentences:
        body = request(" ".join(FACTS), "What do the parcels weigh?")
        *each, end = await streamed(http, upstream, body, [f"{fact} " for fact in FACTS[:count]])
        total = sum(each) + end
        print(f"{count} sentences: {total:.0f} ms, of which {end:.0f} at the end; {total / count:.0f} ms a sentence")


async def main(options):
    upstream, listener = Upstream(), socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    direct = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    mock = uvicorn.Server(uvicorn.Config(upstream, log_level="error", lifespan="off", timeout_graceful_shutdown=1))
    mocking = asyncio.create_task(mock.serve([listener]))
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "dlos", "serve", "--port", "0", "--upstream", direct]
        command += ["--set", f"database_url=sqlite:///{folder}/dlos.db"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(found[1] for line in server.stderr if (found := re.search(r"Console: (\S+)/", line)))
                async with httpx.AsyncClient(base_url=url, timeout=120, trust_env=False) as http:
                    await measure(http, upstream, direct, options)
            finally:
                server.terminate()
    mock.should_exit = True
    await mocking


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--streams", type=int, default=50)
    parser.add_argument("--sentences", type=int, nargs="*", default=[10, 20, 40, 80, 160])
    asyncio.run(main(parser.parse_args()))
