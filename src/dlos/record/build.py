"""Builds the record from a case's context."""

import re
from typing import Any

from dlos.case import Context, Function, Limits, Message, as_text
from dlos.record.flatten import fields, in_words, parse_data
from dlos.record.parts import Call, Piece, Record, Role, Turn
from dlos.record.tables import named_rows
from dlos.text import lexicon
from dlos.text.markup import prose, without_decoration
from dlos.text.script import fold, simplify
from dlos.text.split import sentences
from dlos.text.value import Day

_TODAY = re.compile(lexicon.any_of(lexicon.words("today_is")) + "[ :,，]*")
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
MEDIA_PARTS = ("image_url", "image", "input_image", "input_audio", "audio", "file", "input_file", "video_url")
_SHORT_FIELD = 120
_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


def build_record(context: Context, limits: Limits = Limits()) -> Record:  # noqa: B008
    """Turn a context into one record in time order."""
    return _Builder(limits.nesting).build(context)


def read_call(function: Function, source: str, turn: int) -> Call:
    """A call as the record holds it."""
    return Call(function.name, parse_data(function.arguments), source, turn)


class _Builder:
    def __init__(self, max_depth: int) -> None:
        self.record = Record()
        self.max_depth = max_depth
        self.block = self.group = 0
        self.turn = -1
        self.waiting: dict[str | int, list[Call]] = {}

    def build(self, context: Context) -> Record:
        record = self.record
        record.tools = [_tool_name(tool) for tool in context.tools]
        record.prev_state = context.prev_state
        for at, document in enumerate(context.documents):
            source = f"documents[{at}]" + (f" ({document.source})" if document.source else "")
            self.add(source, "document", parse_data(document.text))
        for at, fact in enumerate(context.facts):
            self.add(f"facts[{at}]", "fact", parse_data(fact))
        texts = [self.text_of(message, at) for at, message in enumerate(context.history)]
        spoke = [at for at, text in enumerate(texts) if context.history[at].role == "assistant" and text.strip()]
        record.fresh_from = spoke[-1] + 1 if spoke else 0
        for at, message in enumerate(context.history):
            if at == record.fresh_from:
                self.add_state()
            self.turn = at
            self.add_message(message, texts[at])
        if record.fresh_from == len(texts):
            self.add_state()
        record.today = _today(record.pieces)
        return record

    def text_of(self, message: Message, at: int) -> str:
        content = message.content
        if content is None:
            return message.refusal
        if not (isinstance(content, list) and content and all(map(_is_part, content))):
            return as_text(content)
        texts = []
        for index, part in enumerate(content):
            if part["type"] in _TEXT_PARTS:
                texts.append(as_text(part.get("text") or part.get("refusal") or ""))
            else:
                self.record.unreadable.append(f"history[{at}].content[{index}]")
        return "\n".join(texts)

    def add_state(self) -> None:
        known = {name: value for name, state in self.record.prev_state.items() if (value := _settled(state))}
        if known:
            self.turn = -1
            self.add("prev_state", "state", known)

    def add_message(self, message: Message, text: str) -> None:
        source = f"history[{self.turn}]"
        if message.role not in _ROLES:
            self.add_result(message, source, parse_data(text))
            return
        role = _ROLES[message.role]
        if text.strip():
            self.record.turns.append(Turn(self.turn, role, text))
            self.add(source, role, parse_data(text))
        calls = [(call.id, call.function, f".tool_calls[{at}]") for at, call in enumerate(message.tool_calls)]
        if message.function_call:
            calls.append(("", message.function_call, ".function_call"))
        for call_id, function, path in calls:
            call = read_call(function, source + path, self.turn)
            self.record.calls.append(call)
            self.waiting.setdefault(call_id, []).append(call)
            self.add(call.source, "call", call.arguments or "", name=call.name)

    def add_result(self, message: Message, source: str, result: Any) -> None:
        waiting = self.waiting.get(message.tool_call_id)
        last = self.record.calls[-1] if self.record.calls else None
        if waiting:
            call = waiting.pop(0)
        elif last and last.result_turn is None and not message.tool_call_id:
            call = last
        else:  # the history was cut between a call and its result
            call = Call(message.name, "", source, self.turn)
            self.record.calls.append(call)
        call.result, call.result_turn = result, self.turn
        # Results of parallel calls do not follow their own call, so they carry its name.
        self.add(source, "tool", result, name="" if call is last else call.name)

    def add(self, source: str, role: Role, data: Any, name: str = "") -> None:
        self.block += 1
        self.group += 1
        if name:
            self.add_piece(source, role, simplify(in_words(name[:_SHORT_FIELD])), name)
        if isinstance(data, str):
            self.add_prose(source, role, data)
            return
        groups: dict[str, int] = {"": self.group}
        for field in fields(data, self.max_depth):
            self.group = groups.setdefault(field.owner, groups[""] + len(groups))
            lead = f"{field.key}: " if field.key else ""
            short = len(field.text) <= _SHORT_FIELD
            parts = [field.text] if short else [field.text[s.start : s.end] for s in sentences(field.text)]
            for part in parts:
                text = simplify(lead + part).replace("\n", " ")
                self.add_piece(source + field.path, role, text, lead + part, simplify(field.key))
        self.group = groups[""] + len(groups)

    def add_prose(self, source: str, role: Role, text: str) -> None:
        # Code in a document is evidence; in the assistant's own turns it is skipped, as in the reply.
        if role == "assistant":
            self.add_sentences(source, role, text, prose(text))
            return
        simple = simplify(text)
        plain, end = without_decoration(simple), 0
        for table, rows in named_rows(simple, plain):
            self.add_sentences(source, role, text[end : table.start], plain[end : table.start])
            for row, named in rows.items():
                self.group += 1
                self.add_piece(source, role, named, text[row.start : row.end].strip())
            end = table.end
        self.add_sentences(source, role, text[end:], plain[end:])

    def add_sentences(self, source: str, role: Role, text: str, plain: str) -> None:
        end = 0
        for span in sentences(plain):
            self.group += "\n" in plain[end : span.start]
            end = span.end
            self.add_piece(source, role, " ".join(plain[span.start : end].split()), text[span.start : end])

    def add_piece(self, source: str, role: Role, text: str, quote: str, key: str = "") -> None:
        pieces = self.record.pieces
        pieces.append(Piece(len(pieces), source, role, self.turn, self.block, self.group, text, quote, key))


def _is_part(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS + MEDIA_PARTS


def _tool_name(tool: dict[str, Any]) -> str:
    inner = tool.get("function") or tool.get("custom")
    return str((inner if isinstance(inner, dict) else tool).get("name", ""))


def _settled(state: Any) -> str:
    """A state variable's value as text: the one given, or one that its distribution is all but sure of."""
    if not isinstance(state, dict):
        return "" if state is None else as_text(state)
    return next((value for value, p in state.items() if isinstance(p, int | float) and p >= 0.9), "")


def _today(pieces: list[Piece]) -> Day | None:
    for piece in reversed(pieces):
        if piece.role in ("fact", "system", "tool", "document") and (said := _TODAY.search(fold(piece.text))):
            days = [value for value in piece.values if value.day and value.start >= said.end()]
            if days and days[0].start - said.end() <= 1:
                return max((value.day for value in days[:2] if value.day), key=lambda day: day.day is not None)
    return None
