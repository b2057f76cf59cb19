"""The time and peak memory of one check on a small case and on large ones, through each interface.

python benchmarks/large.py [--words 5000] [--document-kb 500] [--turns 200] [--result-kb 1000] [--run-on-words 2000]

Every figure comes from a new process. The command line's time includes its start-up; the others' does not.
The proxy gets the documents as its system prompt, and shares a server, and so its memory, with HTTP.
"""

import argparse
import itertools
import json
import os
import random
import resource
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from proxy import Upstream
from service import post, server, timed

from dlos import Guard

WORDS = {
    "en": {
        "things": "kettle lamp desk router blender jacket monitor bicycle heater camera sofa printer",
        "names": "Alder Birch Cedar Dover Elgin Fargo Galway Hudson Irvine Jasper Kendal Lisbon Malmo Napier",
        "facts": [
            "The {name} {thing} costs ${n}, and delivery takes {m} days.",
            "The {name} {thing} has a warranty of {m} months.",
            "Our {city} shop repairs the {name} {thing} at no charge.",
            "The {name} {thing} weighs {m} kg and ships from {city}.",
        ],
        "asked": "What can you tell me about the {name} {thing}?",
        "gap": " ",
    },
    "zh": {
        "things": "水壶 台灯 书桌 路由器 搅拌机 夹克 显示器 自行车 取暖器 相机 沙发 打印机",
        "names": "青松 白鹭 长河 东岭 飞云 观澜 海棠 金桥 兰亭 梅园 南山 平湖 清泉 瑞雪",
        "facts": [
            "{name}{thing}售价{n}元，配送需要{m}天。",
            "{name}{thing}的保修期为{m}个月。",
            "{city}门店免费维修{name}{thing}。",
            "{name}{thing}重{m}公斤，从{city}发货。",
        ],
        "asked": "请介绍一下{name}{thing}。",
        "gap": "",
    },
}
CHARACTERS_A_WORD = {"en": 5.5, "zh": 1.6}
KINDS = ("small", "reply", "documents", "turns", "result", "run-on")


def products(language, seed):
    """Endless made-up products, each with a question about it and one true sentence."""
    words, pick = WORDS[language], random.Random(seed)
    names = words["names"].split()
    for at in itertools.count():
        product = {"name": f"{pick.choice(names)}{words['gap']}{chr(65 + at % 26)}{100 + at // 26}"}
        product |= {"thing": pick.choice(words["things"].split()), "city": pick.choice(names)}
        product |= {"n": pick.randrange(20, 900), "m": pick.randrange(2, 30)}
        yield product, words["asked"].format(**product), words["facts"][at % 4].format(**product) + words["gap"]


def take(texts, limit, size=len):
    """The first texts that together reach the limit."""
    taken = []
    while limit > 0:
        taken.append(next(texts))
        limit -= size(taken[-1])
    return taken


def make_case(kind, language, sizes, seed=0):
    """A true reply with its context, one part of which is large."""
    _, asked, first = next(products(language, seed))
    stock = products(language, seed)
    facts = (fact for _, _, fact in stock)
    output, documents, history = first, [], [{"role": "user", "content": asked}]
    if kind == "small":
        documents = ["".join(itertools.islice(facts, 4))]
    elif kind in ("reply", "run-on"):
        words = sizes.words if kind == "reply" else sizes.run_on_words
        output = "".join(take(facts, words * CHARACTERS_A_WORD[language]))
        output = output if kind == "reply" else output.translate(dict.fromkeys(map(ord, ".,。，")))
        documents = [output]
    elif kind == "documents":
        sentences = take(facts, sizes.document_kb * 1000, lambda text: len(text.encode()))
        documents = ["".join(sentences[at : at + 40]) for at in range(0, len(sentences), 40)]
    elif kind == "turns":
        documents = [first]
        for _, question, answer in itertools.islice(stock, 1, sizes.turns + 1):
            history[-1:-1] = [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    else:
        rows = ({"name": p["name"], "item": p["thing"], "price": p["n"], "delivery_days": p["m"]} for p, _, _ in stock)
        texts = (json.dumps(row, ensure_ascii=False) for row in rows)
        result = ",".join(take(texts, sizes.result_kb * 1000, lambda text: len(text.encode()) + 1))
        call = {"id": "1", "type": "function", "function": {"name": "list_products", "arguments": "{}"}}
        history += [{"role": "assistant", "tool_calls": [call]}]
        history += [{"role": "tool", "tool_call_id": "1", "content": f"[{result}]"}]
    return {"output": output, "context": {"documents": documents, "history": history}}


def peak_mb(who):
    return resource.getrusage(who).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def library(case):
    guard = Guard()
    guard.check("It costs $5. 运费是5元。", {"documents": ["It costs $6."]})
    ms, verdict = timed(guard.check_case, case)
    return f"{ms:7.0f} ms {peak_mb(resource.RUSAGE_SELF):5.0f} MB {verdict.decision:7}"


def command_line(case):
    with tempfile.TemporaryDirectory() as folder:
        context = Path(folder, "context.json")
        context.write_text(json.dumps(case["context"]))
        command = [sys.executable, "-m", "dlos", "check", "--json", "--context", context]
        ms, done = timed(lambda: subprocess.run(command, input=case["output"].encode(), stdout=subprocess.PIPE))
    return f"{ms:7.0f} ms {peak_mb(resource.RUSAGE_CHILDREN):5.0f} MB {json.loads(done.stdout)['decision']:7}"


@contextmanager
def upstream_saying(text):
    """Serves a mock model on loopback, and yields its URL."""
    upstream = Upstream()
    upstream.sentences = [text]
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        mock = uvicorn.Server(uvicorn.Config(upstream, log_level="error", lifespan="off"))
        threading.Thread(target=mock.run, args=([listener],), daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        mock.should_exit = True


def chat(connection, context):
    system = [{"role": "system", "content": "\n".join(context["documents"])}]
    body = json.dumps({"model": "m", "messages": system + context["history"]})
    connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
    return json.load(connection.getresponse())["dlos"]


def served(case, other):
    """HTTP on one case and the proxy on another of the same kind, so that neither finds its text in a cache."""
    with upstream_saying(other["output"]) as url:
        os.environ["DLOS_UPSTREAM"] = url
        with server(None) as connect:
            by_api, (_, verdict) = timed(post, connect(), json.dumps(case))
            by_proxy, note = timed(chat, connect(), other["context"])
    times = f"{by_api:7.0f} ms {json.loads(verdict)['decision']:7} | {by_proxy:7.0f} ms {note['decision']:7}"
    return f"{times} | {peak_mb(resource.RUSAGE_CHILDREN):5.0f} MB"


def main(sizes):
    print(f"{'':12} | {'library':27} | {'command line':27} | {'HTTP':18} | {'proxy':18} | server")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for kind, language in itertools.product(sizes.kinds, sizes.languages):
            case, other = (make_case(kind, language, sizes, seed) for seed in (0, 1))
            jobs = [(library, case), (command_line, case), (served, case, other)]
            print(f"{kind:9} {language}", *(fresh.submit(*job).result() for job in jobs), sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=5000, help="of the long reply")
    parser.add_argument("--document-kb", type=int, default=500)
    parser.add_argument("--turns", type=int, default=200, help="each a question and its answer")
    parser.add_argument("--result-kb", type=int, default=1000, help="of the tool's result")
    parser.add_argument("--run-on-words", type=int, default=2000, help="of the reply with no punctuation")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--languages", nargs="+", choices=WORDS, default=list(WORDS))
    main(parser.parse_args())
