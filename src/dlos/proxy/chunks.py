"""The chunks of one choice that wait for their text to pass."""

from collections import deque

from dlos.proxy.messages import content_of, needs_whole_reply, silence, spells_text
from dlos.proxy.wire import Json


def choice_of(chunk: Json) -> Json:
    """The only choice of a chunk."""
    choice: Json = chunk["choices"][0]
    return choice


def delta_of(chunk: Json) -> Json:
    delta: Json | None = choice_of(chunk).get("delta")
    return {} if delta is None else delta


def chunk_like(model: Json, delta: Json, finish_reason: str | None = None) -> Json:
    """A new chunk of the same reply and choice."""
    choice = {"index": choice_of(model).get("index") or 0, "delta": delta, "finish_reason": finish_reason}
    return {**{name: value for name, value in model.items() if name != "usage"}, "choices": [choice]}


def silenced(chunks: list[Json], *, calls: bool = False) -> list[Json]:
    """What is left to say of chunks whose text is not released, such as their role or reasoning.

    With `calls`, their tool calls go too, and so does their ending, as another will follow.
    """
    for chunk in chunks:
        silence(choice_of(chunk), delta_of(chunk), calls=calls)
        if calls:
            choice_of(chunk)["finish_reason"] = None
            chunk.pop("usage", None)
    return [c for c in chunks if any(delta_of(c).values()) or choice_of(c).get("finish_reason") or c.get("usage")]


def _closes(chunk: Json) -> bool:
    return bool(choice_of(chunk).get("finish_reason")) or needs_whole_reply(delta_of(chunk))


class Held:
    """Chunks are released as they came, so that `logprobs` and unknown fields stay with their text."""

    def __init__(self) -> None:
        self._chunks: deque[Json] = deque()
        self._closing: list[Json] = []

    def add(self, chunk: Json, finished: bool) -> bool:
        """Keep the chunk, unless it has nothing to check. Those after the finish stay behind it."""
        delta = delta_of(chunk)
        if kept := finished or bool(content_of(delta)) or spells_text(choice_of(chunk), delta) or _closes(chunk):
            self._chunks.append(chunk)
        return kept

    def take(self, length: int) -> list[Json]:
        """The chunks with the next so many characters. The last may be split, and its other fields then wait."""
        taken = []
        while length:
            chunk = self._chunks[0]
            delta = delta_of(chunk)
            text = content_of(delta)
            if len(text) <= length and not _closes(chunk):
                taken.append(self._chunks.popleft())
            else:
                if text:
                    role = {"role": delta.pop("role")} if "role" in delta else {}
                    taken.append(chunk_like(chunk, {**role, "content": text[:length]}))
                    delta["content"] = text[length:]
                if len(text) <= length:
                    self._closing.append(self._chunks.popleft())
            length -= min(length, len(text))
        return taken

    def rest(self) -> list[Json]:
        return [*self._closing, *self._chunks]
