"""Learns the state network's tables as counts, with the model's own tables as the prior."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dlos.checks.state.assertions import FLOOR
from dlos.checks.state.model import StateModel, load_model
from dlos.checks.state.network import Node
from dlos.learn.figures import LEVEL, paired
from dlos.learn.lessons import FOLDS, Turn, folds
from dlos.learn.replay import Floats, Ints
from dlos.learn.reports import TablesReport
from dlos.learn.versions import differences
from dlos.policy import Policy
from dlos.settings.policy import PolicySettings, Tables

PRIOR_COUNT = 10
"""Each row of the model's own table weighs as much as this many transitions."""
LEAST_TRANSITIONS = 30
LEAST_OF_EACH = 3
"""People say some values and keep quiet about others, so a variable is learned only if each value was reached."""

_STEP = ""
"""Stands for the table of a plain turn, among those of the actions."""


class _Transition(NamedTuple):
    """A cell of a table: the places of the parents' values, and last the variable's."""

    name: str
    action: str
    cell: tuple[int, ...]


def learn_tables(turns: list[Turn], current: Policy) -> tuple[dict[str, Tables], TablesReport]:
    """New tables for the variables with enough counts, and whether they predict unseen turns better than now."""
    given = current.given
    prior = load_model(given.state_model)
    now = prior.with_learned(current.learned.state_tables, given.state_tables)
    counted = _count(turns, prior, prior.learnable(given.state_tables))
    total = sum(len(conversation) for tables in counted.values() for conversation, _ in tables.values())
    usable = {name: tables for name, tables in counted.items() if _is_varied(prior.nodes[name], tables)}
    parts = [(name, action, *found) for name, tables in usable.items() for action, found in tables.items()]
    if sum(len(part[2]) for part in parts) < LEAST_TRANSITIONS:
        reason = (
            f"too few changes of state were observed: it takes {LEAST_TRANSITIONS} of variables that reached each of "
            f"their values {LEAST_OF_EACH} times, and the log has {total} in all"
        )
        return {}, TablesReport(accepted=False, reason=reason, transitions=total, gain=None, differences=[])

    conversations = np.concatenate([part[2] for part in parts])
    fold_of = np.zeros(conversations.max() + 1, np.intp)
    fold_of[conversations] = folds(conversations)
    gains, fitted = [], {name: _tables(prior.nodes[name]) for name in usable}
    for name, action, conversation, cells in parts:
        table, fold = fitted[name][action], fold_of[conversation]
        unseen = np.array([_posterior(table, cells[fold != k]).ravel() for k in range(FOLDS)])[fold, cells]
        gains.append(np.log(unseen / np.maximum(_tables(now.nodes[name])[action].ravel()[cells], 1e-4)))
        fitted[name][action] = _posterior(table, cells)
    gain = paired(np.concatenate(gains), np.ones(len(conversations)), conversations)
    tables = {
        name: prior.written(replace(prior.nodes[name], table=own.pop(_STEP), after=own)) for name, own in fitted.items()
    }
    old = {name: now.written(now.nodes[name]) for name in tables}
    accepted = gain is not None and gain.chance <= LEVEL
    return tables, TablesReport(
        accepted=accepted,
        reason="" if accepted else "the learned tables do not clearly predict unseen conversations better",
        transitions=total,
        gain=gain,
        differences=differences(PolicySettings(state_tables=old), PolicySettings(state_tables=tables)),
    )


def _tables(node: Node) -> dict[str, Floats]:
    return {_STEP: node.table, **node.after}


def _posterior(prior: Floats, cells: Ints) -> Floats:
    """What the model holds possible stays so: the check takes a chance under its floor for an impossibility."""
    counts = PRIOR_COUNT * prior + np.bincount(cells, minlength=prior.size).reshape(prior.shape)
    chances = np.maximum(counts / counts.sum(-1, keepdims=True), np.minimum(prior, 2 * FLOOR))
    table: Floats = chances / chances.sum(-1, keepdims=True)
    return table


def _is_varied(node: Node, tables: Mapping[str, tuple[Ints, Ints]]) -> bool:
    reached = np.concatenate([cells for _, cells in tables.values()]) % len(node.values)
    return bool(np.bincount(reached, minlength=len(node.values)).min() >= LEAST_OF_EACH)


def _count(turns: list[Turn], model: StateModel, names: list[str]) -> dict[str, dict[str, tuple[Ints, Ints]]]:
    """By variable and action, the conversation and the flat cell of each transition that the model holds possible."""
    found: dict[tuple[str, str], list[tuple[int, ...]]] = {}
    known: dict[str, list[_Transition]] = {}
    for turn in turns:
        if (key := repr(turn[1:])) not in known:
            known[key] = [one for one in _transitions(turn, model) if one.name in names]
        for name, action, cell in known[key]:
            found.setdefault((name, action), []).append((turn.conversation, *cell))
    counted: dict[str, dict[str, tuple[Ints, Ints]]] = {}
    for (name, action), rows in found.items():
        table, (conversation, *places) = _tables(model.nodes[name])[action], np.array(rows).T
        cells = np.asarray(np.ravel_multi_index(places, table.shape))
        possible = table.ravel()[cells] > 0
        counted.setdefault(name, {})[action] = conversation[possible], cells[possible]
    return counted


def _transitions(turn: Turn, model: StateModel) -> Iterator[_Transition]:
    """The turn's moves in which a variable and all its parents were observed.

    Each variable has a slot that lasts until it moves, and holds the first value seen in that time. The reply's own
    assertions count only if a reviewer passed it.
    """
    observed, nodes = turn.observed, model.nodes
    slots: dict[str, list[int]] = {name: [] for name in nodes}
    moves: list[tuple[str, str, list[list[int]]]] = []

    def see(values: Mapping[str, str]) -> None:
        for name, value in values.items():
            if name in nodes and value in nodes[name].values:  # the log may be older than the model
                at = nodes[name].values.index(value)
                if slots[name] and slots[name] != [at]:
                    slots[name] = []
                slots[name][:] = [at]

    def move(actions: Mapping[str, str]) -> None:
        old = dict(slots)
        slots.update({name: [] for name in actions})
        for name, action in actions.items():
            if name in nodes and action in _tables(nodes[name]):
                parents = [(old if previous else slots)[parent] for parent, previous in nodes[name].parents]
                moves.append((name, action, [*parents, slots[name]]))

    see(observed["before"])
    move(dict.fromkeys(nodes, _STEP))
    for event in observed["events"]:
        see(event.get("saw", {}))
        move(event.get("did", {}))
    see(observed["asserted"] if turn.confirmed else {})
    return (_Transition(name, action, tuple(s[0] for s in held)) for name, action, held in moves if all(held))
