"""Averages two adapters, one of which was trained on from the other. The result has the sum of their ranks.

python training/blend.py EARLIER LATER OUT
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from dlos.models.adapter import Adapter


def mean(name, one, other):
    """The mean of two low-rank changes is the product of their factors, side by side."""
    if name.endswith(".a"):
        return np.concatenate([one, other])
    return np.concatenate([one, other], 1) / 2 if name.endswith(".b") else (one + other) / 2


def main(earlier, later, out):
    one, other = Adapter.load(earlier), Adapter.load(later)
    tensors = {name: mean(name, tensor, other.tensors[name]) for name, tensor in one.tensors.items()}
    replace(other, shape=replace(other.shape, rank=one.shape.rank + other.shape.rank), tensors=tensors).save(out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
