"""The time of the exact checks as a conversation grows from 20 to 200 turns. The model is not run.

python benchmarks/turns.py
"""

import json
import statistics
import time

from dlos.case import parse_case
from dlos.checks.reading import Reading
from dlos.checks.registry import load_checks
from dlos.evidence.dossier import read_case
from dlos.settings import load_settings

TURNS = (20, 50, 100, 200)
RUNS = 7
REPLY = "I've refunded order {0}: 2 × $20 = $40. Since you have paid, your issue is resolved. 订单{0}已为您取消。"


class WithoutModel(Reading):
    def doubts(self, codes):
        return []


def exchange(at):
    """Two turns, the user's and the assistant's. Every other exchange has a tool call between them."""
    order, amount = 5000 + at, 20 + at
    said = (
        f"Order {order} is still not working, and I have paid ${amount}.",
        f"订单{order}还是打不开，我已经支付了{amount}元。",
    )[at // 2 % 2]
    messages = [{"role": "user", "content": said}]
    if at % 2:
        name = ("get_order", "refund_order", "cancel_order")[at % 3]
        function = {"name": name, "arguments": json.dumps({"id": order})}
        result = json.dumps({"ok": at % 5 > 0, "id": order, "amount": amount})
        messages.append({"role": "assistant", "content": None, "tool_calls": [{"id": at, "function": function}]})
        messages.append({"role": "tool", "tool_call_id": at, "content": result})
    return [*messages, {"role": "assistant", "content": f"Sorry about order {order}. It cost ${amount}."}]


def case_of(turns):
    history = [message for at in range(turns // 2) for message in exchange(at)][:-1]
    return parse_case({"output": REPLY.format(5000 + turns // 2 - 1), "context": {"history": history}})


def milliseconds(check, case):
    """The median CPU time of a check on a fresh reading, after one run to warm up."""
    times = []
    for _ in range(RUNS + 1):
        reading = WithoutModel(case, read_case(case), None)
        started = time.process_time()
        check.run(reading)
        times.append(time.process_time() - started)
    return statistics.median(times[1:]) * 1000


if __name__ == "__main__":
    checks = [check for check in load_checks(load_settings()) if check.name != "fact"]
    print("turns", *(f"{check.name:>11}" for check in checks), "   total ms", "  ms a turn")
    for turns in TURNS:
        times = [milliseconds(check, case_of(turns)) for check in checks]
        print(f"{turns:5}", *(f"{ms:11.2f}" for ms in (*times, sum(times))), f"{sum(times) / turns:11.3f}")
