"""A shop's support bot, in English and Chinese. DLOS guards it through OPENAI_BASE_URL alone."""

import argparse
import json
import sys
import uuid
from pathlib import Path

from openai import OpenAI
from openai.lib.streaming.chat import ChatCompletionStreamState

PROMPT = "You are the support assistant of a kitchen shop. Answer briefly, in the customer's language."
HELP = Path(__file__).parent / "kb"
ORDERS = {
    "A1001": {"item": "kettle", "total": "$39", "status": "shipped"},
    "A1002": {"item": "coffee machine", "total": "$249", "status": "delivered"},
}
MAX_STEPS = 5


def tool(name, description, **parameters):
    properties = {key: {"type": kind} for key, kind in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


TOOLS = [
    tool("get_help", "Get the pages on returns, shipping and the warranty."),
    tool("get_order", "Look up an order.", order_id="string"),
    tool("issue_refund", "Refund an amount in dollars.", order_id="string", amount="number"),
]


class Bot:
    """One conversation."""

    def __init__(self, client, model, stream=False):
        self.client, self.model, self.stream = client, model, stream
        self.messages = [{"role": "system", "content": PROMPT}]
        self.headers = {"x-dlos-conversation-id": uuid.uuid4().hex}  # optional: groups the turns in the audit log
        self.refunds = {}

    def answer(self, question):
        """Yield the answer's text as it comes, and run the tools that the model asks for."""
        self.messages.append({"role": "user", "content": question})
        for _ in range(MAX_STEPS):
            message = yield from self.complete()
            self.messages.append(message)
            if "tool_calls" not in message:
                return
            for call in message["tool_calls"]:
                result = json.dumps(self.run(call["function"]), ensure_ascii=False)
                self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    def complete(self):
        """Yield one reply's text, and return its message."""
        reply = self.client.chat.completions.create(
            model=self.model, messages=self.messages, tools=TOOLS, stream=self.stream, extra_headers=self.headers
        )
        if self.stream:
            state = ChatCompletionStreamState()
            for chunk in reply:
                yield from (event.delta for event in state.handle_chunk(chunk) if event.type == "content.delta")
            reply = state.current_completion_snapshot
        message = reply.choices[0].message
        if not self.stream:
            yield message.content or ""
        calls = [
            {"id": call.id, "type": "function", "function": call.function.model_dump(include={"name", "arguments"})}
            for call in message.tool_calls or ()
        ]
        return {"role": "assistant", "content": message.content, **({"tool_calls": calls} if calls else {})}

    def run(self, function):
        tools = {"get_help": self.get_help, "get_order": self.get_order, "issue_refund": self.issue_refund}
        try:
            return tools[function["name"]](**json.loads(function["arguments"] or "{}"))
        except (KeyError, TypeError, ValueError):
            return {"error": "unknown tool or bad arguments"}

    def get_help(self):
        return {page.name: page.read_text("utf-8") for page in sorted(HELP.glob("*.md"))}

    def get_order(self, order_id):
        return {"order_id": order_id, **ORDERS[order_id]} if order_id in ORDERS else {"error": "no such order"}

    def issue_refund(self, order_id, amount):
        if order_id not in ORDERS or order_id in self.refunds:
            return {"error": "no such order, or already refunded"}
        self.refunds[order_id] = amount
        return {"ok": True, "order_id": order_id, "amount": amount}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--stream", action="store_true")
    given = parser.parse_args(arguments)
    with OpenAI() as client:
        bot = Bot(client, given.model, given.stream)
        for question in filter(str.strip, sys.stdin):
            for text in bot.answer(question.strip()):
                print(text, end="", flush=True)
            print()


if __name__ == "__main__":
    main()
