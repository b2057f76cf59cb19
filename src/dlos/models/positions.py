"""DeBERTa's relative positions."""

import numpy as np
from numpy.typing import NDArray


def position_rows(offsets: NDArray[np.int64], buckets: int, reach: int) -> NDArray[np.int64]:
    """The row of the position table for each distance from key to query: exact when near, logarithmic beyond."""
    near = buckets // 2
    size = np.maximum(np.abs(offsets), near).astype(np.float32)
    far = np.ceil(np.log(size / near) / np.log(np.float32((reach - 1) / near)) * (near - 1)) + near
    rows = np.where(np.abs(offsets) <= near, offsets, far * np.sign(offsets)).astype(np.int64)
    return np.clip(rows + buckets, 0, 2 * buckets - 1)
