"""Runs a built graph."""

import ctypes
import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from dlos.models.marks import Marks
from dlos.models.positions import position_rows
from dlos.models.weights import Floats

onnxruntime.disable_telemetry_events()


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities: Floats = powers / powers.sum(-1, keepdims=True)
    return probabilities


class Engine:
    """The encoder in a cache folder. It is safe to share between threads.

    A lone input runs on all cores. Under load each input gets one core, which does more in total.
    """

    def __init__(self, folder: Path, cores: int) -> None:
        self.folder = folder
        self.cores = cores
        self.about: dict[str, Any] = json.loads((folder / "about.json").read_bytes())
        self._words = np.load(folder / "words.npy", mmap_mode="r")
        self._scales = np.load(folder / "scales.npy")
        self.saturates = _saturates(folder / "saturation.onnx")
        self._sessions: dict[int, Any] = {}
        self._spare = False
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(cores)
        self._busy = 0

    @contextmanager
    def busy(self, inputs: int = 1) -> Iterator[None]:
        """Announce work that is about to come, so that the first input does not take every core."""
        with self._lock:
            self._busy += inputs
        try:
            yield
        finally:
            with self._lock:
                self._busy -= inputs

    def mark_spare(self) -> None:
        """Let go of the open graph if the next input needs it with other threads. Each holds a copy of the weights."""
        self._spare = True

    def words(self, ids: list[int]) -> Floats:
        """The tokens' word vectors."""
        vectors: Floats = self._words[ids] * self._scales[ids, None]
        return vectors

    def run(self, ids: list[int], marks: Marks | None = None, first: int = 0) -> Floats:
        """A classifier's logits as one row, or a tagger's for each token from `first` on."""
        return self.outputs(ids, marks, first)[0]

    def outputs(self, ids: list[int], marks: Marks | None, first: int) -> list[Floats]:
        """The logits, and whatever else the graph puts out."""
        count = len(ids)
        rows = position_rows(np.arange(count - 1, -count, -1), self.about["buckets"], self.about["reach"])
        feed = {
            "words": self.words(ids),
            "rows": sliding_window_view((rows - rows[-1]).astype(np.int32), count)[None, ::-1].copy(),
            "span": np.array([rows[-1], rows[0] + 1]),
        }
        if marks is not None:
            feed |= {"marks": marks, "first": np.array([first])}
        with self.busy(), self._slots:
            outputs: list[Floats] = self._session(self.cores if self._busy == 1 else 1).run(None, feed)
        return outputs

    def _session(self, threads: int) -> Any:
        with self._lock:
            if threads not in self._sessions:
                if self._spare:
                    self._sessions.clear()
                    _return_free_memory()
                self._sessions[threads] = _open(self.folder / "graph.onnx", threads, unsigned=self.saturates)
            self._spare = False
            return self._sessions[threads]


def _return_free_memory() -> None:
    """glibc keeps what is freed for the thread that allocated it, so other threads would take new memory."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _saturates(test: Path) -> bool:
    """Whether large 8-bit products overflow on this processor, as they do on x86 without VNNI."""
    (product,) = _open(test, 1, unsigned=False).run(None, {"row": np.full((8, 64), 255, np.uint8)})
    return bool((product != 64 * 255 * 127).any())


@cache
def _register_arena() -> None:
    """One arena for all sessions. Each would otherwise keep room for the longest input that it has seen."""
    kind, place = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    with suppress(RuntimeError):  # the host program has registered one, which serves as well
        onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", kind, 0, place), None)


def _open(graph: Path, threads: int, unsigned: bool) -> Any:
    _register_arena()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it keeps a plan and a buffer for every input length
    options.enable_mem_reuse = False  # buffers held for later nodes raise the peak
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.use_env_allocators", "1")
    # Unsigned weights cannot saturate, but are half as fast.
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned)))
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
