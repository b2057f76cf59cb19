"""A dynamic Bayesian network over discrete variables, with exact filtering."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_einsum: Callable[..., Array] = np.einsum  # its stubs lack the form that numbers the axes


class Parent(NamedTuple):
    name: str
    previous: bool
    """Whether it is the variable one turn before."""


@dataclass(frozen=True, slots=True)
class Node:
    """A variable. A table has an axis for each parent, and last one for the variable."""

    name: str
    values: tuple[str, ...]
    prior: Array
    parents: tuple[Parent, ...]
    table: Array
    after: Mapping[str, Array]
    """The tables that apply when an action succeeds."""


class Network:
    """Connected variables, parents first. A belief is their joint distribution, with an axis for each."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = tuple(nodes)
        self.axes = {node.name: at for at, node in enumerate(nodes)}

    def start(self, given: Mapping[str, Array]) -> Array:
        """The belief that has these marginals, and the priors for the rest."""
        return reduce(np.multiply.outer, [given.get(node.name, node.prior) for node in self.nodes])

    def step(self, belief: Array) -> Array:
        """The belief one turn later."""
        return self._advance(belief, {node.name: node.table for node in self.nodes})

    def act(self, belief: Array, actions: Mapping[str, str]) -> Array:
        """The belief once each of these variables has moved by its table for an action. The others stay."""
        return self._advance(belief, {name: self.nodes[self.axes[name]].after[act] for name, act in actions.items()})

    def observe(self, belief: Array, name: str, value: int) -> Array:
        """The belief given a value. What is observed holds even if the model ruled it out."""
        axis = self.axes[name]
        rest = belief.take(value, axis)
        rest = rest if rest.sum() > 0 else belief.sum(axis)
        known = np.zeros_like(belief)
        np.moveaxis(known, axis, 0)[value] = rest / rest.sum()
        return known

    def marginal(self, belief: Array, name: str) -> Array:
        """One variable's distribution."""
        return _einsum(belief, range(belief.ndim), [self.axes[name]])

    def _advance(self, belief: Array, tables: Mapping[str, Array]) -> Array:
        """Multiply the tables in one by one, and sum each old value out as soon as no table needs it."""
        count = len(self.nodes)
        now = [at + count * (node.name in tables) for at, node in enumerate(self.nodes)]
        moving = [node for node in self.nodes if node.name in tables]
        labels = [
            [*(self.axes[name] if previous else now[self.axes[name]] for name, previous in node.parents), now[at]]
            for node in moving
            for at in [self.axes[node.name]]
        ]
        held = list(range(count))
        for at, node in enumerate(moving):
            needed = set(now).union(*labels[at + 1 :])
            own = labels[at]
            kept = sorted(needed & {*held, *own}) if at + 1 < len(moving) else now
            belief, held = _einsum(belief, held, tables[node.name], own, kept), kept
        return belief
