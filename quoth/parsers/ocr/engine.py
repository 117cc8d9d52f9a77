"""The two networks: one finds lines of text, and one reads them.

rapidocr gives their weights, and makes boxes of the first one's output. Its own pipeline is not used: it may download,
it takes twice as long, and it tells neither the place nor the confidence of a character.
"""

import functools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ...machine import keep_freed_memory, usable_cores

Pixels = NDArray[Any]  # rows of RGB
Quad = NDArray[np.float32]  # a line's corners, clockwise from its top left

_HEIGHT, _STRIDE, _LEAST_WIDTH, _MOST_WIDTH = 48, 8, 64, 6400  # of the strip that a line is read from
_SIDE_STEP, _TILE, _OVERLAP, _MOST_LINES = 32, 2048, 96, 20_000
_FAINTEST, _OVER_GRAIN = 9, 5  # for an edge: of 255, and times that of the paper
_MARGIN = 32  # pixels that are kept around edges
# The scores of these characters show a line's script. They are spread over the alphabet, and most are Latin.
_WITNESSES = np.r_[1:97, 97:1500:28, 1500:18700:400]


class Reading(NamedTuple):
    text: str
    centres: list[float]  # of each character, as a share of the line's length
    confidences: list[float]
    features: NDArray[np.float32]


def _as_input(pixels: Pixels) -> NDArray[np.float32]:
    return np.asarray(cv2.dnn.blobFromImage(pixels, 1 / 127.5, mean=(127.5,) * 3, swapRB=True), np.float32)


def size_of(quad: Quad) -> tuple[float, float]:
    """Its length and its height."""
    return float(np.hypot(*(quad[1] - quad[0]))), float(np.hypot(*(quad[3] - quad[0])))


def strip_of(pixels: Pixels, quad: Quad) -> Pixels:
    """A line, cut out and level."""
    length, height = (max(1, round(side)) for side in size_of(quad))
    level = np.array([[0, 0], [length, 0], [length, height], [0, height]], np.float32)
    matrix = cv2.getPerspectiveTransform(quad, level)
    cut = cv2.warpPerspective(pixels, matrix, (length, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    width = min(_MOST_WIDTH, max(_STRIDE, round(length * _HEIGHT / height)))
    return cv2.resize(cut, (width, _HEIGHT), interpolation=cv2.INTER_AREA if height > _HEIGHT else cv2.INTER_LINEAR)


def _padded(strip: Pixels, width: int) -> NDArray[np.float32]:
    return np.pad(_as_input(strip), ((0, 0), (0, 0), (0, 0), (0, max(0, width - strip.shape[1]))))


def _near(marked: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.flatnonzero(np.convolve(marked, np.ones(2 * _MARGIN + 1))[_MARGIN:-_MARGIN])


def _session(name: str, threads: int) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows has another kind
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # they keep the largest page's memory for good
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    weights = resources.files("rapidocr") / "models" / f"{name}.onnx"
    return onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])


def _run(session: Any, batch: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(session.run(None, {"x": batch})[0])


class Engine:
    def __init__(self) -> None:
        from rapidocr.ch_ppocr_det.utils import DBPostProcess

        keep_freed_memory(1024)
        threads = usable_cores()
        cv2.setNumThreads(threads)
        self._detector = _session("PP-OCRv6_det_small", threads)
        # A line is too little work to share, so each thread takes its own.
        self._recognizer, self._pool = _session("PP-OCRv6_rec_small", 1), ThreadPoolExecutor(threads)
        self._alphabet = ["", *self._recognizer.get_modelmeta().custom_metadata_map["character"].splitlines(), " "]
        self._boxes = DBPostProcess(box_thresh=0.5, max_candidates=_MOST_LINES, unclip_ratio=1.6, use_dilation=True)
        # A short line that showed which way is up is read again, and a logo has little else.
        self._read = functools.lru_cache(16)(self._read_bytes)

    def _chances(self, pixels: Pixels) -> NDArray[np.float32]:
        """That each pixel is in a line. A long picture goes in parts, which overlap."""
        height, width = pixels.shape[:2]
        padded = cv2.copyMakeBorder(pixels, 0, -height % _SIDE_STEP, 0, -width % _SIDE_STEP, cv2.BORDER_REPLICATE)
        batch, axis, parts = _as_input(padded), 2 + (width > height), []
        length, step = batch.shape[axis], max(_TILE, 3 * min(batch.shape[2:]))
        for start in range(0, length, step):
            first = max(0, start - _OVERLAP)
            found = _run(self._detector, batch.take(range(first, min(length, start + step + _OVERLAP)), axis))
            parts.append(found.take(range(start - first, min(length, start + step) - first), axis))
        return np.concatenate(parts, axis)[0, 0, :height, :width]

    def detect(self, pixels: Pixels, scale: float) -> list[Quad]:
        height, width = pixels.shape[:2]
        size = [max(1, round(side * scale / _SIDE_STEP)) * _SIDE_STEP for side in (width, height)]
        small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)
        # Wide blanks are closed up. That saves time, and the network misses a lone line among them.
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        steps = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        edges = steps > max(_FAINTEST, _OVER_GRAIN * float(np.percentile(steps[::4, ::4], 25)))
        if not edges.any():
            return []
        kept, chances = np.ix_(_near(edges.sum(1) > 0), _near(edges.sum(0) > 0)), np.zeros(grey.shape, np.float32)
        chances[kept] = self._chances(small[kept])
        quads, _ = self._boxes(chances[None, None], (height, width))
        return [np.array(quad, np.float32) for quad in quads]

    def _read_bytes(self, content: bytes) -> Reading:
        strip = np.frombuffer(content, np.uint8).reshape(_HEIGHT, -1, 3)
        (chances,) = _run(self._recognizer, _padded(strip, _LEAST_WIDTH))
        best = chances.argmax(1)
        # By CTC, a character is a run of equal steps, and 0 is none.
        runs = [run for run in np.split(np.arange(len(best)), np.flatnonzero(np.diff(best)) + 1) if best[run[0]]]
        scores = np.log(chances[: max(1, strip.shape[1] // _STRIDE), _WITNESSES] + 1e-30)
        scores -= scores.mean(1, keepdims=True)
        return Reading(
            "".join(self._alphabet[best[run[0]]] for run in runs),
            [min(1.0, float(run.mean() + 0.5) * _STRIDE / strip.shape[1]) for run in runs],
            [min(1.0, float(chances[run, best[run]].max())) for run in runs],
            np.r_[scores.mean(0), len(runs) / len(scores), np.log(chances[:, 0] + 1e-6).clip(-1).mean()],
        )

    def read(self, strips: Sequence[Pixels]) -> list[Reading]:
        return list(self._pool.map(self._read, (strip.tobytes() for strip in strips)))


load_engine = functools.cache(Engine)
