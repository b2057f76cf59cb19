"""Lets one choice of a stream through, a few sentences at a time."""

from dlos.case import whole_characters
from dlos.proxy.checker import Checker
from dlos.proxy.chunks import Held, choice_of, chunk_like, delta_of, silenced
from dlos.proxy.cutter import Cutter, leading_closers
from dlos.proxy.messages import Said, content_of, drop_strays
from dlos.proxy.window import NARROW, WIDE, Lead, Window
from dlos.proxy.wire import Json
from dlos.text.markup import LIST_MARKER
from dlos.trace import Trace


class Gate:
    """`feed` and `ready` are quick. `advance`, `conclude` and `abandon` run checks, so they belong on a worker."""

    def __init__(self, checker: Checker) -> None:
        self.traces: list[Trace] = []
        """For the audit log: the checks of faulty pieces and their repairs, and in the end the whole reply's first."""
        self.finished = False
        """Whether the upstream has ended this choice."""
        self.stopped = False
        """Whether a fault has ended it."""
        self._checker = checker
        self._said, self._held, self._cutter, self._window = Said(), Held(), Cutter(), Window()
        self._uncut: list[str] = []
        self._complete = ""
        self._released: list[str] = []
        self._read = 0  # how much of the upstream's text has been released, repaired or dropped
        self._changed = self._has_role = False
        self._gap: str | None = None  # the space and list marker before a piece that was dropped
        self._last: Json = {}
        if checker.question.wants_json:
            self._cutter.hold()

    def ready(self) -> bool:
        """Whether `advance` has something to check. Once the reply is whole, `conclude` checks it so."""
        if self.stopped or self.finished:
            return False
        if self._uncut:  # cut once for all the chunks that came together
            self._complete += self._cutter.feed(whole_characters("".join(self._uncut)))
            self._uncut = []
        return bool(self._complete)

    def feed(self, chunk: Json) -> list[Json]:
        """Take a chunk that has only this choice. Returns what needs no check, such as reasoning."""
        delta, settings = delta_of(chunk), self._checker.guard.settings
        self._last = chunk
        self._said.add(delta)
        drop_strays(choice_of(chunk), "delta", self._said)
        self.finished |= bool(choice_of(chunk).get("finish_reason"))
        self.stopped |= self._said.size > settings.max_output_chars and settings.on_error != "PASS"
        if self.stopped:
            return []
        if not self._held.add(chunk, self.finished):
            return self._sent([chunk])
        if (text := content_of(delta)) and text != delta["content"]:  # a list of parts cannot be cut
            self._cutter.hold()
        self._uncut.append(text)
        return []

    def advance(self) -> list[Json]:
        """Check all the complete sentences that wait. Returns the chunks to send."""
        written, self._complete = self._complete, ""
        text = self._vetted(self._rejoined(written), self._read + len(written))
        if text is None:
            self.stopped = True
            return []
        self._read += len(written)
        self._changed |= text != written
        self._released.append(text)
        self._window.add(text)
        chunks = self._held.take(len(written))
        return self._sent([*silenced(chunks), *self._saying(text)] if self._changed else chunks)

    def conclude(self) -> list[Json]:
        """Check the whole reply, which settles its last sentence and tool calls. Returns the last chunks to send."""
        whole = self.abandon()
        if self.stopped:
            return self._refused(self._checker.fallback(whole))
        sent, current = "".join(self._released), whole
        if self._changed and sent:
            current = self._checker.check_said(self._said, sent + self._rejoined(self._said.text[self._read :]))
            self.traces.append(current)
        mended = self._checker.repair(current, len(sent) or None)
        self.traces += mended.traces[1:]
        if mended.method == "unchanged" and not self._changed:
            return self._held.rest() or [chunk_like(self._last, {})]
        if mended.method == "fallback":
            return self._refused(mended.text)
        if not (mended.traces[-1].reading.reply.claims or whole.case.tool_calls):  # every sentence was dropped
            return self._refused(self._checker.fallback(whole))
        rest = silenced(self._held.rest())
        ends = next((at for at, chunk in enumerate(rest) if choice_of(chunk).get("finish_reason")), len(rest))
        return [*rest[:ends], *self._saying(mended.text[len(sent) :]), *rest[ends:]] or [chunk_like(self._last, {})]

    def abandon(self) -> Trace:
        """Check all that the upstream has said, and release nothing."""
        self.traces.insert(0, self._checker.check_said(self._said))
        return self.traces[0]

    def _vetted(self, piece: str, end: int) -> str | None:
        """The piece or its repair, or None if the stream must end. It reaches to `end` in the upstream's text."""
        lead = self._window.before(piece, NARROW)
        trace = lead.checker(self._checker).check(lead.text + piece)
        # A sentence may rest on more than the last few, so a fault counts only if it stays one among many.
        if trace.verdict.decision != "PASS" and (wider := self._window.before(piece, WIDE)) != lead:
            lead = wider
            trace = lead.checker(self._checker).check(lead.text + piece)
        if trace.verdict.decision == "PASS" or self._passes_with_sequel(lead, piece, end):
            return piece
        mended = lead.checker(self._checker).repair(trace, len(lead.text) + leading_closers(piece))
        self.traces += mended.traces
        if mended.method == "fallback":
            return None
        text = mended.text[len(lead.text) :].rstrip()
        self._gap = None if text else self._margin(piece)
        return text

    def _passes_with_sequel(self, lead: Lead, piece: str, end: int) -> bool:
        """Whether a flagged piece passes together with the unfinished text that has come after it."""
        if not (sequel := self._said.text[end : end + WIDE.exact].rstrip()):
            return False
        return lead.checker(self._checker, len(piece)).check(lead.text + piece + sequel).verdict.decision == "PASS"

    def _margin(self, piece: str) -> str:
        """The space before a piece's words, with its list marker if it starts a line."""
        space = len(piece) - len(piece.lstrip())
        line = piece.rfind("\n", 0, space) + 1
        marker = LIST_MARKER.match(piece, line) if line or not any(self._released) else None
        return piece[: marker.end() if marker else space]

    def _rejoined(self, piece: str) -> str:
        """A piece that follows a dropped one takes its place, at the start of the reply, a paragraph or an item."""
        gap, self._gap = self._gap, None
        if gap is None:
            return piece
        if piece.strip() and not piece.lstrip(" \r").startswith("\n"):
            return gap + piece.lstrip()
        return piece if any(self._released) else piece.lstrip()

    def _refused(self, message: str) -> list[Json]:
        end = {**self._last, **chunk_like(self._last, {}, "content_filter")}
        chunks = self._sent(silenced(self._held.rest(), calls=True))
        role = {} if self._has_role else {"role": "assistant"}
        said = chunk_like(self._last, {**role, "content": "\n\n" * any(self._released) + message})
        return [*chunks, said, end]

    def _saying(self, text: str) -> list[Json]:
        return [chunk_like(self._last, {"content": text})] if text else []

    def _sent(self, chunks: list[Json]) -> list[Json]:
        self._has_role = self._has_role or any(delta_of(chunk).get("role") for chunk in chunks)
        return chunks
